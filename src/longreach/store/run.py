"""A run on disk."""

import json
from pathlib import Path
from typing import Any, Self

from longreach.store.calls import Calls
from longreach.store.database import Database
from longreach.store.problems import Problems
from longreach.store.requests import Requests
from longreach.store.trials import Trials


class Store:
    """Its tables, and notes: small JSON values under a key, listed in docs/run-format.md."""

    def __init__(self, database: Database) -> None:
        self.database = database
        requests = Requests(database)
        self.problems = Problems(database)
        self.calls = Calls(database, requests)
        self.trials = Trials(database, requests, self.problems)

    @classmethod
    def write(cls, folder: Path) -> Self:
        return cls(Database.write(folder))

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls(Database.read(folder))

    @classmethod
    def scratch(cls, folder: Path | None = None) -> Self:
        return cls(Database.scratch(folder))

    def note(self, key: str, default: Any = None) -> Any:
        row = self.database.row("SELECT value FROM notes WHERE key = ?", key)
        return json.loads(row[0]) if row else default

    def set_note(self, key: str, value: Any) -> None:
        self.database.execute("REPLACE INTO notes VALUES (?, ?)", key, json.dumps(value))

    def mark_estimated(self, model: str) -> None:
        """Note that the model's lengths are estimates."""
        self.set_note("estimated", sorted({*self.note("estimated", []), model}))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.database.close()


def trial_scope(trial: int) -> str:
    """The scope of the calls that a trial's strategy makes."""
    return str(trial)
