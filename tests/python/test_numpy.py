"""Memory that is shared with NumPy, and how long it lives."""

import gc
import unittest
import weakref

import numpy as np
import rafter
from numpy.testing import assert_array_equal

DEVICE = rafter.__array_namespace_info__().default_device()
on_host = unittest.skipUnless(DEVICE in ("cpu", "check"), "the device has its own memory")


def live_bytes():
    gc.collect()
    rafter.sync()
    return rafter.counters().bytes_live


class Versioned:
    """Passes on an array as a library with DLPack 1 would, which an old NumPy does not."""

    def __init__(self, x):
        self.__dlpack__, self.__dlpack_device__ = x.__dlpack__, x.__dlpack_device__


class Exchange(unittest.TestCase):
    def test_every_type_comes_back(self):
        for name in [
            "?",
            "i1",
            "i2",
            "i4",
            "i8",
            "u1",
            "u2",
            "u4",
            "u8",
            "f2",
            "f4",
            "c8",
            "f8",
            "c16",
        ]:
            for shape in (), (0, 2), (2, 3):
                want = np.ones(shape, name)
                assert_array_equal(np.asarray(rafter.asarray(want)), want, strict=True)

    def test_asarray_keeps_the_value_of_the_moment(self):
        a = np.ones(3, "float32")
        doubled = rafter.asarray(a) * 2
        a[0] = 5
        assert_array_equal(doubled, [2, 2, 2])

    def test_from_dlpack_copies_when_asked(self):
        a = np.ones(3, "float32")
        x = rafter.from_dlpack(a, device=DEVICE, copy=True)
        a[0] = 5
        assert_array_equal(x, [1, 1, 1])
        self.assertEqual(x.device, DEVICE)

    @on_host
    def test_no_copy_either_way(self):
        a = np.arange(6.0)
        for x in rafter.from_dlpack(a), rafter.asarray(a, copy=False):
            for back in np.from_dlpack(x), np.asarray(x), rafter.from_dlpack(Versioned(x)):
                self.assertEqual(np.asarray(back).ctypes.data, a.ctypes.data)
        assert_array_equal(rafter.from_dlpack(a.reshape(2, 3).T[::-1]), a.reshape(2, 3).T[::-1])

    @on_host
    def test_neither_side_sees_the_others_array_written(self):
        a = np.arange(3.0)
        x = rafter.from_dlpack(a)
        x[0] = 7
        shared = np.asarray(x)
        x[0] = 8
        np.array(x)[0] = 9
        self.assertEqual((a[0], shared[0], float(x[0])), (0, 7, 8))
        self.assertFalse(shared.flags.writeable)

    @on_host
    def test_each_side_keeps_the_others_memory_just_as_long_as_it_needs(self):
        before, a = live_bytes(), np.arange(1000.0)
        source, y = weakref.ref(a), rafter.from_dlpack(a) + 1
        del a
        self.assertIsNotNone(source())
        shared = np.from_dlpack(y)
        del y
        self.assertGreaterEqual(live_bytes(), before + shared.nbytes)
        self.assertEqual((source(), shared[-1]), (None, 1000))
        del shared
        self.assertEqual(live_bytes(), before)

    @on_host
    def test_a_capsule_that_nobody_takes_is_released(self):
        before = live_bytes()
        kept = rafter.asarray([1.5]).__dlpack__(max_version=(1, 0))
        self.assertIn('"dltensor_versioned"', repr(kept))
        with self.assertRaisesRegex((RuntimeError, BufferError), "dtype"):
            np.from_dlpack(rafter.asarray(np.ones(1000), dtype=rafter.bfloat16))
        self.assertLess(live_bytes(), before + 1000)

        holder = Versioned(rafter.zeros(1))
        holder.__dlpack__ = lambda **_: kept
        self.assertEqual(float(rafter.from_dlpack(holder)), 1.5)
        self.assertRaisesRegex(BufferError, "unused", rafter.from_dlpack, holder)
        self.assertEqual(live_bytes(), before)

    def test_a_copy_that_is_forbidden_is_an_error(self):
        x = rafter.zeros(2, dtype=rafter.float32)
        self.assertRaises(ValueError, rafter.asarray, [1], copy=False)
        self.assertRaises(ValueError, rafter.asarray, x, dtype=rafter.int8, copy=False)
        self.assertRaises(ValueError, x.__array__, np.int8, copy=False)
        self.assertRaises(ValueError, x.__array__, np.dtype(float), copy=False)  # It equals None.
        self.assertRaises(BufferError, x.__dlpack__, dl_device=(2, 7), copy=False)
