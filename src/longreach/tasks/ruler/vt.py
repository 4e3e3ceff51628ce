"""RULER's variable tracking."""

import random
import re
from itertools import pairwise
from string import ascii_uppercase

from pydantic import Field

from longreach.core.problem import Frame, Problem
from longreach.core.seeds import Draw
from longreach.fillers.repeated import LINE
from longreach.tasks.base import own_rng, task
from longreach.tasks.ruler.marking import Listing, listed_words

_LEAD = "Assignments to variables are hidden in the text below. Follow where each value goes."
_LAST = "Give the names alone."
_TEMPLATE = f"{_LEAD}\n\n{{example}}\n\n{_LEAD}\n\n{{context}}\nQuestion: {{question}} {_LAST}"
# With this many filler lines, the worked example has about the 500 tokens that RULER gives it.
_EXAMPLE_LINES = 15


@task("ruler/vt")
class VariableTracking(Listing):
    """Name every variable that a value reaches through a chain of assignments."""

    ordered = True

    hops: int = Field(default=4, ge=1, le=100)
    #: Chains in the text. One is asked about.
    chains: int = Field(default=1, ge=1, le=100)

    @property
    def wanted(self) -> int:
        return self.hops + 1

    def problem(self, draw: Draw) -> Problem:
        rng = own_rng(draw, self.name)
        value, names, assignments = _chains(rng, self.chains, self.hops, letters=5)
        return Problem(
            question=_question(value),
            evidence=tuple(assignments),
            gold=tuple(names[: self.wanted]),
            opening=_opening(value, self.wanted),
            data={"example": _example(rng, min(self.chains, 2), min(self.hops, 10)), "others": names[self.wanted :]},
        )

    def frame(self) -> Frame:
        return Frame(_TEMPLATE, max_tokens=6 * self.wanted)

    def default_fillers(self) -> tuple[str, ...]:
        return ("repeated",)

    def items(self, text: str, finished: bool) -> list[str]:
        text = text if finished else re.sub(r"\b[A-Za-z]{1,4}\Z", "", text)
        # The example's shorter names count too, or a list of every name in the prompt would be right.
        capitals = [name for name in re.findall(r"\b[A-Z]{3,}\b", text) if name not in ("VAR", "AND", "ANSWER")]
        return capitals or [word.upper() for word in listed_words(text, lambda word: len(word) == 5)]

    def worked_answer(self, problem: Problem) -> str:
        return f"{problem.opening} {' '.join(problem.golds)}"


def _chains(rng: random.Random, chains: int, hops: int, letters: int) -> tuple[int, list[str], list[str]]:
    """Generate chains, and return the first one's value, all names chain by chain, and the interleaved assignments."""
    size = hops + 1
    numbers = rng.sample(range(26**letters), chains * size + 1)
    spelled = ("".join(ascii_uppercase[number // 26**place % 26] for place in range(letters)) for number in numbers)
    names = [name for name in spelled if name != "VAR"][: chains * size]
    values = rng.sample(range(10_000, 100_000), chains)
    steps = []
    for chain, value in enumerate(values):
        own = names[chain * size : (chain + 1) * size]
        steps.append(iter([f"VAR {own[0]} = {value}", *(f"VAR {new} = VAR {old}" for old, new in pairwise(own))]))
    return values[0], names, [next(turn) for turn in rng.sample(steps * size, chains * size)]


def _example(rng: random.Random, chains: int, hops: int) -> str:
    value, names, assignments = _chains(rng, chains, hops, letters=3)
    lines = [LINE] * _EXAMPLE_LINES
    for place, line in zip(
        sorted(rng.sample(range(len(lines) + len(assignments)), len(assignments))), assignments, strict=True
    ):
        lines.insert(place, line)
    answer = f"{_opening(value, hops + 1)} {' '.join(names[: hops + 1])}"
    return "\n".join([*lines, f"Question: {_question(value)} {_LAST}", answer])


def _question(value: int) -> str:
    return f"Find all variables that are assigned the value {value} in the text above."


def _opening(value: int, count: int) -> str:
    return f"Answer: The {count} variables that hold the value {value} are:"
