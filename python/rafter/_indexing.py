"""x[key] and x[key] = value, by NumPy's rules."""

import math
import operator
from collections.abc import Sequence
from typing import Any

from . import _dtypes
from ._errors import ArgumentError, DTypeError, IndexingError
from ._handle import (
    Handle,
    Operand,
    apply,
    argument,
    broadcast,
    cast,
    counting,
    filled,
    new,
    permute,
    reshape,
    within_reach,
)
from ._library import run

Key = Sequence[Any]  # Of integers, slices, None, the ellipsis, and handles.


def _spelled(item: Any) -> str:
    if item is None or item is ...:
        return "None" if item is None else "..."
    try:
        if isinstance(item, slice):
            bounds = item.start, item.stop, item.step
            return ":".join("" if i is None else str(operator.index(i)) for i in bounds)
        if not isinstance(item, bool):
            return str(operator.index(item))
    except TypeError:
        pass
    raise IndexingError(f"{item!r} is no index: use integers, slices, None, ... or Rafter's arrays")


def _text(key: Key) -> bytes:
    return ", ".join(map(_spelled, key)).encode()


def sliced(x: Handle, key: Key) -> Handle:
    try:
        return new("slice", x, _text(key))
    except ArgumentError as error:
        raise IndexingError(*error.args) from None


def is_basic(key: Key) -> bool:
    return not any(isinstance(item, Handle) for item in key)


def _is_mask(item: Any) -> bool:
    return isinstance(item, Handle) and item.dtype is _dtypes.bool


def _covered(item: Any) -> int:
    """How many axes it indexes."""
    return item.ndim if _is_mask(item) else int(item is not None and item is not ...)


def _check_mask(mask: Handle, extents: tuple[int, ...]) -> None:
    if mask.shape != extents:
        raise IndexingError(f"a mask of shape {mask.shape} does not fit axes of {extents}")


def _places(x: Handle, item: Any, extents: tuple[int, ...]) -> Handle:
    """Where the elements that an integer, an array or a mask picks lie on its axes."""
    if _is_mask(item):
        _check_mask(item, extents)
        return new("nonzero", reshape(item, [-1]))
    if not isinstance(item, Handle):
        return sliced(counting(extents[0], x.device), [item])
    if not _dtypes.is_integer(item.dtype):
        raise IndexingError(f"an array of {item.dtype} is no index: it needs integers or bools")
    return new("take", counting(extents[0], x.device), item, 0)  # This checks them.


def _gathered(x: Handle, key: Key) -> Handle:
    spare = x.ndim - sum(map(_covered, key))
    if spare < 0:
        raise IndexingError(f"there are too many indices for shape {x.shape}")
    picks = [i for i, k in enumerate(key) if not (k is None or k is ... or isinstance(k, slice))]
    x = sliced(
        x,
        [
            s
            for i, k in enumerate(key)
            for s in ([slice(None)] * _covered(k) if i in picks else [k])
        ],
    )

    # The axes that are picked from become one, which a single take indexes.
    axis, before, places = 0, 0, None
    picked: list[int] = []
    for i, item in enumerate(key):
        width = spare if item is ... else 1 if item is None else _covered(item)
        if i in picks:
            extents = x.shape[axis : axis + width]
            own = _places(x, item, extents)
            if places is None:
                before, places = axis, own
            else:
                places = apply("add_", apply("mul_", places, math.prod(extents)), own)
            picked += range(axis, axis + width)
        axis += width
    if picks[-1] - picks[0] >= len(picks):  # Those that stand apart go first.
        before = 0
    rest = [a for a in range(x.ndim) if a not in picked]
    shape = [x.shape[a] for a in rest]
    shape.insert(before, math.prod(x.shape[a] for a in picked))
    x = reshape(permute(x, rest[:before] + picked + rest[before:]), shape)
    return new("take", x, places, before)


def get(x: Handle, key: Key) -> Handle:
    return sliced(x, key) if is_basic(key) else _gathered(x, key)


def _scattered(x: Handle, places: Handle, values: Handle) -> Handle:
    """Each element looks for the last value that is meant for it, so repeats are not a race."""
    extra = max(values.ndim - places.ndim, 0)
    if math.prod(values.shape[:extra]) == 1:  # NumPy allows leading axes of extent 1.
        values = reshape(values, values.shape[extra:])
    values = reshape(broadcast(values, places.shape), [-1])
    if places.size == 0:
        return new("copy", x)
    places = reshape(places, [-1])
    order = new("argsort", places, 0)
    places, own = new("take", places, order, 0), counting(x.size, x.device)
    last = apply("sub_", new("searchsorted", places, own, 1), 1)
    is_set = apply("equal_", new("take", places, last, 0), own)
    values = new("take", values, new("take", order, last, 0), 0)
    return reshape(apply("where_", is_set, values, reshape(x, [-1])), x.shape)


def _is_complex(x: Operand) -> bool:
    return _dtypes.is_complex(x.dtype) if isinstance(x, Handle) else isinstance(x, complex)


def updated(x: Handle, key: Key, value: Operand) -> Handle:
    """A new handle, since a write that fails would leave x failed."""
    if _is_complex(value) and not _is_complex(x):
        raise DTypeError(f"{x.dtype} cannot hold complex numbers; take real or abs first")
    if is_basic(key):
        sliced(x, key)  # So that a bad index is told from a bad value.
        x = new("copy", x)
        run("set_slice_", x.id, argument(within_reach(value, [x])), _text(key))
        return x
    value = (
        cast(value, x.dtype) if isinstance(value, Handle) else filled(value, x.dtype, (), x.device)
    )
    if len(key) == 1 and _is_mask(key[0]) and not value.shape:
        mask = key[0]
        _check_mask(mask, x.shape[: mask.ndim])
        ones = (1,) * (x.ndim - mask.ndim)
        return apply("where_", reshape(mask, mask.shape + ones), value, x)
    return _scattered(x, _gathered(reshape(counting(x.size, x.device), x.shape), key), value)
