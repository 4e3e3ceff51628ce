"""How a run's searches ended, in the note `searches`."""

from longreach.core.results import Condition
from longreach.store.run import Store


def save_ending(store: Store, axes: Condition, ending: str | None, more: str) -> None:
    """Record why the search of a model and task ended, and a sentence on what a larger budget would buy.

    Of several searches on one task, one that the budget ended speaks for them until it ends in another way.
    """
    note = store.note("searches", {})
    before = note.setdefault(axes.model, {}).get(axes.task, {})
    if before.get("ending") != "budget" or before.get("axes") == axes.key:
        note[axes.model][axes.task] = {"ending": ending, "next": more, "axes": axes.key}
        store.set_note("searches", note)


def read_endings(store: Store) -> dict[str, dict[str, dict[str, str]]]:
    endings: dict[str, dict[str, dict[str, str]]] = store.note("searches", {})
    return endings
