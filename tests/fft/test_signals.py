"""Frequencies, shifts, windows and convolution against NumPy and SciPy."""

import itertools

import binding as rf
import numpy as np
import scipy.signal
from fourier import CIRCULAR, FULL, SAME, SWEEPS, VALID, Case, array

MODES = {"full": FULL, "same": SAME, "valid": VALID}


def combined(name, a, b, axes, mode):
    return rf.call(name, array(a), array(b), rf.axes(axes), mode)


class Spectra(Case):
    def test_frequencies(self):
        for name, n in itertools.product(("fftfreq", "rfftfreq"), (1, 2, 7, 8) if SWEEPS else (7,)):
            self.assert_close(rf.call(name, "float32", n, 0.3), getattr(np.fft, name)(n, 0.3), 1)
        self.assert_fails(rf.ERR_SHAPE, "at least 1", rf.call, "fftfreq", "float32", 0, 1.0)
        self.assert_fails(rf.ERR_TYPE, "floating", rf.call, "fftfreq", "int32", 4, 1.0)
        self.assert_fails(rf.ERR_ARGUMENT, "spacing", rf.call, "rfftfreq", "float32", 4, 0.0)

    def test_shifts(self):
        x = self.random((5, 6), "float32")
        for name, axes in itertools.product(("fftshift", "ifftshift"), (0, None)):
            got = rf.call(name, array(x), rf.axes(axes))
            self.assert_close(got, getattr(np.fft, name)(x, axes), 0)

    def test_windows(self):
        names = "hann", "hamming", "blackman", "blackmanharris", "bartlett"
        lengths = (0, 1, 2, 8, 9) if SWEEPS else (9,)
        for (kind, name), n, periodic in itertools.product(enumerate(names), lengths, (0, 1)):
            expected = getattr(scipy.signal.windows, name)(n, sym=not periodic)
            got = rf.call("fft_window", "float64", n, kind, periodic).read().data
            np.testing.assert_allclose(got, expected, 0, 1e-15, err_msg=name)
        self.assert_fails(rf.ERR_ARGUMENT, "kind", rf.call, "fft_window", "float32", 4, 9, 0)


class Convolution(Case):
    def test_modes(self):
        shapes = [((9,), (4,))]
        if SWEEPS:
            shapes += [((m,), (n,)) for m, n in [(1, 1), (5, 1), (1, 4), (4, 9), (6, 6), (70, 31)]]
            shapes += [((6, 7), (3, 2)), ((2, 3), (5, 4))]
        types = ("float64", "complex64") if SWEEPS else ("float64",)
        for name, mode, (m, n), type in itertools.product(
            ("convolve", "correlate"), MODES, shapes, types
        ):
            with self.subTest(name=name, mode=mode, m=m, n=n, type=type), rf.scope():
                a, b = self.random(m, type), self.random(n, type)
                expected = getattr(scipy.signal, name)(a, b, mode, "direct")
                self.assert_close(combined(name, a, b, None, MODES[mode]), expected, 16)

    def test_circular(self):
        a, b = self.random(6, "complex128"), self.random(3, "complex128")
        shifts = np.stack([np.roll(np.pad(b, (0, 3)), k) for k in range(6)])
        self.assert_close(combined("convolve", a, b, 0, CIRCULAR), a @ shifts)
        self.assert_close(combined("correlate", a, b, 0, CIRCULAR), shifts.conj() @ a)

    def test_other_axes_broadcast(self):
        a, b = self.random((9, 1), "float64"), self.random((2, 4, 3), "float32")
        expected = scipy.signal.fftconvolve(a[None], b.astype("float64"), axes=1)
        self.assert_close(combined("convolve", a, b, -2, FULL), expected)

    def test_refusals(self):
        def refused(status, words, m, n, axes, mode):
            self.assert_fails(
                status, words, combined, "convolve", np.ones(m), np.ones(n), axes, mode
            )

        refused(rf.ERR_SHAPE, "empty", 0, 3, 0, FULL)
        refused(rf.ERR_SHAPE, "fit inside", (2, 3), (3, 2), None, VALID)
        refused(rf.ERR_SHAPE, "broadcast", (2, 3), (3, 2), 1, FULL)
        refused(rf.ERR_ARGUMENT, "mode", 3, 3, 0, 4)
