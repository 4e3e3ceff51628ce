"""A user's documents as the tasks on them see them: each question's evidence, and the documents around it."""

import logging
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path, PurePosixPath

from longreach.core.calls import Steps, Vectors, embed
from longreach.core.errors import InputError
from longreach.core.protocols import Progress, no_progress
from longreach.core.seeds import seeded
from longreach.core.text import Source, Span
from longreach.fillers.base import Filler
from longreach.scoring.words import contains
from longreach.sources.documents import PART_SIZE, Collection, Document, Unread, load_documents
from longreach.sources.questions.quotes import find_quote, folded
from longreach.sources.questions.sets import Question
from longreach.tokens.cuts import make_source
from longreach.tokens.index import units

_log = logging.getLogger("longreach")

# One text holds another if it has all but two of eight short stretches taken evenly from it.
_PROBES, _PROBE, _MISSES = 8, 60, 2
# A shorter quotation or sentence may stand in another document by chance.
_TELLING = 30
_EMBEDDED_AT_ONCE = 32


@dataclass(frozen=True)
class Piece:
    """One of a question's documents: a whole one, or the parts of it that are needed."""

    parts: tuple[Document, ...]
    #: In the document's own spelling; empty where none was given or found.
    quote: str = ""

    @property
    def text(self) -> str:
        return "\n\n".join(part.text.strip() for part in self.parts)


class Library:
    def __init__(self, collection: Collection) -> None:
        self.collection = collection
        self.by_id = {document.id: document for document in collection.documents}
        self.fingerprint = cache(collection.fingerprint)
        #: Problems share these, so that each document is tokenized and stored once.
        self.source = cache(self._source)
        self._folded = lru_cache(maxsize=20_000)(lambda name: folded(self.by_id[name].text))

    def pieces(self, question: Question) -> tuple[Piece, ...]:
        """The question's evidence, in the order in which it names the documents."""
        try:
            return tuple(self._piece(question, name) for name in question.documents)
        except InputError as error:
            raise InputError(f"{question.where}: {error}" if question.where else str(error)) from None

    def shuffled(self, start: float) -> Iterator[Document]:
        """Drawn one at a time, so that a short prompt does not pay for shuffling them all."""
        rng, left = seeded("distractors", start), list(self.collection.unique)
        while left:
            at = rng.randrange(len(left))
            left[at], left[-1] = left[-1], left[at]
            yield left.pop()

    def embed(self, progress: Progress) -> Steps[Vectors]:
        """A row for each of the collection's documents."""
        import numpy as np

        texts, rows = [document.text for document in self.collection.documents], []
        for done in range(0, len(texts), _EMBEDDED_AT_ONCE):
            rows.append((yield from embed(texts[done : done + _EMBEDDED_AT_ONCE])))
            progress("Embedding documents", min(done + _EMBEDDED_AT_ONCE, len(texts)), len(texts))
        return np.concatenate(rows)

    def nearest(self, ids: Sequence[str], vectors: Vectors) -> Iterator[Document]:
        documents = self.collection.documents
        own = [number for number, document in enumerate(documents) if document.id in ids]
        # Rounded, so that the order does not hang on one machine's last digits.
        likeness = (vectors @ vectors[own].T).max(axis=1).round(4)
        return (documents[n] for n in (-likeness).argsort(kind="stable") if not documents[n].copy)

    def apart(
        self, candidates: Iterator[Document], ids: Sequence[str], quotes: Sequence[str], golds: Sequence[str]
    ) -> Iterator[Document]:
        """Those candidates that do not repeat the documents `ids`, their quotations, or their own file's answer."""
        own = [self.by_id[name] for name in ids]
        groups, paths = {document.group for document in own}, {document.path for document in own}
        texts = [self._folded(name) for name in ids]
        telling = [words for words in map(folded, quotes) if len(words) > _TELLING]
        for document in candidates:
            text = self._folded(document.id)
            if not (
                document.group in groups
                or any(quote in text for quote in telling)
                or any(_holds(text, other) or _holds(other, text) for other in texts)
                or (document.path in paths and any(self.holds(document, gold) for gold in golds))
            ):
                yield document

    def holds(self, document: Document, phrase: str) -> bool:
        return folded(phrase) in self._folded(document.id)

    def _source(self, name: str, heading: str = "") -> Source:
        return make_source(heading + self.by_id[name].text.strip(), "documents")

    def _piece(self, question: Question, name: str) -> Piece:
        parts = self.collection.find(name)
        # A quotation may run over the end of a part.
        runs = [*((part,) for part in parts), *(pair for pair in pairwise(parts) if pair[0].path == pair[1].path)]
        for quote in question.quotes:
            for run in runs:
                if span := find_quote(quote, text := Piece(run).text):
                    return Piece(run, text[span[0] : span[1]])
        if len(parts) > 1:
            holding = [part for part in parts if any(contains(part.text, answer) for answer in question.answers)]
            if len(holding) == 1 and len(question.documents) == 1:
                return Piece((holding[0],))
            if parts[0].path != parts[-1].path:
                raise InputError(f"{name!r} is a table; name the row, as in {parts[0].path!r}, or give a quote.")
        return Piece(parts)


