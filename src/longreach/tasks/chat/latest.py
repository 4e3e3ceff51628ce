"""A value that was changed in later turns, so that only its place tells the current one from the old ones."""

from dataclasses import replace

from pydantic import Field

from longreach.core.problem import Problem, Score
from longreach.core.seeds import Draw
from longreach.core.turns import split_calls
from longreach.tasks.base import InProfile, own_rng, task
from longreach.tasks.chat import planting
from longreach.tasks.chat.facts import ASK, FactTask, given_values

_FACT = "changed values"
_FIRST = "The quota of the {subject} account is {value}."
_CHANGE = "The quota of the {subject} account has been changed to {value}."


@task("chat-latest")
class ChatLatest(FactTask):
    """Give a value as it stands after later turns have changed it."""

    activity = "changed values"
    profiles = {"logs": InProfile(order=2)}
    ordered = True
    own_slices = {"fact": (_FACT,), "source": planting.SOURCES}

    changes: int = Field(2, ge=1, le=50)

    def problem(self, draw: Draw) -> Problem:
        rng = own_rng(draw, "chat latest")
        subject, other = planting.subjects(rng, 2)
        # The other account changes as often, so that the last number is not always the answer.
        order = [subject, other] * (self.changes + 1)
        rng.shuffle(order)
        values = planting.numbers(rng, len(order))
        sources = rng.choices(planting.sources_in(self.histories), k=len(order))
        sentences = [
            (_CHANGE if name in order[:place] else _FIRST).format(subject=name, value=value)
            for place, (name, value) in enumerate(zip(order, values, strict=True))
        ]
        *earlier, last = (place for place, name in enumerate(order) if name == subject)
        return Problem(
            question=f"What is the quota of the {subject} account now? {ASK.format('number')}",
            evidence=tuple(
                planting.planted(s, w, self.histories, rng) for s, w in zip(sentences, sources, strict=True)
            ),
            gold=values[last],
            chance=1 / (self.changes + 1),
            slices={"fact": (_FACT,), "source": (sources[last],)},
            data={
                "subject": subject,
                "other_subjects": [other],
                "others": values[:last] + values[last + 1 :],
                "stale": [values[place] for place in earlier],
                "needed": [values[last]],
                "marked": [sentences[last]],
            },
        )

    def score(self, problem: Problem, answer: str | None, reply: str) -> Score:
        score = super().score(problem, answer, reply)
        stale = given_values(problem, split_calls(reply)[0]) & set(problem.data["stale"])
        return replace(score, metrics={**score.metrics, "stale": float(bool(stale))})
