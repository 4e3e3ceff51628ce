"""How far a score may have dropped between two runs, and how many problems would show that it dropped less."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from longreach.analysis.cells import Cell, make_cells, pair
from longreach.analysis.effects import ALPHA
from longreach.analysis.intervals import Floats, Ints, Sample

#: The chance with which a sample size that is advised shows what it is advised for.
POWER = 0.8
#: No sample size beyond this is advised.
MOST_PROBLEMS = 100_000
_NORMAL = NormalDist()


@dataclass(frozen=True, eq=False)
class DropBound:
    """How much lower the second's score may be, on the problems that the first has a score for."""

    #: The drop in these trials, and the upper end of its 95% interval.
    seen: float
    most: float
    #: How many of the second's trials have no score. They count as wrong, so that giving no answer hides no drop.
    unscored: int
    #: How many questions of a file the bound is for. None where it is for problems in general.
    questions: int | None
    #: For each independent cluster of problems, in rising order: the second's score less the first's, and its size.
    differences: Floats
    sizes: Ints

    @property
    def varies(self) -> bool:
        """Whether the difference of scores is not the same in every cluster."""
        return bool(self.differences[-1] - self.differences[0] > 1e-9)

    def power(self, clusters: int, drop: float) -> float:
        """Estimate the chance that so many clusters like these would put the bound under `drop`."""
        if Sample(np.full(clusters, self.differences[0]), least=-1).p_above(-drop) < ALPHA / 2:
            return 1.0
        if not self.varies:
            return 0.0
        # A typical sample has the quantiles of this one. Another's z-score is about normal around the typical one's.
        picks = ((np.arange(clusters) + 0.5) * len(self.sizes) / clusters).astype(int)
        members = np.repeat(np.arange(clusters), self.sizes[picks])
        p = Sample(self.differences[picks][members], members, least=-1).p_above(-drop)
        return _NORMAL.cdf(_NORMAL.inv_cdf(ALPHA / 2) - _NORMAL.inv_cdf(min(max(p, 1e-300), 1 - 1e-16)))


def drop_bound(first: Cell, second: Cell, from_file: bool) -> DropBound:
    """Bound the drop for the very questions that were asked where a file holds them, and otherwise in general."""
    ours = {trial.problem: trial for trial in first.trials if trial.status == "scored"}
    theirs = [trial for trial in second.trials if trial.problem in ours]
    unscored = sum(trial.status != "scored" for trial in theirs)
    theirs = [t if t.status == "scored" else replace(t, status="scored", score=0.0) for t in theirs]
    # For a fixed set of questions, those on one document are independent trials unless they share a context.
    fixed = from_file and not second.condition.share_context
    sides = [
        [replace(t, cluster=f"question {t.problem_digest}") if fixed else t for t in trials]
        for trials in (ours.values(), theirs)
    ]
    reference, candidate = (make_cells(trials)[trials[0].condition] for trials in sides)
    pairs = pair(candidate, [reference])
    assert pairs.sample is not None
    ways = (np.unique(way, return_inverse=True)[1] for way in (pairs.clusters, pairs.contexts) if way is not None)
    members = min(ways, key=lambda way: int(way.max()))
    sizes = np.bincount(members)
    differences = np.bincount(members, pairs.differences) / sizes
    order = np.argsort(differences)
    questions = len({t.problem_digest for t in theirs}) if fixed else None
    estimate = pairs.sample.estimate()
    return DropBound(-estimate.value, -estimate.low, unscored, questions, differences[order], sizes[order])


def problems_needed(bounds: Sequence[DropBound], drop: float) -> int | None:
    """Count the independent problems for each condition that would put every bound under `drop`, with `POWER`.

    This takes the differences seen as the true ones. Returns None where `MOST_PROBLEMS` would not be enough.
    """

    def enough(clusters: int) -> bool:
        return math.prod(bound.power(clusters, drop) for bound in bounds) >= POWER

    low = high = min(len(bound.sizes) for bound in bounds)
    while high == low or not enough(high):
        if high >= MOST_PROBLEMS:
            return None
        low, high = high, min(2 * high, MOST_PROBLEMS)
    needed = bisect_left(range(high), True, low + 1, key=enough)
    return rounded_up(needed) if any(bound.varies for bound in bounds) else needed


def least_drop_shown(bounds: Sequence[DropBound], clusters: int) -> float | None:
    """Find the least whole percentage that so many independent problems would put every bound under, with `POWER`."""

    def enough(percent: int) -> bool:
        return math.prod(bound.power(clusters, percent / 100) for bound in bounds) >= POWER

    least = bisect_left(range(100), True, 1, key=enough)
    return least / 100 if least < 100 else None


def rounded_up(count: float) -> int:
    """Round a sample size up to two significant digits."""
    step: int = 10 ** max(int(math.log10(count)) - 1, 0)
    return math.ceil(count / step) * step
