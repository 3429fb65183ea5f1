"""What the tests of views share. Their numbers are small integers, so results are exact."""

import unittest

import binding as rf
import numpy as np
from values import Value


def numbers(shape, type="float32"):
    return np.random.default_rng(shape).integers(-9, 10, shape).astype(type)


def stored(data):
    return rf.array(Value(data.dtype.name, data))


def add(x, y):
    return rf.elementwise("add", x, y)


class Exact(unittest.TestCase):
    def expect(self, got, want):
        np.testing.assert_array_equal(got.read().data, want)
