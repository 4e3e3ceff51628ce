"""Places in the documents: those that questions are written about, and those that might answer one too."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any

from longreach.core.seeds import seeded
from longreach.prompts.surroundings import OMISSION
from longreach.sources.documents import Document
from longreach.sources.questions.quotes import folded
from longreach.tasks.documents.distractors import repeats
from longreach.tasks.documents.library import Library
from longreach.tasks.documents.passages import Passage
from longreach.tasks.documents.qa import source_heading
from longreach.tokens.cuts import sentence_cuts

# Characters in an excerpt.
_EXCERPT = 700
# Fewer characters hardly hold a fact.
_SHORTEST = 40


@dataclass(frozen=True)
class Excerpt:
    document: Document
    start: int
    end: int
    #: The first words of the document's file.
    opening: str

    @property
    def text(self) -> str:
        """With the file's name and opening, without which "the supplier" or "she" could be anyone."""
        whole, heading = self.document.text, source_heading(self.document.path)
        if whole.startswith(self.opening) and self.start <= len(self.opening) + 2:
            return heading + whole[: self.end].strip()
        return heading + self.opening + OMISSION + self.body

    @property
    def body(self) -> str:
        return self.document.text[self.start : self.end].strip()


class Excerpts:
    def __init__(self, library: Library, seed: int) -> None:
        self._library = library
        self._seed = seed

    def spread(self) -> Iterator[Excerpt]:
        """Every file has a turn before any has a second, and each turn takes a new place in it at random."""
        rng = seeded(self._seed, "places")
        files: dict[str, list[Document]] = {}
        for document in self._library.collection.unique:
            files.setdefault(document.path, []).append(document)
        waiting = [self._places(parts) for parts in rng.sample(list(files.values()), len(files))]
        while waiting:
            going_on = []
            for places in waiting:
                if place := next(places, None):
                    yield place
                    going_on.append(places)
            waiting = going_on

    def nearest(self, text: str, documents: list[str], count: int) -> list[Excerpt]:
        """The excerpts that share most words with the text (BM25), from documents that do not repeat these."""
        repeating = repeats(self._library, documents, (), ())
        ranked = islice(self._ranked(text), 200 * count)
        return list(islice((excerpt for excerpt in ranked if not repeating(excerpt.document)), count))

    def rivals(self, text: str, passages: Sequence[Passage], count: int) -> list[Excerpt]:
        """The excerpts that share most words with the text, from the passages' own files but outside the passages."""
        offsets = {part.id: at for p in passages for part, at in zip(p.file.parts, p.file.offsets, strict=False)}

        def outside(excerpt: Excerpt) -> Excerpt | None:
            offset, start, end = offsets[excerpt.document.id], excerpt.start, excerpt.end
            for passage in (passage for passage in passages if passage.file.path == excerpt.document.path):
                first, last = passage.start - offset, passage.end - offset
                if first < end and start < last:
                    start, end = (start, first) if first - start > end - last else (last, end)
            return replace(excerpt, start=start, end=end) if end - start >= _SHORTEST else None

        if all(passage.file.is_short for passage in passages):
            return []
        own = (excerpt for excerpt in self._ranked(text) if excerpt.document.id in offsets)
        return list(islice(filter(None, map(outside, own)), count))

    def _ranked(self, text: str) -> Iterator[Excerpt]:
        excerpts, index = self._index
        if terms := [term for term in folded(text).split() if term in index.vocab_dict]:
            scores = index.get_scores(terms)
            yield from (excerpts[number] for number in (-scores).argsort(kind="stable")[: (scores > 0).sum()])

    def _places(self, parts: list[Document]) -> Iterator[Excerpt]:
        places = [place for part in parts for place in self._excerpts(part) if place.end - place.start >= _SHORTEST]
        yield from seeded(self._seed, parts[0].path).sample(places, len(places))

    @cached_property
    def _index(self) -> tuple[list[Excerpt], Any]:
        import bm25s

        excerpts = [excerpt for document in self._library.collection.unique for excerpt in self._excerpts(document)]
        # As numbers, the words of 10,000 documents take a tenth of the memory.
        numbers: dict[str, int] = {"": 0}
        corpus = [
            [numbers.setdefault(word, len(numbers)) for word in folded(e.document.text[e.start : e.end]).split()] or [0]
            for e in excerpts
        ]
        index = bm25s.BM25()
        index.index((corpus, numbers), show_progress=False)
        return excerpts, index

    def _excerpts(self, document: Document) -> Iterator[Excerpt]:
        start, size, opening = 0, len(document.text), self._library.files[document.path].opening
        for cut in sentence_cuts(document.text)[1:]:
            if cut == size or (cut - start >= _EXCERPT and size - cut >= _EXCERPT // 3):
                yield Excerpt(document, start, cut, opening)
                start = cut
