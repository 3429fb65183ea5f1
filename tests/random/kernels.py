"""Random kernels, each a C file with what is needed to call it.

They are free of races by construction. Between two synchronisations an array is either read
anywhere, or read and written at elements that one thread owns, or changed by one kind of atomic.
"""

from math import prod
from random import Random
from typing import NamedTuple

from bodies import Body, Cell, Locals, add_function
from expressions import INT, INTEGERS, Place, Scope

BINS = 8
SUMMED = 32  # Roughly how large a floating sum over all threads gets.

PREAMBLE = """\
#include <math.h>
#include <rafter.h>
#include <stdint.h>
#ifndef APART
#define APART(a, sign, b) ((a) sign (b))
#define BETWEEN(x) (x)
#define EITHER(choose, a, b) choose(a, b)
#endif"""


class Array(NamedTuple):
    type: str
    extents: tuple
    const: bool = False


class Kernel:
    """void NAME(int n, int m, double a, arrays...), where `link` is a permutation."""

    grid = None  # The threads and the block, if it is launched.

    def __init__(self, seed, random, reals):
        self.seed, self.name, self.random = seed, f"kernel{seed}", random
        self.precision = "float" if "float" in reals else "double"
        s = Scope(random, reals)
        self.cell = Cell(f"cell{seed}", s)
        self.extents = {"n": random.randint(1, 150), "m": random.randint(1, 6), str(BINS): BINS}
        pair = s.pick(*reals)
        self.arrays = {
            "x": Array(s.pick(*reals), ("n",), const=True),
            "k": Array(s.pick(*INTEGERS), ("n",), const=True),
            "link": Array(INT, ("n",), const=True),
            "y": Array(pair, ("n",)),
            "u": Array(pair, ("n",)),
            "j": Array(s.pick(*INTEGERS), ("n",)),
            "z": Array(s.pick(*reals), ("n", "m")),
            "w": Array(s.pick(*INTEGERS), ("n", "m")),
            "cells": Array(self.cell.name, ("n",)),
            "sums": Array(s.pick(*reals), (str(BINS),)),
            "tally": Array(s.pick(*INTEGERS[4:]), (str(BINS),)),
        }
        table = ", ".join(s.literal().text for _ in range(5))
        parts = [PREAMBLE, self.cell.definition()]
        parts.append(f"static const {reals[0]} table{seed}[5] = {{{table}}};")
        s = s.plus([Place(f"table{seed}[@5]", reals[0])])
        for i in range(s.pick(0, 1, 1, 2)):
            definition, s = add_function(f"helper{seed}_{i}", s, self.cell)
            parts.append(definition)
        parameters = ", ".join(self.parameter(name, s) for name in self.arrays)
        s = s.plus([Place("n", INT, bound=1024), Place("m", INT, bound=6)])
        parts += [f"void {self.name}(int n, int m, double a, {parameters}) {{", *self.body(s), "}"]
        self.source = "\n".join(parts) + "\n"

    def parameter(self, name, scope):
        type, extents, const = self.arrays[name]
        declarator = name + "".join(f"[{extent}]" for extent in extents)
        if len(extents) == 1 and scope.chance(0.4):
            declarator = f"*{name}"
        return f"{'const ' * const}{type} {declarator}"

    def access(self, scope, owned, hidden=()):
        """A scope with the arrays. `owned` gives, by name, the indices that may be written."""
        places = []
        for name, (type, extents, _) in self.arrays.items():
            if name in hidden:
                continue
            own = owned.get(name, ())
            indices = [*own, *(f"@{extent}" for extent in extents[len(own) :])]
            text = name + "".join(f"[{index}]" for index in indices)
            if name == "cells":
                places += self.cell.places(text, name in owned)
            else:
                places.append(Place(text, type, name in owned, SUMMED * (name == "sums")))
        return scope.plus(places)

    def rows(self, scope):
        """Some arrays for thread i to own a row of: at least a floating one, and an integer one."""
        names = [scope.pick(*"yuz"), scope.pick(*"jjw")]
        names += self.random.sample([*"yujzw", "cells", "cells"], scope.pick(0, 1, 2))
        return {name: (scope.pick("i", "i", "i", "n - 1 - i", "link[i]"),) for name in names}

    @staticmethod
    def with_row(scope, type):
        near = ("i", "i", "link[i]", "(i + 1) % n", "n - 1 - i", "i > 0 ? i - 1 : i")
        return scope.plus([Place("i", type, bound=1024)], {"n": near})

    @staticmethod
    def digest(own, outside):
        """Statements that make what is writable outside depend on a thread's variables."""
        real, whole = outside.place(outside.reals, True), outside.place(INTEGERS, True)
        return [
            f"{real.text} = ({real.text} + {own.real_digest()}) / 2;",
            f"{whole.text} ^= {own.integer_digest()};",
        ]


