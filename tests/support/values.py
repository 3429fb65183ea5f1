"""NumPy's view of the 15 types: their promotion, their edge values, and when two results agree."""

from functools import cache
from typing import NamedTuple

import numpy as np

if np.__version__.startswith("1."):
    np._set_promotion_state("weak")  # As in NumPy 2.
np.seterr(all="ignore")

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
HALVES = ["float16", "bfloat16"]
TYPES = ["bool", *INTEGERS, *HALVES, "float32", "float64", "complex64", "complex128"]


class Value(NamedTuple):
    """An array with the name of its type, since NumPy holds bfloat16 as float32."""

    type: str
    data: np.ndarray

    def view(self, function):
        return Value(self.type, np.asarray(function(self.data)))


def kind(type):
    """b, i, u, f or c."""
    return "f" if type == "bfloat16" else np.dtype(type).kind


class Format(NamedTuple):
    epsilon: float
    normal: float
    most: float


@cache
def format_of(type):
    if type == "bfloat16":
        return Format(2.0**-7, 2.0**-126, (2 - 2.0**-7) * 2.0**127)
    info = np.finfo(type)
    return Format(float(info.eps), float(info.tiny), float(info.max))


def ulp(size, type):
    epsilon, normal, most = format_of(type)
    return np.ldexp(epsilon, np.frexp(np.clip(np.abs(size), normal, most))[1] - 1)


def convert(data, type):
    """As astype, with bfloat16, and with Rafter's saturation where NumPy's result is undefined."""
    data = np.asarray(data)
    if data.dtype.kind == "c" and kind(type) not in "bc":
        data = data.real
    if type == "bfloat16":
        wide = data.astype("float64")
        step = ulp(np.nan_to_num(wide), type)
        return Value(type, np.asarray(np.rint(wide / step) * step).astype("float32"))
    if data.dtype.kind == "f" and kind(type) in "iu":
        info = np.iinfo(type)
        whole = np.clip(np.nan_to_num(data.astype("float64")), -1e30, 1e30)
        items = [min(max(int(x), info.min), info.max) for x in whole.flat]
        return Value(type, np.array(items, type).reshape(data.shape))
    return Value(type, data.astype(type))


def widened(value):
    """With enough digits that NumPy's own errors do not count."""
    wider = {"float64": np.longdouble, "complex64": "complex128", "complex128": np.clongdouble}
    if kind(value.type) not in "fc":
        return value.data
    return value.data.astype(wider.get(value.type, "float64"))


def result_type(function, operands):
    """The type that a NumPy function gives for these values and Python numbers. bfloat16 behaves as
    float16 does, and as float32 beside it."""
    types = [x.type for x in operands if isinstance(x, Value)]
    half = "float32" if "float16" in types else "float16"

    def stand_in(x):
        if not isinstance(x, Value):
            return type(x)(1)
        return np.ones(1, half if x.type == "bfloat16" else x.type)

    name = function(*map(stand_in, operands)).dtype.name
    return "bfloat16" if name == "float16" and "bfloat16" in types else name


def promoted(*operands):
    """An array of the common type. NumPy 1 is right only about one Python number at a time."""
    numbers = [x for x in operands if np.isscalar(x)]
    arrays = [x for x in operands if not np.isscalar(x)] or [np.array(numbers[:1])]
    return sum(numbers, np.ones(1, np.result_type(*arrays)))


def common_type(operands):
    return result_type(promoted, operands)


# ---- Samples


def _signed(sizes):
    return [sign * size for size in sizes for sign in (1, -1)]


def _float_edges(type, few):
    epsilon, normal, most = format_of(type)
    sizes = [0.0, normal * epsilon, 0.5, 1.0, 2.0, 3.0, most, np.inf, np.nan]
    if not few:
        sizes += [normal, epsilon, 0.1, 0.6, 0.8, 1 - epsilon / 2, 1 + epsilon, 1.5, np.pi / 2, 2.5]
        sizes += [21.0, 1 / epsilon - 0.5, 4 / epsilon, np.log(most) + 0.3, np.log(most) * 2.1]
    return np.array(_signed(sizes))


