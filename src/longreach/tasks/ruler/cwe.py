"""RULER's common words extraction."""

import hashlib
import random
import re
from collections.abc import Iterator, Sequence
from functools import cache
from importlib import resources
from itertools import chain, count, islice
from typing import Literal, NamedTuple

from longreach.core.problem import Frame, Problem
from longreach.core.seeds import Draw, seeded
from longreach.tasks.base import WholeTask, task
from longreach.tasks.ruler.marking import ASIDES, Listing, listed_words

_COMMON = 10
_LEAD = "A numbered list of words follows, in which a few words recur far more than the rest."
_QUESTION = f"What are the {_COMMON} most common words in the above list?"
_LAST = "Give the words alone."
_OPENING = f"Answer: The {_COMMON} most common words are:"
_TEMPLATE = f"{_LEAD}\n{{example}}\n\n{_LEAD}\n{{context}}\nQuestion: {{question}} {_LAST}"
# Words with which replies talk about the list, and which could not be told from its entries.
_TALK = {
    *ASIDES,
    "are",
    "were",
    "list",
    "common",
    "most",
    "top",
    "frequent",
    "frequency",
    "number",
    "ten",
    "note",
    "rank",
    "total",
}


class _Listing(NamedTuple):
    entries: int
    common: int
    other: int
    #: RULER repeats words more often from 4,096 tokens on. A list of this many entries has 2,048 to 4,096 tokens.
    long_list: int
    baseline: int


_EXAMPLES = {"short": _Listing(40, 3, 1, 500, 768), "long": _Listing(190, 10, 3, 400, 2048)}


@task("ruler/cwe")
class CommonWords(Listing, WholeTask):
    """Name the ten most common words of a numbered list."""

    #: The worked example that RULER has below 4,096 tokens, or the one that it has from there on.
    example: Literal["short", "long"] = "short"

    @property
    def baseline_length(self) -> int:  # type: ignore[override]
        return _EXAMPLES[self.example].baseline

    @property
    def wanted(self) -> int:
        return _COMMON

    def problem(self, draw: Draw) -> Problem:
        rng, shape = draw.rng(self.name), _EXAMPLES[self.example]
        words = rng.sample(_vocabulary(), _COMMON + 40)
        common, shown, rest = words[:_COMMON], words[_COMMON : 2 * _COMMON], words[2 * _COMMON :]
        entries = _entries(rng, shown, iter(rest), shape.entries, shape.common, shape.other)
        example = f"{_numbered(entries)}\nQuestion: {_QUESTION} {_LAST}\n{_OPENING} {_numbered(shown)}"
        data = {"example": example, "taken": words, "seed": rng.getrandbits(48)}
        return Problem(_QUESTION, (), tuple(common), opening=_OPENING, data=data)

    def context(self, problem: Problem, size: int) -> str:
        rng, total = seeded(problem.data["seed"]), 6 * _COMMON + size
        repeats = (30, 3) if total >= _EXAMPLES[self.example].long_list else (6, 1)
        return _numbered(_entries(rng, problem.golds, _others(rng, set(problem.data["taken"])), total, *repeats))

    def frame(self) -> Frame:
        return Frame(_TEMPLATE, max_tokens=120)

    def fingerprint(self) -> str:
        return hashlib.sha256(" ".join(_vocabulary()).encode()).hexdigest()[:32]

    def items(self, text: str, finished: bool) -> list[str]:
        return listed_words(text if finished else re.sub(r"[A-Za-z]{1,40}\Z", "", text), _is_entry)


def _entries(
    rng: random.Random, common: Sequence[str], others: Iterator[str], total: int, often: int, seldom: int
) -> list[str]:
    rare = (word for word in others for _ in range(seldom))
    entries = list(islice(chain([*common] * often, rare), total))
    rng.shuffle(entries)
    return entries


def _others(rng: random.Random, taken: set[str]) -> Iterator[str]:
    """Yield each word that is not taken, and then compounds of two words without end."""
    words = [word for word in rng.sample(_vocabulary(), len(_vocabulary())) if word not in taken]
    yield from words
    for shift in count(1):
        yield from (f"{word}-{words[(place + shift) % len(words)]}" for place, word in enumerate(words))


def _numbered(words: Sequence[str]) -> str:
    return " ".join(f"{number}. {word}" for number, word in enumerate(words, 1))


def _is_entry(word: str) -> bool:
    return word in _known()


@cache
def _known() -> frozenset[str]:
    """Load RULER's word lists, without phrases and without words that a content filter might block."""
    folder = resources.files("wonderwords") / "assets"
    *kinds, rude = (
        set((folder / f"{kind}list.txt").read_text("utf-8").splitlines())
        for kind in ("noun", "adjective", "verb", "profanity")
    )
    return frozenset(word for word in set().union(*kinds) - rude - _TALK if re.fullmatch("[a-z]{3,}", word))


@cache
def _vocabulary() -> list[str]:
    return sorted(_known())
