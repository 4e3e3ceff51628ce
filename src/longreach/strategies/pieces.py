"""Cutting passages down to a size, and packing them into calls."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator

from longreach.core.calls import Reply
from longreach.prompts.as_passages import Inquiry
from longreach.strategies.base import Outcome
from longreach.tokens.cuts import sentence_cuts, trim_points

# With fewer tokens than this for passages, a call could hold no whole fact.
LEAST_ROOM = 32
# The tokens allowed for the white space between two passages.
JOINT_TOKENS = 2


def no_room() -> Outcome:
    return Outcome(
        Reply(
            failure="overflow",
            reason="The model's window has no room for any of the text: the question and the reply fill it.",
        )
    )


def stretches(text: str, size: int, overlap: int = 0) -> Iterator[tuple[int, int]]:
    """Yield the offsets of chunks of at most `size` characters, cut between sentences where possible."""
    if len(text) <= size:
        yield 0, len(text)
        return
    cuts = sentence_cuts(text)
    start = reached = 0
    while reached < len(text):
        end = cuts[bisect_right(cuts, start + size) - 1]
        if end <= reached and start < reached:
            start = reached  # The overlap leaves no room for the next sentence.
            continue
        if end <= reached:
            end = start + max(
                (point for point in trim_points(text[start : start + size + 1]) if point <= size), default=size
            )
        yield start, end
        reached = end
        start = min(end, cuts[bisect_left(cuts, max(start + 1, end - overlap))])


def no_larger(inquiry: Inquiry, passages: Iterable[str], tokens: int) -> Iterator[str]:
    """Yield the passages, splitting any of more than `tokens` tokens into parts. Nothing is left out."""
    for passage in passages:
        count = inquiry.count(passage) + JOINT_TOKENS
        if count <= tokens or len(passage) == 1:
            yield passage
        else:
            size = max(1, int(len(passage) * tokens / count * 0.9))
            parts = (passage[start:end] for start, end in stretches(passage, size))
            yield from no_larger(inquiry, (part for part in parts if part.strip()), tokens)


def packed(inquiry: Inquiry, passages: Iterable[str], tokens: int) -> Iterator[list[str]]:
    """Yield the passages in order, in groups of at most `tokens` tokens."""
    group: list[str] = []
    used = 0
    for passage in no_larger(inquiry, passages, tokens):
        count = inquiry.count(passage) + JOINT_TOKENS
        if group and used + count > tokens:
            yield group
            group, used = [], 0
        group.append(passage)
        used += count
    if group:
        yield group
