"""How a run's searches ended, in the note `searches`."""

from longreach.core.results import Condition
from longreach.store.run import Store


def save_ending(store: Store, axes: Condition, ending: str | None, more: str) -> None:
    """Record why the search of a model and task ended, and a sentence on what a larger budget would buy.

    Of several searches on one task, one that the budget ended speaks for them until it ends in another way.
    """
    searches = store.manifest.searches.get()
    before = searches.setdefault(axes.model, {}).get(axes.task)
    if not before or before["ending"] != "budget" or before["axes"] == axes.key:
        searches[axes.model][axes.task] = {"ending": ending, "next": more, "axes": axes.key}
        store.manifest.searches.set(searches)
