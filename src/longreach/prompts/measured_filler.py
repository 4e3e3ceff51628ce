"""The filler of one problem, measured in tokens from where the problem starts."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from longreach.core.text import Kind, Segment, Span
from longreach.tokens.cuts import comment_out, trim_points
from longreach.tokens.index import Meter


class FillerPosition(NamedTuple):
    """A cut point in the filler: the span's index, the cut's index in its source, and the tokens before the cut."""

    span: int
    cut: int
    tokens: float


class MeasuredFiller:
    """One problem's filler, read lazily and addressed by token offset."""

    def __init__(self, spans: Iterator[Span], meter: Meter) -> None:
        self._source = spans
        self._meter = meter
        self._spans: list[Span] = []
        self._ends: list[float] = []

    @property
    def kind(self) -> Kind:
        self.available(1)
        return self._spans[0].source.kind if self._spans else "prose"

    def available(self, wanted: float) -> float:
        """Return how many of the wanted tokens the filler has."""
        while not self._ends or self._ends[-1] <= wanted:
            span = next(self._source, None)
            if span is None:
                return self._ends[-1] if self._ends else 0
            if span.end > span.start:
                index, (first, last) = self._meter.index(span.source), _cuts_of(span)
                self._ends.append((self._ends[-1] if self._ends else 0) + index[last] - index[first])
                self._spans.append(span)
        return wanted

    def around(self, tokens: float) -> tuple[FillerPosition, FillerPosition]:
        """Return the last cut point within `tokens` tokens and the next one; at the filler's end they are the same."""
        self.available(tokens)
        number = min(bisect_right(self._ends, tokens), len(self._ends) - 1)
        span = self._spans[number]
        index, (first, last) = self._meter.index(span.source), _cuts_of(span)
        shift = self._ends[number] - index[last]
        cut = max(first, bisect_right(index, tokens - shift, first, last + 1) - 1)
        following = min(cut + 1, last)
        return FillerPosition(number, cut, index[cut] + shift), FillerPosition(
            number, following, index[following] + shift
        )

    def between(self, start: FillerPosition, end: FillerPosition) -> list[Segment]:
        segments: list[Segment] = []
        for number in range(start.span, end.span + 1):
            source, a, b = self._spans[number]
            a = source.cuts[start.cut] if number == start.span else a
            b = source.cuts[end.cut] if number == end.span else b
            if b > a:
                segments.append(Span(source, a, b))
        return segments

    def trimmed(self, start: FillerPosition, end: FillerPosition, tokens: float) -> list[Segment]:
        """Return at most `tokens` tokens from the start of one unit. Part of a code statement becomes a comment."""
        if start == end:
            return []
        [unit] = self.between(start, end)
        assert isinstance(unit, Span)
        text = str(unit)
        code = unit.source.kind == "code"
        points = trim_points(text)

        def cost(point: int) -> float:
            return self._meter.count(comment_out(text[:point]) if code else text[:point])

        fitting = bisect_right(points, tokens, key=cost)
        if not fitting:
            return []
        point = points[fitting - 1]
        return [comment_out(text[:point]) if code else Span(unit.source, unit.start, unit.start + point)]


def _cuts_of(span: Span) -> tuple[int, int]:
    return bisect_left(span.source.cuts, span.start), bisect_left(span.source.cuts, span.end)