class Loops(Kernel):
    """Parallel loops, marked by RF_PARALLEL or by OpenMP, amid serial code."""

    def body(self, scope):
        self.openmp, self.stages = scope.chance(0.5), 0
        self.scalars = [
            Place("a", "double"),
            Place("b", scope.pick(*scope.reals)),
            Place("q", scope.pick(*INTEGERS)),
        ]
        lines = [f"{self.scalars[1].type} b = a / 2;", f"{self.scalars[2].type} q = n;"]
        lines += self.sequence(scope, 1)
        return [*lines, "sums[0] += a + b;", "tally[0] ^= q;"]

    def sequence(self, scope, depth):
        lines = self.parallel(scope)
        for _ in range(scope.pick(0, 0, 1, 1, 2)):
            lines += scope.pick(self.parallel, self.serial, self.serial, self.swap)(scope)
        test = self.access(scope.plus(self.scalars), {}).test()
        match self.random.randrange(6) if depth else None:
            case 0:
                return [
                    "for (int step = 0; step < 3; step++) {",
                    *lines,
                    f"if ({test}) break;",
                    "}",
                ]
            case 1:
                return ["for (int step = m % 3; step >= 0; step--) {", *lines, "}"]
            case 2:
                return [*lines, f"if ({test}) {{", *self.sequence(scope, 0), "}"]
        return lines

    def label(self):
        self.stages += 1
        return f"l{self.stages}_"

    def swap(self, scope):
        swap = f"{{ {self.arrays['y'].type} *old = y; y = u; u = old; }}"
        return [scope.pick("", f"if ({scope.plus(self.scalars).test()}) ") + swap]

    def serial(self, scope):
        outside = scope.plus([place._replace(writable=True) for place in self.scalars])
        if scope.chance(0.7):
            outside = self.access(outside, dict.fromkeys(self.rows(scope), ()))
        own = Locals(outside, self.cell)
        body = Body(own.scope, self.cell, lambda _: "return;", self.label()).text(1)
        return ["{", *own.declarations(), body, *self.digest(own, outside), "}"]

    def head(self, scope, name, end):
        """The head of a loop over some of the numbers below `end`, and its counter's type."""
        type = scope.pick(INT, INT, INT, "int64_t", "uint32_t", "uint64_t")
        forms = ["# = 0; # < %s; #++"] * 3 + ["# = 1; # < %s; ++#", "# = 0; # <= %s - 1; # += 2"]
        forms += ["# = %s - 1; # >= 0; #--"] * (type[0] == "i")
        return f"for ({type} {scope.pick(*forms).replace('#', name) % end})", type

    def parallel(self, scope):
        head, type = self.head(scope, "i", "n")
        heads, outside = [head], self.with_row(scope.plus(self.scalars), type)
        if scope.chance(0.25):
            head, type = self.head(scope, "col", "m")
            heads.append(head)
            outside = outside.plus([Place("col", type, bound=6)], {"m": ("col", "m - 1 - col")})
            owned = {"z": ("i", "col"), "w": (scope.pick("i", "link[i]"), "col")}
        else:
            owned = self.rows(scope)
        totals = self.random.sample(self.reductions(scope), scope.pick(0, 1, 1, 2, 3))
        scattered = self.random.sample(["sums", "tally"], scope.pick(0, 0, 1, 2))
        updates = [total.update for total in totals] + [self.scatter(name) for name in scattered]
        outside = self.access(outside, owned, scattered)
        own = Locals(outside.plus(actions=updates), self.cell)

        # Within a loop of its own, `continue` means something else, and is as harmless.
        body = Body(own.scope, self.cell, lambda _: "continue;", self.label())
        inner = [body.text(scope.pick(1, 2, 2)), *(update(own.scope) for update in updates)]
        before = [f"{total.type} {total.name} = {total.start};" for total in totals]
        declarations, clauses = own.declarations(), [total.clause() for total in totals]
        if self.openmp and scope.chance(0.4):
            before += [f"{type} {name};" for type, name, _ in own.variables]
            declarations = [f"{name} = {value};" for _, name, value in own.variables] + own.fixed
            clauses.append(f"private({', '.join(name for _, name, _ in own.variables)})")
        loop = [*self.marked(scope, heads, clauses), "{", *declarations, *inner]
        after = [total.use(scope) for total in totals]
        return ["{", *before, *loop, *self.digest(own, outside), "}", *after, "}"]

    def marked(self, scope, heads, clauses):
        if not self.openmp:
            return [f"RF_PARALLEL {head}" for head in heads]
        clauses += ["collapse(2)"] * (len(heads) == 2 and scope.chance(0.7))
        clauses.append(scope.pick("", "", "schedule(dynamic, 4)", "firstprivate(b)"))
        start = scope.pick("parallel for", "parallel for", "parallel\n#pragma omp for")
        return [f"#pragma omp {start} {' '.join(clauses)}", *heads]

    def reductions(self, scope):
        real, whole = scope.pick(*scope.reals), scope.pick(*INTEGERS[4:])
        totals = [
            Total("sum", real, "+", "a", "sum += {real} / 16;"),
            Total("rest", real, "+", "0", "rest = rest - {real} / 16;"),
            Total("product", real, "*", "1", "product *= 1 + {real} / 512;"),
            Total("top", real, "max", "-3", "top = EITHER(fmax, top, {real});"),
            Total("count", "int64_t", "+", "m", "count += (int){whole};"),
            Total("hits", INT, "+", "0", "hits++;"),
            Total(
                "low", whole, "min", "99", f"{{{{ {whole} v = {{whole}}; if (v < low) low = v; }}}}"
            ),
        ]
        if self.openmp:
            sign = scope.pick(*"^|&")
            totals.append(Total("mask", whole, sign, "1234", f"mask {sign}= {{whole}};"))
        return totals

    def scatter(self, name):
        """Additions to an array: atomic ones, or a reduction into one element."""
        is_fixed = not self.openmp and self.random.random() < 0.4

        def update(scope):
            value = f"{scope.stored()} / 16" if name == "sums" else f"{scope.integer().text} & 255"
            lines = [f"{self.arrays[name].type} v = {value};", scope.fill(f"int bin = @{BINS};")]
            if self.openmp:
                lines += ["#pragma omp atomic", f"{name}[bin] += v;"]
            else:
                lines.append(f"{name}[3] += v;" if is_fixed else f"rf_atomic_add(&{name}[bin], v);")
            return "\n".join(["{", *lines, "}"])

        return update


