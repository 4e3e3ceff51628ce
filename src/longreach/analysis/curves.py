"""A family of curves of score against length, and how well each one fits a series of trials.

This is the grid posterior of "QUEST+: A general multidimensional Bayesian adaptive psychometric method" (Watson).
It gives the best estimate of a reach and steers the search. The guaranteed bounds do not rest on it.
"""

from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import numpy as np

from longreach.analysis.betting import Bar
from longreach.analysis.intervals import Floats, Ints

#: The edges of the cells in which a curve may cross the bar, as base-2 logs of tokens.
EDGES: Floats = np.log2(125) + np.arange(-4, 61) / 4
#: By cell, the base-2 log of the reach. The last cell holds the curves that never cross the bar.
REACHES: Floats = np.append((EDGES[1:] + EDGES[:-1]) / 2, np.inf)

_CLIFF, _ALWAYS = 30.0, 99.0
# A curve loses a growing share of the baseline's score, along a logistic in log length. Each row has: its slopes before
# and after the crossing, in logits for each doubling; how far it falls, from the bar (0) to chance (1); how many
# doublings before the crossing the loss sets in; and its weight.
_SHAPES = np.array(
    [
        (0.3, 0.3, 1.0, _ALWAYS, 3),
        (0.5, 0.5, 1.0, _ALWAYS, 8),
        (0.75, 0.75, 1.0, _ALWAYS, 8),
        (0.75, 1.1, 1.0, _ALWAYS, 4),
        (1.1, 0.6, 1.0, _ALWAYS, 4),
        (1.2, 1.2, 1.0, _ALWAYS, 3),
        (0.8, 0.8, 0.35, _ALWAYS, 4),
        (1.6, 1.2, 0.35, _ALWAYS, 3),
        (2.5, 2.5, 1.0, _ALWAYS, 3),
        (0.25, 1.7, 1.0, _ALWAYS, 4),
        (0.2, _CLIFF, 1.0, _ALWAYS, 1.5),
        (0.08, _CLIFF, 1.0, 2.0, 1.5),
        (0.08, _CLIFF, 1.0, 3.5, 2),
        (_CLIFF, _CLIFF, 1.0, _ALWAYS, 2),
        (_CLIFF, _CLIFF, 0.65, _ALWAYS, 1.5),
        (_CLIFF, _CLIFF, 0.3, _ALWAYS, 2),
        (_CLIFF, _CLIFF, 0.05, _ALWAYS, 4),
    ]
)
#: Curves that level off above the bar: the share of the way to the bar that they lose, with its weight; and the base-2
#: logs of the lengths at which they may lose it.
_PLATEAUS, _PLATEAU_TURNS = {0.0: 2.0, 0.35: 1.0, 0.7: 0.7}, np.arange(7.0, 18, 2)
#: The prior probability that a curve never crosses the bar.
_NO_LIMIT = 0.1
#: No curve of the family is the true one, so a length's trials count for less and less beyond about this many, and the
#: likelihood is flattened by this power.
_TRUSTED_TRIALS, _TEMPERING = 400, 0.9
#: The true baselines that are weighed, in standard errors from the measured one.
_BASELINE_STEPS = np.linspace(-3, 3, 9)
_BEST = 0.997


def _family() -> Floats:
    """Return a row for each curve: its cell, its turn, its share of the way to the bar, its shape and its prior."""
    crossing = [
        (cell, reach, 1.0, *shape[:-1], (1 - _NO_LIMIT) * shape[-1] / _SHAPES[:, -1].sum() / len(REACHES[:-1]))
        for (cell, reach), shape in product(enumerate(REACHES[:-1]), _SHAPES)
    ]
    each = _NO_LIMIT / sum(_PLATEAUS.values()) / len(_PLATEAU_TURNS)
    level = [
        (len(REACHES) - 1, turn, share, 2.0, 2.0, 0.0, _ALWAYS, each * weight)
        for (share, weight), turn in product(_PLATEAUS.items(), _PLATEAU_TURNS)
    ]
    return np.array([*crossing, *level])


