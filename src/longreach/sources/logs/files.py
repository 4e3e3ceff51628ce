"""The JSON values in a file, a folder or an archive, read as a stream so that a large log takes little memory."""

import bz2
import codecs
import gzip
import io
import json
import lzma
import re
import tarfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, cast

from longreach.core.inputs import LeftOut
from longreach.sources import limits
from longreach.sources.documents.walking import inner_path, list_folder
from longreach.sources.limits import MB, FileError
from longreach.sources.logs.conversation import Omitted

#: One record of a log. A JSON array may be of any size, since its items are read one at a time.
MAX_RECORD = 64 * MB
#: What reading a damaged or cut-off file or archive raises.
DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile, RuntimeError)

_PACKED: dict[bytes, Callable[[IO[bytes]], Any]] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_PEEK = 512
# A carriage return before a record. Within a JSON string the quotation mark would be escaped.
_RETURN_BEFORE_RECORD = re.compile(rb'\r(?=[{\[]{1,2} ?")')
_TOO_LONG = f"lines of over {MAX_RECORD // MB} MB"
_INVALID, _CUT_OFF = "lines that are not valid JSON", "unreadable ends of files"
_DAMAGED = "it is damaged or encrypted, and was read only as far as possible"


class _Unpacked(io.RawIOBase):
    """A stream that is being unpacked, held to the limit on archives."""

    def __init__(self, stream: IO[bytes], name: str, allowance: list[int]) -> None:
        self._stream, self._name, self._allowance = stream, name, allowance

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(len(buffer))
        self._allowance[0] -= len(data)
        if self._allowance[0] < 0:
            raise limits.too_large(self._name, limits.MAX_UNPACKED)
        buffer[: len(data)] = data
        return len(data)


class _WithLineFeeds(io.RawIOBase):
    """A stream in which a line feed takes the place of a carriage return that ends a record."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self._ahead = stream, b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        # A few bytes are read ahead, to see what follows a carriage return at the end of the buffer.
        data = self._ahead + self._stream.read(max(len(buffer) + 4 - len(self._ahead), 0))
        data, size = _RETURN_BEFORE_RECORD.sub(b"\n", data), min(len(data), len(buffer))
        buffer[:size], self._ahead = data[:size], data[size:]
        return size


def streams(path: Path) -> Iterator[tuple[str, "io.BufferedReader[Any]"] | LeftOut]:
    """Yield each file with its name, unpacked. A stream is valid until the next one is asked for."""
    for found in list_folder(path, from_root=False) if path.is_dir() else [path]:
        if not isinstance(found, Path):
            yield LeftOut(*found)
            continue
        name = inner_path(found, path) if path.is_dir() else path.name
        try:
            with limits.open_file(found) as stream:
                yield from _members(cast("io.BufferedReader[Any]", stream), name, [limits.MAX_UNPACKED], 0)
        except FileError as error:
            yield LeftOut(name, error.reason)
        except DAMAGE:
            yield LeftOut(name, _DAMAGED)


def _members(
    stream: "io.BufferedReader[Any]", name: str, allowance: list[int], depth: int
) -> Iterator[tuple[str, "io.BufferedReader[Any]"] | LeftOut]:
    def within(inner: IO[bytes], path: str, charged: list[int]) -> Iterator[Any]:
        if depth > limits.MAX_NESTING:
            raise FileError(name, "its archives are nested too deeply")
        return _members(io.BufferedReader(_Unpacked(inner, name, charged), 65_536), path, allowance, depth + 1)

    head = stream.peek(_PEEK)
    if unpack := next((opener for magic, opener in _PACKED.items() if head.startswith(magic)), None):
        try:
            yield from within(unpack(stream), name, allowance)
        except DAMAGE:  # The archive that holds the file may still be whole.
            yield LeftOut(name, _DAMAGED)
    elif head[257:262] == b"ustar":
        with tarfile.open(fileobj=stream, mode="r|") as tar:
            for member in tar:
                if member.isfile() and not _is_clutter(member.name) and (inner := tar.extractfile(member)):
                    yield from within(inner, f"{name}/{_printable(member.name)}", [member.size])
    elif head.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(stream if stream.seekable() else io.BytesIO(limits.read_stream(stream, name))) as archive:
            for path in sorted(archive.namelist()):
                if not path.endswith("/") and not _is_clutter(path):
                    yield from within(archive.open(path), f"{name}/{_printable(path)}", allowance)
    else:
        yield name, stream


def _is_clutter(path: str) -> bool:
    return Path(path).name.startswith(".") or "__MACOSX" in path


def _printable(name: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in name)


def values(stream: "io.BufferedReader[Any]", name: str, omitted: Omitted) -> Iterator[Any]:
    """Yield the lines of a JSON Lines file, the items of a JSON array, or the one object of a JSON file.

    What cannot be read is counted in `omitted`. If that is all of the file, it is the reason of a `FileError`.
    """
    unread, count = Counter[str](), 0
    for value in _values(stream, name, unread):
        count += 1
        yield value
    omitted.update(unread)
    if unread and not count:
        raise FileError(name, unread_reason(unread))


def unread_reason(omitted: Omitted) -> str:
    """Say why a file gave no conversation, given what was left out of it."""
    if omitted[_TOO_LONG]:
        return f"it has a record of more than the limit of {MAX_RECORD // MB} MB; split it, or take out embedded files"
    if omitted[_INVALID] or omitted[_CUT_OFF]:
        return "it is not valid JSON, or is cut off"
    return "it holds no conversation in a known format"


def _values(stream: "io.BufferedReader[Any]", name: str, omitted: Omitted) -> Iterator[Any]:
    if stream.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # As PowerShell redirects output.
        text = limits.read_stream(stream, name).decode("utf-16", "replace")
        stream = io.BufferedReader(io.BytesIO(text.encode()))
    if stream.peek(3).startswith(codecs.BOM_UTF8):
        stream.read(3)
    stream = io.BufferedReader(_WithLineFeeds(stream), 65_536)
    head = stream.peek(65_536)[:65_536].lstrip()
    first, newline, rest = head.partition(b"\n")
    if head.startswith(b"[") and not (newline and rest.lstrip().startswith(b"[") and first.rstrip().endswith(b"]")):
        yield from _items(stream, omitted)
    elif head.startswith(b"{") and newline and not first.rstrip().endswith(b"}") and not rest.startswith(b"{"):
        try:
            yield json.loads(limits.read_stream(stream, name).decode(errors="replace"), strict=False)
        except (ValueError, RecursionError) as error:
            raise FileError(name, f"it is not valid JSON ({error})") from None
    elif head.startswith((b"{", b"[")) or rest.startswith(b"{"):  # The first line of a log's tail is cut.
        yield from _lines(stream, omitted)


def _items(stream: IO[bytes], omitted: Omitted) -> Iterator[Any]:
    """Yield the items of an array, as far as it is valid."""
    import ijson  # type: ignore[import-untyped]

    try:
        yield from ijson.items(stream, "item", use_float=True, multiple_values=True)
    except (ijson.JSONError, UnicodeError):
        omitted[_CUT_OFF] += 1


def _lines(stream: IO[bytes], omitted: Omitted) -> Iterator[Any]:
    while line := stream.readline(MAX_RECORD):
        if len(line) == MAX_RECORD:
            while line and not line.endswith(b"\n"):
                line = stream.readline(MAX_RECORD)
            omitted[_TOO_LONG] += 1
        elif line.strip():
            try:
                yield json.loads(line.decode(errors="replace"), strict=False)
            except (ValueError, RecursionError):
                omitted[_INVALID] += 1