class Total(NamedTuple):
    """A reduction."""

    name: str
    type: str
    operator: str
    start: str
    form: str

    def update(self, scope):
        return self.form.format(real=scope.stored(), whole=scope.integer().text)

    def clause(self):
        return f"reduction({self.operator}: {self.name})"

    def use(self, scope):
        if self.type in INTEGERS:
            return f"q ^= {self.name}; tally[1] ^= {self.name} & 0xffff;"
        return f"{scope.pick(*'ab')} = sin({self.name} / 4); sums[1] += {self.name} / 4;"


class Threads(Kernel):
    """A thread for each row, in blocks that Rafter picks."""

    def body(self, scope):
        self.grid = (self.extents["n"], 0, 0), (0, 0, 0)
        outside = self.outside(scope)
        own = Locals(outside, self.cell)
        body = Body(own.scope, self.cell, lambda _: "return;").text(scope.pick(2, 2, 3))
        lines = ["int64_t i = rf_global_id(0);", *own.declarations(), body]
        return lines + self.digest(own, outside)

    def outside(self, scope):
        operation = scope.pick("add", "add", "min", "max")
        atomics = [
            lambda s: s.fill(f"rf_atomic_add(&sums[@{BINS}], {s.stored()} / 16);"),
            lambda s: s.fill(f"rf_atomic_{operation}(tally + @{BINS}, {s.integer().text} & 4095);"),
        ]
        scope = self.with_row(scope.plus([Place("a", "double")], actions=atomics), "int64_t")
        return self.access(scope, self.rows(scope), ["sums", "tally"])


