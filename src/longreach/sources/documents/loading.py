"""Load a folder, an archive, a file or a named corpus as a collection of documents."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from longreach.core.errors import InputError
from longreach.core.protocols import Progress, no_progress
from longreach.sources import limits
from longreach.sources.code.languages import language_of
from longreach.sources.code.outline import Definition, outline
from longreach.sources.corpora import corpus_path
from longreach.sources.documents.collection import Collection, Document, Unread
from longreach.sources.documents.parsing import Parser, Scanned
from longreach.sources.documents.readers import Parsed
from longreach.sources.documents.splitting import pages_within, split_spans
from longreach.sources.documents.walking import File, inner_path, is_archive, list_folder, unpack
from longreach.sources.limits import FileError
from longreach.sources.paths import existing_path
from longreach.sources.secrets.gate import Gate, moved, replaced

#: Corpora that `--docs` takes by name.
NAMED = {"cosmopedia-stories": "cosmopedia-stories.tar.gz", "cosmopedia-wikihow": "cosmopedia-wikihow.tar.gz"}
#: Characters beyond which a document is split: about 2,000 tokens of English.
PART_SIZE = 8_000


class _Text(NamedTuple):
    """The text of a file, or of a table's row."""

    path: str
    file: str
    suffix: str
    text: str
    pages: Sequence[tuple[int, int]]
    #: Whether it is known to hold no secret.
    clean: bool


class _Split(NamedTuple):
    whole: _Text
    parts: list[str]
    #: For each part, its `Document.pages`.
    pages: list[tuple[tuple[int, int], ...]]


class Method(NamedTuple):
    """The steps of reading that a migration replaces, to give files the text that an earlier release gave them."""

    list_folder: Callable[[Path], Sequence[Path | Unread]] = list_folder
    #: Gives a file's text where that is known without parsing it.
    recall: Callable[[File], Parsed | None] = lambda file: None
    outline: Callable[[str, str], Sequence[Definition] | None] = outline


TODAY = Method()


def load_documents(
    spec: str | Path,
    progress: Progress = no_progress,
    part_size: int = PART_SIZE,
    *,
    keep_secrets: bool = False,
    method: Method = TODAY,
) -> Collection:
    """Read a folder, an archive, a file or a named corpus, and mask its secrets. Fail only if nothing can be read."""
    name = str(spec)
    root = corpus_path(NAMED[name]) if name in NAMED and not Path(name).is_dir() else existing_path(name, NAMED)
    with Parser(method.recall) as parser:
        loader = _Loader(name, parser)
        loader.add(_folder(root, method.list_folder(root), progress) if root.is_dir() else _file(root, progress))
    return _collection(name, loader.texts, loader.unread, parser.parsed, progress, part_size, keep_secrets, method)


def collection_of(
    name: str, texts: Mapping[str, str], progress: Progress, part_size: int, *, keep_secrets: bool
) -> Collection:
    """Treat texts that have names as the files of a folder."""
    files = [_Text(path, path, ".txt", text, (), clean=False) for path, text in texts.items()]
    return _collection(name, files, [], 0, progress, part_size, keep_secrets, TODAY)


def _collection(
    name: str,
    files: Sequence[_Text],
    left_out: Sequence[Unread],
    parsed: int,
    progress: Progress,
    part_size: int,
    keep_secrets: bool,
    method: Method,
) -> Collection:
    gate = Gate(keep_secrets)
    texts = gate.twice(lambda whole: [_masked(text, gate) for text in whole], sorted(files, key=lambda t: t.file))
    # A reason may quote the start of its file.
    unread = [Unread(path, gate.fork().masked(reason)) for path, reason in left_out]
    if not texts:
        first = "; ".join(f"{path}: {reason}" for path, reason in unread[:3]) or "it holds no files"
        raise InputError(f"No document could be read from {name} ({first}).")
    documents = _documents([_split(text, part_size, method) for text in texts], progress)
    return Collection(name, tuple(documents), tuple(sorted(unread)), parsed, gate.sentences("the documents"), gate)


def _masked(text: _Text, gate: Gate) -> _Text:
    secrets = gate.secrets_in(text.text, text.path, code=bool(language_of(text.file)), scanned=text.clean)
    if not secrets:
        return text
    pages = [(number, moved(offset, secrets)) for number, offset in text.pages]
    return text._replace(text=replaced(text.text, secrets), pages=pages)


