"""What the latest command asked of a run, so that its gate can tell its own trials from those of earlier commands."""

from collections.abc import Iterable
from dataclasses import dataclass

from longreach.core.results import Condition
from longreach.store.reply_dates import date_later_calls, first_calls, last_call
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
    store.manifest.last_command.set({"axes": [each.as_json() for each in axes], "last_call": last_call(store)})
    date_later_calls(store)


def read_command(store: Store) -> LastCommand:
    """Return the latest command's conditions, and the trials that were answered before it began."""
    noted = store.manifest.last_command.get()
    return LastCommand(
        frozenset(map(Condition.from_json, noted["axes"])),
        frozenset(trial for trial, call in first_calls(store).items() if call <= noted["last_call"]),
    )
