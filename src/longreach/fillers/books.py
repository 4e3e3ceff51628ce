"""Fillers made of the books that the replicated papers used. Each is downloaded on first use."""

from collections.abc import Iterator

from longreach.core.text import Span
from longreach.fillers.base import Filler, TextFiller, filler, following
from longreach.sources.books import NOVELS, book


@filler("whitehead")
def whitehead() -> str:
    """Whitehead's An Introduction to Mathematics: about 60k tokens. Downloaded on first use."""
    return book("whitehead")


@filler("karamazov")
def karamazov() -> str:
    """Dostoevsky's The Brothers Karamazov: about 480k tokens. Downloaded on first use."""
    return book("brothers-karamazov")


class Novels(Filler):
    """A filler that starts in a randomly chosen novel, and goes on with the next when a prompt outgrows it."""

    def __init__(self) -> None:
        self._books = [TextFiller([book(name)]) for name in NOVELS]

    def spans(self, start: float) -> Iterator[Span]:
        first, within = divmod(start * len(self._books), 1)
        yield from self._books[int(first)].spans(within)
        for number in following(int(first), len(self._books)):
            yield from self._books[number].spans(0)

    def fingerprint(self) -> str:
        return "".join(text.fingerprint()[:4] for text in self._books)


@filler("novels")
def novels() -> Filler:
    """Ten classics, one drawn for each problem: about 1.6M tokens. Downloaded on first use."""
    return Novels()