class Blocks(Threads):
    """Threads that work together, through shared memory, barriers and shuffles."""

    SHAPES = [(64, 1, 1), (16, 4, 1), (8, 4, 2), (128, 1, 1), (32, 1, 1), (24, 1, 1), (5, 3, 1)]

    def body(self, scope):
        block = scope.pick(*self.SHAPES)
        counts = scope.pick((1, 1, 1), (2, 1, 1), (3, 1, 1), (1, 2, 1), (1, 1, 2))
        self.size, self.phases = prod(block), 0
        self.grid = tuple(b * c for b, c in zip(block, counts)), block
        self.extents["n"] = self.size * prod(counts) - scope.pick(
            0, self.random.randrange(self.size)
        )
        self.shared = {"tile": scope.pick(*scope.reals), "spare": scope.pick(*scope.reals)}
        self.shared["marks"] = scope.pick(*INTEGERS)

        outside = self.outside(scope)
        near = ("t", f"{self.size - 1} - t", f"(t + 1) % {self.size}", "t / 2")
        numbers = [Place("a", "double"), Place("t", INT, bound=128), Place("block", INT, bound=3)]
        own = Locals(scope.plus(numbers), self.cell)
        self.private = own.scope.plus(indices={str(self.size): near})
        self.rowed = outside.plus(numbers + own.places, self.private.indices, actions=own.actions)
        lines = [f"RF_SHARED {type} {name}[{self.size}];" for name, type in self.shared.items()]
        lines += [
            f"int t = {self.linear('rf_thread_id', 'rf_block_dim')};",
            f"int block = {self.linear('rf_block_id', 'rf_block_count')};",
            f"int64_t i = block * {self.size} + t;",
            *own.declarations(),
            f"tile[t] = i < n ? x[i] : 0; spare[t] = {own.scope.stored()};",
            f"marks[t] = i < n ? k[i] : {own.scope.integer().text};",
            "rf_barrier();",
            *self.sequence(scope, 1),
            "if (i >= n) return;",
            f"r0 = (r0 + tile[{near[1]}] + spare[{near[2]}]) / 3; v0 ^= marks[{near[1]}];",
        ]
        return lines + self.digest(own, outside)

    @staticmethod
    def linear(position, extent):
        return f"{position}(0) + {extent}(0) * ({position}(1) + {extent}(1) * {position}(2))"

    def sequence(self, scope, depth):
        steps = (
            [self.phase] * 4 + [self.tree, self.gather] + [self.warp] * 2 * (self.size % 64 == 0)
        )
        steps += [self.control] * 3 * depth
        lines = self.phase(scope) if depth else []
        for _ in range(scope.pick(1, 1, 2)):
            lines += scope.pick(*steps)(scope)
        return lines

    def control(self, scope):
        """Control flow that is the same for a whole block, though it may depend on data."""
        lines = self.sequence(scope, 0)
        test = scope.pick("block % 2", "marks[1] & 1", f"APART(tile[2], <, {scope.literal().text})")
        decide = [f"int go = {test};", "rf_barrier();"]
        return scope.pick(
            ["for (int pass = 0; pass <= (m + block) % 3; pass++) {", *lines, "}"],
            ["for (int pass = 0; pass < 3; pass++) {", *lines, *decide, "if (!go) break;", "}"],
            ["for (int pass = 0; pass < 2; pass++) {", *decide, "if (go) continue;", *lines, "}"],
            ["{", *decide, "if (go) {", *lines, "}", "}"],
        )

    def phase(self, scope):
        places = []
        for name, type in self.shared.items():
            index = scope.pick("t", "t", f"{self.size - 1} - t", None, None, None)
            text = f"{name}[{index or f'@{self.size}'}]"
            places.append(Place(text, type, writable=bool(index), lasting=False))
        self.phases += 1
        body = Body(self.rowed.plus(places), self.cell, lambda _: "continue;", f"l{self.phases}_")
        text = body.text(scope.pick(1, 1, 2))
        return ["if (i < n) do", text, "while (0);", "rf_barrier();"]

    def tree(self, scope):
        name = scope.pick("tile", "spare")
        return [
            f"for (int half = {self.size // 2}; half > 0; half /= 2) {{",
            f"if (t < half) {name}[t] = ({name}[t] + {name}[t + half] * {name}[t]) / 3;",
            "rf_barrier();",
            "}",
        ]

    def gather(self, scope):
        """Atomics on shared memory."""
        s = self.private
        return [
            f"if ({s.test()}) rf_atomic_add(&spare[{s.index('4', 1)}], {s.stored()} / 16);",
            "rf_barrier();",
            "spare[t] = sin(spare[t]);",
            "rf_barrier();",
        ]

    def warp(self, scope):
        s = self.private
        real, whole = s.place(s.reals, True).text, s.place(INTEGERS, True).text
        move = s.pick(
            f"rf_warp_shuffle(#, {s.integer(1).text} & 63)",
            f"rf_warp_shuffle_xor(#, {s.pick(1, 2, 7, 21)} & (rf_warp_size() - 1))",
            f"rf_warp_shuffle_up(#, {s.pick(1, 3)})",
            f"rf_warp_shuffle_down(#, {s.pick(1, 3)})",
        )
        vote = f"rf_warp_{s.pick('ballot', 'any', 'all')}({s.test()})"
        return [
            f"{{ double got = {move.replace('#', s.stored(1))}; {real} = ({real} + got) / 2; }}",
            f"{{ uint64_t got = {s.pick(move.replace('#', 'v0'), vote)}; {whole} ^= got % 251; }}",
        ]


def generate(seed, reals=None):
    """The kernel for a seed, in the given floating types or in some of its own choice."""
    random = Random(seed)
    own = random.choice([("float",), ("double",), ("float", "double")])
    kind = random.choice([Loops, Loops, Loops, Threads, Blocks, Blocks])
    return kind(seed, random, reals or own)
