"""Reading the documents of `ask`, masked. A folder that has not changed is taken from the cache."""

import hashlib
import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from longreach.core.errors import InputError
from longreach.core.inputs import Inputs, LeftOut
from longreach.prompts.corpus import Corpus
from longreach.sources.corpora import cache_folder
from longreach.sources.documents import PART_SIZE, Collection, Document, load_documents
from longreach.sources.documents.readers import VERSION
from longreach.sources.documents.walking import list_folder
from longreach.sources.in_memory import documents_path, is_path
from longreach.sources.materials import Materials
from longreach.sources.paths import find_path
from longreach.sources.questions.names import FileNames
from longreach.sources.questions.sets import carries_text
from longreach.sources.secrets.gate import MASK, Gate, replaced
from longreach.tasks.documents.library import Library, open_library
from longreach.tasks.documents.qa import source_heading

if TYPE_CHECKING:
    from longreach.workflows.ask.kept_corpus import KeptCorpus

#: A folder, an archive or a file; or a list of texts, in which a `Path` stands for what it holds.
Documents: TypeAlias = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

#: A file that was written less long ago may be written again with no change in its time, so it is not yet kept.
_SETTLED_SECONDS = 0.05


@dataclass(frozen=True)
class AskedDocuments:
    corpus: Corpus
    #: By a document's name, the number and the start of each of its pages.
    pages: Mapping[str, Sequence[Sequence[int]]]
    withheld: Inputs

    def names(self, wanted: Sequence[str]) -> tuple[str, ...]:
        """Find documents by their names as people write them."""
        known = Collection("", tuple(Document(n, n, "", ".", "", 0) for n in self.corpus.named))
        try:
            return tuple(dict.fromkeys(path for name in wanted for path in FileNames(known).match(name)))
        except InputError as error:
            raise InputError(f"Bad --document: {error}.") from None


def read_documents(
    documents: Documents, question: str, materials: Materials, gate: Gate, embedder: str | None, columns: str | None
) -> tuple[str, AskedDocuments]:
    """Return the question and the documents, both masked. `gate` learns their secrets."""
    if isinstance(documents, str) and ("\n" in documents or len(documents) > 1000):
        raise InputError("A string is taken for a path. Put texts in a list, as in ask([text], question, ...).")
    if not is_path(documents) and not isinstance(documents, Iterator):  # A table, or texts with names.
        plain = isinstance(documents, list | tuple | set) and all(map(is_path, documents))
        documents = documents if plain else documents_path(documents)
    items = [Path(documents)] if isinstance(documents, str | os.PathLike) else list(documents)
    for item in (item for item in items if not is_path(item)):
        raise InputError(f"A document is a text or a Path, not {type(item).__name__}.")
    read = [_read(os.fspath(i), materials, gate, embedder, columns) for i in items if not isinstance(i, str)]
    given = [text.encode(errors="replace").decode() for text in (question, *items) if isinstance(text, str)]
    if len(items) == 1 and read:
        return gate.masked_texts(given)[0], read[0]
    files = [(name, heading, own.corpus.texts[n]) for own in read for name, (heading, n) in own.corpus.named.items()]
    texts = [*((f"text {number}", "", text.strip()) for number, text in enumerate(given)), *files]

    def masked(whole: list[tuple[str, str, str]]) -> list[tuple[str, str, str]]:
        return [(name, h, replaced(text, gate.secrets_in(text, scanned=bool(h)))) for name, h, text in whole]

    (_, _, question), *texts = gate.twice(masked, texts)
    if not (corpus := Corpus.of(each for each in texts if each[2])).texts:
        raise InputError("The documents hold no text; give at least one that does.")
    pages = {name: own for each in read for name, own in each.pages.items()}
    return question, AskedDocuments(corpus, pages, Inputs.joined(each.withheld for each in read))


def _read(name: str, materials: Materials, gate: Gate, embedder: str | None, columns: str | None) -> AskedDocuments:
    from longreach.workflows.ask.kept_corpus import KeptCorpus, keep_corpus

    root = find_path(name)
    # Text that was not masked is never kept.
    folder = _folder_in_cache(root.resolve(), repr(columns)) if root and not materials.keep_secrets else None
    with suppress(OSError, ValueError, KeyError):
        if root and folder:
            return _from_cache(KeptCorpus(folder, embedder), root, gate)
    if carries_text(name, columns):
        library = open_library(name, materials, PART_SIZE, name, columns)
    else:
        library = Library(load_documents(name, materials.progress, keep_secrets=materials.keep_secrets))
    gate.learn_from(library.collection.gate)
    files, withheld = library.files.values(), library.collection.withheld()
    corpus = Corpus.of((file.path, source_heading(file.path), file.text.rstrip()) for file in files)
    pages = {file.path: [(number, start) for number, (start, _) in file.pages.items()] for file in files if file.pages}
    holders = [file.path for file in files if withheld.sentences and MASK in file.text]
    if root and folder and all((root / path).is_file() for path in holders):
        keep_corpus(corpus, {"pages": pages, "withheld": withheld.as_json(), "with secrets": holders}, folder)
        with suppress(OSError, ValueError):
            corpus = KeptCorpus(folder, embedder)
    return AskedDocuments(corpus, pages, withheld)


def _from_cache(corpus: "KeptCorpus", root: Path, gate: Gate) -> AskedDocuments:
    # The values of secrets are never stored, and the question or the user's retriever may repeat one.
    for path in corpus.notes["with secrets"]:
        gate.learn_from(load_documents(root / path).gate)
    withheld = corpus.notes["withheld"]
    left_out = tuple(LeftOut(**row) for row in withheld["left_out"])
    return AskedDocuments(corpus, corpus.notes["pages"], Inputs(tuple(withheld["sentences"]), left_out))


def _folder_in_cache(root: Path, options: str) -> Path | None:
    """Name the folder for these files as they are now. Any change to one of them, or to this program, gives another."""
    from longreach.core.version import code_version

    try:
        entries = list_folder(root) if root.is_dir() else [root]
        states = {entry: entry.stat() for entry in entries if isinstance(entry, Path)}
    except OSError:
        return None
    if any(0 <= time.time() - state.st_ctime < _SETTLED_SECONDS for state in states.values()):
        return None
    stamps = [(str(path), state.st_size, state.st_mtime_ns, state.st_ctime_ns) for path, state in states.items()]
    unread = [entry for entry in entries if not isinstance(entry, Path)]
    place, state = repr((str(root), options)), repr((stamps, unread, VERSION, code_version()))
    return cache_folder("indexes").joinpath(*(hashlib.sha256(key.encode()).hexdigest()[:24] for key in (place, state)))
