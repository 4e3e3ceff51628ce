"""The texts that retrieval searches, and the chunks that it picks from them."""

from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from longreach.strategies.pieces import stretches


class Chunk(NamedTuple):
    #: The number of the document that holds the chunk. A chunk that is in none has the number after the last.
    document: int
    start: int
    text: str


class Corpus:
    """Documents, each as the heading that names its source and its text."""

    def __init__(self, documents: Sequence[tuple[str, str]]) -> None:
        self.documents = documents
        self.chunks = cache(self._chunks)

    @cached_property
    def texts(self) -> list[str]:
        return [heading + text for heading, text in self.documents]

    def headed(self, chunk: Chunk) -> str:
        """Return a chunk's text under the heading of its document."""
        return (self.documents[chunk.document][0] if chunk.document < len(self.documents) else "") + chunk.text

    def locate(self, text: str) -> Chunk:
        """Find where a text that a retriever returned stands. It may start with its document's heading."""
        for number, (heading, document) in enumerate(self.documents):
            bare = text.removeprefix(heading.strip()).lstrip()
            if (start := document.find(bare)) >= 0:
                return Chunk(number, start, bare)
        return Chunk(len(self.documents), 0, text)

    def _chunks(self, size: int, overlap: int) -> tuple[list[Chunk], tuple[str, ...]]:
        """Cut the documents into chunks, and return them with their headed texts."""
        chunks = [
            Chunk(number, start, text[start:end])
            for number, (_, text) in enumerate(self.documents)
            for start, end in stretches(text, size, overlap)
        ]
        return chunks, tuple(map(self.headed, chunks))


def merged(corpus: Corpus, chunks: Iterable[Chunk]) -> list[Chunk]:
    """Put chunks in the order of their source, and join neighbours so that what they share is shown once."""
    joined: list[Chunk] = []
    for chunk in sorted(chunks, key=lambda chunk: chunk[:2]):
        if joined and joined[-1].document == chunk.document < len(corpus.documents):
            text, last = corpus.documents[chunk.document][1], joined[-1]
            if not text[last.start + len(last.text) : chunk.start].strip():
                end = max(last.start + len(last.text), chunk.start + len(chunk.text))
                chunk = joined.pop()._replace(text=text[last.start : end])
        joined.append(chunk)
    return joined
