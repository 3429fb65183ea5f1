"""Making and rearranging arrays, for every type."""

import random
from itertools import product

import binding as rf
import numpy as np
from steps import MOVES, pair, random_shape
from suite import Suite, sample
from values import TYPES, Expected, common_type, convert, edges, kind, small


class Creation(Suite):
    def test_data_comes_back_unchanged(self):
        for type in TYPES:
            self.expect(type, rf.array(edges(type)), edges(type))

    def test_constants(self):
        for type, shape in sample(product(TYPES, [(), (0, 2), (3, 37)]), 10):
            self.expect(
                f"zeros {type}", rf.call("zeros", type, shape), convert(np.zeros(shape), type)
            )
            self.expect(f"ones {type}", rf.call("ones", type, shape), convert(np.ones(shape), type))
            for number in 2.7, -0.0:
                want = convert(np.full(shape, number), type)
                self.expect(f"full {type} {number}", rf.call("full", type, shape, number), want)
            self.settle()

    def test_eye_arange_and_linspace(self):
        for type, n in sample(product(TYPES, [0, 1, 2, 101]), 10):
            self.expect(f"eye {type} {n}", rf.call("eye", type, n), convert(np.eye(n), type))
            if type != "bool":
                want = convert(np.arange(n), type)
                self.expect(f"arange {type} {n}", rf.call("arange", type, n), want)
            if kind(type) in "fc":
                got, want = rf.call("linspace", type, -0.3, 7.1, n), np.linspace(-0.3, 7.1, n)
                inside = np.arange(n) % max(n - 1, 1) != 0  # The ends are exact.
                self.expect(f"linspace {type} {n}", got, Expected(convert(want, type), inside, 7.1))
            self.settle()


class Moves(Suite):
    def move(self, step, type, seed):
        rng, result = random.Random(f"{step.__name__} {type} {seed}"), None
        while not result:
            x = pair(small(type, random_shape(rng), self.rng, most=20))
            result = step(rng, x, lambda shape: pair(small(type, shape, self.rng, most=20)))
        text, array, data = result
        self.expect(f"{type} {x.data.shape} {text}", array, convert(data, type))
        self.settle()

    def test_every_move_for_every_type(self):
        for step, type, seed in sample(product(MOVES, TYPES, range(10)), 80):
            self.move(step, type, seed)

    def test_joining_promotes(self):
        for types in sample(product(TYPES, TYPES), 5):
            parts = [small(type, (2, 3), self.rng) for type in types]
            type = common_type(parts)
            got = rf.call("concat", *rf.counted([rf.array(part) for part in parts]), 1)
            want = np.concatenate([convert(part.data, type).data for part in parts], 1)
            self.expect(f"concat {types}", got, convert(want, type))
            self.settle()

    def test_writing_converts(self):
        for to, type in sample(product(TYPES, TYPES), 5):
            values = edges(type, few=True)
            want = convert(np.zeros(2 * values.data.size), to)
            array = rf.array(want)
            array[::-2], want.data[::-2] = rf.array(values), convert(values.data, to).data
            self.expect(f"{type} into {to}", array, want)
            self.settle()

    def test_indices_of_every_integer_type(self):
        x = small("float32", (100, 3), self.rng, most=99)
        for type in sample([t for t in TYPES if kind(t) in "iu"], 4):
            indices = convert([99, 0, 7, 7] + [-100, -1] * (kind(type) == "i"), type)
            got = rf.call("take", rf.array(x), rf.array(indices), 0)
            self.expect(f"take by {type}", got, x.view(lambda d, i=indices.data: d[i]))
            self.settle()
