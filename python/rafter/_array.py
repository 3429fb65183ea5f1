"""The array object: its attributes, its operators, and its ways out to Python and NumPy."""

import sys
from collections.abc import Callable, Iterator
from types import EllipsisType, ModuleType
from typing import Any, SupportsIndex, Union

from . import _devices, _dlpack, _dtypes, _handle, _host, _indexing
from ._dtypes import DType
from ._errors import ArgumentError, DTypeError, ShapeError
from ._handle import Handle, Operand, apply, new
from ._library import run

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")
_MOST_SHOWN = 200
_EQUALITIES = ("equal_", "not_equal_")

Index = Union[SupportsIndex, slice, EllipsisType, None, "Array"]
_Operator = Callable[["Array", "Array | complex"], "Array"]


def _operators(combine: str | Callable[[Handle, Handle], Handle]) -> list[_Operator]:
    """The methods for `x op y`, `y op x` and `x op= y`."""

    def compute(a: object, b: object) -> Any:
        first, second = _as_operand(a), _as_operand(b)
        if first is None or second is None:
            other = a if first is None else b
            # Else == would be False, in silence.
            if hasattr(other, "__dlpack__") or (combine in _EQUALITIES and isinstance(other, list)):
                raise _refusal(other, "an array of Rafter's")
            return NotImplemented
        if isinstance(combine, str):
            return Array(apply(combine, first, second))
        return Array(combine(handle(a), handle(b)))

    def in_place(self: "Array", other: object) -> Any:
        result = compute(self, other)
        return result if result is NotImplemented else self._become(result)

    return [compute, lambda self, other: compute(other, self), in_place]


