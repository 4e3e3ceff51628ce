"""The classic needle in a haystack: look up one fact."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from typing import Self

from pydantic import Field, model_validator

from longreach.core.errors import InputError
from longreach.core.problem import Frame, Problem, Score
from longreach.core.seeds import Draw, seeded, stable_hash
from longreach.core.text import Span
from longreach.fillers.base import EndlessFiller
from longreach.fillers.vocabulary import ADJECTIVES, NOUNS
from longreach.scoring.numbers import read_number
from longreach.scoring.plain import plain, sentences
from longreach.scoring.refusal import is_refusal
from longreach.scoring.unread import may_hold_number, score_phrase
from longreach.tasks.base import task
from longreach.tasks.echo import without_echo
from longreach.tasks.self_scoring import SelfScoringTask

LOOK_ALIKES = "look-alikes"
# A longer reply that has the right sentence among others is a copy of the text.
_FEW_SENTENCES = 4

_TEMPLATE = """\
Read the text, then answer the question after it.

{context}

Question: {question}
Give the answer alone."""


@task("needle")
class Needle(SelfScoringTask):
    """Look up one fact: a fresh random one, alone or among look-alikes, or your own."""

    free_text = ("needle", "question", "answer")
    own_fillers = {LOOK_ALIKES: "Nothing but other needles."}

    #: Look-alike needles placed with the one that is asked for.
    keys: int = Field(default=0, ge=0, le=1000)
    needle: str | None = None
    question: str | None = None
    answer: str | None = Field(default=None, coerce_numbers_to_str=True)

    @model_validator(mode="after")
    def _own_needle_is_whole(self) -> Self:
        given = [bool(text and text.strip()) for text in (self.needle, self.question, self.answer)]
        if any(given) and not all(given):
            raise ValueError("Your own needle takes all three of the settings needle, question and answer")
        if self.needle and self.keys:
            raise ValueError("Look-alikes cannot be made for your own needle; leave out keys")
        return self

    def problem(self, draw: Draw) -> Problem:
        if self.needle and self.question and self.answer:
            return Problem(self.question, (self.needle,), self.answer)
        asked = _keys(asked=True)
        key = asked[draw.distinct(len(asked))]
        rng = draw.rng("needle")
        value = _value(rng.randrange, asked=True)
        others = [(other, _value(rng.randrange, asked=False)) for other in rng.sample(asked, self.keys + 1)]
        others = [(other, number) for other, number in others if other != key][: self.keys]
        evidence = [_sentence(*other) for other in others]
        evidence.insert(rng.randint(0, self.keys), _sentence(key, value))
        return Problem(
            question=f"What is the secret number of the {key}?",
            evidence=tuple(evidence),
            gold=value,
            chance=1 / len(evidence) if self.keys else 0,
            opening=f"The secret number of the {key} is",
            data={"others": [number for _, number in others]},
        )

    def frame(self) -> Frame:
        return Frame(_TEMPLATE, max_tokens=256 if self.needle else 96)

    @property
    def shares_context(self) -> bool:
        return not self.needle and not self.keys  # A look-alike could have another problem's key.

    def own_filler(self, name: str) -> Callable[[Problem, float], Iterator[Span]] | None:
        if name != LOOK_ALIKES:
            return None
        if self.needle:
            raise InputError("Look-alikes cannot be made for your own needle; choose another --filler.")
        return lambda problem, start: _look_alikes().spans(start)

    def read(self, reply: str, finished: bool) -> str | None:
        reply = without_echo(reply, _TEMPLATE)
        return super().read(reply, finished) if self.needle else read_number(reply, finished)

    def score(self, problem: Problem, answer: str | None, reply: str) -> Score:
        gold = problem.golds[0]
        if answer is not None and (score_phrase(problem.question, [gold], answer) if self.needle else answer == gold):
            return Score(1, {"refusal": 0})
        if is_refusal(reply):
            return Score(0, {"refusal": 1}, "refusal")
        return Score(0, {"refusal": 0}, _failure(problem, answer or ""))

    def may_hold_gold(self, problem: Problem, answer: str | None, reply: str) -> bool:
        reply, gold = without_echo(reply, _TEMPLATE), problem.golds[0]
        if self.needle:
            return score_phrase(problem.question, [gold], reply) is None
        # `read` does not know the key, so it may have taken the number of another key that the reply recites first.
        key = problem.question.rpartition(" of the ")[2].rstrip("?")
        parts = sentences(plain(reply).lower())
        on_key = " ".join(part for part in parts if key in part)
        recited = answer is not None and len(parts) <= _FEW_SENTENCES and answer not in on_key and gold in on_key
        return recited or may_hold_number(reply, gold, answer)

    def trace(self, problem: Problem, answer: str | None, score: Score, filler: str) -> Score:
        return replace(score, failure="filler") if answer and f" is {answer}." in filler else score

    def worked_answer(self, problem: Problem) -> str | None:
        if self.needle:
            return None
        fact = f"{problem.opening} {problem.gold}."
        return f'The text says: "{fact}"\n\n{fact}'


def _failure(problem: Problem, answer: str) -> str:
    gold = problem.golds[0]
    if answer in problem.data.get("others", ()):
        return "wrong_pair"
    if answer.isdigit() and len(answer) == len(gold) and sum(a != b for a, b in zip(answer, gold, strict=True)) == 1:
        return "near_miss"
    return "other"


def _sentence(key: str, value: str) -> str:
    return f"The secret number of the {key} is {value}."


# Keys and values are each split into a fixed share for questions and a share for filler. So one text of look-alikes
# serves all problems and never holds an answer.
@cache
def _keys(asked: bool) -> list[str]:
    return [
        f"{adjective} {noun}"
        for row, adjective in enumerate(ADJECTIVES)
        for shift in [stable_hash(row) % 3]
        for column, noun in enumerate(NOUNS)
        if ((column + shift) % 3 == 0) == asked
    ]


def _value(randrange: Callable[[int, int], int], asked: bool) -> str:
    while (stable_hash(value := randrange(10_000, 100_000)) % 2 == 0) != asked:
        pass
    return str(value)


@cache
def _look_alikes() -> EndlessFiller:
    def block(number: int) -> Iterator[str]:
        rng = seeded(LOOK_ALIKES, number)
        return (_sentence(key, _value(rng.randrange, asked=False)) for key in rng.sample(_keys(asked=False), 600))

    return EndlessFiller(block, "lines")
