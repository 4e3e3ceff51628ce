"""Endless prose from a small grammar: scenes with their own people, place and trade.

It holds no digit, ordinal, kinship or colon, so no sentence can pass for a task's evidence.
"""

import re
import tomllib
from collections.abc import Iterator, Sequence
from functools import cache
from importlib import resources
from random import Random
from typing import TypeVar

from longreach.core.seeds import seeded
from longreach.fillers.base import EndlessFiller, Filler, filler
from longreach.sources.wrapping import BLOCK

T = TypeVar("T")

_SLOT = re.compile(r"<(\w+)>")
_ARTICLE = re.compile(r"\b([Aa]) (?=[aeiou]|hour|honest)(?!use|uni|one)")


@filler("synthetic")
def synthetic() -> Filler:
    """Generated prose of any length, the same on every machine."""
    return EndlessFiller(_block)


@cache
def _grammar() -> tuple[dict[str, list[str]], list[dict[str, list[str]]]]:
    """The shared rules, and each topic's own. Alternatives are parted by bars."""

    def rules(table: dict[str, str]) -> dict[str, list[str]]:
        return {name: [" ".join(choice.split()) for choice in text.split("|")] for name, text in table.items()}

    tables = tomllib.loads(resources.files(__package__).joinpath("synthetic.toml").read_text("utf-8"))
    return rules(tables["rules"]), [rules(topic) for topic in tables["topic"]]


def _block(number: int) -> Iterator[str]:
    rng = seeded("synthetic", number)
    size = 0
    while size < BLOCK:
        for sentence in scene(rng):
            size += len(sentence) + 1
            yield sentence


def scene(rng: Random) -> Iterator[str]:
    shared, topics = _grammar()
    rules = shared | pick(rng, topics)
    unused: dict[str, list[str]] = {}

    def expand(match: re.Match[str]) -> str:
        # Drawn without replacement, so that a scene does not say the same thing twice.
        if not unused.get(match[1]):
            unused[match[1]] = list(rules[match[1]])
        choices = unused[match[1]]
        return _SLOT.sub(expand, choices.pop(int(rng.random() * len(choices))))

    rules["town"] = [_SLOT.sub(expand, "<stem><ending>")]
    rules["name"] = [_SLOT.sub(expand, "<given>") for _ in range(3)]
    for slot in ["<opening>", *["<sentence>"] * pick(rng, range(5, 12))]:
        sentence = _ARTICLE.sub(r"\1n ", _SLOT.sub(expand, slot))
        lead = 2 if sentence.startswith('"') else 1
        yield sentence[:lead].upper() + sentence[lead:] + ("" if sentence.endswith("?") else ".")


def pick(rng: Random, choices: Sequence[T]) -> T:
    # Only `random()` is promised to give the same numbers in every version of Python.
    return choices[int(rng.random() * len(choices))]
