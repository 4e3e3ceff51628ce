"""A collection of documents, with look-up by name and by copy."""

import difflib
import hashlib
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeVar

from longreach.core.errors import InputError
from longreach.core.inputs import Inputs, LeftOut
from longreach.sources.secrets.gate import Gate

K = TypeVar("K", bound=Hashable)


@dataclass(frozen=True, slots=True)
class Document:
    """A file, a table's row, or a part of either where it was too long."""

    #: `path`, and `#2` after it for the second part.
    id: str
    #: The path within the collection, with `/`. A table's row is `faq.csv:12`.
    path: str
    text: str
    #: The folder within the collection; `.` at the top.
    folder: str
    #: The file's suffix in lower case: `pdf`, `md`.
    file_type: str
    #: Copies share this number, and so do all the parts of files that are copies. Documents that differ in a name or a
    #: number are not copies, however similar they are.
    group: int
    #: Whether an earlier document says the same.
    copy: bool = False
    #: For a PDF or slides, each page that has text here: its number in the file, counted from 1, and the offset in
    #: `text` at which its text starts. The first offset is 0.
    pages: tuple[tuple[int, int], ...] = ()


class Unread(NamedTuple):
    path: str
    reason: str


@dataclass(frozen=True)
class Collection:
    #: What was given: a path or a corpus's name.
    name: str = field(compare=False)
    #: In the order of their paths, copies included.
    documents: tuple[Document, ...]
    unread: tuple[Unread, ...] = field(default=(), compare=False)
    #: Files that were parsed now, and not found in the cache.
    parsed: int = field(default=0, compare=False)
    #: Sentences that say how many secrets were masked, and where.
    masked: tuple[str, ...] = ()
    #: The gate that the texts passed, which knows what it masked.
    gate: Gate = field(default_factory=Gate, compare=False)

    @cached_property
    def unique(self) -> tuple[Document, ...]:
        """The documents, less those that repeat an earlier one."""
        return tuple(document for document in self.documents if not document.copy)

    def copies(self, document: Document) -> tuple[Document, ...]:
        """Return the document and all its copies. None of them may serve as its distractor."""
        return self._groups[document.group]

    def find(self, name: str) -> tuple[Document, ...]:
        """The document with this id, or all the parts or rows of the file with this path.

        It takes a path as people type it: with backslashes, in another case, or without its first
        folders where that leaves no doubt. It never touches the disk, so it cannot reach outside.
        """
        key = _key(name)
        found = self._by_name.get(key, ())
        if exact := tuple(d for d in found if name in (d.id, d.path)):
            return exact
        if found:
            return found
        top = _key(self.name).rstrip("/").rpartition("/")[2]
        names = [known for known in self._by_name if known.endswith(f"/{key}") or key == f"{top}/{known}"]
        if len(names) == 1:
            return self._by_name[names[0]]
        if names:
            paths = " or ".join(self._by_name[known][0].path for known in names[:3])
            raise InputError(f"The document {name!r} could be {paths}; give its whole path.")
        for path, reason in self.unread:
            if _key(path) == key:
                raise InputError(f"The document {name!r} could not be read: {reason}.")
        nearest = difflib.get_close_matches(key[:200], self._by_name, n=1)
        hint = f"; did you mean {self._by_name[nearest[0]][0].path!r}?" if nearest else "."
        raise InputError(f"There is no document {name!r} in {self.name}{hint}")

    def fingerprint(self) -> str:
        """Return a hash that changes when any document's id or text does."""
        digest = hashlib.sha256()
        for document in self.documents:
            digest.update(f"{document.id}\0{document.text}\0".encode())
        return digest.hexdigest()[:32]

    def withheld(self) -> Inputs:
        """Say what was masked, and list the files that were left out."""
        return Inputs(self.masked, tuple(LeftOut(*unread) for unread in self.unread))

    def summary(self) -> str:
        """Say what was read, and how much of it repeats."""
        files = len({_table_of(document.path) for document in self.documents})
        count, repeats = len(self.documents), len(self.documents) - len(self.unique)
        unit = "file" if count == files else "section"
        read = ("1 file" if files == 1 else f"{files:,} files") + (
            f", split into {count:,} sections" if count != files else ""
        )
        repeated = f"1 repeats another {unit}" if repeats == 1 else f"{repeats:,} repeat other {unit}s"
        return f"{read}; {repeated}." if repeats else f"{read}."

    @cached_property
    def _groups(self) -> dict[int, tuple[Document, ...]]:
        return self._index(lambda document: [document.group])

    @cached_property
    def _by_name(self) -> dict[str, tuple[Document, ...]]:
        return self._index(lambda d: {_key(name) for name in (d.id, d.path, _table_of(d.path))})

    def _index(self, keys: Callable[[Document], Iterable[K]]) -> dict[K, tuple[Document, ...]]:
        index = defaultdict(list)
        for document in self.documents:
            for key in keys(document):
                index[key].append(document)
        return {key: tuple(documents) for key, documents in index.items()}


def _table_of(path: str) -> str:
    file, _, row = path.rpartition(":")
    return file if file and row.isdigit() else path


def _key(name: str) -> str:
    parts = unicodedata.normalize("NFC", name).casefold().replace("\\", "/").split("/")
    return "/".join(part.strip() for part in parts if part != ".")
