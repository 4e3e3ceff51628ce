"""The documents that a question is asked of, and the chunks that a search picks from them."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property, lru_cache
from typing import TYPE_CHECKING, NamedTuple, Self

from longreach.core.calls import Steps, Vectors, embed
from longreach.core.text import Source, Span
from longreach.tokens.cuts import sentence_cuts, stretches

if TYPE_CHECKING:
    from longreach.prompts.term_index import TermIndex


class Chunk(NamedTuple):
    #: The number of the document that holds the chunk. A chunk that is in none has the number after the last.
    document: int
    start: int
    text: str


class Corpus:
    """Documents, each with the heading that names its source. `named` has the heading and the number for each name."""

    def __init__(
        self, headings: Sequence[str], texts: Sequence[str], named: Mapping[str, tuple[str, int]] = {}
    ) -> None:
        self.headings, self.texts, self.named = headings, texts, named
        self.chunks = cache(self._chunks)
        self.span = cache(self._span)
        self.only = lru_cache(maxsize=256)(self._only)

    @classmethod
    def of(cls, files: Iterable[tuple[str, str, str]]) -> Self:
        """Gather files, each a name, a heading and a text. An exact copy is known by its name, and is not repeated.

        Two versions of a document may differ in the very fact that is asked for, so both stay.
        """
        numbers: dict[str, int] = {}
        headings, named = list[str](), {}
        for name, heading, text in files:
            if numbers.setdefault(text, len(numbers)) == len(headings):
                headings.append(heading)
            named[name] = heading, numbers[text]
        return cls(headings, list(numbers), named)

    @cached_property
    def sizes(self) -> Sequence[int]:
        """The characters of each document."""
        return list(map(len, self.texts))

    @cached_property
    def headed_texts(self) -> list[str]:
        return [heading + text for heading, text in zip(self.headings, self.texts, strict=True)]

    def headed(self, chunk: Chunk) -> str:
        """Return a chunk's text under the heading of its document."""
        return (self.headings[chunk.document] if chunk.document < len(self.headings) else "") + chunk.text

    def locate(self, text: str) -> Chunk:
        """Find where a text that a retriever returned stands. It may start with its document's heading."""
        for number, (heading, document) in enumerate(zip(self.headings, self.texts, strict=True)):
            bare = text.removeprefix(heading.strip()).lstrip()
            if (start := document.find(bare)) >= 0:
                return Chunk(number, start, bare)
        return Chunk(len(self.texts), 0, text)

    def _only(self, names: tuple[str, ...]) -> "Corpus":
        """The documents that a question names, or all where it names none."""
        if not names or list(names) == list(self.named):
            return self
        return Corpus.of((name, self.named[name][0], self.texts[self.named[name][1]]) for name in names)

    def _span(self, number: int) -> Span:
        text = self.texts[number]
        return Source(text, sentence_cuts(text)).whole()

    def _chunks(self, size: int, overlap: int) -> "Chunks":
        ranges = [(n, start, end) for n, text in enumerate(self.texts) for start, end in stretches(text, size, overlap)]
        return Chunks(self, ranges)


class Chunks:
    """A corpus cut up. Each of `ranges` is a document's number, a start and an end."""

    def __init__(self, corpus: Corpus, ranges: Sequence[Sequence[int]]) -> None:
        self.corpus, self.ranges = corpus, ranges

    def __len__(self) -> int:
        return len(self.ranges)

    def __getitem__(self, number: int) -> Chunk:
        document, start, end = map(int, self.ranges[number])
        return Chunk(document, start, self.corpus.texts[document][start:end])

    @cached_property
    def headed_texts(self) -> list[str]:
        return [self.corpus.headed(self[number]) for number in range(len(self))]

    @cached_property
    def index(self) -> "TermIndex":
        from longreach.prompts.term_index import TermIndex

        return TermIndex.of(self.headed_texts)

    def vectors(self) -> Steps[Vectors]:
        return (yield from embed(self.headed_texts))


def merged(corpus: Corpus, chunks: Iterable[Chunk]) -> list[Chunk]:
    """Put chunks in the order of their source, and join neighbours so that what they share is shown once."""
    joined: list[Chunk] = []
    for chunk in sorted(chunks, key=lambda chunk: chunk[:2]):
        if joined and joined[-1].document == chunk.document < len(corpus.texts):
            text, last = corpus.texts[chunk.document], joined[-1]
            if not text[last.start + len(last.text) : chunk.start].strip():
                end = max(last.start + len(last.text), chunk.start + len(chunk.text))
                chunk = joined.pop()._replace(text=text[last.start : end])
        joined.append(chunk)
    return joined
