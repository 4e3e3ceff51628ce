"""One fact from an earlier turn, among facts of the same kind about things with similar names."""

from collections.abc import Callable
from random import Random
from typing import Literal, NamedTuple

from pydantic import Field

from longreach.core.errors import InputError
from longreach.core.problem import Problem
from longreach.core.seeds import Draw
from longreach.tasks.base import InProfile, own_rng, task
from longreach.tasks.chat import planting
from longreach.tasks.chat.facts import ASK, FactTask


class _Fact(NamedTuple):
    #: What a report calls facts of this kind.
    label: str
    statement: str
    question: str
    #: What the answer is.
    noun: str
    values: Callable[[Random, int], list[str]]


_FACTS = {
    "value": _Fact(
        "exact values",
        "The ticket number of the {subject} project is {value}.",
        "What is the ticket number of the {subject} project?",
        "number",
        planting.numbers,
    ),
    "file": _Fact(
        "touched files",
        "The file that was changed for the {subject} project is {value}.yaml.",
        "Which file was changed for the {subject} project?",
        "file name",
        lambda rng, count: planting.compounds(rng, count, "_"),
    ),
    "rejected": _Fact(
        "rejected approaches",
        "The library that was tried and rejected for the {subject} project is {value}.",
        "Which library was tried and rejected for the {subject} project?",
        "name",
        lambda rng, count: planting.compounds(rng, count, ""),
    ),
    "next": _Fact(
        "next steps",
        "The script that must be run next for the {subject} project is {value}.",
        "Which script must be run next for the {subject} project?",
        "name",
        lambda rng, count: planting.compounds(rng, count, "_"),
    ),
}


@task("chat-recall")
class ChatRecall(FactTask):
    """Give an exact value from an earlier message or tool result, among look-alikes."""

    activity = "earlier facts"
    profiles = {"logs": InProfile(order=1)}
    weight = 3
    own_slices = {"fact": tuple(kind.label for kind in _FACTS.values()), "source": planting.SOURCES}

    #: The kind of fact; with "any", the problems take turns.
    fact: Literal["any", "value", "file", "rejected", "next"] = "any"
    #: Whose turn holds the fact.
    source: Literal["any", "user", "assistant", "tool"] = "any"
    lookalikes: int = Field(3, ge=1, le=50)

    def problem(self, draw: Draw) -> Problem:
        rng = own_rng(draw, "chat recall")
        fact = _FACTS[list(_FACTS)[draw.index % len(_FACTS)] if self.fact == "any" else self.fact]
        sources = planting.sources_in(self.histories)
        chosen = [source for source in sources if self.source in ("any", source.split()[0])]
        if not chosen:
            raise InputError("These conversations have no tool results to hold a fact; leave out source=tool.")
        # Four kinds and two or three sources: every pair comes round.
        rounds = draw.index // len(_FACTS) if len(chosen) == 2 else 0
        source = chosen[(draw.index + rounds) % len(chosen)]
        subjects, values = planting.subjects(rng, self.lookalikes + 1), fact.values(rng, self.lookalikes + 1)
        evidence = [
            planting.planted(fact.statement.format(subject=subject, value=value), where, self.histories, rng)
            for subject, value, where in zip(
                subjects, values, [source, *rng.choices(sources, k=self.lookalikes)], strict=True
            )
        ]
        rng.shuffle(evidence)
        return Problem(
            question=f"{fact.question.format(subject=subjects[0])} {ASK.format(fact.noun)}",
            evidence=tuple(evidence),
            gold=values[0],
            chance=1 / len(values),
            slices={"fact": (fact.label,), "source": (source,)},
            data={
                "subject": subjects[0],
                "other_subjects": subjects[1:],
                "others": values[1:],
                "needed": [values[0]],
                "marked": [fact.statement.format(subject=subjects[0], value=values[0])],
            },
        )
