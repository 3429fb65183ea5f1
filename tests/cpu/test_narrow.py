"""Views of arrays whose rows are shorter than a few of a CPU's chunks."""

import binding as rf
import numpy as np
from views import Exact, add, numbers, stored

# Rows that need gathers, several runs, and two. The last has several tasks, and a ragged end.
SHAPES = [(700, 3), (301, 10), (40, 47), (9001, 11)]


def roll(x, shift, axis):
    return rf.call("roll", x, shift, axis)


def around(u, roll, plus):
    corner = roll(roll(u, 1, 0), -2, 1)
    return plus(plus(roll(u, -1, 0), corner), roll(u, 1, 1))


class Narrow(Exact):
    def test_stencils(self):
        cases = [(shape, "float32") for shape in [*SHAPES, (50, 6, 5), (4, 10)]]
        for shape, type in [*cases, ((301, 10), "int8"), ((301, 10), "float64")]:
            with self.subTest(shape=shape, type=type), rf.scope():
                data = numbers(shape, type)
                self.expect(around(stored(data), roll, add), around(data, np.roll, np.add))

    def test_a_row_and_a_column_are_broadcast(self):
        for shape in SHAPES:
            with self.subTest(shape=shape), rf.scope():
                row, column = numbers(shape[1:]), numbers((shape[0], 1))
                self.expect(add(stored(row), stored(column)), row + column)

    def test_slices_run_either_way(self):
        for shape in SHAPES[1:3]:
            with self.subTest(shape=shape), rf.scope():
                data = numbers(shape)
                x = stored(data)
                got = add(add(x[:, 1:], x[::-1, :-1]), x[:, :0:-1])
                self.expect(got, data[:, 1:] + data[::-1, :-1] + data[:, :0:-1])

    def test_the_interior_is_updated_in_place(self):
        for shape, type in [(SHAPES[3], "float32"), (SHAPES[1], "int16")]:
            with self.subTest(shape=shape), rf.scope():
                data = numbers(shape, type)
                x = stored(data)
                x[1:-1, 1:-1] = add(x[1:-1, 1:-1], stored(data)[:-2, 2:])
                data[1:-1, 1:-1] += data[:-2, 2:].copy()
                self.expect(x, data)

    def test_a_sum_counts_each_element_once(self):
        data = numbers(SHAPES[3])
        with rf.scope():
            x = stored(data)
            products = rf.elementwise("mul", x, around(x, roll, add))
            self.expect(
                rf.call("sum", products, rf.axes(None)),
                (data * around(data, np.roll, np.add)).sum(),
            )
