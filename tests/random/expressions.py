"""Random C expressions, without side effects or undefined behaviour.

Each carries a bound on its size, by which signed integers are kept from overflowing and floating
numbers are kept near 1. Every decision that hangs on a floating number goes through a macro of
host.h, so that the host can tell when it was close.
"""

import re
from dataclasses import dataclass, field, replace
from random import Random
from typing import NamedTuple

INTEGERS = [f"{sign}int{bits}_t" for bits in (8, 16, 32, 64) for sign in ("", "u")]
INT = "int32_t"
STORED = 2  # The bound on floating variables.

# Functions that are smooth everywhere, and the bound of each on an argument within STORED.
SMOOTH = {
    "sin#(%s)": 1,
    "cos#(%s)": 1,
    "tanh#(%s)": 1,
    "atan#(%s)": 1.2,
    "erf#(%s)": 1,
    "exp#(%s / 2)": 2.8,
    "expm1#(%s / 4)": 0.7,
    "log#(3 + %s)": 1.7,
    "sqrt#(3 + %s)": 2.3,
    "cbrt#(3 - %s)": 1.8,
    "pow#(3 + %s, -1.5f)": 1,
    "asin#(%s / 3)": 0.8,
}


def bits(type):
    return int(re.search(r"\d+", type)[0])


def is_signed(type):
    return type[0] == "i"


def limit(type):
    return 2 ** (bits(type) - 1) if is_signed(type) else 2 ** bits(type) - 1


def common(*types):
    """The usual arithmetic conversions."""
    return max(INT, *types, key=lambda type: (bits(type), not is_signed(type)))


class Place(NamedTuple):
    """A variable or an element. In its text, @N stands for any index below N."""

    text: str
    type: str
    writable: bool = False
    bound: float = 0  # Where it is not the usual one for the type.
    lasting: bool = True  # A pointer to it may be kept.


class Integer(NamedTuple):
    text: str
    type: str
    bound: int


class Real(NamedTuple):
    text: str
    bound: float


