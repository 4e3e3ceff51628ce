"""A long document as parts of about equal size, cut at the strongest boundary nearby."""

import math
import re

from longreach.tokens.cuts import sentence_cuts

# Strongest first: a heading or a top-level definition, an unindented paragraph, any paragraph.
_BOUNDARIES = (
    re.compile(r"\n\n+(?=#{1,6} |(?:chapter|section|article|part|schedule) [\dIVX]|(?-i:def |class |func |fn ))", re.I),
    re.compile(r"\n\n+(?=\S)"),
    re.compile(r"\n[ \t]*\n"),
)


def split_text(text: str, size: int) -> list[str]:
    """Parts of at most `size` characters. Only white space is lost between them."""
    parts, start = [], 0
    while (left := len(text) - start) > size:
        even = left // math.ceil(left / size)
        end = _boundary(text, start + even // 2, start + even, start + min(size, left - even // 2))
        parts.append(text[start:end])
        start = end
    return [part.rstrip().lstrip("\n") for part in (*parts, text[start:]) if part.strip()]


def _boundary(text: str, low: int, ideal: int, high: int) -> int:
    def nearest(places: list[int]) -> int:
        return min(places, key=lambda place: abs(place - ideal))

    for pattern in _BOUNDARIES:
        if places := [match.end() for match in pattern.finditer(text, low, high)]:
            return nearest(places)
    return nearest([low + cut for cut in sentence_cuts(text[low:high])[1:-1]] or [ideal])
