"""Cutting passages down to a size, and packing them into calls."""

from collections.abc import Iterable, Iterator

from longreach.core.calls import Reply
from longreach.prompts.as_passages import Inquiry
from longreach.strategies.base import Outcome
from longreach.tokens.cuts import stretches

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