def complex_of(real, imaginary):
    """Not real + 1j * imaginary, which loses infinities and the signs of zeros."""
    parts = np.stack(np.broadcast_arrays(real, imaginary), axis=-1).astype("float64")
    return parts.view("complex128").ravel()


@cache
def edges(type, few=False):
    if type == "bool":
        return Value(type, np.array([False, True]))
    if kind(type) in "iu":
        info = np.iinfo(type)
        items = _signed([0, 1, 2, 3, 7, info.bits - 1, info.bits, 2**53 + 1, 2**63 - 1, 2**63])
        items += [info.min, info.min + 1, info.max - 1, info.max]
        if not few:
            items += _signed([5, 100, 255, 257, 2049, 65519, 65520, 2**24 + 1, 2**31, 2**32 + 1])
        return Value(type, np.array(sorted({i for i in items if info.min <= i <= info.max}), type))
    parts = _float_edges(type, few)
    return convert(complex_of(parts[:, None], parts) if kind(type) == "c" else parts, type)


def scattered(type, count, rng):
    """Random values: half of them ordinary, and half over a wide range of sizes."""
    if kind(type) in "biu":
        bits = rng.integers(-(2**63), 2**63, count) >> rng.integers(0, 64, count)
        return convert(bits % 2 if type == "bool" else bits, type)
    powers = rng.uniform(-1, 1, (2, count)) * rng.choice([1, 40], count)
    parts = rng.normal(size=(2, count)) * 2**powers
    return convert(complex_of(*parts) if kind(type) == "c" else parts[0], type)


def small(type, shape, rng, most=3):
    """Random whole numbers other than zero, whose sums are exact in any order."""
    signs = [1] if kind(type) == "u" else [1, -1]
    parts = rng.integers(1, most + 1, (2, *shape)) * rng.choice(signs, (2, *shape))
    if type == "bool":
        return convert(parts[0] > 0, type)
    return convert(parts[0] + 1j * parts[1] if kind(type) == "c" else parts[0], type)


# ---- Comparison


class Expected(NamedTuple):
    """Each of the last three is one answer for all elements, or one for each."""

    value: Value
    ulps: float = 0
    scale: object = 0  # Ulps are those of the value or of this, whichever is larger.
    signed: object = True  # Where false, the sign of a zero or an infinity is left open.
    defined: object = True  # Where false, anything will do.


def _parts_agree(got, want, expected):
    got, want = got.astype("float64"), want.astype("float64")
    size = np.fmax(np.abs(want), np.nan_to_num(np.asarray(expected.scale, "float64")))
    near = np.abs(got - want) <= expected.ulps * ulp(np.nan_to_num(size), expected.value.type)
    same_sign = np.signbit(got) == np.signbit(want)
    alike = (np.abs(got) == np.abs(want)) & ((want == 0) | np.isinf(want))
    either = same_sign | np.logical_not(expected.signed)
    return np.where(alike, either, near | (np.isnan(got) & np.isnan(want)))


def disagreement(got, expected, operands=()):
    """None, or a description of how `got` is wrong."""
    want = expected.value
    if (got.type, got.data.shape) != (want.type, want.data.shape):
        return f"got {got.type} {got.data.shape}, want {want.type} {want.data.shape}"
    if kind(want.type) not in "fc":
        agree = got.data.view("uint8" if want.type == "bool" else want.type) == want.data
    else:
        agree = _parts_agree(got.data.real, want.data.real, expected)
        if kind(want.type) == "c":
            agree = agree & _parts_agree(got.data.imag, want.data.imag, expected)
    wrong = np.argwhere(~agree & expected.defined)
    if not len(wrong):
        return None

    def describe(place):
        given = [np.broadcast_to(x, want.data.shape)[place].item() for x in operands]
        return f"at {given or place} got {got.data[place].item()}, want {want.data[place].item()}"

    examples = "; ".join(describe(tuple(place.tolist())) for place in wrong[:3])
    return f"{len(wrong)} of {want.data.size} differ: {examples}"