def _holds(text: str, other: str) -> bool:
    room, misses = max(len(other) - _PROBE, 0), 0
    for step in range(_PROBES):
        at = room * step // (_PROBES - 1)
        misses += other[at : at + _PROBE] not in text
        if misses > _MISSES:
            return False
    return len(other) > _TELLING


class Without(Filler):
    """Another filler, less the sentences that it shares with these texts."""

    def __init__(self, inner: Filler, texts: Sequence[str]) -> None:
        self.kind, self._inner = inner.kind, inner
        self._sentences = {folded(str(unit)) for text in texts for unit in units(make_source(text).whole())}

    def spans(self, start: float) -> Iterator[Span]:
        for span in self._inner.spans(start):
            at, dropping = span.start, False
            for unit in units(span):
                words = folded(str(unit))
                if dropping := words in self._sentences and (dropping or len(words) > _TELLING):
                    yield Span(span.source, at, unit.start)
                    at = unit.end
            yield Span(span.source, at, span.end)

    def fingerprint(self) -> str:
        return self._inner.fingerprint()


_open: dict[tuple[str, int], tuple[int, Library]] = {}


def open_library(docs: str, part_size: int = PART_SIZE, progress: Progress = no_progress) -> Library:
    """The last few are remembered, for as long as their files stay as they were."""
    path = Path(docs).expanduser()
    name = str(path.resolve()) if docs and os.path.exists(path) else docs  # noqa: PTH110
    key, stamp = (name, part_size), _stamp(name)
    if key not in _open or _open[key][0] != stamp:
        library = Library(_without_question_sets(load_documents(name, progress, part_size)))
        for note in library.collection.notes()[1:]:
            _log.warning(note)
        _open[key] = stamp, library
        if len(_open) > 4:
            del _open[next(iter(_open))]
    return _open[key][1]


def _without_question_sets(collection: Collection) -> Collection:
    """A set that is kept among its documents would give the answers away, and change them with every edit.

    Its `document` column is read as the text of its rows, so it shows as a table whose texts are paths.
    """
    names = {PurePosixPath(document.path).name for document in collection.documents}

    def file_of(document: Document) -> str:
        return re.sub(r":\d+\Z", "", document.path)

    sets = {
        file_of(d)
        for d in collection.documents
        if d.path.endswith((".csv.orig", ".jsonl.orig"))
        or (file_of(d) != d.path and len(d.text) < 500 and re.split(r"[/\\]", d.text)[-1] in names)
    }
    kept = tuple(document for document in collection.documents if file_of(document) not in sets)
    unread = (*collection.unread, *(Unread(path, "it is a question set") for path in sorted(sets)))
    return replace(collection, documents=kept, unread=unread) if kept else collection


def _stamp(root: str) -> int:
    def facts(path: str) -> tuple[str, int, int]:
        try:
            status = os.stat(path)  # noqa: PTH116
        except (OSError, ValueError):
            return path, 0, 0
        return path, status.st_size, status.st_mtime_ns

    files = [f"{folder}{os.sep}{name}" for folder, _, names in os.walk(root) for name in names]
    return hash(tuple(map(facts, files or [root])))
