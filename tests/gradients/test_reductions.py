"""Derivatives of reductions, over every kind of axis and at sizes that take two stages."""

import itertools

import binding as rf
import numpy as np
from derivatives import Case, DerivativeSuite, random_like
from suite import sample
from values import convert, kind


def logsumexp(x, **options):
    return np.log(np.sum(np.exp(x), **options))


def softmax(x, axis, keepdims):
    return np.exp(x - logsumexp(x, axis=axis, keepdims=True))


def with_correction(function):
    return lambda x, **options: function(x, ddof=1, **options)


REFERENCES = {"sum": np.sum, "prod": np.prod, "mean": np.mean, "min": np.min, "max": np.max}
REFERENCES |= {"var": with_correction(np.var), "std": with_correction(np.std)}
REFERENCES |= {"logsumexp": logsumexp, "softmax": softmax}
ORDERED = {"min", "max", "logsumexp", "softmax"}


def case_of(name, value, axis, keep=False):
    """None where the reduction is refused, or has no value."""
    count = value.data.size // max(np.sum(value.data, axis).size, 1)
    if (
        (name in ORDERED and (kind(value.type) == "c" or not value.data.size))
        or (name == "softmax" and (keep or not isinstance(axis, int)))
        or count < {"var": 2, "std": 2, "mean": 1}.get(name, 0)
    ):
        return None
    correction = [1] if name in ("var", "std") else []
    return Case(
        f"{name} of {value.type}{value.data.shape} over {axis}, keep {keep}",
        lambda x: rf.call(name, x, rf.axes(axis, keep), *correction),
        lambda x: REFERENCES[name](x, axis=axis, keepdims=keep),
        [value],
    )


class Reductions(DerivativeSuite):
    def point(self, name, type, shape):
        """Apart enough that no step changes the extreme; near enough to 1 for a long product."""
        size = int(np.prod(shape))
        spread = self.rng.permutation(size).reshape(shape) / max(size, 1) - 0.5
        data = np.exp(spread / np.sqrt(size + 1)) if name == "prod" else 3 * spread + 0.25
        return convert(data * np.exp(1j * spread) if kind(type) == "c" else data, type)

    def check_all(self, types, layouts, compiled):
        cases = (
            case_of(name, self.point(name, type, shape), *axes)
            for name, type, (shape, *axes) in itertools.product(REFERENCES, types, layouts)
        )
        self.check(sample(filter(None, cases), compiled))

    def test_axes(self):
        axes = [None, 0, 1, -1, (0, 1), (0, 2), (2, 1), (0, 1, 2)]
        layouts = [((3, 2, 5), axis, keep) for axis, keep in zip(axes * 2, [0] * 8 + [1] * 4)]
        layouts += [((), None), ((1,), 0), ((4, 1), 1), ((1, 7), 1), ((1, 7), 0)]
        self.check_all(["float64"], layouts, 6)

    def test_types(self):
        types = ["float16", "bfloat16", "float32", "complex64", "complex128"]
        self.check_all(types, [((3, 5), 0), ((3, 5), None)], 3)

    def test_empty_and_rank_eight(self):
        layouts = [((0, 3), 0), ((0, 3), 1), ((2, 1, 2, 1, 2, 2, 1, 3), (0, 4, 7))]
        self.check_all(["float64"], layouts + [((2, 1, 2, 1, 2, 2, 1, 3), 5)], 1)

    def test_long(self):
        self.check_all(["float64"], [((5003,), 0), ((2, 2500), 1), ((700, 3), 0), ((400, 6), 0)], 3)

    def test_products_with_zeros(self):
        # Rows with none, one, two and three zeros: the order of the first derivative left.
        zeros = np.arange(4)[:, None] > np.array([1, 4, 0, 3, 2])
        values = [random_like(self.rng, type, (4, 5)) for type in ("float64", "complex128")]
        cases = [
            case_of("prod", value.view(lambda x: np.where(zeros, 0, x)), axis)
            for value in values
            for axis in (1, 0, None)
        ]
        self.check(sample(cases, 1))

    def test_dot(self):
        types = [("float64",) * 2, ("complex128",) * 2, ("float32", "complex64"), ("float16",) * 2]
        cases = [
            Case(
                f"dot of {pair}",
                lambda a, b: rf.call("dot", a, b),
                np.dot,
                [random_like(self.rng, type, (7,)) for type in pair],
            )
            for pair in types
        ]
        self.check(sample(cases, 1))
