"""RULER's eight needle-in-a-haystack tasks."""

import random
import re
import uuid
from collections.abc import Callable, Iterator
from typing import ClassVar, Literal

from longreach.core.problem import Frame, Problem, Score
from longreach.core.seeds import Draw, seeded, stable_hash
from longreach.fillers.base import endless
from longreach.fillers.vocabulary import ADJECTIVES, NOUNS
from longreach.scoring.plain_text import first_item, plain
from longreach.scoring.words import ascii_digits
from longreach.tasks.base import OwnFiller, own_rng, task
from longreach.tasks.needle import LOOK_ALIKES, Needle
from longreach.tasks.ruler.marking import Listing, marks

_Kind = Literal["word", "number", "uuid"]

# Each adjective has a third of the nouns for evidence and a third for look-alikes. So one text of look-alikes serves
# all problems and never holds a key that is asked for.
_THIRD = len(NOUNS) // 3
_WORD_KEYS = len(ADJECTIVES) * _THIRD
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_NUMBER = re.compile(r"(?<![0-9a-z])(?:[0-9](?:,[0-9]{3}){2}|[0-9](?: [0-9]{3}){2}|[0-9]{5,})(?![0-9a-z])")


class Niah(Listing):
    """The base of RULER's needle-in-a-haystack tasks, which differ only in their class attributes."""

    own_fillers = Needle.own_fillers
    key_kind: ClassVar[_Kind] = "word"
    value_kind: ClassVar[_Kind] = "number"
    #: Keys in the evidence, values for each key, and keys in the question.
    keys: ClassVar[int] = 1
    values: ClassVar[int] = 1
    queries: ClassVar[int] = 1
    #: The default filler's name; None for the usual prose.
    haystack: ClassVar[str | None] = None

    @property
    def wanted(self) -> int:
        return self.values * self.queries

    @property
    def _noun(self) -> str:
        return f"{self.value_kind}s" if self.wanted > 1 else self.value_kind

    def problem(self, draw: Draw) -> Problem:
        rng = own_rng(draw, self.name)
        keys = [_word_key(draw.distinct(_WORD_KEYS), True)] if self.key_kind == "word" else []
        keys = _filled(keys, self.keys, lambda: _make(self.key_kind, rng, True))
        values = _filled([], self.keys * self.values, lambda: _make(self.value_kind, rng, True))
        pairs = [(keys[number // self.values], value) for number, value in enumerate(values)]
        *first, last = keys[: self.queries]
        query = f"{', '.join(first)}, and {last}" if first else last
        subject = f"special magic {self._noun} for {query} mentioned in the provided text"
        return Problem(
            question=f"What {'are all' if self.wanted > 1 else 'is'} the {subject}?",
            evidence=tuple(_needle(self.value_kind, *pair) for pair in rng.sample(pairs, len(pairs))),
            gold=tuple(values[: self.wanted]) if self.wanted > 1 else values[0],
            chance=1 / self.keys if self.keys > self.queries else 0,
            opening=f"The {subject} {'are' if self.wanted > 1 else 'is'}",
            data={"keys": keys[: self.queries], "others": values[self.wanted :]},
        )

    def frame(self) -> Frame:
        lead = f"Somewhere in the text below are special magic {self.value_kind}s. A question on them comes after it."
        return Frame(f"{lead}\n{{context}}\n{{question}} Give the {self._noun} alone.", max_tokens=128)

    def default_fillers(self) -> tuple[str, ...]:
        return (self.haystack,) if self.haystack else super().default_fillers()

    def own_filler(self, name: str) -> OwnFiller | None:
        if name != LOOK_ALIKES:
            return None
        return lambda problem, start: endless(_look_alikes, "lines", self.key_kind, self.value_kind).spans(start)

    def read(self, reply: str, finished: bool) -> str | None:
        answer = super().read(reply, finished)
        if answer and self.key_kind == "uuid":
            # The key that a reply repeats looks like a value, and is told from one by its place in the sentence.
            keys = re.findall(rf"\bfor(?: the key| key)?\W{{1,4}}({_UUID.pattern})", reply.lower())
            return ", ".join(item for item in answer.split(", ") if item not in keys) or None
        return answer

    def items(self, text: str, finished: bool) -> list[str]:
        text = ascii_digits(text.lower())
        if self.value_kind == "uuid":
            return _UUID.findall(text)
        text = text if finished else re.sub(r"(?<![0-9])[0-9]{1,6}\Z", "", text)
        return [re.sub("[, ]", "", number) for number in _NUMBER.findall(text)]

    def score(self, problem: Problem, answer: str | None, reply: str) -> Score:
        given = [item for item in (answer or "").split(", ") if item not in problem.data["keys"]]
        score = super().score(problem, ", ".join(given), reply)
        if score.value and self.queries > 1 and _mismatched(problem, reply):
            return marks(False, score.metrics["recall"], reply, "wrong_pair")
        return score

    def worked_answer(self, problem: Problem) -> str:
        return f"{problem.opening} {', '.join(problem.golds)}."


@task("ruler/niah-single-1")
class Single1(Niah):
    """Find the number of one key, among five sentences that repeat."""

    haystack = "repeated"


@task("ruler/niah-single-2")
class Single2(Niah):
    """Find the number of one key, in prose."""


@task("ruler/niah-single-3")
class Single3(Niah):
    """Find the UUID of one key, in prose."""

    value_kind = "uuid"


@task("ruler/niah-multikey-1")
class MultiKey1(Niah):
    """Find the number of one key out of four, in prose."""

    keys = 4


@task("ruler/niah-multikey-2")
class MultiKey2(Niah):
    """Find the number of one key, among nothing but other needles."""

    haystack = LOOK_ALIKES


@task("ruler/niah-multikey-3")
class MultiKey3(Niah):
    """Find the UUID of one UUID, among nothing but other needles."""

    key_kind = value_kind = "uuid"
    haystack = LOOK_ALIKES


@task("ruler/niah-multivalue")
class MultiValue(Niah):
    """Find all four numbers of one key, in prose."""

    values = 4


@task("ruler/niah-multiquery")
class MultiQuery(Niah):
    """Find the numbers of four keys, in prose."""

    keys = queries = 4


def _mismatched(problem: Problem, reply: str) -> bool:
    """Return whether the reply ends by pairing every key with a number, and pairs some wrongly."""
    own = dict(zip(problem.data["keys"], problem.golds, strict=True))
    named = re.findall("|".join(map(re.escape, [*own, *own.values()])), first_item(plain(reply)).lower())
    last = named[-2 * len(own) :]
    for keys, values in ((last[::2], last[1::2]), (last[1::2], last[::2])):
        if set(keys) == set(own) and set(values) == set(own.values()):
            return dict(zip(keys, values, strict=True)) != own
    return False


def _needle(kind: _Kind, key: str, value: str) -> str:
    return f"One of the special magic {kind}s for {key} is: {value}."


def _filled(items: list[str], size: int, make: Callable[[], str]) -> list[str]:
    while len(items) < size:
        items = list(dict.fromkeys([*items, make()]))
    return items


def _word_key(number: int, evidence: bool) -> str:
    row, column = divmod(number, _THIRD)
    return f"{ADJECTIVES[row]}-{NOUNS[3 * column + (row + evidence) % 3]}"


def _make(kind: _Kind, rng: random.Random, evidence: bool) -> str:
    if kind == "uuid":
        return str(uuid.UUID(int=rng.getrandbits(128), version=4))
    if kind == "word":
        return _word_key(rng.randrange(_WORD_KEYS), evidence)
    while stable_hash(number := rng.randrange(10**6, 10**7)) % 2 != evidence:
        pass
    return str(number)


def _look_alikes(key: _Kind, value: _Kind, number: int) -> Iterator[str]:
    rng = seeded("ruler", key, value, number)
    return (_needle(value, _make(key, rng, False), _make(value, rng, False)) for _ in range(300))
