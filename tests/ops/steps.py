"""Random operations on arrays, each made both in Rafter and in NumPy.

A step takes a random generator, an operand, and a function that supplies more operands of a given
shape. It gives its description, its array and its data, or None if it does not suit the operand.
"""

from typing import NamedTuple

import binding as rf
import numpy as np
from values import Value, convert, kind, widened


class Pair(NamedTuple):
    array: rf.Array
    value: Value

    @property
    def data(self):
        return self.value.data


def pair(value):
    return Pair(rf.array(value), value)


def random_shape(rng):
    extents = [0, 1, 2, 3, 4, 5, 8, 17, 40]
    weights = [0.01, 0.12, 0.15, 0.15, 0.15, 0.12, 0.12, 0.12, 0.06]
    rank = rng.choices(range(5), [1, 6, 10, 6, 2])[0]
    while np.prod(shape := tuple(rng.choices(extents, weights, k=rank))) > 3000:
        pass
    return shape


def random_axis(rng, rank):
    return rng.randrange(-rank, rank)


def random_index(rng, shape):
    def bound(extent):
        return rng.choice([None, None, rng.randint(-extent - 2, extent + 2)])

    def item(extent):
        if extent and rng.random() < 0.2:
            return rng.randrange(-extent, extent)
        if rng.random() < 0.3:
            return slice(None)
        while True:  # Empty slices are worth few cases.
            cut = slice(bound(extent), bound(extent), rng.choice([None, None, -1, 2, -2, 3]))
            if range(extent)[cut] or rng.random() < 0.05:
                return cut

    items = [item(extent) for extent in shape]
    if rng.random() < 0.3 or not items:
        first = rng.randint(0, len(items))
        items[first : rng.randint(first, len(items))] = [...]
    if rng.random() < 0.2 and len(shape) < 5:
        items.insert(rng.randint(0, len(items)), None)
    return tuple(items)


def broadcastable(rng, shape):
    """A shape that broadcasts to this one."""
    shape = shape[rng.choice([0, 0, rng.randint(0, len(shape))]) :]
    return tuple(1 if rng.random() < 0.2 else extent for extent in shape)


def random_indices(rng, extent):
    shape = rng.choice([(), (1,), (4,), (9,), (2, 3)])
    items = [rng.randrange(-extent, extent) for _ in range(int(np.prod(shape)))]
    return pair(convert(np.reshape(items, shape), rng.choice(["int32", "int64"])))


# ---- Moving elements


def sliced(rng, x, supply):
    index = random_index(rng, x.data.shape)
    return f"[{rf.index_text(index).decode()}]", x.array[index], x.data[index]


def reshaped(rng, x, supply):
    rest, shape = x.data.size, []
    if not rest:
        return None
    for _ in range(rng.randint(0, 3)):
        shape.append(rng.choice([d for d in range(1, min(rest, 64) + 1) if rest % d == 0]))
        rest //= shape[-1]
    shape.insert(rng.randint(0, len(shape)), rng.choice([-1, rest]))
    return f"reshape {shape}", rf.call("reshape", x.array, tuple(shape)), x.data.reshape(shape)


def transposed(rng, x, supply):
    if x.data.ndim < 2:
        return None
    return "transpose", rf.call("transpose", x.array), x.data.swapaxes(-1, -2)


def permuted(rng, x, supply):
    order = tuple(rng.sample(range(x.data.ndim), x.data.ndim))
    return f"permute {order}", rf.call("permute", x.array, order), x.data.transpose(order)


def broadcast(rng, x, supply):
    shape = tuple(rng.choice([1, 3, 4]) if extent == 1 else extent for extent in x.data.shape)
    shape = rng.choice([(), (2,)]) + shape
    return (
        f"broadcast {shape}",
        rf.call("broadcast", x.array, shape),
        np.broadcast_to(x.data, shape),
    )


def rolled(rng, x, supply):
    if not x.data.ndim:
        return None
    shift, axis = rng.randint(-9, 9), random_axis(rng, x.data.ndim)
    return (
        f"roll {shift}, {axis}",
        rf.call("roll", x.array, shift, axis),
        np.roll(x.data, shift, axis),
    )


def _joined(name, function, rng, parts, axis):
    rng.shuffle(parts)
    array = rf.call(name, *rf.counted([part.array for part in parts]), axis)
    return f"{name} {axis}", array, function([part.data for part in parts], axis)


