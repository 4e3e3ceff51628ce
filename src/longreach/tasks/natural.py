"""Needles that read like the text around them, under a question that shares only a name with them."""

import random
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import resources
from typing import Literal

from pydantic import Field

from longreach.core.problem import Frame, Problem
from longreach.core.seeds import Draw, seeded
from longreach.core.text import Kind, Span
from longreach.fillers.base import endless, without
from longreach.tasks.base import OwnFillerTask, task
from longreach.tasks.records import (
    EVIDENCE_VALUES,
    FILLER_VALUES,
    RECORD_FILLERS,
    TOWNS,
    RecordTask,
    evidence_references,
    filler_reference,
    record_frame,
)

_THREADS_A_BLOCK = 200


@dataclass(frozen=True)
class _Form:
    """The templates of one genre.

    A thread is a first record, any number of linking records, and a last with a number.
    """

    kind: Kind
    lead: str
    question: str
    opening: str
    first: list[str]
    relay: list[str]
    last: list[str]
    #: Maps each topic's wording in a record to its wording in a question.
    topics: dict[str, str]
    names: Sequence[str] = TOWNS

    def thread(self, rng: random.Random, name: str, topic: str, references: Sequence[str], value: int) -> list[str]:
        templates = [self.first, *[self.relay] * (len(references) - 2), self.last]
        return [
            rng.choice(choices).format(
                name=name,
                topic=topic,
                value=value,
                this=references[place],
                before=references[place - 1],
                after=references[(place + 1) % len(references)],
            )
            for place, choices in enumerate(templates)
        ]


@task("natural")
class Natural(RecordTask, OwnFillerTask):
    """Follow references through a ledger, a contract or a story, from a question in other words."""

    own_fillers = RECORD_FILLERS

    form: Literal["ledger", "contract", "story"] = "ledger"
    #: Records that the answer needs, each of which names the next.
    needles: int = Field(default=2, ge=2, le=20)
    #: Threads in the evidence that share the name or the topic, so that the baseline too has to choose.
    decoys: int = Field(default=3, ge=0, le=40)

    def problem(self, draw: Draw) -> Problem:
        form, rng = _forms()[self.form], draw.rng("natural")
        topics = list(form.topics)
        row, column = divmod(draw.distinct(len(form.names) * len(topics)), len(topics))
        name, topic = form.names[row], topics[column]
        # A grid of names by topics, so that neither the commonest name nor the commonest topic shows the answer.
        names = [name, rng.choice([other for other in form.names if other != name])]
        others = rng.sample([other for other in topics if other != topic], self.decoys // 2)
        subjects = [(n, t) for t in [topic, *others] for n in names][: 1 + self.decoys]
        references = evidence_references(rng, len(subjects) * self.needles)
        values = rng.sample(EVIDENCE_VALUES, len(subjects))
        threads = [
            form.thread(rng, *subject, references[number :: len(subjects)], values[number])
            for number, subject in enumerate(subjects)
        ]
        words = {"name": name, "hint": form.topics[topic]}
        return Problem(
            question=form.question.format(**words),
            evidence=tuple(piece for stage in zip(*threads, strict=True) for piece in rng.sample(stage, len(stage))),
            gold=str(values[0]),
            chance=1 / len(subjects) if self.decoys else 0,
            opening=form.opening,
            data={"name": name, "topic": topic, "needed": threads[0], "others": list(map(str, values[1:]))},
        )

    def frame(self) -> Frame:
        return record_frame(_forms()[self.form].lead, max_tokens=256 + 96 * self.needles)

    def own_spans(self, problem: Problem, start: float) -> Iterator[Span]:
        records = endless(_records, _forms()[self.form].kind, self.form, self.needles).spans(start)
        return without(records, lambda record: problem.data["name"] in record and problem.data["topic"] in record)

    def worked_answer(self, problem: Problem) -> str:
        return "\n".join(["The records that bear on it:", *problem.data["needed"], "", f"Answer: {problem.gold}"])


@cache
def _forms() -> dict[str, _Form]:
    forms = tomllib.loads(resources.files(__package__).joinpath("natural.toml").read_text("utf-8"))
    return {name: _Form(**form) for name, form in forms.items()}


def _records(name: str, needles: int, number: int) -> list[str]:
    form = _forms()[name]
    rng, timed = seeded("natural", name, needles, number), []
    for thread in range(number * _THREADS_A_BLOCK, (number + 1) * _THREADS_A_BLOCK):
        references = [filler_reference(thread * needles + place) for place in range(needles)]
        subject = rng.choice(form.names), rng.choice(list(form.topics))
        time = float(thread)
        for record in form.thread(rng, *subject, references, rng.choice(FILLER_VALUES)):
            timed.append((time := time + rng.uniform(0, 12), record))
    return [record for _, record in sorted(timed)]
