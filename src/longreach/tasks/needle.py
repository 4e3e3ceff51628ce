"""The classic needle in a haystack: look up one fact."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from typing import Self

from pydantic import Field, model_validator

from longreach.core.errors import InputError
from longreach.core.problem import Frame, Problem, Score
from longreach.core.seeds import Draw, seeded, stable_hash
from longreach.fillers.base import endless
from longreach.languages.language import ENGLISH, Language
from longreach.scoring.numbers import read_number
from longreach.scoring.plain_text import plain, sentences
from longreach.scoring.unreadable_answers import may_hold_number, score_phrase
from longreach.tasks.base import InProfile, OwnFiller, SharedForm, task
from longreach.tasks.multilingual import ParallelTask
from longreach.tasks.self_scoring import SelfScoringTask, all_or_nothing

LOOK_ALIKES = "look-alikes"
# A longer reply that has the right sentence among others is a copy of the text.
_FEW_SENTENCES = 4


@task("needle")
class Needle(SelfScoringTask, ParallelTask):
    """Look up one fact: a fresh random one, alone or among look-alikes, or your own."""

    activity = "finding one planted fact"
    # Matching the question's words solves it, so its reach is sought only for models that fail the other tasks.
    profiles = {
        "generated": InProfile("easier", order=3),
        "documents": InProfile("control", order=2),
        "code": InProfile("control", order=3),
    }
    free_text = ("needle", "question", "answer")
    own_fillers = {**ParallelTask.own_fillers, LOOK_ALIKES: "Nothing but other needles."}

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
        phrasebook = self.phrasebook
        asked = _keys(phrasebook, asked=True)
        key = asked[draw.distinct(len(asked))]
        rng = draw.rng("needle")
        value = _value(rng.randrange, asked=True)
        others = [(other, _value(rng.randrange, asked=False)) for other in rng.sample(asked, self.keys + 1)]
        others = [(other, number) for other, number in others if other != key][: self.keys]
        evidence = [_sentence(phrasebook, *other) for other in others]
        evidence.insert(rng.randint(0, self.keys), _sentence(phrasebook, key, value))
        return Problem(
            question=phrasebook.needle["question"].format(key=key),
            evidence=tuple(evidence),
            gold=value,
            chance=1 / len(evidence) if self.keys else 0,
            opening=phrasebook.needle["opening"].format(key=key),
            data={"others": [number for _, number in others]},
        )

    def frame(self) -> Frame:
        return Frame(self.phrasebook.needle["template"], max_tokens=256 if self.needle else 96)

    def shared_form(self) -> SharedForm | None:
        return None if self.needle or self.keys else SharedForm(self)  # A look-alike could have another problem's key.

    def own_filler(self, name: str) -> OwnFiller | None:
        if name != LOOK_ALIKES:
            return super().own_filler(name)
        if self.needle:
            raise InputError("Look-alikes cannot be made for your own needle; choose another --filler.")
        return lambda problem, start: endless(_look_alikes, "lines", self.phrasebook).spans(start)

    def read(self, reply: str, finished: bool) -> str | None:
        reply = self.without_echo(reply)
        if self.needle:
            return super().read(reply, finished)
        # The numbers are whole, so a point before three digits groups thousands, as in German.
        return read_number(re.sub(r"(?<![\d.])(\d\d)\.(\d{3})(?!\d)", r"\1\2", reply), finished)

    def score(self, problem: Problem, answer: str | None, reply: str) -> Score:
        right: float | None = answer == problem.gold
        if self.needle and answer is not None:
            right = score_phrase(problem.question, problem.golds, answer)
        return all_or_nothing(bool(right), reply, _failure(problem, answer or ""))

    def may_hold_gold(self, problem: Problem, answer: str | None, reply: str) -> bool:
        reply, gold = self.without_echo(reply), problem.golds[0]
        if self.needle:
            return score_phrase(problem.question, [gold], reply) is None
        # `read` does not know the key, so it may have taken the number of another key that the reply recites first.
        key = self._key(problem).lower()
        parts = sentences(plain(reply).lower())
        on_key = " ".join(part for part in parts if key in part)
        recited = answer is not None and len(parts) <= _FEW_SENTENCES and answer not in on_key and gold in on_key
        return recited or may_hold_number(reply, gold, answer)

    def trace(self, problem: Problem, answer: str | None, score: Score, filler: Callable[[], str]) -> Score:
        stated = self.phrasebook.needle["sentence"].partition("{key}")[2].format(value=answer)
        return replace(score, failure="filler") if answer and stated in filler() else score

    def worked_answer(self, problem: Problem) -> str | None:
        if self.needle:
            return None
        fact = _sentence(self.phrasebook, self._key(problem), problem.golds[0])
        return f'The text says: "{fact}"\n\n{fact}' if self.language == ENGLISH else fact

    def _key(self, problem: Problem) -> str:
        before, _, after = self.phrasebook.needle["question"].partition("{key}")
        return problem.question.removeprefix(before).removesuffix(after)


def _failure(problem: Problem, answer: str) -> str:
    gold = problem.golds[0]
    if answer in problem.data.get("others", ()):
        return "wrong_pair"
    if answer.isdigit() and len(answer) == len(gold) and sum(a != b for a, b in zip(answer, gold, strict=True)) == 1:
        return "near_miss"
    return "other"


def _sentence(language: Language, key: str, value: str) -> str:
    return language.needle["sentence"].format(key=key, value=value)


# Keys and values are each split into a fixed share for questions and a share for filler. So one text of look-alikes
# serves all problems and never holds an answer.
@cache
def _keys(language: Language, asked: bool) -> list[str]:
    (first_gap, firsts), (second_gap, seconds) = language.gaps("key").items()
    return [
        language.phrases["key"].format_map({first_gap: first, second_gap: second})
        for row, first in enumerate(firsts)
        for shift in [stable_hash(row) % 3]
        for column, second in enumerate(seconds)
        if ((column + shift) % 3 == 0) == asked
    ]


def _value(randrange: Callable[[int, int], int], asked: bool) -> str:
    while (stable_hash(value := randrange(10_000, 100_000)) % 2 == 0) != asked:
        pass
    return str(value)


def _look_alikes(language: Language, number: int) -> Iterator[str]:
    rng = seeded(LOOK_ALIKES, number)
    keys = rng.sample(_keys(language, asked=False), 600)
    return (_sentence(language, key, _value(rng.randrange, asked=False)) for key in keys)
