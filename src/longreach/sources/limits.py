"""Limits on users' files, set above real use, and the reading of a file within them."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO, Protocol

from longreach.core.errors import InputError

MB = 1_000_000

#: One file, after any unpacking. An archive is held to MAX_UNPACKED instead.
MAX_FILE = 200 * MB
#: An HTML page or an office file's XML, which take ten times their size to parse. 1,000 pages are about 20 MB.
MAX_MARKUP = 50 * MB
#: All that one archive unpacks to, the archives within it included.
MAX_UNPACKED = 2_000 * MB
#: Archives within archives.
MAX_NESTING = 3
#: Files in one folder or archive, and documents in one collection.
MAX_DOCUMENTS = 200_000
#: The text of one collection.
MAX_CHARACTERS = 400_000_000
#: Rows of one table.
MAX_ROWS = 1_000_000

# The parts of an office file or a book that hold no text, and are never opened.
_ATTACHED = re.compile(
    r"^(?:(?:word|xl|ppt)/(?:media|embeddings|fonts)|Pictures|Fonts|Media)/|\.(?:jpe?g|png|gif|webp|[ot]tf|woff2?|mp[34])$",
    re.I,
)


class FileError(InputError):
    """A file cannot be read. A folder's reader lists `reason` and goes on with the other files."""

    def __init__(self, name: object, reason: str) -> None:
        super().__init__(f"{name}: {reason}.")
        self.name = str(name)
        self.reason = reason

    def __reduce__(self) -> tuple[type["FileError"], tuple[str, str]]:
        return type(self), (self.name, self.reason)


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


def too_large(name: object, limit: int) -> FileError:
    return FileError(name, f"it holds more than the limit of {limit // MB:,} MB; split it or use a part of it")


def check_rows(name: object, count: int) -> None:
    if count > MAX_ROWS:
        raise FileError(name, f"it has more than the limit of {MAX_ROWS:,} rows; use a part of it")


@contextmanager
def open_file(path: Path) -> Iterator[IO[bytes]]:
    try:
        if not path.is_file():
            # Reading a pipe or a device might never end.
            kind = "it is a folder, not a file" if path.is_dir() else "it is not a regular file"
            raise FileError(path, kind if path.exists() else "there is no such file")
        stream = path.open("rb")
    except OSError as error:
        raise FileError(path, f"it cannot be opened ({error.strerror})") from None
    with stream:
        yield stream


def read_bytes(path: Path, limit: int | None = None) -> bytes:
    limit = limit or MAX_FILE
    with open_file(path) as stream:
        if path.stat().st_size > limit:
            raise too_large(path, limit)
        return stream.read()


def read_stream(stream: Readable, name: object) -> bytes:
    """All of a stream whose size is not known beforehand, such as one that is being unpacked."""
    chunks, size = [], 0
    while chunk := stream.read(MB):
        chunks.append(chunk)
        if (size := size + len(chunk)) > MAX_FILE:
            raise too_large(name, MAX_FILE)
    return b"".join(chunks)


def is_markup(member: str) -> bool:
    """Tell whether a member of an office file or a book may hold text, going by its name."""
    return not _ATTACHED.search(member)


def check_office_file(package: zipfile.ZipFile, name: object, limit: int) -> None:
    """Refuse an office file or a book that unpacks to too much. `zipfile` keeps to the declared sizes."""
    if sum(m.file_size for m in package.infolist() if is_markup(m.filename)) > limit:
        raise too_large(name, limit)


@contextmanager
def parsing(name: object, kind: str) -> Iterator[None]:
    """Libraries raise errors of every type on a damaged file; this makes them one."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        detail = "".join(filter(str.isprintable, " ".join(str(error).split())[:100])).rstrip(".")
        raise FileError(name, f"it is damaged, or is not {kind} ({detail or type(error).__name__})") from None


def parsing_office(content: bytes, name: object, kind: str) -> AbstractContextManager[None]:
    """As `parsing`. Office keeps files with a password in the same container as its formats from before 2007."""
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise FileError(name, f"it is encrypted or in Office's old format; save it as {kind} with no password")
    return parsing(name, f"a valid {kind} file")