class Array:
    """A variable that holds an immutable value, which is computed when it is needed.

    Make one with `asarray`, `zeros` and the like.
    """

    __slots__ = ("__weakref__", "_handle", "_is_slice")
    __array_priority__ = 100  # So that NumPy's scalars leave `number * x` to x.

    def __init__(self, handle: Handle, is_slice: bool = False) -> None:
        if not isinstance(handle, Handle):
            raise DTypeError("arrays are made by rafter.asarray, rafter.zeros and the like")
        self._handle, self._is_slice = handle, is_slice

    @property
    def dtype(self) -> DType:
        return self._handle.dtype

    @property
    def device(self) -> str:
        return self._handle.device

    @property
    def shape(self) -> tuple[int, ...]:
        return self._handle.shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return self._handle.size

    @property
    def mT(self) -> "Array":
        return Array(new("transpose", self._handle), is_slice=True)

    @property
    def T(self) -> "Array":
        if self.ndim != 2:
            raise ShapeError(f"T needs two axes, not shape {self.shape}; use mT or permute_dims")
        return self.mT

    def to_device(self, device: str, /, *, stream: None = None) -> "Array":
        if stream is not None:
            raise ArgumentError("to_device takes no stream: Rafter orders the copy by its data")
        return Array(new("to", self._handle, _devices.resolve(device).encode()))

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        if api_version is not None and api_version not in API_VERSIONS:
            raise ArgumentError(f"version {api_version!r} is not among {API_VERSIONS}")
        return sys.modules[__name__.rpartition(".")[0]]

    # ---- Operators

    __add__, __radd__, __iadd__ = _operators("add_")
    __sub__, __rsub__, __isub__ = _operators("sub_")
    __mul__, __rmul__, __imul__ = _operators("mul_")
    __truediv__, __rtruediv__, __itruediv__ = _operators("div_")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators("floor_divide_")
    __mod__, __rmod__, __imod__ = _operators("remainder_")
    __pow__, __rpow__, __ipow__ = _operators("pow_")
    __matmul__, __rmatmul__, __imatmul__ = _operators(_handle.matmul)
    __and__, __rand__, __iand__ = _operators("bitwise_and_")
    __or__, __ror__, __ior__ = _operators("bitwise_or_")
    __xor__, __rxor__, __ixor__ = _operators("bitwise_xor_")
    __lshift__, __rlshift__, __ilshift__ = _operators("bitwise_left_shift_")
    __rshift__, __rrshift__, __irshift__ = _operators("bitwise_right_shift_")
    __lt__, __gt__, _ = _operators("less_")
    __le__, __ge__, _ = _operators("less_equal_")
    __eq__: _Operator = _operators("equal_")[0]  # type: ignore[assignment]
    __ne__: _Operator = _operators("not_equal_")[0]  # type: ignore[assignment]
    del _

    def __abs__(self) -> "Array":
        return Array(new("abs", self._handle))

    def __neg__(self) -> "Array":
        return Array(new("neg", self._handle))

    def __pos__(self) -> "Array":
        return Array(new("positive", self._handle))

    def __invert__(self) -> "Array":
        return Array(new("bitwise_invert", self._handle))

    def _become(self, result: "Array") -> "Array":
        if result.shape != self.shape:
            raise ShapeError(f"shape {result.shape} cannot replace shape {self.shape} in place")
        if _dtypes.level(result.dtype) > _dtypes.level(self.dtype):
            raise DTypeError(f"a result of {result.dtype} cannot go into {self.dtype} in place")
        self._handle, self._is_slice = _handle.cast(result._handle, self.dtype), False
        return self

    # ---- Indexing

    def __getitem__(self, key: Index | tuple[Index, ...], /) -> "Array":
        items = _key(key)
        return Array(_indexing.get(self._handle, items), _indexing.is_basic(items))

    def __setitem__(self, key: Index | tuple[Index, ...], value: "Array | complex", /) -> None:
        if self._is_slice:
            raise ArgumentError(
                "a write to a slice or a transpose would not reach the array that it came from; "
                "write x[i, j] = v for x[i][j] = v, or copy it with asarray(y, copy=True)"
            )
        self._handle = _indexing.updated(self._handle, _key(key), operand(value))

    def __len__(self) -> int:
        if not self.shape:
            raise DTypeError("an array with no axes has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator["Array"]:
        return (self[i, ...] for i in range(len(self)))

    # ---- Reading

    def _item(self) -> Any:
        if self.size != 1:
            raise DTypeError(f"shape {self.shape} is not one number; index it, or reduce it")
        return _host.to_numbers(self._handle)[0]

    def __bool__(self) -> bool:
        return bool(self._item())

    def __int__(self) -> int:
        return int(self._item())

    def __float__(self) -> float:
        return float(self._item())

    def __complex__(self) -> complex:
        return complex(self._item())

    def __index__(self) -> int:
        if self.shape or not _dtypes.is_integer(self.dtype):
            raise DTypeError(f"{self.dtype} of shape {self.shape} is not one integer")
        return int(self)

    def __format__(self, specification: str) -> str:
        return format(self._item(), specification) if specification else repr(self)

    def __repr__(self) -> str:
        if max(self.size, *self.shape, 0) <= _MOST_SHOWN:
            values = repr(_host.nested(_host.to_numbers(self._handle), self.shape))
        else:
            values = f"..., shape={self.shape}"
        return f"Array({values}, dtype={self.dtype._name}, device='{self.device}')"

    def __copy__(self) -> "Array":
        return Array(new("copy", self._handle))

    def __deepcopy__(self, memo: object) -> "Array":
        return self.__copy__()

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self._handle.read(self.dtype), self.dtype, self.shape)

    # ---- Other libraries

    def __dlpack_device__(self) -> tuple[int, int]:
        return _dlpack.device_code(self.device)

    def __dlpack__(
        self,
        /,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        return _dlpack.export(self._handle, _dlpack.SHARE, stream, max_version, dl_device, copy)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        """Read-only where it shares the array's memory, as it does on the CPU."""
        import numpy

        if self.dtype is _dtypes.bfloat16:
            raise DTypeError("NumPy has no bfloat16; convert the array with astype")
        shares = self.__dlpack_device__()[0] == 1 and not copy
        if self.dtype is _dtypes.bool and numpy.lib.NumpyVersion(numpy.__version__) < "1.25.0":
            shares = False  # Its DLPack had no bool.
        if copy is False and not shares:
            raise ArgumentError(f"NumPy can have this array on {self.device} only as a copy")
        if copy is False and dtype is not None and numpy.dtype(dtype) != self.dtype._name:
            raise ArgumentError("another type needs a copy")
        if shares:
            result = numpy.from_dlpack(self)
        else:
            data = self._handle.read(self.dtype)
            result = numpy.ndarray(self.shape, self.dtype._name, data)
        return result if dtype is None else result.astype(dtype, copy=False)


def _unpickled(data: bytearray, dtype: DType, shape: tuple[int, ...]) -> Array:
    return Array(_host.from_bytes(data, dtype, shape, None))


def _key(key: object) -> list[object]:
    items = key if isinstance(key, tuple) else (key,)
    return [item._handle if isinstance(item, Array) else item for item in items]


def _as_operand(x: object) -> Operand | None:
    return x._handle if isinstance(x, Array) else _host.as_number(x)


def _refusal(x: object, wanted: str) -> DTypeError:
    kind = f"{type(x).__module__}.{type(x).__name__}".removeprefix("builtins.")
    return DTypeError(f"{wanted} is needed, not a {kind}; convert it with rafter.asarray")


def handle(x: object) -> Handle:
    if isinstance(x, Array):
        return x._handle
    raise _refusal(x, "an array of Rafter's")


def operand(x: object) -> Operand:
    found = _as_operand(x)
    if found is None:
        raise _refusal(x, "a number or an array of Rafter's")
    return found


def call(name: str, x: Array, *args: object) -> Array:
    """The library's function of an array, and of further arguments."""
    return Array(new(name, handle(x), *[y._handle if isinstance(y, Array) else y for y in args]))


def sync() -> None:
    """Waits for all the work that has been started, and raises any failure of it."""
    _dlpack.release_refused()
    run("sync")


def evaluate(*arrays: Array) -> None:
    """Starts computing the arrays, planned and fused together."""
    run("eval_all", *_handle.listed([handle(x) for x in arrays]))
