"""What a run's reviewed sample says about its judge."""

from collections.abc import Sequence

from longreach.analysis.corrected_scores import Corrected, corrected_scores
from longreach.core.results import Trial
from longreach.store.reviews import judged_trials, read_reviews
from longreach.store.run import Store


def reviewed_scores(store: Store, trials: Sequence[Trial] | None = None) -> list[Corrected]:
    """Empty where nothing was reviewed. `trials` are the store's, where they are at hand or shown under other names."""
    reviews = read_reviews(store)
    return corrected_scores(judged_trials(store, trials), reviews) if reviews else []
