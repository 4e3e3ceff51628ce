"""A user's documents as the document tasks see them: whole files, looked up by name, by words or by meaning."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial
from itertools import groupby
from pathlib import PurePosixPath
from typing import TypeVar

from longreach.core.calls import Steps, Vectors, embed
from longreach.core.inputs import Inputs
from longreach.core.protocols import Progress
from longreach.core.seeds import seeded
from longreach.core.text import Source
from longreach.languages.detection import detect_language
from longreach.sources.documents import PART_SIZE, Collection, Document, Unread, load_documents
from longreach.sources.documents.loading import TODAY, Method, collection_of
from longreach.sources.materials import Materials
from longreach.sources.paths import absolute
from longreach.sources.questions.names import FileNames, table_of
from longreach.sources.questions.quote_search import LooseText
from longreach.sources.questions.quotes import folded
from longreach.sources.questions.sets import QuestionSet, read_question_set
from longreach.tasks.documents.passages import FileText
from longreach.tasks.documents.search import PassageIndex
from longreach.tokens.cuts import make_source
from longreach.tokens.estimate import Estimator

T = TypeVar("T")

_EMBEDDED_AT_ONCE = 32


class Library:
    """A collection of documents with cached look-ups by name, by words and by meaning."""

    def __init__(self, collection: Collection) -> None:
        self.collection = collection
        self.by_id = {document.id: document for document in collection.documents}
        self.files = {path: FileText(list(parts)) for path, parts in groupby(collection.documents, lambda d: d.path)}
        #: The files that are no copies of earlier ones.
        self.originals = tuple(file for file in self.files.values() if not all(part.copy for part in file.parts))
        self.fingerprint = cache(collection.fingerprint)
        #: The code of the language that most of the documents are in.
        self.language = cache(lambda: detect_language([document.text for document in collection.unique]))
        #: Problems share these blocks, so that each document is tokenized and stored once.
        self.source = cache(self._source)
        self.folded = lru_cache(maxsize=20_000)(lambda name: folded(self.by_id[name].text))
        self.loose = lru_cache(maxsize=16)(lambda file: LooseText(file.text, [p[0] for p in file.pages.values()]))
        self.index = lru_cache(maxsize=16)(PassageIndex)
        self._names = FileNames(collection)

    def scopes(self, names: Sequence[str]) -> tuple[tuple[FileText, ...], ...]:
        """Return the files that each name matches, or all files if no name is given.

        An unknown name raises `InputError`.
        """
        scopes = [tuple(self.files[path] for path in self._names.match(name)) for name in names]
        originals = set(self.originals) if any(scope[1:] for scope in scopes) else set()
        return tuple(tuple(f for f in scope if f in originals) or scope[:1] for scope in scopes) or (self.originals,)

    def inputs(self) -> Inputs:
        return Inputs.joined([Inputs((self.collection.summary(),)), self.collection.withheld()])

    def estimated_tokens(self) -> float:
        """Estimate from a sample how many tokens the documents have, without copies."""
        documents = self.collection.unique
        sample = [document.text[:2_000] for document in documents[:: max(len(documents) // 50, 1)]]
        return sum(Estimator().count(sample)) / sum(map(len, sample)) * sum(len(d.text) for d in documents)

    def shuffled(self, start: float) -> Iterator[Document]:
        """Yield the parts of all files in a random order."""
        return _shuffled(self.collection.unique, start)

    def shuffled_files(self, start: float) -> Iterator[FileText]:
        return _shuffled(self.originals, start)

    def embed(self, progress: Progress) -> Steps[Vectors]:
        """Embed the collection's documents: one row for each."""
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

    @staticmethod
    def holds(text: str, phrase: str) -> bool:
        return folded(phrase) in folded(text)

    def _source(self, name: str, heading: str = "") -> Source:
        return make_source(heading + self.by_id[name].text.strip(), "documents")


def _shuffled(items: Sequence[T], start: float) -> Iterator[T]:
    """Yield the items in a random order, lazily, so that a short prompt does not pay for shuffling them all."""
    rng, left = seeded("distractors", start), list(items)
    while left:
        at = rng.randrange(len(left))
        left[at], left[-1] = left[-1], left[at]
        yield left.pop()


def open_library(
    docs: str,
    materials: Materials | None = None,
    part_size: int = PART_SIZE,
    questions: str | None = None,
    columns: str | None = None,
) -> Library:
    """Read a folder or a file of documents, once for all of a study's tasks.

    Where that file is the set of `questions` itself, the documents are the texts in its rows.
    """
    name, materials = absolute(docs), materials or Materials()
    reader, read = documents_reader(part_size), partial(read_library, name, part_size, materials)
    if questions and absolute(questions) == name:
        reader, read = (
            f"{reader}, in rows with the columns {columns}",
            partial(_in_rows, name, columns, part_size, materials),
        )
    collection = materials.read(name, reader, Collection, read)
    return materials.once(("library", name, reader), lambda: Library(collection))


def question_set_at(path: str, columns: str | None, materials: Materials, *, own_text: bool = False) -> QuestionSet:
    """Read a question set, once for all of a study's tasks."""
    return materials.once(("question set", path, columns), partial(read_question_set, path, columns, own_text=own_text))


def _in_rows(path: str, columns: str | None, part_size: int, materials: Materials) -> Collection:
    texts = question_set_at(path, columns, materials, own_text=True).texts
    return collection_of(path, texts, materials.progress, part_size, keep_secrets=materials.keep_secrets)


def documents_reader(part_size: int) -> str:
    return f"documents in parts of {part_size}"


def read_library(name: str, part_size: int, materials: Materials, method: Method = TODAY) -> Collection:
    found = load_documents(name, materials.progress, part_size, keep_secrets=materials.keep_secrets, method=method)
    return _without_question_sets(found)


def _without_question_sets(collection: Collection) -> Collection:
    """Drop question sets that are kept among the documents, since they would give the answers away.

    A set's `document` column is read as the text of its rows, so a set is recognised as a table of file names.
    """
    names = {PurePosixPath(document.path).name for document in collection.documents}
    sets = {
        table_of(d.path)
        for d in collection.documents
        if d.path.endswith((".csv.orig", ".jsonl.orig"))
        or (table_of(d.path) != d.path and len(d.text) < 500 and re.split(r"[/\\]", d.text)[-1] in names)
    }
    kept = tuple(document for document in collection.documents if table_of(document.path) not in sets)
    unread = (*collection.unread, *(Unread(path, "it is a question set") for path in sorted(sets)))
    return replace(collection, documents=kept, unread=unread) if kept else collection
