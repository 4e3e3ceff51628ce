"""A prompt cut down to its evidence and what stands around it."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import Literal, TypeAlias

from longreach.core.text import Text, characters
from longreach.store.trials import Record

#: Text as it stands, a piece of evidence, or how many characters are left out.
Stretch: TypeAlias = tuple[Literal["text", "evidence"], str] | tuple[Literal["gap"], int]

_AROUND = 110
_PIECE = 700
_MOST_PIECES = 8


def excerpt(record: Record) -> list[Stretch]:
    if not record.request:
        return []
    prompt = record.request.prompt
    starts = [0, *accumulate(characters([segment]) for segment in prompt)]
    pieces = sorted(record.pieces)
    half = _MOST_PIECES // 2
    shown = pieces if len(pieces) <= _MOST_PIECES else [*pieces[:half], *pieces[-half:]]
    windows = [_window(record, str(prompt[number]), starts[number]) for number in shown]
    stretches: list[Stretch] = []
    done = 0
    for start, end in windows or [(0, 3 * _AROUND), (starts[-1] - 3 * _AROUND, starts[-1])]:
        # A gap is not worth its notice unless it saves more than the notice takes.
        start, end = (start if start > done + 40 else done), min(end, starts[-1])
        if start > done:
            stretches.append(("gap", start - done))
        stretches += _slice(prompt, starts, set(pieces), start, end)
        done = max(done, end)
    if done < starts[-1]:
        stretches.append(("gap", starts[-1] - done))
    return stretches


def _window(record: Record, piece: str, start: int) -> tuple[int, int]:
    """Of a long piece, such as a document, the part that holds its quotation or the gold."""
    if len(piece) <= _PIECE or not record.problem:
        return start - _AROUND, start + min(len(piece), _PIECE) + _AROUND
    clues = [str(record.problem.data.get("quote") or "")[:60], *record.problem.golds]
    found = next((at for clue in clues if len(clue) > 2 and (at := piece.find(clue)) >= 0), 0)
    first = start + max(found - _PIECE // 3, -_AROUND)
    return first, first + _PIECE


def _slice(prompt: Text, starts: list[int], pieces: set[int], start: int, end: int) -> Iterator[Stretch]:
    for number in range(bisect_right(starts, start) - 1, len(prompt)):
        if starts[number] >= end:
            return
        segment, first, last = prompt[number], max(start - starts[number], 0), end - starts[number]
        if isinstance(segment, str):
            text = segment[first:last]
        else:
            text = segment.source.text[segment.start + first : min(segment.start + last, segment.end)]
        if text:
            yield "evidence" if number in pieces else "text", text
