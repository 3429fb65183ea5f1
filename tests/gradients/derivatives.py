"""Checks a function's derivatives against each other, and against finite differences of NumPy's.

The inputs are x = point + c[0] u + c[1] v, for random u and v, and both x and c are watched. So
derivatives by c move every input at once, and give whole Jacobians of any function cheaply. The
second order is that of a loss which is not linear in the result, so that even the derivative of a
view is differentiated again.
"""

from collections.abc import Callable
from typing import NamedTuple

import binding as rf
import numpy as np
from suite import DEVICE, EXHAUSTIVE, Suite
from values import HALVES, Value, convert, format_of, kind

ROUNDINGS = 30  # How many epsilons of a typical element a derivative may be off.
FIRST_ORDER, SECOND_ORDER = 1e-7, 2e-5  # The accuracy of the finite differences.


class Case(NamedTuple):
    label: str
    rafter: Callable
    numpy: Callable
    point: list[Value]


def longest(data):
    return np.asarray(data).astype(np.clongdouble if np.iscomplexobj(data) else np.longdouble)


def inner(a, b):
    """Complex numbers count as their two parts."""
    return np.sum(a.real * b.real + a.imag * b.imag)


def watched(array):
    rf.check(rf.library.rf_watch(array))
    return array


def gradients(y, xs):
    count, inputs = rf.counted(xs)
    results = type(inputs)()
    rf.check(rf.library.rf_grads(y, count, inputs, results))
    return list(results)


def total(array):
    return rf.call("sum", array, rf.axes(None))


def doubles(data):
    data = np.asarray(data)
    return rf.array(convert(data, "complex128" if np.iscomplexobj(data) else "float64"))


def random_like(rng, type, shape):
    parts = rng.uniform(0.5, 1, (2, *shape)) * rng.choice([-1, 1], (2, *shape))
    return convert(parts[0] + 1j * parts[1] if kind(type) == "c" else parts[0], type)


