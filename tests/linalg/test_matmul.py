"""rf_matmul against NumPy. Elements are small whole numbers, so sums are exact in any order."""

import itertools
import unittest

import binding as rf
import numpy as np
from suite import DEVICE, Suite, sample
from values import TYPES, Expected, Value, common_type, convert, small, widened

LARGE = DEVICE == "cuda"


def expected(a, b):
    type = common_type([a, b])
    exact = [widened(x) if x.data.dtype.kind in "fc" else x.data.astype("int64") for x in (a, b)]
    exact = [x.astype("complex128" if x.dtype.kind == "c" else "float64") for x in exact]
    c = np.asarray(np.matmul(*exact))
    if type == "bool" or "int" in type:
        c = c.astype("int64")
    return Expected(convert(c, "int32" if type == "int8" else type), signed=False)


class Products(Suite):
    def multiply(self, type, left, right, other_type=None):
        a, b = small(type, left, self.rng), small(other_type or type, right, self.rng)
        product = rf.call("matmul", rf.array(a), rf.array(b))
        self.expect(f"{type} {left} by {b.type} {right}", product, expected(a, b))

    def test_types(self):
        for type in sample(TYPES, 15 if LARGE else 4, 15):
            self.multiply(type, (33, 21), (21, 35))
            self.multiply(type, (7, 3), (3, 3))

    def test_mixed_types_promote(self):
        pairs = [("int8", "uint8"), ("float16", "bfloat16"), ("float64", "complex64")]
        for a, b in sample(pairs, 3 if LARGE else 1):
            self.multiply(a, (6, 7), (7, 5), b)

    def test_shapes(self):
        vectors = [((9,), (9,)), ((9,), (9, 7)), ((7, 9), (9,)), ((9,), (2, 9, 7))]
        vectors += [((2, 7, 9), (9,)), ((7, 1), (1, 9)), ((2, 50), (50, 3))]
        batches = [((), (3,)), ((3,), ()), ((3,), (3,)), ((2, 1), (3,)), ((1, 1), (1,))]
        batches += [((2, 1, 1, 1, 1, 2), (2, 1))]
        cases = vectors + [((*x, 6, 7), (*y, 7, 5)) for x, y in batches]
        for left, right in sample(cases, 99 if LARGE else 6):
            self.multiply("float32", left, right)

    def test_sizes_around_tiles(self):
        sizes = [(65, 17, 33), (33, 131, 17)]
        if DEVICE in ("cpu", "cuda"):
            sizes += [(129, 300, 257), (1, 700, 900), (900, 700, 1), (5, 9000, 6)]
        sizes += [(1601, 77, 1603), (512, 2100, 512)] * LARGE
        types = ["float32"] + ["int8", "int64", "bfloat16", "float64", "complex64"] * LARGE
        for type, (m, k, n) in itertools.product(types, sizes):
            self.multiply(type, (m, k), (k, n))
        self.multiply("float32", (2, 33, 5), (2, 5, 17))
        self.multiply("float64", (2, 65, 17), (17, 33))
        if LARGE:
            self.multiply("float32", (70000, 5, 6), (70000, 6, 5))
            self.multiply("int8", (3, 33, 50), (3, 50, 35))

    @unittest.skipUnless(
        LARGE, "only a library with tensor cores has them copied into whole groups"
    )
    def test_large_ragged_operands_in_either_order(self):
        sizes = [(1601, 1603, 1605), (1601, 1616, 1605), (700, 4099, 1312)]
        for type, (m, k, n) in itertools.product(["int8", "bfloat16", "float64"], sizes):
            a, b = small(type, (m, k), self.rng), small(type, (k, n), self.rng)
            stored = [rf.array(x) for x in (a, b)]
            turned = [rf.call("transpose", rf.array(x.view(np.transpose))) for x in (a, b)]
            want = expected(a, b)
            for label, operands in ("stored", stored), ("turned", turned):
                self.expect(f"{label} {type} {m, k, n}", rf.call("matmul", *operands), want)
            self.settle()
        self.multiply("float16", (3, 801, 1001), (1001, 1003))
        for m, k, n in (3073, 70, 2901), (2999, 64, 2902), (3000, 33, 2804), (2050, 32, 4099):
            self.multiply("int8", (m, k), (k, n))

    @unittest.skipUnless(DEVICE == "cpu", "the sizes are those at which a CPU divides its work")
    def test_several_tasks_each_way_and_more_terms_than_one_takes_at_once(self):
        a, b = small("float32", (263, 1031), self.rng), small("float32", (1031, 121), self.rng)
        ways = [(rf.array(x), rf.call("transpose", rf.array(x.view(np.transpose)))) for x in (a, b)]
        want = expected(a, b)
        for left, right in itertools.product(range(2), repeat=2):
            product = rf.call("matmul", ways[0][left], ways[1][right])
            self.expect(f"turned {left}, {right}", product, want)
        square = rf.call("matmul", ways[0][0], rf.call("transpose", ways[0][0]))
        self.expect("by itself", square, expected(a, a.view(np.transpose)))

    def test_empty_extents(self):
        for left, right in [((2, 0), (0, 3)), ((0, 9), (9, 7)), ((0, 6, 7), (7, 5)), ((0,), (0,))]:
            self.multiply("float32", left, right)

    def test_views(self):
        n = 36 if LARGE else 6
        views = {
            "plain": ((2, n, n), np.s_[...], (0, 1, 2)),
            "transposed": ((2, n, n), np.s_[...], (0, 2, 1)),
            "block": ((3, n + 2, n + 3), np.s_[1:, 1:-1, 3:], (0, 1, 2)),
            "transposed block": ((2, n + 2, n + 1), np.s_[:, 2:, 1:], (0, 2, 1)),
            "alternate rows": ((2, 2 * n, n), np.s_[:, ::2], (0, 1, 2)),
            "alternate columns": ((2, n, 2 * n), np.s_[..., ::2], (0, 1, 2)),
            "reversed rows": ((2, n, n), np.s_[:, ::-1], (0, 1, 2)),
            "reversed batch": ((2, n, n), np.s_[::-1], (0, 1, 2)),
            "interleaved": ((n, 2, n), np.s_[...], (1, 0, 2)),
            "one matrix": ((1, n, n), np.s_[...], (0, 1, 2)),
            "one row": ((2, 1, n), np.s_[...], (0, 1, 2)),
        }

        def viewed(type, name):
            shape, index, order = views[name]
            x = small(type, shape, self.rng)
            array = rf.call("broadcast", rf.call("permute", rf.array(x)[index], order), (2, n, n))
            return array, x.view(lambda d: np.broadcast_to(d[index].transpose(order), (2, n, n)))

        types = ["float32"] + ["int8", "float16", "complex128"] * LARGE
        cases = itertools.product(types, views, views)
        for type, left, right in sample(cases, 80 if LARGE else 12):
            (x, a), (y, b) = viewed(type, left), viewed(type, right)
            self.expect(f"{type} {left} by {right}", rf.call("matmul", x, y), expected(a, b))

    def test_strided_vectors(self):
        a, b = small("float32", (9, 9), self.rng), small("float32", (9, 9), self.rng)
        x, y = rf.array(a), rf.array(b)
        column = b.view(lambda d: d[:, 2])
        for matrix, value in [(x, a), (rf.call("transpose", x), a.view(np.transpose))]:
            self.expect("by a column", rf.call("matmul", matrix, y[:, 2]), expected(value, column))
            self.expect("a column by", rf.call("matmul", y[:, 2], matrix), expected(column, value))

    def test_narrow_types_accumulate_widely(self):
        k = 4096 if DEVICE in ("cpu", "cuda") else 600
        for type, value, result in [("bfloat16", 1, "bfloat16"), ("int8", -128, "int32")]:
            for n in 1, 8:
                a, b = (convert(np.full(shape, value), type) for shape in [(n, k), (k, n)])
                product = rf.call("matmul", rf.array(a), rf.array(b))
                self.expect(type, product, convert(np.full((n, n), k * value**2), result))

    def test_infinities_stay_in_their_rows(self):
        a, b = np.ones((33, 9), "float32"), np.ones((9, 34), "float32")
        a[32, 8], b[0, 33] = np.inf, np.nan
        product = rf.call("matmul", *(rf.array(Value("float32", x)) for x in (a, b)))
        self.expect("product", product, Value("float32", (a[..., None] * b).sum(1)))

    def test_refusals(self):
        def refusal(left, right):
            arrays = [rf.call("ones", "float32", shape) for shape in (left, right)]
            return self.refuses(rf.ERR_SHAPE, "rf_matmul", rf.call, "matmul", *arrays)

        self.assertIn("a has 3 columns but b has 4 rows", refusal((2, 3), (4, 2)))
        self.assertIn("(2, 5, 5) and (3, 5, 5)", refusal((2, 5, 5), (3, 5, 5)))
        self.assertIn("b has no axes", refusal((2, 3), ()))
        refusal((2**32, 1), (1, 2**32))
