"""A run on disk."""

from pathlib import Path
from typing import Self

from longreach.store.calls import Calls
from longreach.store.database import Database
from longreach.store.manifest import Manifest
from longreach.store.problems import Problems
from longreach.store.requests import Requests
from longreach.store.trials import Trials


class Store:
    """A run's manifest, problems, calls and trials."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self.manifest = Manifest(database)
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

    def mark_estimated(self, model: str) -> None:
        """Note that the model's lengths are estimates."""
        self.manifest.estimated.set(sorted({*self.manifest.estimated.get(), model}))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.database.close()


def trial_scope(trial: int) -> str:
    """The scope of the calls that a trial's strategy makes."""
    return str(trial)
