"""Runs rows of the table of operations on given operands."""

from functools import cache

import binding as rf
import numpy as np
from operations import data_of, expected, type_of
from suite import Suite
from values import Value, edges, kind, scattered

MOST_COMBINATIONS = 2500


@cache
def samples(types, few=False):
    """An operand of each type: all combinations of edge values if they are few enough, then random
    values, to an odd length that leaves a tail after the vectors."""
    rng = np.random.default_rng(2)
    lists = [edges(t, few or (kind(t) == "c" and len(types) > 1)).data for t in types]
    counts = [len(items) for items in lists]
    total, most = np.prod(counts), MOST_COMBINATIONS // (5 if few else 1)
    chosen = np.arange(total) if total <= most else rng.choice(total, most, replace=False)
    extra = (40 if few else 400) + 1 - len(chosen) % 2
    return [
        Value(type, np.concatenate([items[places], scattered(type, extra, rng).data]))
        for type, items, places in zip(types, lists, np.unravel_index(chosen, counts))
    ]


def label(op, operands):
    return f"{op.name}({', '.join(x.type if isinstance(x, Value) else repr(x) for x in operands)})"


def taking(operations, operands):
    """Those that take the first few of these operands."""
    return [op for op in operations if type_of(op, operands[: op.arity])]


def upload(operands):
    return [rf.array(x) if isinstance(x, Value) else x for x in operands]


class ElementwiseSuite(Suite):
    def expect_from(self, op, operands, result):
        data = [data_of(x) for x in operands]
        self.expect(label(op, operands), result, expected(op, operands), data)

    def apply(self, operations, operands, arrays=None):
        """Expects each operation that takes these operands, over the same arrays."""
        arrays = arrays or upload(operands)
        for op in taking(operations, operands):
            self.expect_from(op, operands[: op.arity], rf.elementwise(op.name, *arrays[: op.arity]))
