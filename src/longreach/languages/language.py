"""Load a language's file. `en.toml` shows every key but those of `[reading]`, since the readers know English."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib import resources
from itertools import product
from string import Formatter
from typing import Any

from longreach.core.errors import unknown

ENGLISH = "en"


@dataclass(frozen=True, eq=False)
class Language:
    #: ISO 639-1.
    code: str
    #: In English.
    name: str
    #: Lists of words, which fill the gaps of `phrases` and of the filler's sentences.
    words: Mapping[str, tuple[str, ...]]
    phrases: Mapping[str, str]
    needle: Mapping[str, str]
    chain: Mapping[str, str]
    distance: Mapping[str, str]
    #: How a fact, and a question, name the file that they belong to, where problems share a context.
    tags: Mapping[str, str]
    documents: Mapping[str, str]
    #: The prompts with which written questions are checked, and the patterns that tell what a question asks for.
    questions: Mapping[str, Any]
    #: `sentences` has the same sentences, in the same order, in every language.
    filler: Mapping[str, list[str]]
    #: Regular expressions for the cues in a reply, such as its words for "answer", "or" and "not".
    reading: Mapping[str, str] = field(default_factory=dict)

    def gaps(self, phrase: str) -> dict[str, tuple[str, ...]]:
        """Map each gap of a phrase, in order, to the words that may fill it."""
        return {gap: self.words[gap] for _, gap, _, _ in Formatter().parse(self.phrases[phrase]) if gap}


@cache
def languages() -> dict[str, Language]:
    found = {}
    for file in sorted(resources.files(__package__).iterdir(), key=lambda file: file.name):
        if file.name.endswith(".toml"):
            code, tables = file.name.removesuffix(".toml"), tomllib.loads(file.read_text("utf-8"))
            words = {name: _word_list(entry) for name, entry in tables.pop("words").items()}
            found[code] = Language(code, words=words, **tables)
    return found


def find_language(text: str) -> Language:
    """Find a language by its code, as in "de" or "de-AT", or by its English name."""
    wanted = text.strip().lower().replace("_", "-").partition("-")[0]
    for language in languages().values():
        if wanted in (language.code, language.name.lower()):
            return language
    raise unknown("language", text, languages())


def cues(kind: str) -> str:
    """Join every language's pattern for one kind of cue, since a model may reply in any language."""
    return "|".join(language.reading[kind] for language in languages().values() if kind in language.reading)


def _word_list(entry: str | list[str]) -> tuple[str, ...]:
    """Split words at commas. Several lists are parts of words, and are joined in every way."""
    lists = [entry] if isinstance(entry, str) else entry
    parts = [[word.strip() for word in text.split(",")] for text in lists]
    return tuple(dict.fromkeys(map("".join, product(*parts))))
