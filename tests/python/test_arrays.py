"""What the standard leaves open: values and writes, indexing beyond it, and errors."""

import copy
import pickle
import unittest

import numpy as np
import rafter
from numpy.testing import assert_array_equal


def numbers(*shape):
    return np.arange(np.prod(shape), dtype="float32").reshape(shape)


def both(x):
    return x, rafter.asarray(x)


def converted(key):
    return tuple(rafter.asarray(k) if isinstance(k, np.ndarray) else k for k in key)


class Values(unittest.TestCase):
    def test_a_write_changes_one_variable(self):
        x = rafter.asarray(numbers(4))
        others = [2 * x, x[1:], rafter.reshape(x, (2, 2)), copy.copy(x), copy.deepcopy(x)]
        same = x
        x[1] = 50
        x += 1
        assert_array_equal(same, [1, 51, 3, 4])
        self.assertEqual([float(rafter.max(y)) for y in others], [6, 3, 3, 3, 3])

    def test_a_write_to_a_slice_is_refused_and_not_lost(self):
        x = rafter.asarray(numbers(2, 2))
        with self.assertRaisesRegex(ValueError, r"x\[i, j\] = v"):
            x[0][1] = 5
        with self.assertRaisesRegex(ValueError, "transpose"):
            x.T[0, 1] = 5
        x[0, :] += 7
        row = rafter.asarray(x[0], copy=True)
        row[0] = 1
        assert_array_equal(x, [[7, 8], [2, 3]])
        assert_array_equal(row, [1, 8])

    def test_a_write_that_fails_changes_nothing(self):
        x = rafter.asarray([1, 2, 3], dtype=rafter.int8)
        for error, write in [
            (IndexError, lambda: x.__setitem__(3, 0)),
            (rafter.ShapeError, lambda: x.__setitem__(..., rafter.zeros(2, dtype=x.dtype))),
            (rafter.ShapeError, lambda: x.__iadd__(rafter.zeros((2, 3), dtype=x.dtype))),
            (TypeError, lambda: x.__setitem__(0, 300)),
            (TypeError, lambda: x.__setitem__(0, 1j)),
            (TypeError, lambda: x.__itruediv__(rafter.ones(3, dtype=rafter.float32))),
        ]:
            self.assertRaises(error, write)
            assert_array_equal(x, [1, 2, 3])

    def test_conversions(self):
        x = rafter.asarray([rafter.asarray([1, 2]), range(2)])
        self.assertEqual(repr(x), f"Array([[1, 2], [0, 1]], dtype=int64, device='{x.device}')")
        self.assertIn("shape=(1000,)", repr(rafter.zeros(1000)))
        self.assertEqual(f"{x[0, 1]:03d}", "002")
        half = pickle.loads(pickle.dumps(rafter.asarray([1.5], dtype=rafter.bfloat16)))
        self.assertEqual((half.dtype, float(half)), (rafter.bfloat16, 1.5))
        assert_array_equal(rafter.asarray(b"ab"), np.array([97, 98], "uint8"), strict=True)
        assert_array_equal(rafter.asarray(numbers(2, 3).T[::-1]), numbers(2, 3).T[::-1])

    def test_numbers_are_exact_and_take_the_type_of_the_array(self):
        self.assertEqual(int(rafter.full((), 2**64 - 1, dtype=rafter.uint64)), 2**64 - 1)
        x = rafter.ones(1, dtype=rafter.float32)
        for y in x * 2**70, np.float64(2**70) * x:
            self.assertEqual((y.dtype, float(y)), (rafter.float32, 2**70))
        self.assertIs((rafter.full((), 3) * rafter.ones(1, dtype=rafter.int8)).dtype, rafter.int64)

    def test_a_huge_integer_can_be_assigned_to_floats(self):
        x = rafter.zeros(2, dtype=rafter.float32)
        x[0] = 2**70
        assert_array_equal(x, [2.0**70, 0])

    def test_a_range_does_not_wrap_around(self):
        self.assertRaisesRegex(TypeError, "out of range", rafter.arange, 2**63 - 1, 2**63 + 1)
        self.assertRaisesRegex(TypeError, "out of range", rafter.arange, 257, dtype=rafter.uint8)
        self.assertEqual(int(rafter.arange(256, dtype=rafter.uint8)[-1]), 255)
        self.assertEqual(int(rafter.arange(2**63, 2**63 + 1, dtype=rafter.uint64)[0]), 2**63)

    def test_sets_take_any_type(self):
        x = rafter.asarray([1 + 2j, np.nan, 1 + 1j], dtype=rafter.complex64)
        assert_array_equal(rafter.isin(x, x[1:], invert=True), [True, True, False])

    def test_sets_of_integers_are_exact_whatever_their_signs(self):
        signed = rafter.asarray([2**60 + 1, -1, 5])
        unsigned = rafter.asarray([2**60, 2**64 - 1, 5], dtype=rafter.uint64)
        assert_array_equal(rafter.isin(signed, unsigned), [False, False, True])
        assert_array_equal(rafter.isin(unsigned, signed, invert=True), [True, True, False])


