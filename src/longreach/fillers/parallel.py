"""Endless plain prose that says the same, sentence by sentence, in every language."""

from collections.abc import Iterator
from functools import cache
from itertools import count
from random import Random

from longreach.core.seeds import seeded
from longreach.core.text import Source, Span
from longreach.fillers.base import Filler, once_around
from longreach.fillers.synthetic import pick
from longreach.languages.language import Language
from longreach.tokens.cuts import join_units

PARALLEL = "parallel"

_SENTENCES_A_BLOCK = 400
# Problems start within so many blocks, so that they share what a run stores.
_STARTS = 8
_GAPS = {"when": "when", "name": "given", "other": "given", "place": "place"}


class ParallelFiller(Filler):
    def __init__(self, language: Language) -> None:
        self._language = language

    def spans(self, start: float) -> Iterator[Span]:
        """The start is a sentence's number and not an offset, so that it is the same place in every language."""
        first, sentence = divmod(int(start * _STARTS * _SENTENCES_A_BLOCK), _SENTENCES_A_BLOCK)
        source = _block(self._language, first)
        return once_around(source, source.cuts[sentence], (_block(self._language, n) for n in count(first + 1)))

    def fingerprint(self) -> str:
        return _block(self._language, 0).digest


def parallel_sample(language: Language) -> Span:
    """Return the same stretch of the filler in any language, by which tokens are compared between languages."""
    return _block(language, 0).whole()


@cache
def _block(language: Language, number: int) -> Source:
    rng = seeded(PARALLEL, number)
    return join_units((plain_sentence(language, rng) for _ in range(_SENTENCES_A_BLOCK)), "prose")


def plain_sentence(language: Language, rng: Random) -> str:
    """One sentence of the filler, which answers no question."""
    # `pick` draws once for each choice, however long the list, which keeps the languages in step.
    sentence = pick(rng, language.filler["sentences"])
    return sentence.format(**{gap: pick(rng, language.words[name]) for gap, name in _GAPS.items()})
