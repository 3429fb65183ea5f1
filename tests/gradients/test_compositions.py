"""Derivatives of each way to move elements, and of seeded random programs."""

import itertools
import random

import binding as rf
import numpy as np
from derivatives import Case, DerivativeSuite, longest, random_like
from steps import (
    ARITHMETIC,
    MOVES,
    Pair,
    broadcast,
    random_shape,
    scattered,
    sliced,
    stacked,
    taken,
)
from suite import sample
from values import Value


def bent(rng, x, supply):
    name = rng.choice(["sin", "tanh"])
    return name, rf.call(name, x.array), getattr(np, name)(x.data)


def stored(rng, x, supply):
    rf.evaluate(x.array)
    return "stored", x.array, x.data


class Program:
    """One run. The first makes up its inputs; the others are given arrays and data for them."""

    def __init__(self, seed, type, shape, choices, length, inputs=None):
        self.rng, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.type, self.inputs, self.point = type, inputs, []
        self.pairs, self.lines = [], [f"program {seed}, of {type}"]
        self.supply(random_shape(self.rng) if shape is None else shape)
        for _ in range(length):
            self.step(self.rng.choice(choices))

    def add(self, text, array, data):
        self.lines.append(f"v{len(self.pairs)} {np.shape(data)} = {text}")
        self.pairs.append(Pair(array, Value(self.type, longest(data))))

    def supply(self, shape):
        """Mostly an earlier value, so that derivatives arrive by several paths."""
        fitting = [i for i, x in enumerate(self.pairs) if x.data.shape == shape]
        if not fitting or self.rng.random() < 0.25:
            fitting, value = [len(self.pairs)], random_like(self.numbers, self.type, shape)
            self.point.append(value)
            self.add(
                "input", *(next(self.inputs) if self.inputs else (rf.array(value), value.data))
            )
        chosen = self.rng.choice(fitting)
        self.lines.append(f"  with v{chosen}")
        return self.pairs[chosen]

    def step(self, step):
        last = len(self.pairs) - 1
        source = self.rng.choice([last, last, last, self.rng.randint(0, last)])
        if made := step(self.rng, self.pairs[source], self.supply):
            self.add(f"v{source} {made[0]}", *made[1:])


def case_of(*recipe):
    """None if the program's values grow too many or too large."""
    first = Program(*recipe)
    if any(x.data.size > 500 or np.abs(x.data).max(initial=0) > 50 for x in first.pairs):
        return None
    arrays, data = [rf.array(x) for x in first.point], [x.data for x in first.point]
    return Case(
        "\n    ".join([*first.lines, ""]),
        lambda *xs: Program(*recipe, zip(xs, data)).pairs[-1].array,
        lambda *xs: Program(*recipe, zip(arrays, xs)).pairs[-1].data,
        first.point,
    )


def padding(shape, index):
    """Slices that leave out little are reversed as padding, and the others as writes."""
    value = random_like(np.random.default_rng(0), "float64", shape)
    return Case(
        f"{shape}[{index}] times its reverse",
        lambda x: rf.elementwise("mul", x[index], x[::-1][index]),
        lambda x: x[index] * x[::-1][index],
        [value],
    )


class Compositions(DerivativeSuite):
    def check_programs(self, recipes, compiled):
        self.check(filter(None, (case_of(*recipe) for recipe in sample(recipes, compiled))))

    def test_each_move(self):
        types = ["float64", "float64", "complex128", "float32"]
        recipes = [(seed, types[seed % 4], None, [move], 1) for move in MOVES for seed in range(8)]
        self.check_programs(recipes, 4)

    def test_moves_of_empty_arrays_and_at_the_limit_of_axes(self):
        shapes = [(0,), (3, 0), (2, 1, 2, 1, 2, 1, 3), (2, 1, 2, 1, 2, 2, 1, 3)]
        recipes = [
            (seed, "float64", shape, [move], 1)
            for seed, (move, shape) in enumerate(itertools.product(MOVES, shapes))
            if len(shape) < 8 or move not in (broadcast, stacked, taken, scattered)
        ]
        self.check_programs(recipes, 2)

    def test_paddings(self):
        cuts = [np.s_[1:-1], np.s_[2:], np.s_[:-1], np.s_[-2:0:-1], np.s_[:3], np.s_[1::2]]
        self.check(sample([padding((9, 8), (a, b)) for a in cuts for b in cuts[::2]], 3))

    def test_views_of_views(self):
        views = MOVES[:6] + [sliced]
        self.check_programs([(seed, "float64", None, views, 4) for seed in range(100, 200)], 3)

    def test_random_programs(self):
        steps = MOVES + [sliced, stored, bent, bent] + ARITHMETIC * 2
        recipes = [(seed, "float64", None, steps, 3 + seed % 8) for seed in range(1000, 1200)]
        self.check_programs(recipes, 6)
