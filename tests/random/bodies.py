"""The code that one thread runs: its variables, its statements and the functions that it calls."""

from expressions import INT, INTEGERS, STORED, Place, Real
from tangle import Tangle


class Cell:
    """A struct type."""

    def __init__(self, name, scope):
        self.name = name
        self.members = [
            ("weight", scope.pick(*scope.reals), ()),
            ("tag", scope.pick(*INTEGERS), ()),
            ("at", scope.pick(*scope.reals), (2,)),
        ]
        scope.random.shuffle(self.members)

    def definition(self):
        members = "".join(f"{t} {name}{'[2]' * len(shape)}; " for name, t, shape in self.members)
        return f"typedef struct {{ {members}}} {self.name};"

    def places(self, text, writable=False):
        parts = [(f"{text}.{name}{'[@2]' * len(shape)}", t) for name, t, shape in self.members]
        return [Place(*part, writable) for part in [(text, "cell"), *parts]]

    def value(self, scope):
        if scope.find(["cell"]) and scope.chance(0.6):
            return scope.place(["cell"]).text
        at = ", ".join(scope.stored(0) for _ in range(scope.pick(1, 2)))
        weight, tag = scope.stored(1), scope.integer(1).text
        return f"(({self.name}){{.weight = {weight}, .tag = {tag}, .at = {{{at}}}}})"


class Locals:
    """A thread's variables, set from `outer`. `scope` has them too."""

    def __init__(self, outer, cell):
        real = outer.pick(*outer.reals)
        self.variables = [("int", "fuel", "5")]
        self.variables += [(type, f"r{i}", outer.stored()) for i, type in self.some(outer, real)]
        for i, type in self.some(outer, outer.pick(*INTEGERS), INTEGERS):
            self.variables.append((type, f"v{i}", outer.integer().text))
        self.places = [Place(name, type, True) for type, name, _ in self.variables[1:]]
        self.fixed, self.actions = [], []
        if outer.chance(0.6):
            items = ", ".join(outer.stored(1) for _ in range(outer.pick(1, 4, 4)))
            self.fixed.append(f"{real} list[4] = {{{items}}};")
            self.places.append(Place("list[@4]", real, True))
        if outer.chance(0.3):
            type = outer.pick(*INTEGERS)
            self.fixed.append(f"{type} grid[2][3] = {{{{{outer.integer(1).text}, 7}}, {{1}}}};")
            self.places.append(Place("grid[@2][@3]", type, True))
        if outer.chance(0.5):
            self.variables.append((cell.name, "own", cell.value(outer)))
            self.places += cell.places("own", True)
        if outer.chance(0.3):
            self.fixed.append(f"{real} *p = &r0;")
            self.places.append(Place("(*p)", real, True))
            self.actions.append(lambda scope: self.point(scope, real))
        self.scope = outer.plus(self.places, actions=self.actions)

    @staticmethod
    def some(scope, first, types=None):
        others = [scope.pick(*types or scope.reals) for _ in range(scope.random.randrange(3))]
        return enumerate([first, *others])

    @staticmethod
    def point(scope, type):
        target = scope.pick(*(place for place in scope.find([type], True) if place.lasting))
        return f"p = &{scope.fill(target.text)};"

    def declarations(self):
        return [f"{type} {name} = {value};" for type, name, value in self.variables] + self.fixed

    def real_digest(self):
        """A number that depends on every floating variable."""
        terms = [self.scope.fill(p.text, 0) for p in self.places if p.type in self.scope.reals]
        total = " + ".join(f"{self.scope.literal().text} * {term}" for term in terms)
        return self.scope.squashed(Real(f"({total})", STORED * len(terms)))

    def integer_digest(self):
        terms = [self.scope.fill(p.text, 0) for p in self.places if p.type in INTEGERS]
        return "(" + " + ".join(f"{2 * i + 3}ULL * {term}" for i, term in enumerate(terms)) + ")"


