"""Scans against NumPy."""

import itertools

import binding as rf
import numpy as np
from lines import ON_GPU, REAL, SMALL, Parallel, cases, total_type, unsigned_zeros, wide
from suite import DEVICE, sample
from values import TYPES, Expected, Value, convert, kind, scattered, small


class Scans(Parallel):
    def test_sums(self):
        for type, shape, axis in cases(TYPES, 3):
            x = small(type, shape, self.rng)
            want = convert(np.cumsum(wide(x), axis), total_type(type))
            got = rf.call("cumsum", rf.array(x), axis)
            self.expect(f"{type} {shape} {axis}", got, unsigned_zeros(want))
            self.settle()

    def test_products(self):
        for type, (shape, axis) in sample(itertools.product(TYPES, SMALL[5:9]), 2, 30):
            x = small(type, shape, self.rng, most=1 if kind(type) in "fc" else 3)
            want = convert(np.cumprod(wide(x), axis), total_type(type))
            got = rf.call("cumprod", rf.array(x), axis)
            self.expect(f"{type} {shape} {axis}", got, Expected(want, signed=False))

    def test_a_product_stays_zero(self):
        for type in ["float32", "float64", "complex64"]:
            x = np.full((2, 20_000), -2, type)
            x[:, 3] = 0
            x[1, 15_000] = np.nan if kind(type) == "c" else np.inf
            with np.errstate(invalid="ignore"):
                want = Value(type, np.cumprod(x, 1))
            got = rf.call("cumprod", rf.array(Value(type, x)), 1)
            self.expect(type, got, Expected(want, signed=kind(type) == "f"))

    def test_extremes(self):
        both = [("cummin", np.minimum), ("cummax", np.maximum)]
        for (type, shape, axis), (name, ufunc) in zip(cases(REAL, 2), itertools.cycle(both)):
            x = scattered(type, int(np.prod(shape)), self.rng).view(lambda d, s=shape: d.reshape(s))
            if kind(type) == "f" and x.data.size:
                x.data.flat[x.data.size * 2 // 3] = np.nan
            want = Value(type, ufunc.accumulate(x.data, axis))
            got = rf.call(name, rf.array(x), axis)
            self.expect(f"{name} {type} {shape} {axis}", got, unsigned_zeros(want))
            self.settle()

    def test_a_long_sum_is_accurate_and_repeatable(self):
        """Long enough for a second level of look-back, or on a GPU a third."""
        count = {"cuda": 2**23, "standin": 2**14}.get(DEVICE, 2**18) + 9000
        x = self.rng.uniform(0, 1, count).astype("float32")
        array = rf.array(Value("float32", x))
        got = rf.call("cumsum", array, 0)
        self.expect("sum", got, Expected(convert(np.cumsum(x, dtype="float64"), "float32"), 32))
        for _ in range(20 * ON_GPU):
            same = rf.elementwise("equal", rf.call("cumsum", array, 0), got)
            self.expect("again", rf.call("all", same, 0), convert(True, "bool"))

    def test_views(self):
        x = small("float32", (40, 50), self.rng)
        view = rf.call("transpose", rf.array(x)[::-1, 3::2])
        want = x.view(lambda d: np.cumsum(d[::-1, 3::2].T, 1))
        self.expect("strided", rf.call("cumsum", view, 1), unsigned_zeros(want))
        want = x.view(lambda d: np.cumsum(d[1:], 1))
        self.expect("offset", rf.call("cumsum", rf.array(x)[1:], 1), unsigned_zeros(want))
