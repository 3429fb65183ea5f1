"""Seeded random programs of views, maps and reductions, which agree with NumPy however they fuse.

Values are whole numbers, so the results are exact in any order.
"""

import random

import binding as rf
import numpy as np
from steps import ARITHMETIC, MOVES, Pair, is_exact, pair, random_index, random_shape, sliced
from suite import Suite, sample
from values import Expected, Value, convert, small

STEPS = MOVES + [sliced] * 2 + ARITHMETIC * 2


class Program:
    def __init__(self, seed):
        self.rng, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.type = self.rng.choice(["float32", "float32", "float64", "int32", "int64", "uint8"])
        self.pairs, self.lines = [], [f"program {seed}, of {self.type}"]
        self.supply(random_shape(self.rng))

    def add(self, text, result):
        self.lines.append(f"v{len(self.pairs)} {result.data.shape} = {text}")
        self.pairs.append(result)

    def supply(self, shape):
        """Mostly an earlier value, so that the graph has shared nodes."""
        fitting = [i for i, x in enumerate(self.pairs) if x.data.shape == shape]
        if not fitting or self.rng.random() < 0.25:
            fitting = [len(self.pairs)]
            self.add("data", pair(small(self.type, shape, self.numbers)))
        chosen = self.rng.choice(fitting)
        self.lines.append(f"  with v{chosen}")
        return self.pairs[chosen]

    def step(self):
        while True:
            count = len(self.pairs)
            source = self.rng.choice([count - 1, count - 1, self.rng.randrange(count)])
            made = self.rng.choice(STEPS)(self.rng, self.pairs[source], self.supply)
            if made:
                text, array, data = made
                if np.size(data) <= 20_000 and np.ndim(data) <= 6 and is_exact(data, self.type):
                    self.add(f"v{source} {text}", Pair(array, convert(data, self.type)))
                    return

    def disturb(self):
        """Changes what holds a value, or whether it is stored."""
        index, other = (self.rng.randrange(len(self.pairs)) for _ in range(2))
        x, action = self.pairs[index], self.rng.choice(["assign", "write", "drop", "drop", "eval"])
        self.lines.append(f"{action} v{index}, v{other}")
        if action == "eval":
            rf.evaluate(x.array, self.pairs[other].array, x.array)
            return
        variable, value = rf.call("copy", x.array), self.pairs[other].value
        if action == "write":
            part = random_index(self.rng, x.data.shape)
            source = self.rng.choice([part, random_index(self.rng, x.data.shape)])
            if np.shape(x.data[source]) != np.shape(x.data[part]):
                source = part
            data, old = np.array(x.data), x.array[source]
            new = rf.elementwise("neg", old)
            variable[part], data[part] = new, np.negative(x.data[source])
            rf.free(old)
            rf.free(new)
            value = Value(self.type, data)
        elif action == "assign":
            rf.check(rf.library.rf_assign(variable, self.pairs[other].array))
        rf.free(x.array)
        self.pairs[index] = Pair(variable, x.value if action == "drop" else value)
        if action == "drop" and len(self.pairs) > 1:
            rf.free(self.pairs.pop(index).array)


class Compositions(Suite):
    def expect_value(self, program, index):
        array, value = program.pairs[index]
        text = "\n    ".join([*program.lines, f"v{index}"])
        self.expect(text, array, Expected(value, signed=False))

    def test_fused(self):
        for seed in sample(range(1000), 60):
            with rf.scope():
                program = Program(seed)
                for _ in range(program.rng.randint(2, 12)):
                    program.step()
                count = len(program.pairs)
                # The second look is at a value that the first may have consumed or passed over.
                for wanted in {count - 1, program.rng.randrange(count)}, {count // 2}:
                    for index in wanted:
                        self.expect_value(program, index)
                    self.settle()

    def test_with_dead_inputs(self):
        # Buffers that no handle holds may be reused for results.
        for seed in sample(range(1000, 1500), 15):
            with rf.scope():
                program = Program(seed)
                for _ in range(program.rng.randint(1, 8)):
                    program.step()
                for dead in program.pairs[:-1]:
                    rf.free(dead.array)
                self.expect_value(program, len(program.pairs) - 1)
                self.settle()

    def test_step_by_step(self):
        for seed in sample(range(1500, 1800), 8):
            with rf.scope():
                program = Program(seed)
                for _ in range(8):
                    program.step()
                    self.expect_value(program, len(program.pairs) - 1)
                    self.settle()

    def test_with_variables(self):
        # Values are overwritten, dropped and computed in any order, while others still need them.
        for seed in sample(range(2000, 2150), 6):
            with rf.scope():
                program = Program(seed)
                for _ in range(30):
                    program.step()
                    program.disturb()
                for index in range(len(program.pairs)):
                    self.expect_value(program, index)
                self.settle()