class Body(Tangle):
    """Statements in a scope. `leave` makes the statement that ends them early."""

    WEIGHTS = {"action": 10, "goto": 0.3, "jump": 2.5, "if": 3, "switch": 1, "loop": 5}

    def __init__(self, scope, cell, leave, label="l"):
        super().__init__(scope.random, label)
        self.scope, self.cell, self.leaving = scope, cell, leave
        self.nesting = 0

    def test(self):
        return self.scope.test()

    def selector(self):
        return f"(unsigned){self.scope.integer(1).text} % 6"

    def leave(self):
        return self.leaving(self.scope)

    def counted(self):
        """The head of a loop of at most four trips, and the scope in it."""
        s, c = self.scope, f"c{self.nesting}"
        end = s.pick(2, 3, 4, *[f"(int)({s.integer(1).text} & 3) + {s.pick(0, 1)}"] * 3)
        head = s.pick(
            f"for (int {c} = 0; {c} < {end}; {c}++)",
            f"for (int {c} = 0, end = {end}; {c} < end; {c} += {s.pick(1, 1, 2)})",
            f"for (int {c} = {end} - 1; {c} >= 0; --{c})",
        )
        return head, s.plus([Place(c, INT, bound=4)], {"4": (c, f"3 - {c}")})

    def loop(self, body):
        s = self.scope
        if s.chance(0.35):
            return s.pick(
                "while ({0} && fuel-- > 0) {1}",
                "do {1} while (fuel-- > 0 && {0});",
                "for (;;) {{\nif (--fuel < 0 || {0}) break;\n{1}\n}}",
            ).format(self.test(), body())
        head, self.scope = self.counted()
        self.nesting += 1
        text = f"{head} {body()}"
        self.nesting -= 1
        self.scope = s
        return text

    def action(self):
        s = self.scope
        if s.actions and s.chance(0.3):
            return s.pick(*s.actions)(s)
        if s.find(["cell"], True) and s.chance(0.08):
            return f"{s.place(['cell'], True).text} = {self.cell.value(s)};"
        return self.integer_update() if s.chance(0.4) else self.real_update()

    def integer_update(self):
        s = self.scope
        place = s.place(INTEGERS, True)
        if s.chance(0.4):
            return f"{place.text} = {s.integer().text};"
        sign = s.pick(*"^+-*") if place.type in ("uint32_t", "uint64_t") else "^"
        return f"{place.text} {sign}= ({place.type}){s.integer().text};"

    def real_update(self):
        s = self.scope
        place = s.place(s.reals, True)
        match s.random.randrange(8):
            case 0:
                return f"{place.text} *= cos{s.suffix()}({s.stored(1)});"
            case 1 | 2:
                # The target is found once, as its index may depend on its value.
                steps = f"*to {s.pick(*'+-')}= {s.stored()}; *to /= 2;"
                return f"{{ {place.type} *to = &{place.text}; {steps} }}"
            case 3:
                head, inner = self.counted()
                total = f"{place.type} total = 0; {head} total += {inner.stored()};"
                return f"{{ {total} {place.text} = total / 4; }}"
        return f"{place.text} = {s.stored(s.pick(1, 2, 3))};"


def add_function(name, scope, cell):
    """The definition of a function, and a scope in which it may be called."""
    real, whole = scope.pick(*scope.reals), scope.pick(*INTEGERS)
    kind = scope.pick("number", "number", "struct", "in place")
    struct = "(*s)" if kind == "in place" else "s"
    places = [Place("e", real, True), Place("f", whole, True), *cell.places(struct, True)]
    own = Locals(scope.plus(places), cell)
    result, leave = {
        "number": (real, lambda s: f"return {s.stored(1)};"),
        "struct": (cell.name, lambda s: f"return {cell.value(s)};"),
        "in place": ("void", lambda _: "return;"),
    }[kind]
    lines = [f"static {result} {name}({real} e, {whole} f, {cell.name} {struct.strip('()')}) {{"]
    lines += [*own.declarations(), Body(own.scope, cell, leave).text(1)]
    lines += [f"{struct}.weight = {own.real_digest()};", f"{struct}.tag ^= {own.integer_digest()};"]
    lines += [{"number": "return s.weight;", "struct": "return s;", "in place": ""}[kind], "}"]

    def call(s, struct=None):
        return f"{name}({s.stored(0)}, {s.integer(0).text}, {struct or cell.value(s)})"

    def update(s):
        place = s.place(["cell"], True)
        if not place:
            return ";"
        return f"{place.text} = {call(s)};" if kind == "struct" else f"{call(s, '&' + place.text)};"

    text = "\n".join(lines)
    if kind == "number":
        return text, scope.plus(functions=[call])
    return text, scope.plus(
        functions=[lambda s: f"{call(s)}.at[1]"] * (kind == "struct"), actions=[update]
    )
