"""A product between a transform and its inverse, which stores no spectrum, against NumPy."""

import itertools
import math
import unittest

import binding as rf
import numpy as np
from fourier import DEVICE, GPU, SWEEPS, Case, array, transform

TYPES = "float32", "float64", "complex64", "complex128"
QUICK = SWEEPS or DEVICE == "cpu"  # FFTW needs nothing compiled.

# The elements that make enough work for every method.
MANY = 1 << 20 if GPU else 1 << 14


def names_for(x):
    return ("fft", "ifft") if np.iscomplexobj(x) else ("rfft", "irfft")


def filtered(x, gains, on_device):
    forward, inverse = names_for(x)
    product = rf.call("mul", array(gains), transform(forward, on_device, -1))
    return transform(inverse, product, -1, x.shape[-1])


def by_numpy(x, gains):
    forward, inverse = (getattr(np.fft, name) for name in names_for(x))
    return inverse(forward(x.astype(np.result_type(x, np.float64))) * gains, x.shape[-1])


class Filters(Case):
    def gains_for(self, x, axes=()):
        count = x.shape[-1] if np.iscomplexobj(x) else x.shape[-1] // 2 + 1
        return self.random((*axes, count), np.result_type(x, np.complex64).name)

    def check(self, shape, type, gain_axes=()):
        with self.subTest(shape=shape, gain_axes=gain_axes, type=type), rf.scope():
            x = self.random(shape, type)
            gains = self.gains_for(x, gain_axes)
            self.assert_close(filtered(x, gains, array(x)), by_numpy(x, gains))

    def check_many(self, n, type, gain_axes=()):
        self.check((MANY // (n * math.prod(gain_axes)) + 1, *gain_axes, n), type, gain_axes)

    def check_each(self, common, others, gpu_lengths):
        """Cases are a length, a type and perhaps the gains' other axes."""
        on_gpu = zip(gpu_lengths if GPU else (), itertools.cycle(TYPES))
        for case in [*common, *(others if QUICK else ()), *on_gpu]:
            self.check_many(*case)

    def test_powers_of_two(self):
        for power, type in itertools.product((6, 8, 9, 10, 14) if SWEEPS else (9,), TYPES[::3]):
            self.check((37 if GPU else 1, 1 << power), type)
        for n, type in zip((1 << 15, 1 << 13, 1 << 13), TYPES, strict=False) if GPU else ():
            self.check((37, n), type)

    def test_short_rows(self):
        others = [(23, "float64", (3,)), (7, "complex64")]
        self.check_each([(10, "float32")], others, (31, 2, 32, 16))

    def test_other_lengths(self):
        others = [(1100, "float32"), (61, "float64", (3,)), (38, "complex64")]
        self.check_each([], others, (12000, 8191, 4000, 1000))

    @unittest.skipUnless(DEVICE == "cpu", "only FFTW's rows are lengthened")
    def test_large_prime_factors(self):
        for n, type in itertools.product((67, 2 * 509, 2047), TYPES[::3]):
            self.check_many(n, type)
        self.check((9, 2, 8209), "float64", (2,))

    def test_just_over_a_power_of_two(self):
        others = [(68, "float64", (3,)), (69, "complex128")]
        self.check_each([(130, "float32")], others, (8256, 1025, 4099))

    @unittest.skipIf(DEVICE == "opencl", "PoCL takes long over its three kernels")
    def test_long_rows(self):
        self.check_each(
            [(1 << 16, "float32")], [(1 << 14, "complex128")], (1 << 24, 1 << 20, 1 << 17)
        )
        if GPU:
            self.check((2, 3, 1 << 18), "float32", (3,))

    @unittest.skipUnless(GPU, "it takes millions of elements")
    def test_many_rows_of_gains(self):
        self.check((8, 500, 1000), "float32", (500,))

    def test_gains_broadcast(self):
        for gain_axes in [(3,), (1, 1), (2, 3), (2, 1), (2, 1, 1)] if SWEEPS else [(3,)]:
            self.check((2, 3, 512), "float32", gain_axes)

    @unittest.skipUnless(QUICK, "it compiles each kernel again")
    def test_transposed_rows_give_the_same_bits(self):
        for n in (10, 512, 131) + ((1 << 16,) if GPU else ()):
            x = self.random((MANY // n + 1, n), "float32")
            gains, columns = self.gains_for(x), array(x.T.copy())
            got = filtered(x, gains, rf.call("transpose", columns)).read().data
            np.testing.assert_array_equal(got, filtered(x, gains, array(x)).read().data)
            np.testing.assert_array_equal(columns.read().data, x.T)

    def test_what_is_not_finite_stays_in_its_row(self):
        for n in 10, 130:
            x = self.random((MANY // n + 1, n), "float32")
            x[1, 3], x[-2, -1] = np.nan, np.inf
            finite = np.isfinite(filtered(x, self.gains_for(x), array(x)).read().data)
            np.testing.assert_array_equal(finite.all(1), np.isfinite(x).all(1))
