"""A long document as parts of about equal size, cut at the strongest boundary nearby."""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import pairwise
from operator import itemgetter

from longreach.sources.code.outline import Definition
from longreach.tokens.cuts import sentence_cuts

# Strongest first: a heading or a top-level definition, an unindented paragraph, any paragraph.
_BOUNDARIES = (
    re.compile(r"\n\n+(?=#{1,6} |(?:chapter|section|article|part|schedule) [\dIVX]|(?-i:def |class |func |fn ))", re.I),
    re.compile(r"\n\n+(?=\S)"),
    re.compile(r"\n[ \t]*\n"),
)


def split_text(text: str, size: int) -> list[str]:
    """Parts of at most `size` characters. Only white space is lost between them."""
    return [text[start:end] for start, end in split_spans(text, size)]


def split_spans(text: str, size: int, definitions: Sequence[Definition] = ()) -> list[tuple[int, int]]:
    """Return the start and end in `text` of each part. Source code is cut between its `definitions`."""
    cuts, start = [0], 0
    outer, every = [d.start for d in definitions if not d.within], [d.start for d in definitions]
    while (left := len(text) - start) > size:
        even = left // math.ceil(left / size)
        low, ideal, high = start + even // 2, start + even, start + min(size, left - even // 2)
        # A short part is better than half a function.
        places = _between(outer, low, high) or _between(every, low, high) or _between(every, start + 1, start + size)
        start = _nearest(places, ideal) if places else _boundary(text, low, ideal, high)
        cuts.append(start)
    parts = ((start, text[start:end].rstrip()) for start, end in pairwise([*cuts, len(text)]))
    return [(start + len(part) - len(part.lstrip("\n")), start + len(part)) for start, part in parts if part]


def pages_within(pages: Sequence[tuple[int, int]], start: int, end: int) -> tuple[tuple[int, int], ...]:
    """Select the pages, each a number and an offset, that have text in a span, and count their offsets from `start`."""
    first = max(bisect_right(pages, start, key=itemgetter(1)) - 1, 0)
    last = bisect_left(pages, end, key=itemgetter(1))
    return tuple((number, max(offset - start, 0)) for number, offset in pages[first:last])


def _between(places: list[int], low: int, high: int) -> list[int]:
    return places[bisect_left(places, low) : bisect_right(places, high)]


def _nearest(places: list[int], ideal: int) -> int:
    return min(places, key=lambda place: abs(place - ideal))


def _boundary(text: str, low: int, ideal: int, high: int) -> int:
    for pattern in _BOUNDARIES:
        if places := [match.end() for match in pattern.finditer(text, low, high)]:
            return _nearest(places, ideal)
    return _nearest([low + cut for cut in sentence_cuts(text[low:high])[1:-1]] or [ideal], ideal)
