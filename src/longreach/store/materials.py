"""A run's material: the digests by which its conditions know the user's files, and the text that it read in them.

A path is only the label that people see. It stands once, in the table `materials`, so a move changes one row.
It is stored as JSON, which also holds a name that is not UTF-8.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from longreach.core.json_strings import map_strings
from longreach.core.results import SHUFFLED
from longreach.sources.materials import Reading
from longreach.sources.paths import is_absolute
from longreach.store.database import Database
from longreach.store.digests import OWN_QUESTIONS, PLACEHOLDERS, unused

T = TypeVar("T")


class KnownMaterials:
    def __init__(self, database: Database) -> None:
        self._db = database
        self._folder = (database.folder or Path()).resolve()

    def paths(self) -> dict[str, str]:
        """By digest, where each material was last found. The run's own question set is wherever the run is."""
        rows = ((digest, json.loads(path)) for digest, path in self._db.rows("SELECT digest, path FROM materials"))
        return {digest: path if is_absolute(path) else str(self._folder / path) for digest, path in rows}

    def stored(self, value: T) -> T:
        """Return a JSON value with a digest in place of each material's path."""
        return _renamed(value, {path: digest for digest, path in self.paths().items()})

    def shown(self, value: T) -> T:
        """Return a JSON value with each material's last path in place of its digest."""
        return _renamed(value, self.paths())

    def key(self, value: Any) -> str:
        return json.dumps(self.stored(value), sort_keys=True)

    def recognise(self, named: Mapping[str, Sequence[str]]) -> dict[str, str]:
        """Give a digest to each of a command's paths, and return the old path of each that has moved.

        `named` has the digests of each path's content. A path that the run has keeps its digest, since a question set
        may grow; whether its text is still the same is checked with the problems and the fingerprints.
        """
        moves = {}
        for path, digests in named.items():
            known = self.paths()
            if path in known.values():
                continue
            left = (d for d in digests if d in known and known[d] not in named and not self.is_own(known[d]))
            if not self.is_own(path) and (digest := next(left, None)):
                moves[path] = known[digest]
                self.move(known[digest], path)
            else:
                label = Path(path).name if self.is_own(path) else path
                self._db.execute("INSERT INTO materials VALUES (?, ?)", unused(digests[0], known), json.dumps(label))
        return moves

    def move(self, old: str, new: str) -> None:
        """Note a material's new path, unless that is another's."""
        self._db.execute("UPDATE OR IGNORE materials SET path = ? WHERE path = ?", json.dumps(new), json.dumps(old))

    def is_own(self, path: str) -> bool:
        """Tell whether a path is that of a question set in the run's own folder."""
        return Path(path) in (self._folder / OWN_QUESTIONS, self._folder / PLACEHOLDERS)

    def keep(self, readings: Iterable[tuple[Reading, bytes]]) -> None:
        """Store what was read. A path's newer reading takes the place of the older; a name's text never changes."""
        for (material, reader), text in readings:
            name = self.stored(material)
            if not is_absolute(name) and not self.is_own(material):
                verb = "INSERT OR IGNORE" if name == material else "REPLACE"
                self._db.execute(f"{verb} INTO readings VALUES (?, ?, ?)", name, reader, text)

    def with_text(self) -> set[str]:
        """Return the digests and names of the materials whose text is kept."""
        return {material for (material,) in self._db.rows("SELECT material FROM readings")}

    def kept(self) -> dict[Reading, bytes]:
        rows = self._db.rows("SELECT material, reader, text FROM readings")
        return {Reading(self.shown(material), reader): text for material, reader, text in list(rows)}


def _renamed(value: T, names: Mapping[str, str]) -> T:
    """A material stands as a whole string, or as a filler that is shuffled."""
    both = {**names, **{SHUFFLED + old: SHUFFLED + new for old, new in names.items()}}
    renamed: T = map_strings(lambda text: both.get(text, text), value) if names else value
    return renamed
