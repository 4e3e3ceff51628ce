"""The files in a folder or an archive. Nothing is unpacked to disk, and nothing outside is read."""

import bz2
import gzip
import io
import lzma
import os
import stat
import tarfile
import unicodedata
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO, NamedTuple

from longreach.core.errors import InputError
from longreach.sources import limits
from longreach.sources.code.languages import language_of
from longreach.sources.decoding import clean
from longreach.sources.documents.collection import Unread
from longreach.sources.documents.ignoring import GitIgnores, folders_above
from longreach.sources.documents.readers import check_type
from longreach.sources.limits import FileError
from longreach.sources.secrets import key_files

_TARS = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz")
_PACKED: dict[str, Callable[[IO[bytes]], limits.Readable]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_SETTINGS = {".yml", ".yaml", ".toml", ".ini", ".cfg", ".conf", ".properties", ".sh"}
IGNORED = "named in .gitignore"
_CLUTTER = {"__MACOSX", "__pycache__", "node_modules", "Thumbs.db", "desktop.ini"}


class File(NamedTuple):
    path: str
    #: In lower case, with its dot. That of `notes.md.gz` is `.md`.
    suffix: str
    content: bytes


class TooMuch(FileError):
    """A limit on a whole archive was passed, so its other members are not tried."""


def is_archive(name: str) -> bool:
    return name.lower().endswith((".zip", *_TARS))


def list_folder(folder: Path, gitignore: bool = True, from_root: bool = True) -> list[Path | Unread]:
    """List every file below a folder, in an order that is the same on every system. Hidden ones are passed over.

    With `from_root`, git's rules count from the root of the folder's repository, and not only from the folder.
    """
    root = folder.resolve()
    above = folders_above(root) if from_root else []
    if not gitignore:
        return _list_folder(folder, None)
    # Rules that leave nothing only keep the folder out of git, and the user has named it. The broadest go first.
    for ignores in (GitIgnores(), GitIgnores(spared=root)):
        for place in above:
            ignores.enter(place)
        entries = _list_folder(folder, ignores)
        if any(isinstance(entry, Path) for entry in entries):
            return entries
    # Documents are ignored for their size, but settings and code for what is in them.
    everything = _list_folder(folder, None)
    private = {entry for entry in everything if isinstance(entry, Path) and _is_settings_or_code(entry)}
    listed = [_ignored([inner_path(path, folder) for path in private])] if private else []
    return [*listed, *(entry for entry in everything if entry not in private)]


def _is_settings_or_code(path: Path) -> bool:
    return path.suffix.lower() in _SETTINGS or language_of(path.name) is not None


def _list_folder(folder: Path, ignores: GitIgnores | None) -> list[Path | Unread]:
    found: dict[str, Path | Unread] = {}
    root, ignored = folder.resolve(), []

    def leave_out(path: Path, reason: str) -> None:
        name = inner_path(path, folder)
        found[name] = Unread(name, reason)

    def refused(error: OSError) -> None:
        leave_out(Path(error.filename), f"it cannot be opened ({error.strerror})")

    for parent, folders, files in os.walk(folder, onerror=refused):
        folders[:] = [name for name in folders if not _hidden(name) and not _generated(Path(parent, name))]
        if ignores:
            ignores.enter(here := root / Path(parent).relative_to(folder))
            for names in (folders, files):
                unwanted = {
                    n for n in names if not _hidden(n) and ignores.ignores(here / n, is_folder=names is folders)
                }
                ignored += [inner_path(Path(parent, name), folder) for name in unwanted]
                names[:] = [name for name in names if name not in unwanted]
        for path in (Path(parent, name) for name in (*folders, *files) if not _hidden(name)):
            if path.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(root):
                leave_out(path, "it is a link to a place outside the folder")
            elif not path.is_dir():
                found[inner_path(path, folder)] = path
        if len(found) > limits.MAX_DOCUMENTS:
            raise InputError(
                f"{folder} holds more than the limit of {limits.MAX_DOCUMENTS:,} files; give a part of it."
            )
    for path in [path for path in found.values() if isinstance(path, Path) and path.is_symlink()]:
        target = Path(os.path.realpath(path))
        if _hidden(target.name) or key_files.is_named(target.name) or (ignores and ignores.ignores_file(target, root)):
            leave_out(path, "it is a link to a file that is left out")
    if ignored:
        found[""] = _ignored(ignored)
    return [found[name] for name in sorted(found)]


def _ignored(paths: list[str]) -> Unread:
    return Unread(f"{min(paths)} and {len(paths) - 1:,} more" if paths[1:] else paths[0], IGNORED)


def inner_path(path: Path, folder: Path) -> str:
    return _printable(path.relative_to(folder).as_posix())


def unpack(path: Path, name: str) -> Iterator[File | Unread]:
    """The file itself, or an archive's members, whose paths go on from `name`."""
    with limits.open_file(path) as stream:
        if is_archive(path.name):
            yield from _Archive(name or str(path)).members(stream, path.name, name, 1)
        else:
            yield _read(stream, name, path.stat().st_size)


def _read(stream: IO[bytes], name: str, size: int) -> File:
    plain = PurePosixPath(name.lower())
    opener = _PACKED.get(plain.suffix)
    suffix = plain.with_suffix("").suffix if opener else plain.suffix
    key_files.check_name(name[: -len(plain.suffix)] if opener else name)
    check_type(name, suffix)
    if size > limits.MAX_FILE:
        raise limits.too_large(name, limits.MAX_FILE)
    with limits.parsing(name, "a compressed file" if opener else "readable"):
        content = limits.read_stream(opener(stream) if opener else stream, name)
    key_files.check_content(name, content)
    return File(name, suffix, content)


class _ArchiveMember(NamedTuple):
    name: str
    size: int
    open: Callable[[], IO[bytes] | None]
    #: Why it is not to be read.
    fault: str | None

    @property
    def path(self) -> PurePosixPath:
        return PurePosixPath(_printable(self.name).replace("\\", "/"))

    @property
    def is_hidden(self) -> bool:
        return any(map(_hidden, self.path.parts))


class _Archive:
    """One archive and those within it, which share one allowance."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._size = self._count = 0

    def members(self, stream: IO[bytes], name: str, prefix: str, depth: int) -> Iterator[File | Unread]:
        with limits.parsing(prefix or self._name, "an archive"):
            members, ignores = [], GitIgnores()
            for member in self._zip(stream) if name.lower().endswith(".zip") else self._tar(stream):
                members.append(member)
                # Rules are read in passing, since going back in a compressed tar file unpacks it from its start.
                if member.path.name == ".gitignore" and not member.fault and (rules := member.open()):
                    ignores.add(member.path.parent, rules.read(limits.MB).decode("utf-8-sig", "replace").splitlines())
            unwanted, ignored = _ignored_members(members, ignores), []
            for member in members:
                path = f"{prefix}/{member.path}" if prefix else str(member.path)
                if ".." in member.path.parts or PureWindowsPath(member.path).anchor:
                    yield Unread(path, "its path leads outside the archive")
                elif member.path in unwanted:
                    ignored.append(path)
                elif not member.is_hidden:
                    yield from self._member(member, path, depth)
            if ignored:
                yield _ignored(ignored)

    def _member(self, member: _ArchiveMember, path: str, depth: int) -> Iterator[File | Unread]:
        try:
            if member.fault:
                raise FileError(path, member.fault)
            if is_archive(path) and depth >= limits.MAX_NESTING:
                raise FileError(path, f"archives are nested more than {limits.MAX_NESTING} deep; unpack it")
            with limits.parsing(path, "readable"):
                stream = member.open() or io.BytesIO()
                if is_archive(path):
                    yield from self.members(io.BytesIO(limits.read_stream(stream, path)), path, path, depth + 1)
                else:
                    yield self._file(stream, path, member.size)
        except TooMuch:
            raise
        except FileError as error:
            yield Unread(path, error.reason)

    def _file(self, stream: IO[bytes], path: str, size: int) -> File:
        # A compressed member does not declare its size, so it is charged the most until that is known.
        unknown = limits.MAX_FILE if PurePosixPath(path.lower()).suffix in _PACKED else 0
        self._charge(unknown, 0)
        file = _read(stream, path, size)
        self._charge(len(file.content) - unknown if unknown else 0, 0)
        return file

    def _charge(self, size: int, count: int) -> None:
        self._size += size
        self._count += count
        if self._size > limits.MAX_UNPACKED:
            reason = f"it unpacks to more than the limit of {limits.MAX_UNPACKED // limits.MB:,} MB"
            raise TooMuch(self._name, f"{reason}; use a part of it")
        if self._count > limits.MAX_DOCUMENTS:
            raise TooMuch(
                self._name, f"it holds more than the limit of {limits.MAX_DOCUMENTS:,} files; use a part of it"
            )

    def _zip(self, stream: IO[bytes]) -> Iterator[_ArchiveMember]:
        archive = zipfile.ZipFile(stream)
        entries = [entry for entry in archive.infolist() if not entry.filename.endswith(("/", "\\"))]
        self._charge(sum(entry.file_size for entry in entries), len(entries))
        for entry in entries:
            fault = "it is a link" if stat.S_ISLNK(entry.external_attr >> 16) else None
            fault = "it is encrypted; unpack it with its password" if entry.flag_bits & 1 else fault
            yield _ArchiveMember(_zip_name(entry), entry.file_size, partial(archive.open, entry), fault)

    def _tar(self, stream: IO[bytes]) -> Iterator[_ArchiveMember]:
        archive = tarfile.open(fileobj=stream, encoding="utf-8")  # noqa: SIM115 (the stream's owner closes it)
        for entry in archive:
            self._charge(entry.size, 1)
            if not entry.isdir():
                fault = None if entry.isfile() else "it is a link or a device"
                yield _ArchiveMember(entry.name, entry.size, partial(archive.extractfile, entry), fault)


def _ignored_members(members: list[_ArchiveMember], ignores: GitIgnores) -> set[PurePosixPath]:
    """Find the members that an archive's own `.gitignore` files name, unless they name them all."""
    paths = {member.path for member in members if not member.is_hidden}
    ignored = {path for path in paths if ignores.ignores_file(path, PurePosixPath())}
    return ignored if ignored < paths else set()


def _zip_name(entry: zipfile.ZipInfo) -> str:
    """macOS writes UTF-8 names without the flag that says so."""
    with suppress(UnicodeError):
        if not entry.flag_bits & 0x800:
            return entry.filename.encode("cp437").decode("utf-8")
    return entry.filename


def _printable(name: str) -> str:
    """A name in one Unicode form on every system. Bytes that are no text stay apart as escapes."""
    name = name.encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace")
    return unicodedata.normalize("NFC", clean(name).replace("\n", " "))


def _generated(folder: Path) -> bool:
    """A virtual environment, or a run, whose report holds the answers."""
    return any(os.access(folder / name, os.F_OK) for name in ("pyvenv.cfg", "run.db"))


def _hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name in _CLUTTER