_cells, _TURNS, _TO_THE_BAR, _BEFORE, _AFTER, _DEPTHS, _ONSETS, PRIOR = _family().T
#: By curve, its cell. The curves are in the order of their cells.
CELLS: Ints = _cells.astype(np.int64)


@dataclass(frozen=True, eq=False)
class Tallies:
    """A series in brief: by length and at the baseline, the mean score and how many independent trials it is worth."""

    lengths: Ints
    scores: Floats
    sizes: Floats
    baseline: float
    baseline_size: float

    @property
    def baseline_error(self) -> float:
        return float(np.sqrt(self.baseline * (1 - self.baseline) / max(self.baseline_size, 1)))


class Fit:
    """The likelihood of each curve of the family, after the trials of one series."""

    def __init__(self, tallies: Tallies, bar: Bar, chance: float) -> None:
        self.tallies, self._bar, self._chance = tallies, bar, min(chance, 0.99)
        floor = self._chance if bar.share else bar.rest
        # On the arcsine scale, a mean's standard error does not depend on the mean.
        size = tallies.baseline_size + 1
        centre = np.arcsin(np.sqrt((tallies.baseline * tallies.baseline_size + 0.5) / size))
        ends = np.arcsin(np.sqrt([min(floor + (1 - floor) / 20, _BEST), _BEST]))
        self._baselines = np.sin(np.clip(np.clip(centre, *ends) + _BASELINE_STEPS / np.sqrt(4 * size), *ends)) ** 2

        sizes = (tallies.sizes / np.sqrt(1 + tallies.sizes / _TRUSTED_TRIALS)).astype("f4")
        right = sizes * tallies.scores.astype("f4")
        scores = self.scores(tallies.lengths, self._baselines[:, None], np.arange(len(PRIOR)))
        logs = (np.log(scores) @ right + np.log1p(-scores) @ (sizes - right)).astype(float)
        alone = tallies.baseline * np.log(self._baselines) + (1 - tallies.baseline) * np.log1p(-self._baselines)
        logs += alone[:, None] * tallies.baseline_size / np.sqrt(1 + tallies.baseline_size / _TRUSTED_TRIALS)
        table = np.exp(np.maximum(_TEMPERING * (logs - logs.max()), -300))
        #: By curve, up to a constant.
        self.likelihood: Floats = table.sum(axis=0)
        self._baseline_shares = (table / self.likelihood).astype("f4")

    def scores(self, lengths: Ints, baselines: Floats, curves: Ints) -> Floats:
        """Return the scores of curves that start from these baselines, with the lengths along a new last axis."""
        gaps = (baselines - self._chance)[..., None].astype("f4")
        allowed = ((baselines * (1 - self._bar.share) - self._bar.rest)[..., None] / gaps).clip(0.002, 0.99)
        allowed = allowed.astype("f4")
        most = allowed * _TO_THE_BAR[curves, None].astype("f4") + _DEPTHS[curves, None].astype("f4") * (1 - allowed)
        odds = np.where(_DEPTHS[curves, None] > 0, most / allowed - 1, 1)
        growth = np.array([_growth(length) for length in lengths.tolist()], "f4").reshape(-1, len(PRIOR)).T[curves]
        scores: Floats = (self._chance + gaps * (1 - most / (1 + odds * growth))).clip(0.003, _BEST)
        return scores

    def draws(self, weights: Floats, count: int) -> tuple[Ints, Floats]:
        """Draw curves in proportion to `weights`, each with a baseline, at evenly spaced quantiles."""
        total = (self._baseline_shares * weights).T.cumsum()
        drawn = np.searchsorted(total, (np.arange(count) + 0.5) / count * total[-1])
        curves, baselines = np.divmod(drawn, len(self._baselines))
        return curves, self._baselines[baselines]


@lru_cache(maxsize=512)
def _growth(length: int) -> Floats:
    """By curve, a factor that is 1 at its turn, and that falls as its loss grows."""
    octaves = np.log2(length) - _TURNS
    logits = np.where(octaves < 0, _BEFORE, _AFTER) * octaves
    growth: Floats = np.exp(-np.where(octaves > -_ONSETS, logits, -40).clip(-40, 40))
    return growth
