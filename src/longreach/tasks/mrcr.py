"""MRCR: one request is made several times, and the last turn asks for one of its replies again.

The task is from "Michelangelo: Long Context Evaluations Beyond Haystacks via Latent Structure Queries" (Vodrahalli
et al.). The form of the conversation and the grading follow OpenAI's open version.
"""

import string
from collections.abc import Iterator
from dataclasses import replace
from difflib import SequenceMatcher
from functools import cached_property, partial
from itertools import product
from random import Random
from statistics import fmean

from pydantic import field_validator

from longreach.core.errors import InputError
from longreach.core.inputs import Inputs
from longreach.core.problem import Frame, Problem, Score
from longreach.core.seeds import Draw, seeded
from longreach.core.text import Span
from longreach.core.turns import ASSISTANT, USER, Message, encode
from longreach.fillers.base import endless, without
from longreach.fillers.histories import ConversationFiller
from longreach.fillers.synthetic import pick, scene
from longreach.fillers.vocabulary import split_words
from longreach.sources.logs.mrcr_file import MrcrFile, read_mrcr
from longreach.tasks.base import drawn_row, own_rng, task
from longreach.tasks.chat.base import ConversationTask

_FORMS = split_words("story letter sketch fable report")
_TOPICS = split_words("rivers markets winter bridges gardens harbours clocks")
_ORDINALS = ("1st", "2nd", "3rd", "4th", "5th", "6th", "7th", "8th")


def grade(reply: str, answer: str, prefix: str) -> float:
    """OpenAI's grading. The order of difflib's arguments, and its defaults, change the result."""
    if not reply.startswith(prefix):
        return 0.0
    return SequenceMatcher(None, reply.removeprefix(prefix), answer.removeprefix(prefix)).ratio()


@task("mrcr")
class Mrcr(ConversationTask):
    """Repeat the Kth of several replies to the same request, among replies to similar ones."""

    contrasts = {}  # Its needles are rivals, and no chain.
    scorer_version = 2
    ordered = True
    paths = ("logs", "file")

    needles: int = 2
    #: OpenAI's published Parquet file, or rows of it as JSON Lines, in place of generated conversations.
    file: str | None = None
    #: Send each row of the file as it is, at length 0, instead of fitting it to a length.
    as_published: bool = False

    @field_validator("needles")
    @classmethod
    def _usual(cls, needles: int) -> int:
        if needles not in (2, 4, 8):
            raise ValueError("it is 2, 4 or 8")
        return needles

    @cached_property
    def published(self) -> MrcrFile | None:
        if self.logs:
            raise InputError("mrcr has conversations of its own; leave out --logs.")
        if self.as_published and not self.file:
            raise InputError("as_published needs the published file; give --set file=PATH.")
        if not self.file:
            return None
        return self.study_materials.read(
            self.file, f"mrcr {self.needles}", MrcrFile, partial(read_mrcr, self.file, self.needles)
        )

    def frame(self) -> Frame:
        return Frame("{context}{question}", max_tokens=2_048 if self.published else 640, turns=True)

    def inputs(self) -> Inputs:
        return self.published.inputs if self.published else Inputs()

    def size(self) -> int | None:
        return len(self.published.rows) if self.published else None

    def fingerprint(self) -> str | None:
        return self.published.digest if self.published else None

    def problem(self, draw: Draw) -> Problem:
        if self.published:
            number = drawn_row(draw, "mrcr rows", len(self.published.rows))
            row = self.published.rows[number]
            problem = _problem(row.request, row.replies, row.question, row.answer, row.prefix)
            evidence = (encode(row.messages()),) if self.as_published else problem.evidence
            return replace(problem, evidence=evidence, data={**problem.data, "row": number})
        rng = own_rng(draw, "mrcr")
        form, topic, which = rng.choice(_FORMS), rng.choice(_TOPICS), rng.randrange(self.needles)
        prefix = "".join(rng.choices(string.ascii_letters + string.digits, k=10))
        replies = [_writing(rng) for _ in range(self.needles)]
        question = (
            f"Prepend {prefix} to the {_ORDINALS[which]} (1 indexed) {form} about {topic}. "
            "Do not include any other text in your response."
        )
        return _problem(_request(form, topic), replies, question, prefix + replies[which], prefix)

    def surrounding_turns(self, problem: Problem, start: float) -> Iterator[Span]:
        if self.as_published:
            raise InputError("With as_published, each row has its own length; give --lengths 0.")
        filler = self._distractors if self.published else endless(_exchanges, "turns")
        opening = f"{USER}{problem.data['request']}{ASSISTANT}"
        return without(filler.spans(start), lambda step: step.startswith(opening))

    @cached_property
    def _distractors(self) -> ConversationFiller:
        assert self.published
        return ConversationFiller(self.published.exchanges, self.published.digest)

    def score(self, problem: Problem, answer: str | None, reply: str) -> Score:
        prefix = problem.data["prefix"]
        value = grade(reply, problem.golds[0].strip(), prefix)  # A reply comes without the space around it.
        confused = value < 0.9 and any(grade(reply, other, prefix) >= 0.9 for other in problem.data["others"])
        failure = None if value == 1 else "wrong_pair" if confused else "near_miss" if value >= 0.9 else "other"
        return Score(value, {"prefix": float(reply.startswith(prefix))}, failure)


def _problem(request: str, replies: list[str], question: str, answer: str, prefix: str) -> Problem:
    """Chance is the mean score of the replies to the request, one of which a guesser would repeat."""
    wanted = answer.removeprefix(prefix)
    return Problem(
        question=question,
        evidence=tuple(encode([Message("user", request), Message("assistant", reply)]) for reply in replies),
        gold=answer,
        chance=fmean(grade(prefix + reply, answer, prefix) for reply in replies),
        data={
            "request": request,
            "prefix": prefix,
            "others": [reply for reply in replies if reply != wanted],
            "needed": [wanted],
            "marked": [wanted],
        },
    )


def _request(form: str, topic: str) -> str:
    return f"write a {form} about {topic}"


def _writing(rng: Random) -> str:
    return " ".join(scene(rng))


def _exchanges(number: int) -> Iterator[str]:
    """With so few forms and topics, about three in ten requests share one of the two with the needles."""
    requests = [_request(*pair) for pair in product(_FORMS, _TOPICS)]
    rng = seeded("mrcr", number)
    for _ in range(48):
        yield encode([Message("user", pick(rng, requests)), Message("assistant", _writing(rng))])
