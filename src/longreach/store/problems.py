"""The problems of a run, so that it can be scored again whatever happens to the generators."""

import json
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from longreach.core.problem import Problem
from longreach.core.results import Condition, problem_digest
from longreach.store.database import Database
from longreach.store.materials import KnownMaterials
from longreach.store.packing import pack, to_json, unpack


def as_stored(problem: Problem) -> Problem:
    """The problem as it reads back, so that scoring sees the same whether it is fresh or stored."""
    return _problem(json.loads(json.dumps(vars(problem))))


class Problems:
    def __init__(self, database: Database, materials: KnownMaterials) -> None:
        self._db, self._materials = database, materials
        # Conditions with the same task and settings have the same problems.
        self._key = lru_cache(maxsize=1024)(lambda c: materials.key([c.task, dict(c.settings)]))
        self._load = lru_cache(maxsize=256)(self._read)
        self.setup = lru_cache(maxsize=None)(self._setup)

    def _setup(self, condition: Condition) -> int:
        key = self._key(condition)
        row = self._db.row("SELECT id FROM setups WHERE key = ?", key)
        return int(row[0]) if row else self._db.execute("INSERT INTO setups (key) VALUES (?)", key)

    def setups(self) -> list[Condition]:
        """List the run's tasks with their settings, each as the baseline of a model without a name."""
        keys = self._materials.shown([json.loads(key) for (key,) in self._db.rows("SELECT key FROM setups")])
        return [Condition("", task, tuple(sorted(settings.items()))) for task, settings in keys]

    def save_set_size(self, condition: Condition, size: int | None) -> None:
        """Record how many questions the condition's task draws from, where those are a user's question set."""
        self._db.execute("UPDATE setups SET set_size = ? WHERE id = ?", size, self.setup(condition))

    def save(self, condition: Condition, number: int, problem: Problem) -> None:
        setup = self.setup(condition)
        if not self._db.row("SELECT 1 FROM problems WHERE setup = ? AND number = ?", setup, number):
            self._db.execute(
                "INSERT INTO problems VALUES (?, ?, ?, ?, ?, ?, ?)",
                *(setup, number, problem.chance, problem.cluster, to_json(problem.slices), pack(vars(problem))),
                problem_digest(problem),
            )

    def get(self, condition: Condition, number: int) -> Problem | None:
        try:
            return self._load(self._key(condition), number)
        except KeyError:
            return None

    def all(self, condition: Condition) -> Iterator[tuple[int, Problem]]:
        sql = "SELECT number, body FROM problems JOIN setups ON setup = id WHERE key = ? ORDER BY number"
        for number, body in self._db.rows(sql, self._key(condition)):
            yield number, _problem(unpack(body, self._db.folder))

    def _read(self, key: str, number: int) -> Problem:
        row = self._db.row(
            "SELECT body FROM problems JOIN setups ON setup = id WHERE key = ? AND number = ?", key, number
        )
        if not row:
            raise KeyError(number)  # An exception is not cached.
        return _problem(unpack(row[0], self._db.folder))


def _problem(values: dict[str, Any]) -> Problem:
    gold = values["gold"]
    values["gold"] = gold if isinstance(gold, str) else tuple(gold)
    values["evidence"] = tuple(values["evidence"])
    values["slices"] = {name: tuple(found) for name, found in values["slices"].items()}
    return Problem(**values)
