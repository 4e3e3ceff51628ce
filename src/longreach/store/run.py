"""A run on disk."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from longreach.store.calls import Calls
from longreach.store.database import Database, require_run
from longreach.store.manifest import Manifest
from longreach.store.materials import KnownMaterials
from longreach.store.problems import Problems
from longreach.store.requests import Requests
from longreach.store.shared_contexts import SharedContexts
from longreach.store.trials import Trials


class Store:
    """A run's manifest, material, problems, calls and trials."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self.materials = KnownMaterials(database)
        self.manifest = Manifest(database, self.materials)
        requests = Requests(database)
        self.problems = Problems(database, self.materials)
        self.calls = Calls(database, requests)
        self.trials = Trials(database, requests, self.problems, self.manifest, self.materials)
        self.shared_contexts = SharedContexts(self.manifest)

    @classmethod
    def write(cls, folder: Path) -> Self:
        store = cls.draft(folder)
        try:
            store.database.accept()
        except BaseException:
            store.database.close()
            raise
        return store

    @classmethod
    def draft(cls, folder: Path) -> Self:
        """Open a run for a command that may yet be refused; see `Database.draft`."""
        return cls(Database.draft(folder))

    @classmethod
    def existing(cls, folder: Path) -> Self:
        """Open a draft of a run that must be there already."""
        require_run(folder)
        return cls.draft(folder)

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls(Database.read(folder))

    @classmethod
    def scratch(cls, folder: Path | None = None) -> Self:
        return cls(Database.scratch(folder))

    @contextmanager
    def tried_out(self) -> Iterator["Store"]:
        """Give the run for changes that are undone afterwards."""
        with self.database.savepoint(keep=False):
            yield Store(self.database)

    @contextmanager
    def keeping_what_is_paid(self) -> Iterator[None]:
        """If a command fails within, give up its draft only where nothing has been paid for."""
        before = self.calls.spending()
        try:
            yield
        except BaseException:
            if sum(row.prompt_tokens for row in self.calls.spending()) > sum(row.prompt_tokens for row in before):
                self.database.accept()
            raise

    def cap(self) -> str | int | None:
        """Return the budget that the run was last given. It binds every later command that gives none."""
        caps = (study.get("budget") for study in reversed(self.manifest.studies.get()))
        return next((cap for cap in caps if cap is not None), None)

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