@dataclass(frozen=True)
class Scope:
    """What code may use at some point."""

    random: Random
    reals: tuple  # The floating types.
    places: tuple = ()
    indices: dict = field(default_factory=dict)  # For an extent, expressions that are below it.
    functions: tuple = ()  # Each makes the text of a call that gives a Real within STORED.
    actions: tuple = ()  # Each makes a statement, given a scope.

    def plus(self, places=(), indices=None, functions=(), actions=()):
        return replace(
            self,
            places=(*self.places, *places),
            indices={**self.indices, **(indices or {})},
            functions=(*self.functions, *functions),
            actions=(*self.actions, *actions),
        )

    def pick(self, *options):
        return self.random.choice(options)

    def chance(self, probability):
        return self.random.random() < probability

    def find(self, types, writable=False):
        return [p for p in self.places if p.type in types and (p.writable or not writable)]

    def place(self, types, writable=False, depth=1):
        """One of those types with its indices filled in, more often a recent one; or None."""
        found = [p for p in self.find(types, writable) if depth >= 0 or "@" not in p.text]
        if not found:
            return None
        place = self.random.choice(found[-6:] if self.chance(0.4) else found)
        return place._replace(text=self.fill(place.text, depth))

    def fill(self, text, depth=1):
        return re.sub(r"@(\w+)", lambda match: self.index(match[1], depth - 1), text)

    def index(self, extent, depth):
        if extent in self.indices and self.chance(0.7):
            return self.pick(*self.indices[extent])
        if extent.isdigit() and self.chance(0.4):
            return str(self.random.randrange(int(extent)))
        return f"(unsigned){self.integer(depth).text} % {extent}"

    # ---- Integers

    def integer(self, depth=2):
        if depth <= 0 or self.chance(0.2):
            place = None if self.chance(0.15) else self.place(INTEGERS, depth=depth)
            if place:
                return Integer(place.text, place.type, place.bound or limit(place.type))
            number = self.random.randrange(self.pick(4, 40, 70000))
            return Integer(str(number), INT, number)
        a, b = self.integer(depth - 1), self.integer(depth - 1)
        text, type = self.pick(
            *[self.arithmetic] * 4, self.bitwise, self.bitwise, self.division, self.conversion
        )(a, b, depth)
        return Integer(f"({text})", type, limit(type))

    def arithmetic(self, a, b, _):
        sign, type = self.pick(*"++-*"), common(a.type, b.type)
        bound = a.bound * b.bound if sign == "*" else a.bound + b.bound
        if is_signed(type) and bound >= limit(type):
            type = "int64_t" if bound < 2**63 and self.chance(0.4) else "u" + type
            return f"({type}){a.text} {sign} {b.text}", type
        return f"{a.text} {sign} {b.text}", type

    def bitwise(self, a, b, _):
        type = common(a.type)
        count = self.pick(self.random.randrange(12), f"({b.text} & {bits(type) - 1})")
        unsigned = f"uint{bits(type)}_t"
        return self.pick(
            (f"{a.text} {self.pick(*'^^&|')} {b.text}", common(a.type, b.type)),
            (f"~{a.text} ^ {b.text}", common(a.type, b.type)),
            (f"{a.text} >> {count}", type),
            (f"({unsigned}){a.text} << {count}", unsigned),
        )

    def division(self, a, b, _):
        divisor = self.pick(self.random.randint(2, 17), f"((int)({b.text} & 15) + 2)")
        return f"{a.text} {self.pick(*'/%')} {self.pick('', '', '-')}{divisor}", common(a.type)

    def conversion(self, a, b, depth):
        match self.random.randrange(4):
            case 0:
                type = self.pick(*INTEGERS)
                return f"({type}){a.text}", type
            case 1:
                return f"{self.test(depth - 1)} ? {a.text} : {b.text}", common(a.type, b.type)
            case 2:
                return self.test(depth - 1), INT
        return f"(int)BETWEEN(2 * {self.stored(depth - 1)} + {self.literal().text})", INT

    def test(self, depth=1):
        kind = self.random.randrange(8 if depth > 0 else 6)
        if kind < 2:
            value = f"{self.integer(depth).text} >> {self.random.randrange(4)} & 3"
            return f"(({value}) {self.pick('==', '==', '>')} {self.random.randrange(3)})"
        if kind == 2:
            sign = self.pick("<", "<=", ">", ">=", "!=")
            return f"({self.integer(depth).text} {sign} {self.integer(depth).text})"
        if kind < 6:
            sign = self.pick("<", "<=", ">", ">=")
            return f"APART({self.stored(depth)}, {sign}, {self.offset(depth - 1)})"
        a, b = self.test(depth - 1), self.test(depth - 1)
        return self.pick(f"({a} && {b})", f"({a} || {b})", f"(!{a} && {b})")

    # ---- Floating numbers

    def suffix(self):
        return "f" if self.pick(*self.reals) == "float" else ""

    def literal(self):
        number = self.random.uniform(0.05, 0.95) * self.pick(1, 1, -1)
        return Real(f"({number:.4f}{self.suffix()})", abs(number))

    def real(self, depth=2):
        if depth <= 0 or self.chance(0.15):
            place = None if self.chance(0.1) else self.place(self.reals, depth=depth)
            return Real(place.text, place.bound or STORED) if place else self.literal()
        if self.chance(0.55):
            a, b, sign = self.real(depth - 1), self.real(depth - 1), self.pick(*"+-**")
            bound = a.bound * b.bound if sign == "*" else a.bound + b.bound
            return Real(f"({a.text} {sign} {b.text})", bound)
        if self.chance(0.4):
            form, bound = self.pick(*SMOOTH.items())
            return Real(form.replace("#", self.suffix()) % self.stored(depth - 1), bound)
        if self.functions and self.chance(0.3):
            return Real(self.pick(*self.functions)(self), STORED)
        return Real(self.irregular(depth - 1), STORED + 1)

    def irregular(self, depth):
        a, b, f = self.stored(depth), self.offset(depth), self.suffix()
        type = self.pick(*self.reals)
        match self.random.randrange(8):
            case 0:
                return f"({self.test(depth)} ? {a} : {b})"
            case 1:
                return f"EITHER({self.pick('fmin', 'fmax')}{f}, {a}, {b})"
            case 2:
                return f"{self.pick('fabs', 'fabs', 'floor')}{f}(BETWEEN({b}))"
            case 3:
                return f"({a} / (4 + {b}))"
            case 4:
                return f"(({type})({self.integer(depth).text} % 11) / 4)"
            case 5:
                return f"atan2{f}({a}, 4 + {b})"
        return f"(({type})-{a})"

    def stored(self, depth=2):
        """Text for a number within STORED."""
        return self.squashed(self.real(depth))

    def squashed(self, real):
        if real.bound <= STORED:
            return real.text
        if real.bound <= 4 * STORED and self.chance(0.3):
            return f"{self.pick('sin', 'tanh')}{self.suffix()}({real.text})"
        return f"({real.text} * {STORED / real.bound * 0.999:.4g}{self.suffix()})"

    def offset(self, depth):
        """Text for a number within STORED + 1 that equals no other but by chance."""
        return f"({self.stored(depth)} + {self.literal().text})"
