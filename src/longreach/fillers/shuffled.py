"""Any filler with its words out of order, which is the noise that Lost in the Distance really used."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import chain, islice, pairwise
from weakref import WeakKeyDictionary

import regex

from longreach.core.seeds import seeded
from longreach.core.text import Source, Span
from longreach.fillers.base import Filler
from longreach.tokens.cuts import UNSPACED, join_units

# In a script without spaces, each grapheme is a word.
_WORD = regex.compile(rf"(?=[{UNSPACED}])\X|[^\s{UNSPACED}]+")


class ShuffledFiller(Filler):
    """Wraps a filler and shuffles the words within each block. Each sentence keeps its number of words."""

    def __init__(self, inner: Filler) -> None:
        self._inner = inner
        self._shuffled: WeakKeyDictionary[Source, Source] = WeakKeyDictionary()

    def spans(self, start: float) -> Iterator[Span]:
        for source, begin, end in self._inner.spans(start):
            if (shuffled := self._shuffled.get(source)) is None:
                shuffled = self._shuffled[source] = _shuffle(source)
            yield Span(shuffled, *(shuffled.cuts[bisect_left(source.cuts, at)] for at in (begin, end)))

    def fingerprint(self) -> str:
        return f"shuffled:{self._inner.fingerprint()}"


def _shuffle(source: Source) -> Source:
    units = [_WORD.findall(source.text[a:b]) for a, b in pairwise(source.cuts)]
    words = list(chain.from_iterable(units))
    seeded("shuffled", source.digest).shuffle(words)
    remaining = iter(words)
    return join_units((" ".join(islice(remaining, len(unit))) for unit in units), "prose")