class Indexing(unittest.TestCase):
    ROWS, PAIRS, MASK = np.array([2, -3, 2]), np.array([[0], [-1]]), np.array([1, 0, 1], bool)
    KEYS = [
        (ROWS,),
        (slice(None), ROWS),
        (ROWS, slice(1, None), PAIRS),
        (..., ROWS, PAIRS),
        (None, 1, slice(None, None, -2), ROWS),
        (slice(None), MASK, 1),
    ]

    def test_arrays_among_slices_are_as_in_numpy(self):
        for key in self.KEYS:
            want, x = both(numbers(3, 3, 5))
            assert_array_equal(x[converted(key)], want[key], strict=True)

    def test_so_are_writes_in_which_the_last_of_a_repeated_index_wins(self):
        for key in self.KEYS[:3]:
            want, x = both(numbers(3, 3, 5))
            want[key], x[converted(key)] = both(-numbers(*want[key].shape))
            assert_array_equal(x, want)

    def test_a_value_may_have_leading_axes_of_one(self):
        want, x = both(numbers(3, 2))
        want[self.MASK], x[rafter.asarray(self.MASK)] = both(-numbers(1, 2, 2))
        assert_array_equal(x, want)

    def test_an_index_is_checked_on_its_own_axis(self):
        x = rafter.asarray(numbers(3, 3))
        with self.assertRaisesRegex(ValueError, "index 3"):
            np.asarray(x[rafter.asarray([0]), rafter.asarray([3])])


class Errors(unittest.TestCase):
    def test_each_is_rafters_and_a_built_in_one(self):
        x = rafter.asarray(numbers(2, 3))
        for built_in, words, mistake in [
            (ValueError, r"\(2, 3\)", lambda: x + x.T),
            (ValueError, "limit of 8", lambda: rafter.zeros((1,) * 9)),
            (ValueError, "64 bits", lambda: rafter.zeros(2**64 + 1)),
            (ValueError, "differ in length", lambda: rafter.asarray([[1], [2, 3]])),
            (IndexError, "out of range", lambda: x[2]),
            (IndexError, "out of range", lambda: x[2**70]),
            (IndexError, "no index", lambda: x[0.5]),
            (IndexError, "no index", lambda: x["%s"]),
            (IndexError, "axis 4294967296", lambda: rafter.sum(x, axis=2**32)),
            (IndexError, "mask", lambda: x[x[0] > 0]),
            (TypeError, "astype", lambda: x & x),
            (TypeError, "rafter.asarray", lambda: rafter.sin(numbers(2))),
            (TypeError, "rafter.asarray", lambda: x == numbers(3)),
            (TypeError, "rafter.asarray", lambda: x[0] != [0, 1, 2]),
            (TypeError, "rafter.asarray", lambda: numbers(3) + x),
            (TypeError, "not one of Rafter's types", lambda: rafter.zeros(1, dtype=np.float32)),
            (TypeError, "out of range", lambda: rafter.asarray([256], dtype=rafter.uint8)),
            (TypeError, "format", lambda: rafter.asarray(np.zeros(1, ">f4"))),
            (TypeError, "str", lambda: rafter.asarray(["1"])),
            (TypeError, "not one number", lambda: bool(x)),
            (RuntimeError, "no device", lambda: x.to_device("abacus")),
            (MemoryError, "", lambda: rafter.evaluate(rafter.ones(2**55, dtype=x.dtype) + 1)),
            (ArithmeticError, "singular", lambda: float(rafter.linalg.inv(x[:1, :1]))),
        ]:
            with self.subTest(words), self.assertRaisesRegex(built_in, words) as caught:
                mistake()
            self.assertIsInstance(caught.exception, rafter.Error)

    def test_the_device_of_one_call_is_not_kept(self):
        info = rafter.__array_namespace_info__()
        before = info.default_device()
        self.assertEqual(rafter.zeros(1, device="check").device, "check")
        self.assertRaises(ValueError, rafter.zeros, -1, device="check")
        self.assertEqual(info.default_device(), before)
