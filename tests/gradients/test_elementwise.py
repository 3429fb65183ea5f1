"""Derivatives of every element-wise operation and cast, of every floating type."""

import itertools

import binding as rf
import numpy as np
from derivatives import Case, DerivativeSuite, random_like
from operations import OPERATIONS, type_of
from suite import sample
from values import HALVES, TYPES, Value, convert, kind

FLOATING = [type for type in TYPES if kind(type) in "fc"]

# No two are equal or have a whole ratio, so no point is at a jump or a kink. Halves hold them.
PRIMES = np.array([n for n in range(17, 192) if all(n % d for d in range(2, 14))])
POSITIVE = {"sqrt", "rsqrt", "log", "log2", "log10", "pow"}
BELOW_ONE = {"log1p", "asin", "acos", "atanh", "tan", "lgamma"}


def smooth_points(op, types, shapes, rng):
    sizes = iter(rng.permutation(PRIMES) / (256 if op.name in BELOW_ONE else 64))
    for k, (type, shape) in enumerate(zip(types, shapes)):
        data = np.reshape([next(sizes) for _ in range(int(np.prod(shape)))], shape)
        if kind(type) == "c":
            data = data * np.exp(2j * np.pi * rng.random(shape))
        elif op.name == "acosh":
            data = data + 1
        elif op.name not in POSITIVE or k > 0:
            data = data * rng.choice([-1, 1], shape)
        if op.name == "where" and k == 0:
            data = data * rng.integers(0, 2, shape)
        yield convert(data, type)


def case_of(op, types, shapes, rng, number_at=None):
    """None if the result is refused or not floating. One operand may be a C number."""
    operands = list(smooth_points(op, types[: op.arity], shapes, rng))
    if number_at is not None:
        operands[number_at] = operands[number_at].data.flat[0].item()
    if op.name == "where":  # A condition of zero is at a jump, so it does not vary.
        condition = operands.pop(0)
        fixed = [rf.array(condition)], [condition.data]
    else:
        fixed = [], []
    result = type_of(op, [None] * len(fixed[0]) + operands)
    if result not in FLOATING or (op.name == "nextafter" and result in HALVES):  # It refuses.
        return None

    def filled(varying):
        varying = iter(varying)
        return [next(varying) if isinstance(x, Value) else x for x in operands]

    def numpy(*data):
        wide = np.result_type(*data)
        given = np.broadcast_arrays(*(np.asarray(x, wide) for x in filled(data)))
        return (op.reference or op.numpy)(*fixed[1], *given)

    names = [x.type + str(x.data.shape) if isinstance(x, Value) else str(x) for x in operands]
    return Case(
        f"{op.name}({', '.join(names)})",
        lambda *xs: rf.elementwise(op.name, *fixed[0], *filled(xs)),
        numpy,
        [x for x in operands if isinstance(x, Value)],
    )


class Elementwise(DerivativeSuite):
    def check_all(self, cases, compiled):
        self.check(sample(filter(None, cases), compiled))

    def test_each_type(self):
        pairs = itertools.product(OPERATIONS, FLOATING)
        self.check_all((case_of(op, [t] * 3, [(9,)] * 3, self.rng) for op, t in pairs), 9)

    def test_broadcasts_of_mixed_types(self):
        mixes = [
            (["float64"] * 3, [(3, 1), (4,), ()]),
            (["float64", "float32", "float64"], [(), (2, 1, 3), (2, 1)]),
            (["complex128", "float64", "complex128"], [(1, 3), (2, 3), (3,)]),
            (["float64", "complex128", "float64"], [(2, 3), (2, 1), (1,)]),
            (["float16", "float32", "bfloat16"], [(3,), (2, 3), (2, 1)]),
        ]
        several = [op for op in OPERATIONS if op.arity > 1]
        self.check_all((case_of(op, *mix, self.rng) for op in several for mix in mixes), 3)

    def test_beside_numbers(self):
        cases = (
            case_of(op, [type] * 3, [(5,)] * 3, self.rng, number_at)
            for op in OPERATIONS
            for type in ("float64", "complex128")
            for number_at in range(op.name == "where", op.arity)
            if op.arity > 1
        )
        self.check_all(cases, 2)

    def test_casts(self):
        def cast(source, target):
            return Case(
                f"{source} to {target}",
                lambda x: rf.call("cast", x, target),
                lambda x: x if kind(target) == "c" else x.real,
                [random_like(self.rng, source, (5,))],
            )

        self.check_all(itertools.starmap(cast, itertools.product(FLOATING, FLOATING)), 2)
