"""Random tangles of loops, switches, gotos and pointers, against the host compiler."""

import ctypes
import os
import random
import subprocess
import tempfile
import unittest
from pathlib import Path

FUNCTIONS = int(os.environ.get("RAFTER_FUZZ_ROUNDS", "60"))
INPUTS = 24
RF_U32, RF_ARG_ARRAY = 8, 1


class Shape(ctypes.Structure):
    _fields_ = (("rank", ctypes.c_int), ("dim", ctypes.c_int64 * 8))


class Argument(ctypes.Structure):
    _fields_ = (("kind", ctypes.c_int), ("id", ctypes.c_uint64), ("rest", ctypes.c_uint64))


class Tangle:
    """One function. Its fuel ends every loop, and no jump enters a loop."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.labels = []  # The loops around each.
        self.gotos = []
        self.count = 0

    def number(self):
        self.count += 1
        return self.count

    def test(self):
        return f"(s >> {self.random.randrange(12)} & 3) == {self.random.randrange(3)}"

    def block(self, depth, loops, cases):
        count = self.random.randint(1, 4)
        return "{ " + " ".join(self.labelled(depth, loops, cases) for _ in range(count)) + " }"

    def labelled(self, depth, loops, cases):
        text = ""
        if self.random.random() < 0.2:
            text += f"l{len(self.labels)}: "
            self.labels.append(loops)
        while cases and self.random.random() < 0.4:
            text += cases.pop() + ": "
        return text + self.statement(depth, loops, cases)

    def statement(self, depth, loops, cases):
        pick = self.random.choice
        kind = self.random.randrange(11 if depth else 6)
        if kind < 2:
            return f"s = s * 31 + {self.number()} + (*p)++;"
        if kind == 2:
            return pick(["p = &a;", "p = b + s % 3;", "{ unsigned *t = p; p = q; q = t; }"])
        if kind == 3:
            self.gotos.append(loops)
            return f"if ({self.test()} && fuel-- > 0) @{len(self.gotos) - 1}@;"
        if kind < 6:
            jumps = ["return s", *["break"] * (bool(loops) or cases is not None) * 3]
            return f"if ({self.test()}) {pick(jumps + ['continue'] * bool(loops) * 2)};"
        if kind < 8:
            arms = [self.block(depth - 1, loops, cases) for _ in range(2)]
            return f"if ({self.test()}) {arms[0]} else {arms[1]}"
        if kind == 8:
            inner = ["default", *(f"case {value}" for value in range(5))]
            self.random.shuffle(inner)
            return f"switch (s % 6) {self.block(depth - 1, loops, inner)}"
        body = self.block(depth - 1, (*loops, self.number()), None)
        loop = pick(["for (int i = 0; i < 3; i++) %s", "do %s while (s & 1 && fuel-- > 0);"])
        return loop % body

    def function(self, name):
        body = self.block(3, (), None) + self.block(3, (), None)
        for index, loops in enumerate(self.gotos):
            seen = [i for i, around in enumerate(self.labels) if loops[: len(around)] == around]
            jump = f"goto l{self.random.choice(seen)}" if seen else "s++"
            body = body.replace(f"@{index}@", jump)
        return (
            f"unsigned {name}(unsigned s) {{ int fuel = 12; s *= 2654435761U;"
            f" unsigned a = 1, b[3] = {{2}}, c = 3, *p = &c, *q = b; {body}"
            " return s + a + 3 * b[0] + 5 * b[1] + 7 * b[2] + 11 * c; }\n"
        )


class Jumps(unittest.TestCase):
    def test_agree_with_the_host_compiler(self):
        sources = [Tangle(seed).function(f"f{seed}") for seed in range(FUNCTIONS)]
        with tempfile.TemporaryDirectory() as folder:
            built = Path(folder, "host.so")
            command = ["cc", "-w", "-shared", "-fPIC", "-x", "c", "-", "-o", built]
            subprocess.run(command, input="".join(sources).encode(), check=True)
            host = ctypes.CDLL(built)

        rafter = ctypes.CDLL(os.environ["RAFTER_LIBRARY"])
        rafter.rf_from.restype = rafter.rf_map_.restype = ctypes.c_uint64
        self.assertEqual(rafter.rf_use(b"check"), 0)
        values = (ctypes.c_int32 * INPUTS)(*range(INPUTS))
        operand = Argument(RF_ARG_ARRAY, rafter.rf_from(values, RF_U32, Shape(1, (INPUTS,))))
        for seed, source in enumerate(sources):
            unit = ctypes.byref(ctypes.c_void_p())
            rafter.rf_register_(unit, source.encode(), b"tangle.c", 1, 0)
            result = rafter.rf_map_(unit, f"f{seed}(s)".encode(), b"s", 1, ctypes.byref(operand))
            status = rafter.rf_read(ctypes.c_uint64(result), values, RF_U32, ctypes.c_int64(INPUTS))
            self.assertEqual(status, 0, source)
            self.assertEqual(list(values), [host[f"f{seed}"](s) for s in range(INPUTS)], source)
