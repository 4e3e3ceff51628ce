"""Counting and adding up, where any record might be one that counts."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Literal

from pydantic import Field

from longreach.core.problem import Frame, Problem, Score
from longreach.core.seeds import Draw, seeded
from longreach.core.text import Span
from longreach.fillers.base import endless, without
from longreach.tasks.base import OwnFillerTask, own_rng, task
from longreach.tasks.records import (
    RECORD_FILLERS,
    TOWNS,
    RecordTask,
    evidence_references,
    filler_reference,
    record_frame,
)

# The kinds are so few that every passage holds each word of the question, so a keyword search does not help.
_KINDS = list(product(TOWNS[:6], ("pens", "cups", "lamps", "ropes"), ("delivered", "returned", "cancelled", "lost")))
_BLOCK = 500
_AMOUNTS = range(10, 100)
_LEAD = "Below is a shop's list of orders. Check every one of them."


@task("count")
class Count(RecordTask, OwnFillerTask):
    """Count the orders of one kind among all the others, or add up their amounts."""

    lookup = False
    own_fillers = RECORD_FILLERS

    ask: Literal["count", "sum"] = "count"
    #: The most orders that match. Each problem has from 1 to this many.
    most: int = Field(default=12, ge=2, le=1000)

    def problem(self, draw: Draw) -> Problem:
        rng = own_rng(draw, "count")
        kind = rng.choice(_KINDS)
        matches = rng.randint(1, self.most)
        # Near misses pad the evidence to a fixed number of orders, so that its size does not reveal the count.
        near = [other for other in _KINDS if sum(a != b for a, b in zip(kind, other, strict=True)) == 1]
        kinds = [kind] * matches + rng.choices(near, k=self.most + 4 - matches)
        amounts = rng.choices(_AMOUNTS, k=len(kinds))
        orders = list(map(_order, evidence_references(rng, len(kinds)), kinds, amounts))
        town, goods, outcome = kind
        counting = self.ask == "count"
        return Problem(
            question=f"How many orders of {goods} for {town} were {outcome}?"
            if counting
            else f"What is the total amount of the orders of {goods} for {town} that were {outcome}?",
            evidence=tuple(rng.sample(orders, len(orders))),
            gold=str(matches if counting else sum(amounts[:matches])),
            chance=1 / self.most if counting else 0,
            opening="Answer:",
            data={"kind": kind, "needed": orders[:matches]},
        )

    def frame(self) -> Frame:
        return record_frame(_LEAD, max_tokens=256 + 48 * self.most)

    def own_spans(self, problem: Problem, start: float) -> Iterator[Span]:
        orders = endless(_orders, "lines").spans(start)
        return without(orders, lambda order: all(word in order for word in problem.data["kind"]))

    def score(self, problem: Problem, answer: str | None, reply: str) -> Score:
        score = super().score(problem, answer, reply)
        if answer is None:
            return score
        deviation = min(abs(float(answer) - float(problem.golds[0])), 1e15)
        failure = "near_miss" if score.failure == "other" and deviation <= 1 else score.failure
        return replace(score, metrics={**score.metrics, "absolute_deviation": deviation}, failure=failure)

    def worked_answer(self, problem: Problem) -> str:
        found = [piece for piece in problem.evidence if piece in problem.data["needed"]]
        return "\n".join(["The orders that match:", *found, "", f"Answer: {problem.gold}"])


def _order(reference: str, kind: tuple[str, ...], amount: int) -> str:
    town, goods, outcome = kind
    return f"Order {reference}: {goods} for {town}, ${amount}, {outcome}."


def _orders(block: int) -> Iterator[str]:
    rng = seeded("orders", block)
    references = map(filler_reference, range(block * _BLOCK, (block + 1) * _BLOCK))
    return (_order(reference, rng.choice(_KINDS), rng.choice(_AMOUNTS)) for reference in references)
