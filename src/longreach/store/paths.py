"""The paths by which a run names its documents, question sets and fillers. They are labels, and may change."""

import json
import re
from collections.abc import Mapping
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any

from longreach.core.json_strings import map_strings
from longreach.store.database import Database

_COLUMNS = (("setups", "id", "key"), ("conditions", "id", "key"), ("notes", "key", "value"))


def is_path(value: object) -> bool:
    """Tell whether a condition's value is a path. Those are absolute, in the form of the system that made the run."""
    return isinstance(value, str) and (PurePosixPath(value).is_absolute() or PureWindowsPath(value).is_absolute())


def rename_paths(database: Database, moves: Mapping[str, str]) -> None:
    """Give each old path its new name, wherever a condition or the manifest has it. Do so before reading trials."""
    # A path stands alone, after `shuffled:`, or within a subject such as `doc-qa (docs=PATH, needs=one)`.
    pattern = re.compile(rf"(?<![^ =:])(?:{'|'.join(map(re.escape, sorted(moves, key=len, reverse=True)))})(?![^,)])")

    def renamed(value: Any) -> Any:
        return map_strings(lambda text: pattern.sub(lambda found: moves[found[0]], text), value)

    with database.transaction():
        for table, key, column in _COLUMNS if moves else ():
            for row, text in list(database.rows(f"SELECT {key}, {column} FROM {table}")):
                if (new := renamed(old := json.loads(text))) != old:
                    database.execute(f"UPDATE {table} SET {column} = ? WHERE {key} = ?", json.dumps(new), row)
