"""The harder puzzles that "Puzzle in a Haystack" calls for in its Appendix B."""

import operator
import random
from dataclasses import dataclass, replace
from typing import Literal, Self

from pydantic import Field, model_validator

from longreach.core.problem import Problem, Score
from longreach.core.seeds import Draw, stable_hash
from longreach.tasks.base import own_rng, task
from longreach.tasks.needle_chain import NeedleChain

_OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "//": operator.floordiv}
_WORDS = {"+": "plus", "-": "minus", "*": "times", "//": "divided by"}
# Products stay small, so that the test is of finding and joining the needles more than of long arithmetic.
_LARGEST = 200
_MAX_NEEDLES = 5_000


@dataclass(frozen=True)
class _Node:
    """A needle: a constant, or an operation on a later needle and on a constant or another needle."""

    value: int
    sign: str = ""
    left: int = 0
    right: int | None = None
    constant: int = 0


@task("hard-chain")
class HardChain(NeedleChain):
    """Work out a value from a tree of facts with four operations, among decoys, under random labels."""

    translated = False

    language: Literal["en"] = "en"
    needles: int = Field(default=6, ge=3, le=1000)
    shape: Literal["tree", "chain"] = "tree"
    operations: Literal["all", "plus-minus"] = "all"
    #: Further puzzles of the same size and shape, which Needle 0 does not depend on.
    decoys: int = Field(default=1, ge=0, le=1000)
    labels: Literal["random", "ordered"] = "random"

    @model_validator(mode="after")
    def _within_limit(self) -> Self:
        if self.needles * (1 + self.decoys) > _MAX_NEEDLES:
            raise ValueError(f"The needles and their decoys come to over {_MAX_NEEDLES:,} pieces; lower one of them")
        return self

    def problem(self, draw: Draw) -> Problem:
        # Each part has its own generator, so that changing the form, labels or decoys does not change the puzzle.
        rng = own_rng(draw, "puzzle")
        # Small puzzles are few and do recur, so a fixed third of them is kept for training.
        while (stable_hash(puzzle := self._puzzle(rng)) % 3 == 0) != (draw.split == "train"):
            pass
        puzzles, rng = [puzzle], draw.rng("decoys")
        while len(puzzles) <= self.decoys:
            if (decoy := self._puzzle(rng))[0].value != puzzles[0][0].value:
                puzzles.append(decoy)
        total = self.needles * len(puzzles)
        labels = list(range(total))
        if self.labels == "random":
            labels[1:] = draw.rng("labels").sample(range(1_000, 10_000), total - 1)
        pieces = [
            self._end(labels[first + place], self._expression(node, labels[first : first + self.needles]))
            for first, puzzle in zip(range(0, total, self.needles), puzzles, strict=True)
            for place, node in enumerate(puzzle)
        ]
        return Problem(
            question=self._words("question"),
            opening=self._words("opening"),
            evidence=tuple(draw.rng("order").sample(pieces, total)),
            gold=str(puzzles[0][0].value),
            data={
                "needed": pieces[: self.needles],
                "working": self._working(puzzles[0], labels),
                "others": [str(decoy[0].value) for decoy in puzzles[1:]],
            },
        )

    def read(self, reply: str, finished: bool) -> str | None:
        return super().read(self.without_echo(reply), finished)

    def score(self, problem: Problem, answer: str | None, reply: str) -> Score:
        score = super().score(problem, answer, reply)
        return replace(score, failure="wrong_pair") if answer in problem.data["others"] else score

    def worked_answer(self, problem: Problem) -> str:
        lines = ["The needles that it depends on:", *problem.data["needed"], "", "From the last:"]
        return "\n".join([*lines, *problem.data["working"], "", f"{problem.opening} {problem.gold}."])

    def _puzzle(self, rng: random.Random) -> list[_Node]:
        """Generate a puzzle's needles.

        Needle 0 comes first and depends on all the others, each of which is used once.
        """
        children: list[list[int]] = [[] for _ in range(self.needles)]
        for place in range(1, self.needles):
            if self.shape == "chain":
                parent = place - 1
            else:  # The first needle always forks, so that a tree is never a chain by luck.
                parent = 0 if place < 3 else rng.choice([p for p in range(place) if len(children[p]) < 2])
            children[parent].append(place)
        nodes: dict[int, _Node] = {}
        for place in reversed(range(self.needles)):
            if not children[place]:
                nodes[place] = _Node(rng.randint(2, 20))
                continue
            left, right = [*children[place], None][:2]
            assert left is not None
            operands = range(2, 11) if right is None else [nodes[right].value]
            sign, operand = self._step(rng, nodes[left].value, list(operands))
            nodes[place] = _Node(_OPERATIONS[sign](nodes[left].value, operand), sign, left, right, operand)
        return [nodes[place] for place in range(self.needles)]

    def _step(self, rng: random.Random, value: int, operands: list[int]) -> tuple[str, int]:
        """Pick an operation and an operand.

        Division is exact, and nothing is multiplied by 0, which would hide needles.
        """
        fitting = {"+": operands, "-": operands}
        if self.operations == "all" and value:
            fitting["*"] = [operand for operand in operands if 0 < abs(value * operand) <= _LARGEST]
            fitting["//"] = [operand for operand in operands if operand and value % operand == 0]
        sign = rng.choice([sign for sign, found in fitting.items() if found])
        return sign, rng.choice(fitting[sign])

    def _expression(self, node: _Node, labels: list[int]) -> str:
        if not node.sign:
            return str(node.value)
        numeric = self.form == "numeric"
        lead = "the value of " if numeric else ""
        right = node.constant if node.right is None else lead + self._name(labels[node.right])
        return f"{lead}{self._name(labels[node.left])} {_WORDS[node.sign] if numeric else node.sign} {right}"

    def _working(self, puzzle: list[_Node], labels: list[int]) -> list[str]:
        lines = []
        for place, node in reversed(list(enumerate(puzzle))):
            operand = f"({node.constant})" if node.constant < 0 else node.constant
            step = f"{puzzle[node.left].value} {node.sign[0]} {operand} = " if node.sign else ""
            lines.append(f"{self._name(labels[place])} = {step}{node.value}")
        return lines
