"""The element-wise operations as they are spelled in RF_MAP."""

from itertools import product

import binding as rf
import numpy as np
from elementwise import ElementwiseSuite, samples, taking, upload
from operations import BY_NAME, MATH, OPERATIONS
from suite import sample
from values import INTEGERS, TYPES, Expected, common_type, convert, kind

SPELLED = [op for op in OPERATIONS if op.spelling]
BINARY = [op for op in SPELLED if op.arity == 2]
C_NAMES = "exp log sqrt sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh abs pow"


# The kinds for which these spellings mean the operation: C's / truncates integers, and so on.
KINDS = dict.fromkeys(["div", "pow", "abs", "floor", "ceil", "trunc", "real", "imag"], "fc")
KINDS |= {"round": "f", "conj": "c", "square": "iufc", "reciprocal": "iufc"}


def means_the_same(op, operands):
    return kind(common_type(operands)) in KINDS.get(op.name, "biufc")


class Spellings(ElementwiseSuite):
    def expect(self, label, array, expected, operands=()):
        # C does not give a real operand an imaginary part of 0, to meet a -0 or an infinity.
        if len({np.iscomplexobj(x) for x in operands}) > 1 and kind(array.type) == "c":
            defined = expected.defined & np.isfinite(expected.value.data)
            expected = expected._replace(signed=False, defined=defined)
        super().expect(label, array, expected, operands)

    def spell(self, operations, operands):
        arrays = upload(operands)
        for op in taking(operations, operands):
            if means_the_same(op, operands[: op.arity]):
                result = rf.map_expression(op.spelling, *arrays[: op.arity])
                self.expect_from(op, operands[: op.arity], result)
        self.settle()

    def test_one_type(self):
        for type, arity in sample(product(TYPES, [1, 2, 3]), 20):
            self.spell([op for op in SPELLED if op.arity == arity], samples((type,) * arity))

    def test_mixed_types(self):
        for types in sample(product(TYPES, TYPES), 8):
            self.spell(BINARY, samples(types, few=True))

    def test_c_numbers(self):
        for type, number in sample(product(TYPES, [True, 3, 0.1, 1.5 - 2j]), 5):
            [x] = samples((type,), few=True)
            self.spell(BINARY, [x, number])
            self.spell(BINARY, [number, x])

    def test_literals(self):
        literals = {"3": 3, "0.1": 0.1, "3L": 3, "0.5f": 0.5}
        for type, (text, number) in sample(product(TYPES, literals.items()), 5):
            [x] = samples((type,), few=True)
            array = rf.array(x)
            for op in taking(BINARY, [x, number]):
                if means_the_same(op, [x, number]):
                    result = rf.map_expression(op.spelling.replace("b", text), array)
                    self.expect_from(op, [x, number], result)
            self.settle()

    def test_names_in_complex_h(self):
        for type, suffix in sample([("complex64", "f"), ("complex128", "")], 2):
            operands = samples((type, type), few=True)
            arrays = upload(operands)
            for op in map(BY_NAME.get, C_NAMES.split()):
                text = f"c{op.name}{suffix}({', '.join('ab'[: op.arity])})"
                self.expect_from(op, operands[: op.arity], rf.map_expression(text, *arrays))
            self.settle()

    def test_integer_division_truncates(self):
        for type in sample(INTEGERS, 4):
            operands = samples((type, type))
            arrays, (a, b) = upload(operands), (x.data for x in operands)
            rest = np.fmod(a, b)
            for text, want in ("a / b", (a - rest) // b), ("a % b", rest):
                got = rf.map_expression(text, *arrays)
                self.expect(f"{text} in {type}", got, convert(want, type), [a, b])
            self.settle()

    def test_powers_of_integers_are_doubles(self):
        x = convert([0, 3, 255], "uint8")
        want = Expected(convert([0, 27, 255**3], "float64"), MATH)
        self.expect("pow(a, 3)", rf.map_expression("pow(a, 3)", rf.array(x)), want)
