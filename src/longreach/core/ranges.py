"""Ranges of offsets in a text."""

from collections.abc import Iterable
from typing import TypeAlias

#: A start and an end.
Range: TypeAlias = tuple[int, int]


def merged(ranges: Iterable[Range], gap: int = 0) -> list[Range]:
    """Sort the ranges, and join those that are at most `gap` apart."""
    joined: list[Range] = []
    for start, end in sorted(ranges):
        if joined and start <= joined[-1][1] + gap:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined
