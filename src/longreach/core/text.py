"""Text as a list of segments, so that a long prompt is a few references to its filler."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

# What stands between two cut points: a sentence, a line, a top-level Python statement, a document or
# a step of a conversation.
Kind: TypeAlias = Literal["prose", "lines", "code", "documents", "turns"]

JOINTS: dict[Kind, str] = {"prose": " ", "lines": "\n", "code": "\n\n", "documents": "\n\n", "turns": ""}


@dataclass(frozen=True, eq=False)
class Source:
    """A block of filler. It is tokenized once, and a run stores it once.

    `cuts` are the offsets at which evidence may go, from 0 to `len(text)`. The unit between two
    cuts keeps the white space that follows it.
    """

    text: str
    cuts: Sequence[int]
    kind: Kind = "prose"

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()[:32]

    def whole(self) -> "Span":
        return Span(self, 0, len(self.text))


class Span(NamedTuple):
    source: Source
    start: int
    end: int

    def __str__(self) -> str:
        return self.source.text[self.start : self.end]

    def without_trailing_space(self) -> "Span":
        tail = self.source.text[max(self.start, self.end - 64) : self.end]
        return self._replace(end=self.end - len(tail) + len(tail.rstrip()))


Segment: TypeAlias = str | Span
Text: TypeAlias = tuple[Segment, ...]


def render(text: Iterable[Segment]) -> str:
    return "".join(map(str, text))


def characters(text: Iterable[Segment]) -> int:
    return sum(len(s) if isinstance(s, str) else s.end - s.start for s in text)


def as_json(text: Iterable[Segment]) -> list[str | tuple[str, int, int]]:
    """The segments with each span as (digest, start, end)."""
    return [s if isinstance(s, str) else (s.source.digest, s.start, s.end) for s in text]
