"""Finds the secrets in a text. One pass finds the cue words of all the rules, and each rule looks only at its own."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Any

import ahocorasick

from longreach.core.ranges import Range, merged
from longreach.sources.secrets import names
from longreach.sources.secrets.assignments import named_secret
from longreach.sources.secrets.blocks import (
    INSERT,
    KUBERNETES_CUES,
    column_secrets,
    inserted_secrets,
    kubernetes_secrets,
    listed_secrets,
)
from longreach.sources.secrets.patterns import PATTERNS, Pattern
from longreach.sources.secrets.unwrapping import Unwrapped

#: Raised when the same text would be masked differently.
VERSION = 1


def find_secrets(text: str, *, code: bool = False) -> list[Range]:
    """Return where the text's secrets stand, in order. `code` says that the text is a program's source."""
    plain = Unwrapped(text, code=code)
    return [
        (plain.wrapped_offset(start), plain.wrapped_offset(end)) for start, end in merged(_ranges(plain.text, code))
    ]


def _ranges(text: str, code: bool) -> Iterator[Range]:
    # No rule reads a stretch twice, so that the time stays in proportion to the text.
    table_end, read_up_to = 0, dict[Pattern, int]()
    # Of all letters, only this one grows in lower case, which would shift the offsets.
    for last, (cue, patterns) in _cues().iter(text.replace("İ", "I").lower()):
        start, end = last + 1 - len(cue), last + 1
        for pattern in patterns:
            if start >= read_up_to.get(pattern, 0):
                found, read_up_to[pattern] = pattern.find(text, start)
                yield from found
        if cue in names.CUES:
            yield from named_secret(text, start, end, code)
            yield from listed_secrets(text, start, end)
            for cell in column_secrets(text, start, end) if not code and start >= table_end else ():
                table_end = cell[1]
                yield cell
        elif cue in KUBERNETES_CUES:
            yield from kubernetes_secrets(text, start, end)
        elif cue == INSERT:
            yield from inserted_secrets(text, end)


@cache
def _cues() -> Any:
    patterns: dict[str, list[Pattern]] = defaultdict(list, {cue: [] for cue in (*names.CUES, *KUBERNETES_CUES, INSERT)})
    for pattern in PATTERNS:
        for cue in pattern.cues:
            patterns[cue].append(pattern)
    automaton = ahocorasick.Automaton()
    for cue, own in patterns.items():
        automaton.add_word(cue, (cue, own))
    automaton.make_automaton()
    return automaton