def _split(whole: _Text, part_size: int, method: Method) -> _Split:
    definitions = method.outline(whole.file, whole.text) if len(whole.text) > part_size else None
    spans = split_spans(whole.text, part_size, definitions or ())
    return _Split(
        whole, [whole.text[start:end] for start, end in spans], [pages_within(whole.pages, *s) for s in spans]
    )


class _Failed(NamedTuple):
    """A file in a folder could not be read to its end. If it is an archive, its earlier members are left out too."""

    path: str
    reason: str


def _folder(folder: Path, entries: Sequence[Path | Unread], progress: Progress) -> Iterator[File | Unread | _Failed]:
    for done, entry in enumerate(entries, 1):
        if isinstance(entry, Unread):
            yield entry
        else:
            try:
                yield from unpack(entry, name := inner_path(entry, folder))
            except FileError as error:
                yield _Failed(name, error.reason)
        progress("Reading documents", done, len(entries))


def _file(path: Path, progress: Progress) -> Iterator[File | Unread]:
    if not is_archive(path.name):
        yield from unpack(path, inner_path(path, path.parent))
        return
    done = 0
    for done, file in enumerate(unpack(path, ""), 1):
        yield file
        progress("Reading documents", done, done + 1)  # A tar file does not say how many members it has.
    progress("Reading documents", done, done)


class _Loader:
    def __init__(self, name: str, parser: Parser) -> None:
        self._name, self._parser = name, parser
        self._characters = 0
        self._seen: Counter[str] = Counter()
        self._waiting: deque[tuple[File, Future[Scanned]]] = deque()
        self.texts: list[_Text] = []
        self.unread: list[Unread] = []

    def add(self, files: Iterable[File | Unread | _Failed]) -> None:
        for file in files:
            if isinstance(file, File):
                self._waiting.append((file._replace(content=b""), self._parser.submit(file)))
                self._collect(self._parser.backlog)
                continue
            if isinstance(file, _Failed):
                self._collect(0)
                while self.texts and self.texts[-1].file.startswith(f"{file.path}/"):
                    self.texts.pop()
            self.unread.append(Unread(*file))
        self._collect(0)

    def _collect(self, backlog: int) -> None:
        """Take in the parsed files in order, waiting until no more than `backlog` are left."""
        while self._waiting and (len(self._waiting) > backlog or self._waiting[0][1].done()):
            file, parsing = self._waiting.popleft()
            self._add(file, parsing.result())

    def _add(self, file: File, scanned: Scanned) -> None:
        texts, lost, pages = scanned.parsed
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
            self.texts.append(_Text(name + row, name, file.suffix, text, pages, scanned.clean))


def _documents(texts: list[_Split], progress: Progress) -> Iterator[Document]:
    import numpy as np

    from longreach.sources.documents.duplicates import group_copies, signature

    signatures: list[np.ndarray] = []
    firsts = [0]
    for done, text in enumerate(texts, 1):
        signatures += map(signature, text.parts)
        firsts.append(len(signatures))
        progress("Finding copies", done, len(texts))
    wholes = group_copies([text.parts for text in texts], np.minimum.reduceat(np.array(signatures), firsts[:-1]))
    if len(signatures) == len(texts):
        parts = wholes
    else:
        parts = group_copies([(part,) for text in texts for part in text.parts], np.array(signatures))
    repeated = [parts.of(number) != number for number in range(len(signatures))]
    # Two versions of a long file may be split at different places, so that no two of their parts are alike.
    for number in range(len(texts)):
        if (original := wholes.of(number)) != number:
            parts.join(part for file in (original, number) for part in range(firsts[file], firsts[file + 1]))
    for number, (whole, pieces, pages) in enumerate(texts):
        folder, file_type = str(PurePosixPath(whole.file).parent), whole.suffix.lstrip(".") or "txt"
        for place, part in enumerate(pieces):
            name = f"{whole.path}#{place + 1}" if len(pieces) > 1 else whole.path
            at = firsts[number] + place
            copy = repeated[at] or wholes.of(number) != number
            yield Document(name, whole.path, part, folder, file_type, parts.of(at), copy, pages[place])
