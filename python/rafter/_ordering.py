"""Sorting, searching and sets."""

from typing import Literal, NamedTuple

from . import _dtypes
from ._array import Array, call, handle, operand
from ._creation import asarray, full, zeros_like
from ._elementwise import imag, real
from ._errors import ArgumentError, ShapeError
from ._handle import Handle, checked_axis
from ._manipulation import concat, flat, flip, reshape, take
from ._statistics import cumulative_sum, diff
from ._types import astype, result_type


def sort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    ascending = call("sort", x, checked_axis(axis, handle(x).ndim))
    return flip(ascending, axis=axis) if descending else ascending


def argsort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    axis = checked_axis(axis, handle(x).ndim)
    if not descending:
        return call("argsort", x, axis)
    # Reversed twice, equal elements keep their order.
    return x.shape[axis] - 1 - flip(call("argsort", flip(x, axis=axis), axis), axis=axis)


def nonzero(x: Array, /) -> tuple[Array, ...]:
    if not handle(x).shape:
        raise ShapeError("an array with no axes has no indices")
    places, indices = call("nonzero", x), []
    for extent in reversed(x.shape[1:]):
        indices.append(places % extent)
        places = places // extent
    return (places, *reversed(indices))


def _in_common_type(x1: Array | complex, x2: Array | complex) -> list[Array]:
    dtype = result_type(x1, x2)
    device = next(x.device for x in map(operand, (x1, x2)) if isinstance(x, Handle))
    return [
        astype(x, dtype) if isinstance(x, Array) else asarray(x, dtype=dtype, device=device)
        for x in (x1, x2)
    ]


def searchsorted(
    x1: Array,
    x2: Array | float,
    /,
    *,
    side: Literal["left", "right"] = "left",
    sorter: Array | None = None,
) -> Array:
    if side not in ("left", "right"):
        raise ArgumentError(f"the side is {side!r}, not 'left' or 'right'")
    if handle(x1).ndim != 1:
        raise ShapeError(f"what is searched has shape {x1.shape}, and is not a vector")
    ordered, values = _in_common_type(x1 if sorter is None else take(x1, sorter), x2)
    return call("searchsorted", ordered, values, int(side == "right"))


class _Groups:
    """Equal elements, brought together. Unlike rf_unique, each NaN is a group, as == has it."""

    def __init__(self, x: Array) -> None:
        self.shape, x = handle(x).shape, flat(x)
        if _dtypes.is_complex(x.dtype):
            by_imaginary = argsort(imag(x))
            self.order = take(by_imaginary, argsort(take(real(x), by_imaginary)))
        else:
            self.order = argsort(x)
        self.ordered = take(x, self.order)
        first = full(min(x.size, 1), True, device=x.device)
        self.is_first = concat([first, self.ordered[1:] != self.ordered[:-1]])

    def starts(self) -> Array:
        return call("nonzero", self.is_first)

    def counts(self, starts: Array) -> Array:
        return diff(starts, append=full(1, self.order.size, device=starts.device))

    def inverse(self) -> Array:
        groups = cumulative_sum(self.is_first) - 1
        return reshape(call("scatter_add", zeros_like(groups), self.order, groups, 0), self.shape)


class UniqueAllResult(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCountsResult(NamedTuple):
    values: Array
    counts: Array


class UniqueInverseResult(NamedTuple):
    values: Array
    inverse_indices: Array


def unique_all(x: Array, /) -> UniqueAllResult:
    groups = _Groups(x)
    starts = groups.starts()
    values, indices = take(groups.ordered, starts), take(groups.order, starts)
    return UniqueAllResult(values, indices, groups.inverse(), groups.counts(starts))


# What these leave out is never computed.
def unique_counts(x: Array, /) -> UniqueCountsResult:
    found = unique_all(x)
    return UniqueCountsResult(found.values, found.counts)


def unique_inverse(x: Array, /) -> UniqueInverseResult:
    found = unique_all(x)
    return UniqueInverseResult(found.values, found.inverse_indices)


def unique_values(x: Array, /) -> Array:
    return unique_all(x).values


def _found_among(wanted: Array, held: Array) -> Array:
    groups = _Groups(concat([wanted, held], axis=None)).inverse()
    ones = full((), 1, device=groups.device)
    tally = call("scatter_add", zeros_like(groups), groups[wanted.size :], ones, 0)
    return reshape(take(tally, groups[: wanted.size]), wanted.shape) != 0


def _found_among_integers(wanted: Array, held: Array) -> Array:
    """For uint64 and a signed type, whose common type, float64, would round them."""
    held = astype(held[held >= 0], _dtypes.uint64)
    return _found_among(astype(wanted, _dtypes.uint64), held) & (wanted >= 0)


def isin(x1: Array | complex, x2: Array | complex, /, *, invert: bool = False) -> Array:
    wanted, held = _in_common_type(x1, x2)
    if (
        isinstance(x1, Array)
        and isinstance(x2, Array)
        and [_dtypes.is_integer(x.dtype) for x in (x1, x2, wanted)] == [True, True, False]
    ):
        found = _found_among_integers(x1, x2)
    else:
        found = _found_among(wanted, held)
    return ~found if invert else found
