"""The user's material as text: read once for a study, and kept by its run so that it need not be read again."""

import base64
import json
import zlib
from collections.abc import Callable, Container, Hashable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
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
    inputs: Inputs


class Materials:
    """Reads a study's files for its tasks and fillers. A reading that is `kept` is taken as it is, not from files."""

    def __init__(
        self, keep_secrets: bool = False, progress: Progress = no_progress, kept: Mapping[Reading, bytes] = {}
    ) -> None:
        self.keep_secrets, self.progress = keep_secrets, progress
        self._kept = kept
        self._made: dict[Hashable, Any] = {}
        self._unkept: dict[Reading, Any] = {}
        #: The materials whose kept text has masked secrets, and whose files are gone, so that nobody knows the secrets.
        self.forgotten_secrets: set[str] = set()

    def gate(self) -> Gate:
        """Return a new gate, for the secrets of one source."""
        return Gate(self.keep_secrets)

    def read(self, material: str, reader: str, kind: type[T], read: Callable[[], T]) -> T:
        """Return what `read` makes of a material. `kind` is a dataclass of plain data, but for a field `gate`."""
        reading = Reading(material, reader)
        if reading in self._kept:
            return self.once(reading, lambda: self._restored(reading, kind, read))
        if reading not in self._made:
            self._made[reading] = read()
            self._unkept[reading] = kind
        return cast(T, self._made[reading])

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
            yield reading, packed(self._unkept.pop(reading), self._made[reading])

    def _restored(self, reading: Reading, kind: type[T], read: Callable[[], T]) -> T:
        fields = json.loads(zlib.decompress(self._kept[reading]))
        if "gate" in fields:
            had_secrets, fields["gate"] = fields["gate"], self.gate()
            if had_secrets:  # Their values are never stored, so only the files can tell them.
                self.forgotten_secrets.add(reading.material)
                with suppress(InputError):
                    fields["gate"] = cast(Any, read()).gate
                    self.forgotten_secrets.remove(reading.material)
        return cast(T, _adapter(kind).validate_python([fields])[0])


def packed(kind: type[T], value: T) -> bytes:
    """Return a reading as compressed JSON. Of a gate, it has only whether that masked anything."""
    [fields] = _adapter(kind).dump_python([value])
    if "gate" in fields:
        fields["gate"] = bool(fields["gate"].sentences(""))
    return zlib.compress(json.dumps(fields, default=_plain).encode(), 1)


def _plain(value: bytes | frozenset[str]) -> object:
    return base64.b64encode(value).decode() if isinstance(value, bytes) else sorted(value)


def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(list[kind], config=ConfigDict(arbitrary_types_allowed=True, val_json_bytes="base64"))
