"""Every element-wise operation, on operands of each one type."""

import re
from pathlib import Path

from elementwise import ElementwiseSuite, samples, taking, upload
from operations import BY_NAME, OPERATIONS
from suite import sample
from values import TYPES, Value, edges, scattered

BY_ARITY = {arity: [op for op in OPERATIONS if op.arity == arity] for arity in (1, 2, 3)}


class OneType(ElementwiseSuite):
    def test_the_table_is_complete(self):
        header = Path(__file__).parents[2] / "include/rafter/elementwise.h"
        declared = re.findall(r"^rf_array rf_(\w+)\(", header.read_text(), re.MULTILINE)
        self.assertCountEqual(declared, BY_NAME)
        self.checked += 1

    def test_edge_values_fused(self):
        for type in TYPES:
            for arity, operations in BY_ARITY.items():
                self.apply(operations, samples((type,) * arity))
                self.settle()

    def test_edge_values_unfused(self):
        cases = [(op, samples((type,) * op.arity)) for type in TYPES for op in OPERATIONS]
        for op, operands in sample([c for c in cases if taking([c[0]], c[1])], 100):
            self.apply([op], operands)
            self.settle()

    def test_strided_views(self):
        views = [(slice(1, None, 2), slice(None, None, -1)), (slice(None, None, -2), slice(2, 3))]
        views.append((3, slice(None)))
        for type in sample(TYPES, 5):
            wholes = [x.view(lambda d: d[-7 * 6 :].reshape(6, 7)) for x in samples((type,) * 3)]
            operands = [x.view(lambda d, i=i: d[i]) for x, i in zip(wholes, views)]
            self.apply(OPERATIONS, operands, [x[i] for x, i in zip(upload(wholes), views)])
            self.settle()

    def test_empty_arrays(self):
        for type in TYPES:
            x = edges(type)
            shapes = [(0, 2), (1, 2), (0, 1)]
            self.apply(
                OPERATIONS, [x.view(lambda d, s=s: d[: s[0] * s[1]].reshape(s)) for s in shapes]
            )

    def test_rank_zero(self):
        for type in sample(TYPES, 2):
            items = scattered(type, 3, self.rng).data
            self.apply(OPERATIONS, [Value(type, items[i, ...]) for i in range(3)])
            self.settle()
