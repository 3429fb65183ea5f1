"""Random control flow in C: branches, switches, loops, early exits and gotos."""

from abc import ABC, abstractmethod


class Tangle(ABC):
    """The text needs an `int fuel` in scope, which ends every loop. No jump enters a loop."""

    WEIGHTS = {"action": 3, "goto": 1, "jump": 2, "if": 2, "switch": 1, "loop": 2}

    def __init__(self, random, label="l"):
        self.random = random
        self.label = label  # Tangles in one function need different ones.
        self.labels = []  # The loops around each.
        self.gotos = []

    @abstractmethod
    def action(self):
        """A statement without jumps."""

    @abstractmethod
    def test(self):
        """A condition."""

    @abstractmethod
    def selector(self):
        """An integer from 0 to 5."""

    @abstractmethod
    def leave(self):
        """A statement that may leave the whole tangle."""

    @abstractmethod
    def loop(self, body):
        """A loop around body()."""

    def text(self, depth, blocks=1):
        text = "\n".join(self.block(depth, (), None) for _ in range(blocks))
        for index, loops in enumerate(self.gotos):
            seen = [i for i, around in enumerate(self.labels) if loops[: len(around)] == around]
            jump = f"goto {self.label}{self.random.choice(seen)}" if seen else "fuel--"
            text = text.replace(f"${index}$", jump)
        return text

    def block(self, depth, loops, cases):
        count = self.random.randint(1, 4)
        return "\n".join(["{", *(self.labelled(depth, loops, cases) for _ in range(count)), "}"])

    def labelled(self, depth, loops, cases):
        text = ""
        if self.random.random() < 0.2:
            text += f"{self.label}{len(self.labels)}: "
            self.labels.append(loops)
        while cases and self.random.random() < 0.4:
            text += cases.pop() + ": "
        return text + self.statement(depth, loops, cases)

    def statement(self, depth, loops, cases):
        kinds = list(self.WEIGHTS) if depth else ["action", "goto", "jump"]
        match self.random.choices(kinds, [self.WEIGHTS[kind] for kind in kinds])[0]:
            case "action":
                return self.action()
            case "goto":
                self.gotos.append(loops)
                return f"if ({self.test()} && fuel-- > 0) ${len(self.gotos) - 1}$;"
            case "jump":
                jumps = [self.leave(), *["break;"] * (bool(loops) or cases is not None) * 3]
                jumps += ["continue;"] * bool(loops) * 2
                return f"if ({self.test()}) {self.random.choice(jumps)}"
            case "if":
                arms = [self.block(depth - 1, loops, cases) for _ in range(2)]
                return f"if ({self.test()}) {arms[0]} else {arms[1]}"
            case "switch":
                inner = ["default", *(f"case {value}" for value in range(5))]
                self.random.shuffle(inner)
                return f"switch ({self.selector()}) {self.block(depth - 1, loops, inner)}"
        return self.loop(lambda: self.block(depth - 1, (*loops, object()), None))