def concatenated(rng, x, supply):
    if not x.data.ndim:
        return None
    axis, shape, parts = random_axis(rng, x.data.ndim), list(x.data.shape), [x]
    for _ in range(rng.randint(0, 3)):
        shape[axis] = rng.choice([x.data.shape[axis], rng.randint(0, 5)])
        parts.append(supply(tuple(shape)))
    return _joined("concat", np.concatenate, rng, parts, axis)


def stacked(rng, x, supply):
    parts = [x] + [supply(x.data.shape) for _ in range(rng.randint(0, 2))]
    return _joined("stack", np.stack, rng, parts, random_axis(rng, x.data.ndim + 1))


def taken(rng, x, supply):
    if not x.data.ndim or not x.data.size:
        return None
    axis = random_axis(rng, x.data.ndim)
    indices = random_indices(rng, x.data.shape[axis])
    array = rf.call("take", x.array, indices.array, axis)
    return f"take {indices.data.tolist()}, {axis}", array, np.take(x.data, indices.data, axis)


def scattered(rng, x, supply):
    if not x.data.ndim or not x.data.size:
        return None
    axis = rng.randrange(x.data.ndim)
    indices = random_indices(rng, x.data.shape[axis])
    shape = np.take(x.data, indices.data, axis).shape
    values = supply(broadcastable(rng, shape))
    data = np.array(x.data)
    np.add.at(data, (slice(None),) * axis + (indices.data,), np.broadcast_to(values.data, shape))
    array = rf.call("scatter_add", x.array, indices.array, values.array, axis)
    return f"scatter_add {indices.data.tolist()}, {axis}", array, data


def overwritten(rng, x, supply):
    index = random_index(rng, x.data.shape)
    array, data = rf.call("copy", x.array), np.array(x.data)
    if rng.random() < 0.25:
        array[index] = data[index] = True
    else:
        values = supply(broadcastable(rng, np.shape(data[index])))
        array[index], data[index] = values.array, values.data
    return f"set [{rf.index_text(index).decode()}]", array, data


MOVES = [sliced, reshaped, transposed, permuted, broadcast, rolled, concatenated, stacked]
MOVES += [taken, scattered, overwritten]


# ---- Arithmetic, which keeps the type


def mapped(rng, x, supply):
    name, function = rng.choice([("neg", np.negative), ("abs", np.abs), ("square", np.square)])
    return name, rf.elementwise(name, x.array), function(x.data)


def combined(rng, x, supply):
    choices = [("add", np.add), ("sub", np.subtract), ("mul", np.multiply), ("maximum", np.maximum)]
    name, function = rng.choice(choices)
    if rng.random() < 0.2:
        return f"{name} 3", rf.elementwise(name, x.array, 3), function(x.data, 3)
    y = supply(broadcastable(rng, x.data.shape))
    return name, rf.elementwise(name, y.array, x.array), function(y.data, x.data)


def spelled(rng, x, supply):
    y = supply(broadcastable(rng, x.data.shape))
    array = rf.map_expression("a > b ? a * b + c : b - a", x.array, y.array, 2)
    return "RF_MAP", array, np.where(x.data > y.data, x.data * y.data + 2, y.data - x.data)


def _reduce(rng, x, keep):
    rank = x.data.ndim
    axis = rng.choice(
        [None, *range(-rank, rank), tuple(rng.sample(range(rank), min(rank, 2))) or None]
    )
    name = rng.choice(["sum", "sum", "max", "min"]) if x.data.size else "sum"
    array = rf.call("cast", rf.call(name, x.array, rf.axes(axis, keep)), x.value.type)
    return f"{name} {axis}, {keep}", array, getattr(np, name)(widened(x.value), axis, keepdims=keep)


def reduced(rng, x, supply):
    return _reduce(rng, x, rng.random() < 0.5)


def centred(rng, x, supply):
    """A reduction that is used beside its own input, as in softmax."""
    text, array, data = _reduce(rng, x, True)
    return f"less its {text}", rf.elementwise("sub", x.array, array), x.data - data


ARITHMETIC = [mapped, combined, combined, combined, spelled, reduced, reduced, centred]


def is_exact(data, type):
    """Whether floating numbers are small enough that any sum or product of them is exact."""
    return kind(type) != "f" or np.abs(data).sum() < 2**22 and np.abs(data).max(initial=0) < 2**11
