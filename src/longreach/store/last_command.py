"""What the latest command asked of a run, so that its gate can tell its own trials from those of earlier commands."""

from collections.abc import Iterable
from dataclasses import dataclass

from longreach.core.results import Condition
from longreach.store.run import Store


@dataclass(frozen=True)
class LastCommand:
    """The conditions that the latest command named, and the trials that were answered before it."""

    #: The conditions that the command's study names, each with its length set to 0. A search names only baselines.
    axes: frozenset[Condition]
    #: The ids of the trials that already had a reply from the model when the command began.
    answered_before: frozenset[int]


def record_command(store: Store, conditions: Iterable[Condition]) -> None:
    """Note the conditions of a command that is about to run trials, and how many calls were made before it."""
    axes = dict.fromkeys(condition.axes for condition in conditions)
    last_call = store.database.row("SELECT coalesce(max(id), 0) FROM calls")[0]
    store.manifest.last_command.set({"axes": [condition.as_json() for condition in axes], "last_call": last_call})


def read_command(store: Store) -> LastCommand:
    """Return the latest command's conditions, and the trials that were answered before it began."""
    noted = store.manifest.last_command.get()
    scopes = store.database.rows("SELECT DISTINCT scope FROM calls WHERE replay AND id <= ?", noted["last_call"])
    return LastCommand(
        frozenset(map(Condition.from_json, noted["axes"])),
        frozenset(int(scope) for (scope,) in scopes if scope.isdecimal()),
    )
