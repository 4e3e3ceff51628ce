"""From a path or a corpus's name to a collection."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from longreach.core.errors import InputError
from longreach.core.protocols import Progress, no_progress
from longreach.sources import limits
from longreach.sources.corpora import corpus_path
from longreach.sources.documents import readers
from longreach.sources.documents.cache import Cache
from longreach.sources.documents.collection import Collection, Document, Unread
from longreach.sources.documents.splitting import pages_within, split_spans
from longreach.sources.documents.walking import File, inner_path, is_archive, list_folder, unpack
from longreach.sources.limits import FileError
from longreach.sources.paths import existing_path

#: Corpora that `--docs` takes by name.
NAMED = {"cosmopedia-stories": "cosmopedia-stories.tar.gz", "cosmopedia-wikihow": "cosmopedia-wikihow.tar.gz"}
#: Characters beyond which a document is split: about 2,000 tokens of English.
PART_SIZE = 8_000


class _Text(NamedTuple):
    path: str
    file: str
    suffix: str
    parts: list[str]
    #: For each part, its `Document.pages`.
    pages: list[tuple[tuple[int, int], ...]]


def load_documents(spec: str | Path, progress: Progress = no_progress, part_size: int = PART_SIZE) -> Collection:
    """Read a folder, an archive, a file or a named corpus. It fails only where nothing can be read."""
    name = str(spec)
    root = corpus_path(NAMED[name]) if name in NAMED and not Path(name).is_dir() else existing_path(name, NAMED)
    loader = _Loader(name, part_size, progress)
    if root.is_dir():
        loader.add_folder(root)
    else:
        loader.add_file(root, "" if is_archive(root.name) else inner_path(root, root.parent))
    if not loader.texts:
        first = "; ".join(f"{path}: {reason}" for path, reason in loader.unread[:3]) or "it holds no files"
        raise InputError(f"No document could be read from {name} ({first}).")
    documents = _documents(sorted(loader.texts, key=lambda text: text.file), progress)
    return Collection(name, tuple(documents), tuple(sorted(loader.unread)), loader.parsed)


class _Loader:
    def __init__(self, name: str, part_size: int, progress: Progress) -> None:
        self._name, self._part_size, self._progress = name, part_size, progress
        self._cache = Cache("documents")
        self._characters = 0
        self._seen: Counter[str] = Counter()
        self.texts: list[_Text] = []
        self.unread: list[Unread] = []
        self.parsed = 0

    def add_folder(self, folder: Path) -> None:
        entries = list_folder(folder)
        for done, entry in enumerate(entries, 1):
            if isinstance(entry, Unread):
                self.unread.append(entry)
            else:
                kept, name = len(self.texts), inner_path(entry, folder)
                try:
                    self.add_file(entry, name)
                except FileError as error:
                    del self.texts[kept:]
                    self.unread.append(Unread(name, error.reason))
            self._progress("Reading documents", done, len(entries))

    def add_file(self, path: Path, name: str) -> None:
        done = 0
        for done, file in enumerate(unpack(path, name), 1):
            if isinstance(file, Unread):
                self.unread.append(file)
            else:
                self._add(file)
            if not name:  # A tar file does not say how many members it has.
                self._progress("Reading documents", done, done + 1)
        if not name:
            self._progress("Reading documents", done, done)

    def _add(self, file: File) -> None:
        texts, lost, pages = self._parse(file)
        if lost:
            self.unread.append(Unread(f"part of {file.path}" if texts else file.path, lost))
        # An archive may hold two files of one name.
        self._seen[file.path] += 1
        name = file.path if self._seen[file.path] == 1 else f"{file.path} ({self._seen[file.path]})"
        for row, text in texts:
            self._characters += len(text)
            if self._characters > limits.MAX_CHARACTERS or len(self.texts) >= limits.MAX_DOCUMENTS:
                raise InputError(
                    f"{self._name} holds more than the limit of {limits.MAX_DOCUMENTS:,} documents or "
                    f"{limits.MAX_CHARACTERS:,} characters; give a part of it."
                )
            spans = split_spans(text, self._part_size)
            parts = [text[start:end] for start, end in spans]
            self.texts.append(_Text(name + row, name, file.suffix, parts, [pages_within(pages, *s) for s in spans]))

    def _parse(self, file: File) -> readers.Parsed:
        key = f"{readers.VERSION} {file.suffix} {hashlib.sha256(file.content).hexdigest()}"
        if cached := self._cache.get(key):
            return readers.Parsed(*cached)
        self.parsed += 1
        try:
            parsed = readers.parse(file.content, file.path, file.suffix)
        except FileError as error:
            row = error.name.removeprefix(file.path).strip(", ")
            parsed = readers.Parsed([], f"{row}: {error.reason}" if row else error.reason)
        except InputError as error:  # A missing extra, which may be there next time.
            return readers.Parsed([], str(error))
        self._cache.put(key, parsed)
        return parsed


def _documents(texts: list[_Text], progress: Progress) -> Iterator[Document]:
    import numpy as np

    from longreach.sources.documents.duplicates import group_copies, signature

    signatures: list[np.ndarray] = []
    firsts = [0]
    for done, text in enumerate(texts, 1):
        signatures += map(signature, text.parts)
        firsts.append(len(signatures))
        progress("Finding copies", done, len(texts))
    parts = group_copies(np.array(signatures))
    repeated = [parts.of(number) != number for number in range(len(signatures))]
    # Two versions of a long file may be split at different places, so that no two of their parts are alike.
    wholes = group_copies(np.minimum.reduceat(np.array(signatures), firsts[:-1]))
    for number in range(len(texts)):
        if (original := wholes.of(number)) != number:
            parts.join(part for whole in (original, number) for part in range(firsts[whole], firsts[whole + 1]))
    for number, text in enumerate(texts):
        folder, file_type = str(PurePosixPath(text.file).parent), text.suffix.lstrip(".") or "txt"
        for place, part in enumerate(text.parts):
            name = f"{text.path}#{place + 1}" if len(text.parts) > 1 else text.path
            at = firsts[number] + place
            copy = repeated[at] or wholes.of(number) != number
            yield Document(name, text.path, part, folder, file_type, parts.of(at), copy, text.pages[place])
