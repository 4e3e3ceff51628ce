"""The task `latest-state`: a value changes many times, and only position shows which change is the last."""

import random
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from pydantic import Field

from longreach.core.problem import Frame, Problem, Score
from longreach.core.seeds import Draw, seeded
from longreach.core.text import Span
from longreach.fillers.base import endless, without
from longreach.tasks.base import OwnFillerTask, own_rng, task
from longreach.tasks.records import EVIDENCE_VALUES, FILLER_VALUES, RECORD_FILLERS, TOWNS, RecordTask, record_frame

_LOCKS = [f"the {town} {place}" for town, place in product(TOWNS[:8], ("gate", "safe", "garage", "cellar", "office"))]
_UPDATES = (
    "The code of {lock} was changed to {value}.",
    "A guard set the code of {lock} to {value}.",
    "From here on, the code of {lock} is {value}.",
)
_NON_UPDATES = (
    "A request to change the code of {lock} to {value} was refused.",
    "Someone tried {value} as the code of {lock}, and it did not open.",
)
_NON_UPDATE_SHARE = 0.3


@task("latest-state")
class LatestState(RecordTask, OwnFillerTask):
    """Give a code as it stands after many scattered changes, and some that did not go through."""

    ordered = True
    own_fillers = RECORD_FILLERS

    updates: int = Field(default=8, ge=2, le=1000)

    def problem(self, draw: Draw) -> Problem:
        rng = own_rng(draw, "latest state")
        lock, other = rng.sample(_LOCKS, 2)
        # Lines that change nothing, and lines on another lock, so that the last number is not always the answer.
        lines = [(lock, True)] * self.updates + [(lock, False), (other, True)] * max(self.updates // 2, 1)
        rng.shuffle(lines)
        values = [str(value) for value in rng.sample(EVIDENCE_VALUES, len(lines))]
        evidence = [_line(rng, *line, value) for line, value in zip(lines, values, strict=True)]
        *earlier, last = (place for place, line in enumerate(lines) if line == (lock, True))
        return Problem(
            question=f"What is the code of {lock} at the end of the log?",
            evidence=tuple(evidence),
            gold=values[last],
            chance=1 / self.updates,
            opening="Answer:",
            data={
                "lock": lock,
                "needed": [evidence[last]],
                "stale": [values[place] for place in earlier],
                "others": values[:last] + values[last + 1 :],
            },
        )

    def frame(self) -> Frame:
        return record_frame("Below is a log of lock codes, oldest line first.", max_tokens=256 + 48 * self.updates)

    def own_spans(self, problem: Problem, start: float) -> Iterator[Span]:
        return without(endless(_log, "lines").spans(start), lambda line: problem.data["lock"] in line)

    def score(self, problem: Problem, answer: str | None, reply: str) -> Score:
        score = super().score(problem, answer, reply)
        return replace(score, metrics={**score.metrics, "stale": float(answer in problem.data["stale"])})

    def worked_answer(self, problem: Problem) -> str:
        return f'The last change that went through: "{problem.data["needed"][0]}"\n\nAnswer: {problem.gold}'


def _line(rng: random.Random, lock: str, changes: bool, value: object) -> str:
    return rng.choice(_UPDATES if changes else _NON_UPDATES).format(lock=lock, value=value)


def _log(block: int) -> Iterator[str]:
    rng = seeded("lock codes", block)
    for _ in range(500):
        yield _line(rng, rng.choice(_LOCKS), rng.random() > _NON_UPDATE_SHARE, rng.choice(FILLER_VALUES))
