"""Rafter's public calls through ctypes. A call that fails raises Failure."""

import ctypes as c
import os
import struct
from contextlib import contextmanager

import numpy as np
from values import TYPES, Value

library = c.CDLL(os.environ["RAFTER_LIBRARY"])
library.rf_last_error.restype = c.c_char_p
_ignore = c.CFUNCTYPE(None, c.c_int, c.c_char_p, c.c_void_p)(lambda *_: None)
library.rf_on_error(_ignore, None)

ERR_ARGUMENT, ERR_SHAPE, ERR_TYPE = 1, 2, 3


class Failure(Exception):
    def __init__(self, status):
        super().__init__(library.rf_last_error().decode())
        self.status = status


class Shape(c.Structure):
    _fields_ = [("rank", c.c_int), ("dim", c.c_int64 * 8)]


class Argument(c.Structure):
    _fields_ = [("kind", c.c_int), ("first", c.c_uint64), ("second", c.c_uint64)]


class Array(c.Structure):
    _fields_ = [("id", c.c_uint64)]

    @property
    def type(self):
        return TYPES[library.rf_dtype_of(self) - 1]

    @property
    def shape(self):
        shape = _returning(Shape, "shape_of", self)
        return tuple(shape.dim[: shape.rank])

    def __getitem__(self, index):
        return call("slice", self, b"%s", index_text(index))

    def __setitem__(self, index, value):
        check(library.rf_set_slice_(self, argument(value), b"%s", index_text(index)))

    def read(self):
        type = self.type
        data = np.empty(self.shape, "uint16" if type == "bfloat16" else type)
        check(library.rf_read(self, _address(data), dtype(type), c.c_int64(data.size)))
        if type == "bfloat16":
            data = np.asarray(data.astype("uint32") << np.uint32(16)).view("float32")
        return Value(type, data)


def _returning(result, name, *args):
    function = getattr(library, "rf_" + name)
    function.restype = result
    return function(*args)


def _address(data):
    return c.c_void_p(data.ctypes.data)


def check(status):
    if status:
        raise Failure(status)


def _convert(x):
    if isinstance(x, tuple):
        return Shape(len(x), x)
    if isinstance(x, str):
        return dtype(x)
    if isinstance(x, float):
        return c.c_double(x)
    return c.c_int64(x) if isinstance(x, int) else x


def call(name, *args):
    """rf_NAME, which gives an array. Tuples are passed as shapes, and strings as types."""
    result = _returning(Array, name, *map(_convert, args))
    check(library.rf_status_of_(c.c_uint64(result.id)))
    return result


def dtype(name):
    return c.c_int(TYPES.index(name) + 1)


def argument(x):
    """What RF_ARG_ makes of an array or a C number."""
    if isinstance(x, Array):
        return Argument(1, x.id)
    if isinstance(x, int):
        return Argument(2 if isinstance(x, bool) else 3 if x < 2**63 else 4, x % 2**64)
    parts = struct.unpack("2Q", struct.pack("2d", x.real, x.imag))
    return Argument(5 if isinstance(x, float) else 6, *parts)


def table_argument(table):
    return Argument(7, table.id)


def index_text(index):
    def text(item):
        if not isinstance(item, slice):
            return "..." if item is ... else str(item)
        return ":".join("" if i is None else str(i) for i in (item.start, item.stop, item.step))

    return ", ".join(map(text, index if isinstance(index, tuple) else [index])).encode()


def array(value):
    data = np.array(value.data, order="C")
    if value.type == "bfloat16":
        data = np.asarray((data.view("uint32") >> np.uint32(16)).astype("uint16"))
    return call("from", _address(data), value.type, data.shape)


def elementwise(name, *operands):
    """The function if every operand is an array, and otherwise the macro."""
    if all(isinstance(x, Array) for x in operands):
        return call(name, *operands)
    return call(name + "_", *map(argument, operands))


def map_expression(expression, *operands):
    """RF_MAP, over the names a, b and c."""
    count = len(operands)
    names = ", ".join("abc"[:count]).encode()
    arguments = (Argument * count)(*map(argument, operands))
    return call("map_", c.byref(c.c_void_p()), expression.encode(), names, count, arguments)


def axes(axis, keep=False):
    """The rf_axes for NumPy's `axis` and `keepdims`."""
    if isinstance(axis, tuple):
        axis = _returning(c.c_int64, "axes_", len(axis), (c.c_int * len(axis))(*axis))
    code = -(2**63) if axis is None else axis
    return _returning(c.c_int64, "axes_keep_", c.c_int64(code)) if keep else code


def counted(arrays):
    """The two arguments by which a call takes several arrays."""
    return len(arrays), (Array * len(arrays))(*arrays)


def evaluate(*arrays):
    check(library.rf_eval_all(*counted(arrays)))


@contextmanager
def scope():
    handle = c.c_uint64(_returning(c.c_uint64, "scope_begin"))
    try:
        yield
    finally:
        library.rf_scope_end(c.byref(handle))


def free(array):
    library.rf_free_(c.c_uint64(array.id))
