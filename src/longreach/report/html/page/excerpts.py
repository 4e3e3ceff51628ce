"""A prompt cut down to its two ends, its evidence and what stands around that."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Literal, TypeAlias, TypeVar

from longreach.core.problem import Problem
from longreach.core.ranges import Range, merged
from longreach.core.text import Span, Text, characters, render
from longreach.core.turns import readable
from longreach.report.data.marks import marked_ranges

T = TypeVar("T")

#: Plain text, evidence, the words of the evidence that matter, or how many characters are left out.
ExcerptPiece: TypeAlias = tuple[Literal["text", "evidence", "mark"], str] | tuple[Literal["gap"], int]

#: Characters that are shown at each end of the prompt, and on either side of a mark.
_END, _AROUND = 200, 130
#: A piece of evidence up to this long that has no quotation is marked whole.
_SHORT_PIECE = 400
#: A gap is not worth its notice unless it saves more than the notice takes.
_LEAST_GAP = 40
_LONGEST_MARK = 900
_MOST_MARKS = 8


def excerpt(prompt: Text, problem: Problem, pieces: Sequence[int] | None = None) -> list[ExcerptPiece]:
    """`pieces` are the segments that hold evidence. A strategy's prompt has no record of them, so it is searched."""
    starts = [0, *accumulate(characters([segment]) for segment in prompt)]
    if pieces is None:
        evidence: list[Range] = []
        marks = sorted(_found(render(prompt), problem))
    else:
        evidence = [(starts[number], starts[number + 1]) for number in sorted(pieces)]
        marks = [
            (starts[number] + start, starts[number] + end)
            for number in _outermost(sorted(pieces))
            for start, end in _marks(str(prompt[number]), *_sought(problem))
        ]
    # A piece without a mark is shown by its start.
    unmarked = [(a, a) for a, b in _outermost(evidence) if not any(a <= start < b for start, _ in marks)]
    near = ((a - _AROUND, min(b, a + _LONGEST_MARK) + _AROUND) for a, b in [*_outermost(marks), *unmarked])
    shown = [(0, _END), *near, (starts[-1] - _END, starts[-1])]
    stretches: list[ExcerptPiece] = []
    done = 0
    for start, end in merged(((max(a, 0), min(b, starts[-1])) for a, b in shown), _LEAST_GAP):
        if start > done:
            stretches.append(("gap", start - done))
        cuts = {start, end, *(at for pair in (*evidence, *marks) for at in pair if start < at < end)}
        for first, last in pairwise(sorted(cuts)):
            is_mark, is_evidence = (any(a <= first < b for a, b in ranges) for ranges in (marks, evidence))
            text = _slice(prompt, starts, first, last)
            stretches.append(("mark" if is_mark else "evidence" if is_evidence else "text", text))
        done = end
    return stretches


def _outermost(items: Sequence[T]) -> Sequence[T]:
    half = _MOST_MARKS // 2
    return items if len(items) <= _MOST_MARKS else [*items[:half], *items[-half:]]


def _sought(problem: Problem) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the quotations to mark in the evidence, and the answers to mark in a piece that holds none of them."""
    data = problem.data
    if "marked" in data:  # The task has named the deciding words, and its other pieces are look-alikes.
        return tuple(data["marked"]), ()
    return tuple(data.get("quotes") or filter(None, [data.get("quote")])), problem.golds


@lru_cache(maxsize=1024)
def _marks(piece: str, quotes: tuple[str, ...], golds: tuple[str, ...]) -> list[Range]:
    """Find the quotations in a piece of evidence, or else the answer."""
    if not quotes and len(piece) <= _SHORT_PIECE:
        return [(0, len(piece))]
    return marked_ranges(piece, quotes, golds)


def _found(text: str, problem: Problem) -> Iterator[Range]:
    """Search a text for the marked words of the evidence. Turns of a conversation are sought as a transcript."""
    quotes, golds = _sought(problem)
    pieces = map(readable, problem.evidence)
    for piece, marks in _outermost([(piece, marks) for piece in pieces if (marks := _marks(piece, quotes, golds))]):
        for start, end in marks:
            # An answer's few words may stand anywhere, so they count only with the words before them.
            before = 0 if quotes else min(start, 30)
            words = piece[start - before : end]
            if (place := text.find(words)) >= 0:
                yield place + before, place + len(words)


def _slice(prompt: Text, starts: Sequence[int], start: int, end: int) -> str:
    parts = []
    for number in range(bisect_right(starts, start) - 1, len(prompt)):
        if starts[number] >= end:
            break
        segment, first, last = prompt[number], max(start - starts[number], 0), end - starts[number]
        if isinstance(segment, Span):
            parts.append(segment.source.text[segment.start + first : min(segment.start + last, segment.end)])
        else:
            parts.append(str(segment)[first:last])
    return "".join(parts)
