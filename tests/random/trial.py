"""Runs a random kernel, as built by the host's compiler and as built by Rafter.

Its data is a dict of NumPy arrays, with `a` of rank 0 and "cells.MEMBER" for each member of cells.
"""

import ctypes as c
import os
import subprocess
from functools import cache
from pathlib import Path
from typing import NamedTuple

import binding as rf
import numpy as np
from values import Value

HERE = Path(__file__).parent
TOLERANCE = {"float": 5e-4, "double": 1e-10}  # Of a result x, times 1 + |x|.
MARGIN = {"float": 2e-4, "double": 1e-8}  # No decision is closer than this.
DRAWS = 12


class Unsettled(Exception):
    """Rounding could change the kernel's results by too much to judge them."""


class Grid(c.Structure):
    _fields_ = [("threads", c.c_int64 * 3), ("block", c.c_int * 3)]


class Outcome(NamedTuple):
    data: dict
    closest: float
    path: int


def numpy_type(type):
    return np.dtype({"float": "float32", "double": "float64"}.get(type, type.removesuffix("_t")))


def is_real(values):
    return values.dtype.kind == "f"


def worst(got, want, tolerance):
    """Describes the first difference between two arrays, if they have one."""
    agree = abs(got - want) <= tolerance * (1 + abs(want)) if is_real(want) else got == want
    if agree.all():
        return None
    at = tuple(np.argwhere(~agree)[0])
    return f"{list(at)} is {got[at]!r}, not {want[at]!r} ({(~agree).sum()} of {agree.size} differ)"


def difference(got, want, tolerance):
    faults = (name + fault for name in want if (fault := worst(got[name], want[name], tolerance)))
    return next(faults, None)


def to_device(values):
    return rf.array(Value(values.dtype.name, values))


def include(path):
    unit = c.byref(c.c_void_p())
    rf.check(rf.library.rf_include_(unit, bytes(path)))
    return unit


def call(unit, name, grid, arguments):
    launch = [c.byref(Grid(*grid))] if grid else []
    function = rf.library.rf_launch_ if grid else rf.library.rf_call_
    passed = (rf.Argument * len(arguments))(*arguments)
    rf.check(function(unit, name.encode(), *launch, len(arguments), passed))


@cache
def warp_size(folder):
    path = Path(folder, "probe.c")
    path.write_text("#include <rafter.h>\nvoid probe(int *size) { *size = rf_warp_size(); }\n")
    size = to_device(np.zeros(1, "int32"))
    call(include(path), "probe", ((1, 0, 0), (0, 0, 0)), [rf.argument(size)])
    return int(size.read().data[0])


def build(kernels, folder):
    """Writes each kernel's file, and gives a library of them all."""
    lines = [f'#include "{HERE}/host.h"']
    for kernel in kernels:
        Path(folder, f"{kernel.name}.c").write_text(kernel.source)
        arrays = ", ".join(f"p[{3 + i}]" for i in range(len(kernel.arrays)))
        lines += [
            f'#include "{kernel.name}.c"',
            f"void call_{kernel.name}(void **p) {{",
            f"{kernel.name}(*(int *)p[0], *(int *)p[1], *(double *)p[2], {arrays}); }}",
        ]
    source, library = Path(folder, "host.c"), Path(folder, "host.so")
    source.write_text("\n".join(lines) + "\n")
    options = ["-w", "-fopenmp", "-ffp-contract=off", "-shared", "-fPIC", "-Wl,-Bsymbolic"]
    options += os.environ.get("RAFTER_RANDOM_CFLAGS", "").split()
    headers = HERE.parents[1] / "include"
    subprocess.run(["gcc", *options, "-I", headers, source, "-o", library, "-lm"], check=True)
    return c.CDLL(library)


class Trial:
    def __init__(self, kernel, library, folder):
        self.kernel, self.library, self.folder = kernel, library, folder
        self.rng = np.random.default_rng(kernel.seed)
        self.tolerance = TOLERANCE[kernel.precision]
        self.unit = include(Path(folder, f"{kernel.name}.c"))
        self.columns = {
            f"cells.{name}": (name, numpy_type(type), shape)
            for name, type, shape in kernel.cell.members
        }

    def numbers(self, type, shape, small=False):
        if type.kind == "f":
            return self.rng.uniform(-2, 2, shape).astype(type)
        if small or self.rng.random() < 0.3:
            return self.rng.integers(0, 100, shape).astype(type)
        return self.rng.integers(np.iinfo(type).min, np.iinfo(type).max, shape, type, True)

    def draw(self):
        n = self.kernel.extents["n"]
        data = {"a": np.array(self.rng.uniform(-2, 2))}
        for name, (type, extents, _) in self.kernel.arrays.items():
            shape = [self.kernel.extents[extent] for extent in extents]
            if name != "cells":
                data[name] = self.numbers(numpy_type(type), shape, small=name == "tally")
        for key, (_, type, shape) in self.columns.items():
            data[key] = self.numbers(type, (n, *shape))
        return data | {"link": self.rng.permutation(n).astype("int32")}

    def on_host(self, data, rounding=0):
        kernel, library = self.kernel, self.library
        memory = {name: values.copy() for name, values in data.items()}
        cells = np.zeros(kernel.extents["n"], np.dtype(list(self.columns.values()), align=True))
        for key, (member, _, _) in self.columns.items():
            cells[member] = data[key]
            memory[key] = cells[member]
        passed = [np.array(kernel.extents[name], "int32") for name in "nm"]
        passed += [memory.get(name, cells) for name in ["a", *kernel.arrays]]
        addresses = (c.c_void_p * len(passed))(*(values.ctypes.data for values in passed))
        c.c_int.in_dll(library, "warp_size").value = warp_size(self.folder)
        grid = c.byref(Grid(*kernel.grid)) if kernel.grid else None
        library.run(library[f"call_{kernel.name}"], addresses, grid, rounding)
        closest = c.c_double.in_dll(library, "closest").value
        return Outcome(memory, closest, c.c_uint64.in_dll(library, "path").value)

    def settled(self):
        """Yields data, with its outcome on the host, on which rounding makes little difference."""
        for _ in range(DRAWS):
            data = self.draw()
            want = self.on_host(data)
            others = (self.on_host(data, rounding) for rounding in (1, 2))
            if want.closest >= MARGIN[self.kernel.precision] and all(
                other.path == want.path
                and not difference(other.data, want.data, self.tolerance / 8)
                for other in others
            ):
                yield data, want
        raise Unsettled

    def on_device(self, arrays):
        """From and to dicts of Rafter's arrays, of which `a` may be a number."""
        arrays = {k: rf.call("copy", x) if k != "a" else x for k, x in arrays.items()}
        table = rf.call("table_new")
        for key, (member, _, _) in self.columns.items():
            rf.check(rf.library.rf_table_set(table, member.encode(), arrays[key]))
        passed = [rf.argument(x) for x in (*map(self.kernel.extents.get, "nm"), arrays["a"])]
        for name in self.kernel.arrays:
            passed.append(
                rf.table_argument(table) if name == "cells" else rf.argument(arrays[name])
            )
        call(self.unit, self.kernel.name, self.kernel.grid, passed)
        for key, (member, _, _) in self.columns.items():
            arrays[key] = rf.call("table_get", table, member.encode())
        return arrays
