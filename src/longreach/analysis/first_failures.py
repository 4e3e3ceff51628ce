"""Which tasks or kinds of problem fail before the others."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from longreach.analysis.intervals import Flags, Floats, Ints
from longreach.analysis.series import Series
from longreach.analysis.task_declarations import declared

#: Where all fail alike, one is said to go first at most this often.
_LEVEL = 0.03
_FEWEST = 6


@dataclass(frozen=True)
class FirstFailure:
    #: A task's activity, or a kind of problem, as the task words it.
    kind: str
    #: Its trials' lengths, mean score and number; and the mean score of the others at that longest length or more.
    shortest: int
    longest: int
    score: float
    n: int
    others: float


def first_failures(series: Sequence[Series], limit: int) -> list[FirstFailure]:
    """Find the kinds that keep less of their baseline's score beyond `limit` than the rest do at lengths no shorter."""
    rows = [
        (trial, own, own.baseline.over_questions)
        for own in series
        if own.baseline and own.baseline.over_questions[0] > own.chance
        for cell, trusted in zip(own.cells, own.trusted, strict=True)
        if trusted and cell.condition.length >= limit
        for trial in cell.trials
        if trial.score is not None
    ]
    if not rows:
        return []
    lengths, scores = np.array([t.condition.length for t, _, _ in rows]), np.array([t.score for t, _, _ in rows])
    chances, baselines, sizes = np.array([(own.chance, *baseline) for _, own, baseline in rows]).T
    # A model that has lost the evidence may guess or may refuse, and the tasks differ in what guessing gets. So a gap
    # must show in the share of the score that is kept, and in the share of the score above chance.
    readings = [
        ((scores - floors) / (baselines - floors), baselines * (1 - baselines) / sizes / (baselines - floors) ** 2)
        for floors in (chances, 0 * chances)
    ]
    members: dict[str, Flags] = {}
    for index, (trial, _, _) in enumerate(rows):
        task = declared(trial.condition.task)
        kinds = (words for (name, value), words in task.problem_kinds.items() if value in trial.slices.get(name, ()))
        for kind in (task.activity or trial.condition.task, *kinds):
            members.setdefault(kind, np.zeros(len(rows), bool))[index] = True

    needed, left = NormalDist().inv_cdf(1 - _LEVEL / len(members)), np.ones(len(rows), bool)
    found: list[FirstFailure] = []
    while True:
        sides = {kind: _sides(lengths, flags & left, ~flags & left) for kind, flags in members.items()}
        gaps = {kind: min(_gap(*reading, *both) for reading in readings) for kind, both in sides.items()}
        if gaps[kind := max(gaps, key=gaps.__getitem__)] < needed:
            return found
        own, rest = sides[kind]
        ends = int(lengths[own].min()), int(lengths[own].max())
        found.append(FirstFailure(kind, *ends, float(scores[own].mean()), int(own.sum()), float(scores[rest].mean())))
        left &= ~members[kind]


def _sides(lengths: Ints, own: Flags, rest: Flags) -> tuple[Flags, Flags]:
    """Cut at the length that leaves the most to compare: one's own trials up to it, and the rest's from it on."""
    cuts = [(own & (lengths <= cut), rest & (lengths >= cut)) for cut in np.unique(lengths)]
    return min(cuts, key=lambda sides: sum(1 / (side.sum() + 1e-9) for side in sides))


def _gap(kept: Floats, baseline_variances: Floats, own: Flags, rest: Flags) -> float:
    """How much less the one side keeps than the other, in standard errors."""
    if min(own.sum(), rest.sum()) < _FEWEST:
        return 0.0
    both = kept[own | rest]
    variance = sum(both.var() / side.sum() + both.mean() ** 2 * baseline_variances[side].mean() for side in (own, rest))
    return float((kept[rest].mean() - kept[own].mean()) / np.sqrt(variance + 1e-9))
