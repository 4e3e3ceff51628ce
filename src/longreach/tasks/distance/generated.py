"""Fictitious pairs. Each half is drawn by itself, so that nothing but the ordinal links A to B."""

import math
from collections.abc import Iterable, Iterator

from longreach.core.seeds import Draw
from longreach.languages.language import Language

#: The phrase of a language's file that each half of a pair takes.
_PHRASES = {"name": "person", "parent": "person", "child": "person", "cause": "event", "effect": "event"}


def phrases(kinds: Iterable[str], draw: Draw, language: Language) -> Iterator[str]:
    """Yield a phrase of each kind. No word repeats until its list is spent; the first is unique to the problem."""
    rng = draw.rng("phrases")
    used: set[str] = set()
    for kind in kinds:
        phrase = _PHRASES.get(kind, kind)
        gaps = language.gaps(phrase)
        if used:
            words = []
            for choices in gaps.values():
                while (word := rng.choice(choices)) in used and not used.issuperset(choices):
                    pass
                words.append(word)
        else:
            words = _numbered(draw.distinct(math.prod(map(len, gaps.values()))), gaps.values())
        used.update(words)
        yield language.phrases[phrase].format_map(dict(zip(gaps, words, strict=True)))


def _numbered(number: int, gaps: Iterable[tuple[str, ...]]) -> list[str]:
    words = []
    for choices in gaps:
        number, place = divmod(number, len(choices))
        words.append(choices[place])
    return words
