"""The index of cut points: counting the tokens of a spliced text without tokenizing it.

Tokens do not add up across a cut, since a tokenizer merges what meets there. So each unit is
charged for what it adds after the characters before it. Those charges do add up, and only the seams
of a spliced text need counting anew.
"""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from weakref import WeakKeyDictionary

from longreach.core.protocols import TokenCounter
from longreach.core.text import Segment, Source, Span
from longreach.tokens.turns import TurnCosts

# No token, in practice, is changed by what stands further back than this many characters.
_CONTEXT = 32


class Meter:
    """Counts with one tokenizer, and remembers each source's index."""

    def __init__(self, counter: TokenCounter, turns: TurnCosts | None = None) -> None:
        self.counter = counter
        self.turns = turns or TurnCosts()
        self._indexes: WeakKeyDictionary[Source, Sequence[float]] = WeakKeyDictionary()
        self._count_short = lru_cache(maxsize=8192)(self._count)

    def count(self, text: str) -> float:
        return self._count_short(text) if len(text) < 2_000 else self._count(text)

    def index(self, source: Source) -> Sequence[float]:
        """The tokens before each of the source's cut points."""
        if (index := self._indexes.get(source)) is None:
            text = source.text
            starts = [max(0, cut - _CONTEXT) for cut in source.cuts]
            before = self._counts([text[a:b] for a, b in zip(starts[:-1], source.cuts, strict=False)])
            after = self._counts([text[a:b] for a, b in zip(starts, source.cuts[1:], strict=False)])
            charges = (b - a for a, b in zip(before, after, strict=True))
            index = self._indexes[source] = array("d", accumulate(charges, initial=0))
        return index

    def offsets(self, text: Iterable[Segment]) -> list[float]:
        """The tokens before each segment, and last the total."""
        offsets, tail = [0.0], ""
        for segment in text:
            tokens = offsets[-1]
            for literal, indexed, after in self._parts(segment):
                tokens += self.count(tail + literal) - self.count(tail) + indexed if literal else 0
                tail = (after or tail + literal)[-_CONTEXT:]
            offsets.append(tokens)
        return offsets

    def measure(self, text: Iterable[Segment]) -> float:
        return self.offsets(text)[-1]

    def _parts(self, segment: Segment) -> list[tuple[str, float, str]]:
        """Each is text to count, the indexed tokens that follow it, and how those end."""
        if isinstance(segment, Span):
            source, start, end = segment
            first, last = bisect_left(source.cuts, start + _CONTEXT), bisect_right(source.cuts, end) - 1
            if first < last:
                index, text, (a, b) = self.index(source), source.text, (source.cuts[first], source.cuts[last])
                return [(text[start:a], index[last] - index[first], text[b - _CONTEXT : b]), (text[b:end], 0, "")]
        return [(str(segment), 0, "")]

    def _count(self, text: str) -> float:
        return self._counts([text])[0]

    def _counts(self, texts: Sequence[str]) -> Sequence[float]:
        return self.turns.count(self.counter, texts)


def units(span: Span) -> list[Span]:
    """The span, split at each cut point within it."""
    cuts = span.source.cuts
    inner = cuts[bisect_right(cuts, span.start) : bisect_left(cuts, span.end)]
    return [Span(span.source, a, b) for a, b in pairwise([span.start, *inner, span.end])]
