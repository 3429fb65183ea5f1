"""Derivatives through transforms, against central differences of NumPy's."""

import itertools
import unittest

import binding as rf
import numpy as np
import scipy.signal
from fourier import SAME, SWEEPS, Case, array, by_numpy, transform

STEP = 1e-5


def watched(data):
    x = array(data)
    rf.check(rf.library.rf_watch(x))
    return x


def slope(f, x, direction):
    return (f(x + STEP * direction) - f(x - STEP * direction)) / (2 * STEP)


def gradient(f, x):
    """Of a real function: d/d(real) + i d/d(imaginary)."""
    units = np.eye(x.size).reshape(-1, *x.shape)
    parts = (1, 1j) if np.iscomplexobj(x) else (1,)
    return np.reshape([sum(p * slope(f, x, p * unit) for p in parts) for unit in units], x.shape)


class Derivatives(Case):
    def assert_near(self, got, expected):
        self.assertEqual(got.shape, expected.shape)
        np.testing.assert_allclose(got.read().data, expected, 0, 1e-7 * np.abs(expected).max())

    def check(self, ours, numpys, data):
        x = watched(data)
        y = ours(x)
        dx, dy = self.random(data.shape, x.type), self.random(y.shape, y.type)
        self.assert_near(rf.call("jvp", y, x, array(dx)), slope(numpys, data, dx))
        expected = gradient(lambda x: np.vdot(dy, numpys(x)).real, data)
        self.assert_near(rf.call("vjp", y, x, array(dy)), expected)

    def test_transforms(self):
        cases = [((2, 6), 1), ((3, 5), None)]
        if SWEEPS:
            cases += [((4, 2), 0), ((5, 2), 0), ((3, 2, 4), (0, 2)), ((3, 1), None), ((2,), 0)]
        for name, (shape, axes) in itertools.product(("fft", "ifft", "rfft", "irfft"), cases):
            # irfft is given more frequencies than it uses.
            n = shape[-1 if axes is None else np.max(axes)] if name == "irfft" else 0
            with self.subTest(name=name, shape=shape, axes=axes), rf.scope():
                self.check(
                    lambda x, name=name, axes=axes, n=n: transform(name, x, axes, n),
                    lambda x, name=name, axes=axes, n=n: by_numpy(name, x, axes, n),
                    self.random(shape, "float64" if name == "rfft" else "complex128"),
                )

    def test_both_sides_of_a_convolution(self):
        a, b = self.random(5, "float64"), self.random(4, "float64")
        self.check(
            lambda a: rf.call("convolve", a, array(b), 0, SAME),
            lambda a: scipy.signal.convolve(a, b, "same"),
            a,
        )
        self.check(
            lambda b: rf.call("correlate", array(a), b, 0, SAME),
            lambda b: scipy.signal.correlate(a, b, "same"),
            b,
        )

    def check_filter(self, forward, inverse, signals, gains):
        direction = self.random(signals.shape, signals.dtype.name)

        def ours(t):
            x = rf.call("add", array(signals), rf.call("mul", array(direction), t[0]))
            g = rf.call("pow", array(gains), t[1])
            y = transform(inverse, rf.call("mul", transform(forward, x, 1), g), 1)
            return rf.call("abs", y[:, 5])

        def numpys(t):
            spectrum = by_numpy(forward, signals + direction * t[0], 1)
            return np.abs(by_numpy(inverse, spectrum * gains ** t[1], 1)[:, 5])

        # With three results, a Jacobian by two numbers is forward, and one by four is reverse.
        for point in np.array([0.3, 1.2]), np.array([0.3, 1.2, 0, 0]):
            t = watched(point)
            expected = np.stack([slope(numpys, point, unit) for unit in np.eye(point.size)], 1)
            self.assert_near(rf.call("jacobian", ours(t), t), expected)
        self.check(ours, numpys, point)

    @unittest.skipUnless(SWEEPS, "it compiles many kernels")
    def test_filters(self):
        gains = self.random(65, "complex128")
        self.check_filter("rfft", "irfft", self.random((3, 128), "float64"), gains)
        self.check_filter("fft", "ifft", self.random((3, 64), "complex128"), gains[1:])

    def test_hessian(self):
        """It takes every direction at once, and differentiates the reverse rules."""
        weights = self.random(4, "complex128")
        x = watched(self.random(6, "float64"))
        y = transform("irfft", rf.call("mul", transform("rfft", x, 0), array(weights)), 0)
        matrix = np.fft.irfft(np.fft.rfft(np.eye(6)) * weights).T
        self.assert_near(rf.call("jacobian", y, x), matrix)
        self.assert_near(rf.call("hessian", rf.call("dot", y, y), x), 2 * matrix.T @ matrix)
