"""Casts, operands of different types, C numbers, and what is refused."""

from itertools import product

import binding as rf
import numpy as np
from elementwise import ElementwiseSuite, label, samples, upload
from operations import BY_NAME, OPERATIONS, type_of
from suite import sample
from values import INTEGERS, TYPES, Value, common_type, convert, edges, kind

BINARY = [op for op in OPERATIONS if op.arity == 2]
TERNARY = [op for op in OPERATIONS if op.arity == 3]
COMPARISONS = [op for op in BINARY if op.name.startswith(("equal", "not_equal", "less", "greater"))]
NUMBERS = [True, 3, 0.1, 1.5 - 2j]
PAIRS = [(a, b) for a, b in product(TYPES, TYPES) if a != b]


def one(type):
    return convert([1], type)


class Promotion(ElementwiseSuite):
    def test_types_of_results(self):
        choices = [*map(one, TYPES), *NUMBERS]
        arrays = upload(choices)
        for op in OPERATIONS:
            count = len(TYPES if op.arity == 1 else choices)
            for picks in product(range(count), repeat=op.arity):
                operands, given = [choices[i] for i in picks], [arrays[i] for i in picks]
                if want := type_of(op, operands):
                    self.assertEqual(
                        rf.elementwise(op.name, *given).type, want, label(op, operands)
                    )
                else:
                    message = self.refuses(
                        rf.ERR_TYPE, "rf_" + op.name, rf.elementwise, op.name, *given
                    )
                    self.assertRegex(message, r"; .*rf_\w+", "names no remedy")

    def test_casts(self):
        limits = [s * 2.0**bits + d for bits in (7, 8, 15, 16, 31, 32, 63, 64)
                  for s in (1, -1) for d in (-1, -0.5, 0, 1)]  # fmt: skip
        # Ties for the halves, and numbers that rounding twice would turn into ties.
        ties = [1 + 2.0**-bits + d for bits in (8, 11) for d in (0, 2.0**-40, 2.0**-23)]
        for type in TYPES:
            extra = convert([*limits, *ties, 65519.99, 65520, 2.0**-25, 3 * 2.0**-25], type)
            value = Value(type, np.concatenate([samples((type,))[0].data, extra.data]))
            x = rf.array(value)
            for to in TYPES:
                want = convert(value.data, to)
                self.expect(f"{type} to {to}", rf.call("cast", x, to), want, [value.data])
            self.settle()

    def test_casts_there_and_back(self):
        for type in sample(TYPES, 10):
            [value] = samples((type,))
            x = rf.array(value)
            for by in TYPES:
                got = rf.call("cast", rf.call("cast", x, by), type)
                want = convert(convert(value.data, by).data, type)
                self.expect(f"{type} by {by}", got, want, [value.data])
            self.settle()

    def test_mixed_types(self):
        for types in sample(PAIRS, 15):
            self.apply(BINARY, samples(types, few=True))
            self.settle()

    def test_three_mixed_types(self):
        for types in sample(product(TYPES, repeat=3), 10, 300):
            self.apply(TERNARY, samples(types, few=True))
            self.settle()

    def test_c_numbers(self):
        for type, number in sample(product(TYPES, NUMBERS), 10):
            [x] = samples((type,), few=True)
            [array] = upload([x])
            self.apply(BINARY + TERNARY, [x, number, x], [array, number, array])
            self.apply(BINARY + TERNARY, [number, x, number], [number, array, number])
            self.settle()

    def test_rf_value_is_a_c_number(self):
        for type, number in sample(product(TYPES, NUMBERS), 5):
            [x] = samples((type,), few=True)
            arrays = [rf.array(x), rf.call("value_", rf.argument(number))]
            self.apply([BY_NAME[name] for name in ("add", "less", "hypot")], [x, number], arrays)
            self.settle()

    def test_integers_compare_exactly(self):
        for types in ("int64", "uint64"), ("uint64", "int8"):
            self.apply(COMPARISONS, samples(types))
        self.settle()
        numbers = [-(2**63), -129, -1, 256, 2**53 + 1, 2**63 - 1, 2**63, 2**64 - 1]
        for type in sample(["bool", *INTEGERS], 4):
            x, array = edges(type), rf.array(edges(type))
            for number in numbers:
                self.apply(COMPARISONS, [x, number], [array, number])
            self.settle()

    def test_c_integers_out_of_range(self):
        x = edges("uint8")
        array = rf.array(x)
        for number in -1, 256:
            self.assertRaisesRegex(
                rf.Failure, "^rf_add: .*uint8", rf.elementwise, "add", array, number
            )
            self.apply([BY_NAME[name] for name in ("div", "hypot", "logical_and")], [x, number])
        for type in "uint8", "int8":
            got = rf.elementwise("clip", rf.array(edges(type)), -1000, 1000)
            self.expect(f"clip of {type}", got, edges(type))

    def test_powers_by_c_numbers(self):
        for type in sample(TYPES, 5):
            [x] = samples((type,))
            array = rf.array(x)
            for number in 2, 2.0, 0, 0.5, -1.0:
                self.apply([BY_NAME["pow"]], [x, number], [array, number])
            self.settle()
            if kind(common_type([x, -1])) == "i":
                self.refuses(rf.ERR_ARGUMENT, "rf_pow", rf.elementwise, "pow", array, -1)

    def test_shapes_that_do_not_broadcast(self):
        arrays = [rf.call("zeros", "int32", shape) for shape in [(2, 3), (2,), ()]]
        for op in BINARY + TERNARY:
            self.refuses(
                rf.ERR_SHAPE, "rf_" + op.name, rf.elementwise, op.name, *arrays[: op.arity]
            )
