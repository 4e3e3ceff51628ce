"""The user's material as text: read once for a study, and kept by its run so that it need not be read again."""

import base64
import json
import zlib
from collections.abc import Callable, Container, Hashable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from typing import Any, Generic, NamedTuple, TypeVar, cast

from pydantic import ConfigDict, TypeAdapter

from longreach.core.errors import InputError
from longreach.core.inputs import Inputs
from longreach.core.protocols import Progress, no_progress
from longreach.sources.secrets.gate import Gate

T = TypeVar("T")


class Reading(NamedTuple):
    """One way in which one material is read."""

    #: An absolute path, or a name such as that of a corpus.
    material: str
    #: The reader, with those of its options that change the text. It is part of the run format.
    reader: str


@dataclass(frozen=True, eq=False)
class FileRows(Generic[T]):
    """The usable rows of a file, and what was masked or left out of it."""

    items: tuple[T, ...]
    inputs: Inputs = field(compare=False)


class Materials:
    """Reads a study's files for its tasks and fillers.

    A reading that is `kept` is taken as it is. Where its material is `to_check`, the files must give the same text.
    """

    def __init__(
        self,
        keep_secrets: bool = False,
        progress: Progress = no_progress,
        kept: Mapping[Reading, bytes] = {},
        to_check: Container[str] = (),
    ) -> None:
        self.keep_secrets, self.progress = keep_secrets, progress
        self._kept, self._to_check = kept, to_check
        self._made: dict[Hashable, Any] = {}
        self._unkept: dict[Reading, Any] = {}
        #: The materials whose kept text has masked secrets, and whose files no longer give that text.
        self.forgotten_secrets: set[str] = set()

    def gate(self) -> Gate:
        """Return a new gate, for the secrets of one source."""
        return Gate(self.keep_secrets)

    def reading(self, material: str, reader: str) -> Reading:
        return Reading(material, f"{reader}, with secrets" if self.keep_secrets else reader)

    def read(self, material: str, reader: str, kind: type[T], read: Callable[[], T]) -> T:
        """Return what `read` makes of a material. `kind` is a dataclass of plain data, but for a field `gate`."""
        reading = self.reading(material, reader)
        if reading in self._kept:
            return self.once(reading, lambda: self._restored(reading, kind, read))
        if reading not in self._made:
            self.supply(reading, kind, read())
        return cast(T, self._made[reading])

    def has_text(self, reading: Reading) -> bool:
        """Tell whether a reading is kept or has been made, so that its files need not be read."""
        return reading in self._kept or reading in self._made

    def found_in(self, material: str, name: str, find: Callable[[], str]) -> str:
        """Return a fact about a material that decides a study's conditions, such as its language."""
        return self.read(material, name, FileRows[str], lambda: FileRows((find(),), Inputs())).items[0]

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        """Share among a study's tasks what is slow to work out from a material, such as an index."""
        if key not in self._made:
            self._made[key] = make()
        return cast(T, self._made[key])

    def to_keep(self, only: Container[str] | None = None) -> Iterator[tuple[Reading, bytes]]:
        """Yield, once, what was read from all materials or `only` from these, in the form that `kept` takes."""
        for reading in [reading for reading in self._unkept if only is None or reading.material in only]:
            yield reading, _packed(self._unkept.pop(reading), self._made[reading])

    @property
    def has_read_files(self) -> bool:
        return bool(self._unkept)

    def differs_from(self, kept: Mapping[Reading, bytes]) -> str | None:
        """Name a material whose files have just given another text than the one in `kept`."""
        for reading, kind in self._unkept.items():
            if reading in kept and not _same_text(self._made[reading], self._unpacked(kind, kept[reading])[0]):
                return reading.material
        return None

    def supply(self, reading: Reading, kind: type[T], text: T) -> None:
        """Take a reading of files, which the run is to keep."""
        self._made[reading], self._unkept[reading] = text, kind

    def _restored(self, reading: Reading, kind: type[T], read: Callable[[], T]) -> T:
        text, had_secrets = self._unpacked(kind, self._kept[reading])
        if reading.material in self._to_check:
            if not _same_text(today := read(), text):
                raise InputError(
                    f"The content of {reading.material} differs from what the run read. Give the path of the same "
                    "files, or none to go on with the run's own text."
                )
            return today
        if had_secrets:  # Their values are never stored, so only files with the very same text can tell them.
            with suppress(InputError):
                if _same_text(today := read(), text):
                    return today
            self.forgotten_secrets.add(reading.material)
        return text

    def _unpacked(self, kind: type[T], kept: bytes) -> tuple[T, bool]:
        """Return a kept reading, and whether its gate had masked anything."""
        values = json.loads(zlib.decompress(kept))
        gate = {"gate": self.gate()} if "gate" in values else {}
        return _adapter(kind).validate_python([values | gate])[0], values.get("gate", False)


def _packed(kind: type[T], value: T) -> bytes:
    """Return a reading as compressed JSON. Of a gate, it has only whether that masked anything."""
    [values] = _adapter(kind).dump_python([value])
    if "gate" in values:
        values["gate"] = bool(values["gate"].sentences(""))
    return zlib.compress(json.dumps(values, default=_plain).encode(), 1)


def _same_text(one: Any, other: Any) -> bool:
    names = [each.name for each in fields(one) if each.compare and each.name != "gate"]
    return all(getattr(one, name) == getattr(other, name) for name in names)


def _plain(value: bytes | frozenset[str]) -> object:
    return base64.b64encode(value).decode() if isinstance(value, bytes) else sorted(value)


def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(list[kind], config=ConfigDict(arbitrary_types_allowed=True, val_json_bytes="base64"))
