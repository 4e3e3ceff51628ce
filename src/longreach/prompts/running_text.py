"""Running text that a prompt takes more and more of, forwards or backwards."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from longreach.core.text import Span
from longreach.tokens.cuts import trim_points
from longreach.tokens.index import Meter, units

#: A cut between lines may fall this many times further short than a cut between sentences.
_LINE_SLACK = 2


class Taken(NamedTuple):
    """The text that `RunningText.take` returns, with its size in tokens."""

    #: The text that was taken, in reading order.
    spans: list[Span]
    tokens: float
    #: Whether the spans are all the text that there is.
    whole: bool


class RunningText:
    """A text that is read lazily, as far as a prompt needs. With `backward`, each span precedes the one before."""

    def __init__(self, spans: Iterator[Span], meter: Meter, *, backward: bool = False) -> None:
        self._unread, self._meter, self._backward = spans, meter, backward
        self._spans: list[Span] = []
        self._ends = [0.0]

    def available(self, wanted: float) -> float:
        """Return how many of the wanted tokens the text has."""
        while self._ends[-1] <= wanted and (span := next(self._unread, None)):
            if span.end > span.start:
                self._spans.append(span)
                self._ends.append(self._ends[-1] + self._tokens(span))
        return min(wanted, self._ends[-1])

    def take(self, tokens: float, slack: float = float("inf")) -> Taken:
        """Take at most `tokens` tokens, cutting between sentences unless that falls more than `slack` tokens short."""
        self.available(tokens)
        count = max(bisect_right(self._ends, tokens + 1e-6) - 1, 0)
        spans, used = self._spans[:count], self._ends[count]
        whole = count == len(self._spans)
        if not whole:
            part, size = self._beginning(self._spans[count], tokens - used, slack)
            spans, used = [*spans, part] if part.end > part.start else spans, used + size
        return Taken(spans[::-1] if self._backward else spans, used, whole)

    def _beginning(self, span: Span, tokens: float, slack: float) -> tuple[Span, float]:
        """Return the part of a span that fits in `tokens`, from its start (its end if backward), and that
        part's size.
        """

        def up_to(offset: int) -> Span:
            return span._replace(start=offset) if self._backward else span._replace(end=offset)

        offsets = [span.start, *(unit.end for unit in units(span))][:: -1 if self._backward else 1]
        fitting = max(bisect_right(offsets, tokens, key=lambda offset: self._tokens(up_to(offset))), 1)
        part = up_to(offsets[fitting - 1])
        used = self._tokens(part)
        if tokens - used <= slack or fitting == len(offsets):
            return part, used
        cut, text = offsets[fitting - 1], span.source.text
        low, high = sorted((cut, offsets[fitting]))

        def added(point: int) -> float:
            return self._meter.count(text[min(point, cut) : max(point, cut)])

        # Whole lines keep a table's rows and a program's statements intact, so words are cut only as a last resort.
        lines = [match.end() for match in re.finditer("\n", text[low:high])]
        size = used
        for inner in (lines, trim_points(text[low:high])):
            points = [low + point for point in inner][:: -1 if self._backward else 1]
            if taken := bisect_right(points, tokens - used, key=added):
                part, size = up_to(points[taken - 1]), used + added(points[taken - 1])
            if tokens - size <= slack * _LINE_SLACK:
                break
        return part, size

    def _tokens(self, span: Span) -> float:
        index, cuts = self._meter.index(span.source), span.source.cuts
        return index[bisect_left(cuts, span.end)] - index[bisect_left(cuts, span.start)]
