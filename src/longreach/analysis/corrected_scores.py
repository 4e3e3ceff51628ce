"""Scores corrected for a judge's errors by a reviewed sample.

This is prediction-powered inference (Angelopoulos, Bates, Fannjiang, Jordan and Zrnic): the judge's mean over all
trials, plus the mean of reviewer less judge over a random sample of them.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import takewhile
from typing import Any

import numpy as np

from longreach.analysis.cells import grouped
from longreach.analysis.intervals import Floats, MeanEstimate, Sample
from longreach.core.results import Condition, Trial
from longreach.core.seeds import stable_hash


@dataclass(frozen=True)
class Corrected:
    #: None for all the judged trials together.
    condition: Condition | None
    #: The judge's own score. Its `n` is the number of trials.
    judged: MeanEstimate
    #: The share of the sample on which reviewer and judge agree. Its `n` is the sample's size.
    agreement: MeanEstimate
    corrected: MeanEstimate
    #: Replies in the sample that the judge passed though they are wrong, and failed though they are right.
    wrongly_passed: int
    wrongly_failed: int

    def as_json(self) -> dict[str, Any]:
        return {**asdict(self), "condition": self.condition and self.condition.as_json()}


def review_order(trials: Sequence[Trial]) -> list[Trial]:
    """A random order that knows nothing of the replies, and that later trials fall into."""
    return sorted(trials, key=lambda trial: stable_hash("review", trial.id))


def corrected_scores(trials: Sequence[Trial], reviews: Mapping[int, bool]) -> list[Corrected]:
    """All the scored `trials` together, then each condition that has a sample."""
    groups: list[tuple[Condition | None, Sequence[Trial]]] = [(None, trials)]
    groups += grouped(trials, lambda trial: trial.condition).items()
    return [found for condition, own in groups if (found := _corrected(condition, own, reviews))]


def _corrected(condition: Condition | None, trials: Sequence[Trial], reviews: Mapping[int, bool]) -> Corrected | None:
    trials = review_order(trials)
    # Only an unbroken start of the order is a random sample. Reviews past a gap count once it is filled.
    truth = np.array([float(reviews[t.id]) for t in takewhile(lambda trial: trial.id in reviews, trials)])
    if not (n := len(truth)):
        return None
    scores = np.array([trial.score for trial in trials], dtype=float)
    clusters = np.unique([trial.cluster or str(trial.problem) for trial in trials], return_inverse=True)[1]
    contexts = np.unique([trial.shared_context or str(trial.problem) for trial in trials], return_inverse=True)[1]
    shared = any(trial.shared_context for trial in trials)

    def estimate(values: Floats, least: float = 0) -> MeanEstimate:
        size = len(values)
        return Sample(values, clusters[:size], contexts[:size] if shared else None, least=least).estimate()

    judged = estimate(scores)
    passed = scores[:n] >= 0.5
    corrected = estimate(truth) if n == len(trials) else _sum(judged, estimate(truth - scores[:n], least=-1))
    agreement = estimate((passed == truth).astype(float))
    return Corrected(condition, judged, agreement, corrected, int((passed > truth).sum()), int((passed < truth).sum()))


def _sum(judged: MeanEstimate, error: MeanEstimate) -> MeanEstimate:
    """The margins add as those of independent means do.

    That errs on the safe side: a verdict of 1 can only be too high and one of 0 too low, so the two means
    never rise together.
    """
    value = judged.value + error.value
    low = value - math.hypot(judged.value - judged.low, error.value - error.low)
    high = value + math.hypot(judged.high - judged.value, error.high - error.value)
    value, low, high = (min(max(end, 0.0), 1.0) for end in (value, low, high))
    return MeanEstimate(value, low, high, judged.n)
