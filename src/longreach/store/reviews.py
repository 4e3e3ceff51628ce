"""What a person decided about the judge's verdicts."""

from collections.abc import Sequence

from longreach.core.results import Trial
from longreach.store.run import Store


def judged_trials(store: Store, trials: Sequence[Trial] | None = None) -> list[Trial]:
    """The trials whose score is a judge's verdict. `trials` saves reading them again."""
    judged = {trial for (trial,) in store.database.rows("SELECT DISTINCT trial FROM verdicts")}
    return [trial for trial in trials or store.trials.all() if trial.status == "scored" and trial.id in judged]


def read_reviews(store: Store) -> dict[int, bool]:
    """By trial, whether the reply is right. That holds whichever judge the run has."""
    return store.trials.reviews()


def save_review(store: Store, trial: int, right: bool | None) -> None:
    """Store a review, or remove the trial's where `right` is None."""
    with store.database.transaction():
        reviews = read_reviews(store) | {trial: right}
        store.manifest.reviews.set({str(number): found for number, found in reviews.items() if found is not None})
