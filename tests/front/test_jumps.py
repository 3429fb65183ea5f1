"""Random tangles of loops, switches, gotos and pointers, against the host compiler."""

import ctypes
import os
import random
import subprocess
import tempfile
import unittest
from pathlib import Path

from tangle import Tangle

FUNCTIONS = int(os.environ.get("RAFTER_FUZZ_ROUNDS", "60"))
INPUTS = 24
RF_U32, RF_ARG_ARRAY = 8, 1


class Shape(ctypes.Structure):
    _fields_ = (("rank", ctypes.c_int), ("dim", ctypes.c_int64 * 8))


class Argument(ctypes.Structure):
    _fields_ = (("kind", ctypes.c_int), ("id", ctypes.c_uint64), ("rest", ctypes.c_uint64))


class Hash(Tangle):
    """A function whose result depends on every step of the path through it."""

    def action(self):
        if self.random.randrange(3):
            return f"s = s * 31 + {self.random.randrange(1000)} + (*p)++;"
        moves = ["p = &a;", "p = b + s % 3;", "{ unsigned *t = p; p = q; q = t; }"]
        return self.random.choice(moves)

    def test(self):
        return f"(s >> {self.random.randrange(12)} & 3) == {self.random.randrange(3)}"

    def selector(self):
        return "s % 6"

    def leave(self):
        return "return s;"

    def loop(self, body):
        loops = ["for (int i = 0; i < 3; i++) %s", "do %s while (s & 1 && fuel-- > 0);"]
        return self.random.choice(loops) % body()

    def function(self, name):
        return (
            f"unsigned {name}(unsigned s) {{ int fuel = 12; s *= 2654435761U;"
            f" unsigned a = 1, b[3] = {{2}}, c = 3, *p = &c, *q = b; {self.text(3, blocks=2)}"
            " return s + a + 3 * b[0] + 5 * b[1] + 7 * b[2] + 11 * c; }\n"
        )


class Jumps(unittest.TestCase):
    def test_agree_with_the_host_compiler(self):
        sources = [Hash(random.Random(seed)).function(f"f{seed}") for seed in range(FUNCTIONS)]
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
