"""Views whose addresses jump at the ends of rows, which a CPU walks a stretch at a time.

Extents are arguments of a kernel, so each case compiles only a few, whatever its shapes.
"""

import binding as rf
import numpy as np
from views import Exact, add, numbers, stored

# Around the multiples of every width of chunk; the last has several tasks, which start mid-row.
SHAPES = [(5, 128), (7, 129), (6, 191), (9, 257), (5, 1000), (67, 1031)]


class Stretches(Exact):
    def check_rolls(self, type):
        for shape in SHAPES:
            data = numbers(shape, type)
            for near, far in [(1, -1), (31, 64), (shape[1] // 2, 33)]:
                with self.subTest(shape=shape, shifts=(near, far)), rf.scope():
                    x = stored(data)
                    both = rf.call("roll", rf.call("roll", x, far, 1), 1, 0)
                    self.expect(
                        add(rf.call("roll", x, near, 1), both),
                        np.roll(data, near, 1) + np.roll(data, (1, far), (0, 1)),
                    )

    def test_rolls(self):
        self.check_rolls("float32")

    def test_rolls_of_types_that_no_instruction_masks(self):
        self.check_rolls("int8")
        self.check_rolls("complex128")

    def test_a_row_and_a_column_are_broadcast(self):
        for shape in SHAPES:
            with self.subTest(shape=shape), rf.scope():
                row, column = numbers(shape[1:], "float64"), numbers((shape[0], 1), "float64")
                self.expect(add(stored(row), stored(column)), row + column)

    def test_a_reversed_roll(self):
        for shape in SHAPES:
            with self.subTest(shape=shape), rf.scope():
                data = numbers(shape)
                rolled = rf.call("roll", stored(data), 7, 1)
                self.expect(rolled[:, ::-1], np.roll(data, 7, 1)[:, ::-1])

    def test_the_interior_is_updated_in_place(self):
        for rows, columns in SHAPES:
            with self.subTest(shape=(rows, columns)), rf.scope():
                data = numbers((rows + 2, columns + 2))
                x = stored(data)
                x[1:-1, 1:-1] = add(x[1:-1, 1:-1], stored(data)[:-2, 2:])
                data[1:-1, 1:-1] += data[:-2, 2:].copy()
                self.expect(x, data)

    def test_an_output_too_large_for_the_caches(self):
        data = numbers((2100, 4001))
        with rf.scope():
            x = stored(data)
            self.expect(rf.call("roll", x, 1, 1), np.roll(data, 1, 1))
            # Each row starts at another alignment.
            sums = rf.call("sum", x, rf.axes(1, keep=True))
            self.expect(add(x, sums), data + data.sum(1, keepdims=True))

    def test_a_transposed_output_too_large_for_the_caches(self):
        for columns in (1024, 1055):  # Rows of whole lines of the cache, and ragged ones.
            with self.subTest(columns=columns), rf.scope():
                data, row = numbers((columns, 4099), "float64"), numbers((columns,), "float64")
                turned = rf.call("permute", stored(data), (1, 0))
                self.expect(add(turned, stored(row)), data.T + row)

    def test_long_rows_are_cut_into_strips(self):
        data = numbers((3, 140001))
        with rf.scope():
            x, y = stored(data), stored(data)
            y[:, :] = add(y, add(rf.call("roll", x, 1, 0), rf.call("roll", x, -1, 0)))
            self.expect(y, np.broadcast_to(data.sum(0), data.shape))

    def test_rows_are_taken(self):
        for rows, columns in SHAPES:
            with self.subTest(shape=(rows, columns)), rf.scope():
                data, picks = numbers((19, columns)), numbers(rows, "int32")
                self.expect(rf.call("take", stored(data), stored(picks), 0), data[picks])

    def test_rows_are_added_in_order_on_several_cores(self):
        rng = np.random.default_rng(0)
        for type in ("float32", "float16", "complex64"):
            for rows, columns in [*SHAPES, (3000, 64), (3000, 77)]:
                with self.subTest(type=type, shape=(rows, columns)), rf.scope():
                    data, picks = numbers((19, columns), type), numbers(rows, "int64")
                    values = rng.normal(size=(rows, columns)).astype(type)
                    got = rf.call("scatter_add", stored(data), stored(picks), stored(values), 0)
                    wide = data.astype(np.result_type(type, "float32"))
                    np.add.at(wide, picks, values)
                    self.expect(got, wide.astype(type))

    def test_a_bad_row_is_reported(self):
        with rf.scope(), self.assertRaisesRegex(rf.Failure, "19"):
            picks = np.append(numbers(2999, "int64"), 19)
            rows = stored(numbers((19, 64))), stored(picks), stored(numbers((3000, 64)))
            rf.call("scatter_add", *rows, 0).read()

    def test_dear_values_are_kept_between_passes(self):
        for shape in [*SHAPES, (3, 9), (3, 8192), (3, 8193)]:
            with self.subTest(shape=shape), rf.scope():
                data = numbers(shape, "float64")
                weights = np.exp(np.roll(data, 3, 1))
                got = rf.call("softmax", rf.call("roll", stored(data), 3, 1), rf.axes(1))
                want = weights / weights.sum(1, keepdims=True)
                np.testing.assert_allclose(got.read().data, want, rtol=1e-13)

    def test_sums_count_each_element_once(self):
        for shape in SHAPES:
            data = numbers(shape)
            for axis in (None, 1):
                with self.subTest(shape=shape, axis=axis), rf.scope():
                    x = stored(data)
                    products = rf.elementwise("mul", x, rf.call("roll", x, 5, 1))
                    self.expect(
                        rf.call("sum", products, rf.axes(axis)),
                        (data * np.roll(data, 5, 1)).sum(axis),
                    )