class Trial:
    """One case. Each method yields (label, array, expected data, tolerance[, scale])."""

    def __init__(self, case, rng, stored):
        self.case, self.rng = case, rng
        self.u, self.v = (
            [random_like(rng, x.type, x.data.shape) for x in case.point] for _ in "uv"
        )
        self.c = watched(doubles([0, 0]))
        self.xs = [watched(self.input(*values)) for values in zip(case.point, self.u, self.v)]
        if stored:
            rf.evaluate(*self.xs)
        self.y = case.rafter(*self.xs)
        if stored:
            rf.evaluate(self.y)
        self.weights = random_like(rng, self.y.type, self.y.shape)
        types = [self.y.type] + [x.type for x in case.point]
        self.has_halves = any(type in HALVES for type in types)
        self.is_real = all(kind(type) == "f" for type in types)
        self.rounding = max(format_of(type).epsilon for type in types) * (
            4 if self.has_halves else ROUNDINGS
        )
        # The references of a few functions have no long double form.
        self.value = self.moved(0, [])
        self.step = 1e-6 if self.value.real.dtype == np.longdouble else 1e-4
        self.along = [self.slope([(k, u)]) for k, u in enumerate(self.u)]

    def input(self, point, u, v):
        move = [rf.elementwise("mul", self.c[i], rf.array(d)) for i, d in enumerate([u, v])]
        moved = rf.elementwise("add", rf.array(point), rf.elementwise("add", *move))
        return rf.call("cast", moved, point.type)

    def moved(self, step, directions):
        """NumPy's result, with each (input, direction) applied."""
        data = [longest(x.data) for x in self.case.point]
        for k, direction in directions:
            data[k] = data[k] + step * longest(direction.data)
        return np.asarray(self.case.numpy(*map(np.asarray, data)))

    def slope(self, directions):
        step = self.step / 10
        return (self.moved(step, directions) - self.moved(-step, directions)) / (2 * step)

    def first_order(self):
        tolerance = self.rounding + FIRST_ORDER
        yield "value", self.y, self.value, tolerance
        weights = rf.array(self.weights)
        for k, x in enumerate(self.xs):
            forward = rf.call("jvp", self.y, x, rf.array(self.u[k]))
            reverse = rf.call("vjp", self.y, x, weights)
            assert (forward.type, reverse.type, reverse.shape) == (self.y.type, x.type, x.shape)
            yield f"jvp by input {k}", forward, self.along[k], tolerance
            yield f"vjp by input {k}", reverse, self.transposed(k, self.weights.data), tolerance

    def transposed(self, k, weights):
        """What a cotangent of input k must satisfy: its product with u is that of the tangent."""

        def sides(cotangent):
            terms = np.abs(weights * self.along[k]), np.abs(cotangent)
            scale = max(np.sqrt(np.sum(x**2)) for x in terms)
            return inner(cotangent, self.u[k].data), inner(weights, self.along[k]), scale

        return sides

    def loss(self):
        wide = rf.call("cast", self.y, "complex128" if kind(self.y.type) == "c" else "float64")
        bent = rf.elementwise("mul", wide, rf.elementwise("add", wide, 1))
        return total(rf.call("real", rf.elementwise("mul", bent, rf.array(self.weights))))

    def mixed_difference(self):
        """The second derivative of the loss along u and v, and the size of its terms."""
        terms = 0
        for a, b in (1, 1), (1, -1), (-1, 1), (-1, -1):
            moves = [(a, self.u), (b, self.v)]
            y = self.moved(
                self.step,
                [(k, d.view(lambda x, s=s: s * x)) for s, ds in moves for k, d in enumerate(ds)],
            )
            terms = terms + a * b * y * (y + 1) * self.weights.data / (4 * self.step**2)
        size = np.sqrt(np.sum(np.abs(terms) ** 2))
        return np.sum(terms.real), size + np.sqrt(np.sum(np.abs(self.value) ** 4)) / 20 + 1e-3

    def second_order(self):
        if self.has_halves:
            return
        expected, scale = self.mixed_difference()
        tolerance = 4 * self.rounding + SECOND_ORDER
        loss, first, second = self.loss(), doubles([1, 0]), doubles([0, 1])
        by = {"forward": rf.call("jvp", loss, self.c, first), "reverse": self.by_c(loss)[0]}
        for mode, slope in by.items():
            forward = rf.call("jvp", slope, self.c, second)
            yield f"forward over {mode}", forward, expected, tolerance, scale
            yield f"reverse over {mode}", self.by_c(slope)[1], expected, tolerance, scale
        yield "hessian", rf.call("hessian", loss, self.c)[1, 0], expected, tolerance, scale

    def by_c(self, y):
        return gradients(y, [self.c])[0]

    def jacobians(self):
        """By c, forward unless the result is tiny; of two projections, in reverse likewise."""
        if not self.is_real:
            return
        tolerance = self.rounding * len(self.xs) + FIRST_ORDER
        flat = rf.call("reshape", self.y, (self.value.size,))
        columns = [self.slope(list(enumerate(ds))).ravel() for ds in (self.u, self.v)]
        scale = sum(np.abs(along).reshape(-1, 1) for along in self.along)
        yield (
            "jacobian by c",
            rf.call("jacobian", flat, self.c),
            np.stack(columns, 1),
            tolerance,
            scale,
        )

        rows = random_like(self.rng, self.y.type, (2, self.value.size))
        projections = rf.call("sum", rf.elementwise("mul", rf.array(rows), flat), rf.axes(1))
        for k, x in enumerate(self.xs):
            if len(x.shape) < 8:
                jacobian = rf.call("jacobian", projections, x)
                for i, row in enumerate(rows.data):
                    sides = self.transposed(k, row.reshape(self.value.shape))
                    yield f"row {i} of the jacobian by input {k}", jacobian[i], sides, tolerance


def discrepancy(got, expected, tolerance, scale=0):
    if callable(expected):
        got, expected, scale = expected(got)
    got, expected = np.asarray(got), np.asarray(expected)
    if got.shape != expected.shape:
        return f"has shape {got.shape}, not {expected.shape}"
    size = np.abs(expected)
    allowed = tolerance * (size + size.sum() / max(size.size, 1) + scale) + 1e-10
    wrong = np.argwhere(~(np.abs(got - expected) <= allowed))
    if len(wrong):
        place = tuple(wrong[0])
        return f"{len(wrong)} of {got.size} differ; {place} is {got[place]}, not {expected[place]}"
    return None


class DerivativeSuite(Suite):
    def check(self, cases):
        """Every other case has its inputs and result stored before any derivative is taken."""
        parts = [Trial.first_order, Trial.second_order, Trial.jacobians]
        for number, case in enumerate(cases):
            # A device that compiles goes through more cases for doing less of each.
            chosen = parts if DEVICE == "check" or EXHAUSTIVE else [parts[number % len(parts)]]
            with rf.scope():
                try:
                    trial = Trial(case, self.rng, stored=number % 2)
                    for part in chosen:
                        self.compare(case.label, list(part(trial)))
                except rf.Failure as failure:
                    self.faults.append(f"{case.label}: {failure}")

    def compare(self, label, claims):
        rf.evaluate(*(array for _, array, *_ in claims))
        for what, array, *expectation in claims:
            self.checked += 1
            if fault := discrepancy(longest(array.read().data), *expectation):
                self.faults.append(f"{label}: {what}: {fault}")
