"""Where evidence stands in its document, and the text around it that longer prompts add."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from longreach.core.text import Span

#: Stands where part of a document is left out.
OMISSION = "\n\n[…]\n\n"


@dataclass(frozen=True)
class Site:
    """Where one piece of evidence stands in its document."""

    #: The line that names the document.
    heading: str
    #: The document's first words, shown above an excerpt that starts later. Empty if the evidence is within them.
    opening: str
    #: The text before the piece, nearest span first, back to the previous piece or the document's start.
    before: Iterator[Span]
    #: The text after the piece, up to the next piece or the document's end.
    after: Iterator[Span]
    #: Whether the previous piece stands earlier in the same document.
    continues: bool = False
    #: The whole document, where a prompt holds all of it. The piece is then only its first words.
    whole: Span | None = None


@dataclass(frozen=True)
class Section:
    """An unbroken stretch of another document."""

    heading: str
    spans: Iterator[Span]


@dataclass(frozen=True)
class Surroundings:
    """The text from which a problem's prompt is filled: its evidence's own documents, then the others."""

    #: One site for each piece of a problem's evidence.
    sites: Sequence[Site]
    #: The other documents, in the order in which they join a prompt.
    others: Iterator[Section]
