"""When a run's replies came: each is dated by the start of the command that received it."""

import time
from bisect import bisect_left

from longreach.store.run import Store


def last_call(store: Store) -> int:
    """Return the id of the latest call. Later calls have higher ones."""
    return int(store.database.row("SELECT coalesce(max(id), 0) FROM calls")[0])


def date_later_calls(store: Store) -> None:
    """Note that the calls from here on are made now."""
    last = last_call(store)
    earlier = [(call, began) for call, began in store.manifest.call_dates.get() if call < last]
    store.manifest.call_dates.set([*earlier, (last, round(time.time()))])


def first_calls(store: Store) -> dict[int, int]:
    """By the id of each trial that has a reply from its model, return the id of its first answered call."""
    return {int(scope): call for scope, call in store.calls.first_by_scope().items() if scope.isdecimal()}


def date_of(store: Store, call: int) -> int | None:
    """Return a call's date in seconds since 1970, or None for a call of a release that kept no dates."""
    dates = store.manifest.call_dates.get()
    before = bisect_left(dates, call, key=lambda entry: entry[0])
    return dates[before - 1][1] if before else None


def computed_trials(store: Store) -> set[int]:
    """Return the ids of the trials for which a retriever's or a compactor's result is stored."""
    keys = store.database.rows("SELECT key FROM notes WHERE key GLOB 'computed:[0-9]*'")
    return {int(key.split(":")[1]) for (key,) in keys}
