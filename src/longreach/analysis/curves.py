"""A family of curves of score against length, and how likely each one is after some trials.

This is the grid posterior of "QUEST+: A general multidimensional Bayesian adaptive psychometric method" (Watson).
It gives the best estimate of a reach and steers the search. The guaranteed bounds do not rest on it. The arrays have
one row for each search, so that a benchmark can run many at once.
"""

from functools import lru_cache

import numpy as np

from longreach.analysis.betting import Bar
from longreach.analysis.intervals import Floats, Ints

#: The edges of the cells in which a curve may cross the bar, as base-2 logs of tokens.
EDGES: Floats = np.log2(125) + np.arange(-4, 61) / 4
CENTRES: Floats = (EDGES[1:] + EDGES[:-1]) / 2
#: A trial's score and its problem's baseline score, for each of the four tallies that are kept at a length.
SCORES, BASELINES = np.array([1.0, 1, 0, 0]), np.array([1.0, 0, 1, 0])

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
#: Baselines, as shares of the way from chance to a perfect score, and their weights.
_TOPS = np.array([0.997, 0.97, 0.94, 0.9, 0.86, 0.81, 0.76, 0.7, 0.62, 0.53, 0.42, 0.3])
_TOP_WEIGHTS = np.array([5.0, *[1] * 11])
#: How much of a problem's difficulty is the same with and without filler.
_SHARED = np.array([0.0, 0.75])
#: No curve of the family is the true one, so a length's trials count for less and less beyond about this many.
_TRUSTED_TRIALS = 400


class Curves:
    def __init__(self, lengths: Ints, bar: Bar, chance: float) -> None:
        self.lengths = lengths
        tops = _TOPS if bar.share else _tops_above((bar.rest - chance) / (1 - chance))
        grid = np.ix_(*(np.arange(len(axis)) for axis in (CENTRES, _SHAPES, tops, _SHARED if bar.share else [0])))
        cell, shape, top, shared = (axis.ravel() for axis in np.broadcast_arrays(*grid))
        #: By curve, the base-2 log of its reach.
        self.reaches: Floats = CENTRES[cell]
        baselines = (chance + tops[top] * (1 - chance))[:, None]
        allowed = 1 - (bar.share * baselines + bar.rest - chance) / (baselines - chance)
        losses = _losses(np.log2(lengths) - self.reaches[:, None], _SHAPES[shape], allowed.clip(0.002, 0.99))
        scores = (baselines - (baselines - chance) * losses).clip(0.003, None)
        # An absolute bar takes no notice of a problem's baseline, which is then tallied as wrong.
        paired = baselines if bar.share else np.zeros_like(baselines)
        both = scores * (paired + _SHARED[shared, None] * (1 - paired)) * (paired > 0)
        #: By curve, length and tally: the chance of that outcome.
        self.odds = np.stack([both, scores - both, paired - both, 1 - scores - paired + both], axis=-1, dtype="f4")
        alone = np.hstack([baselines, 1 - baselines], dtype="f4")
        self._logs = np.log(np.hstack([self.odds.reshape(len(cell), -1), alone]).clip(1e-5, None)).T
        self._prior = np.log(_SHAPES[shape, -1] * _TOP_WEIGHTS[top], dtype="f4")

    def weights(self, tallies: Floats, baselines: Floats) -> Floats:
        """Weigh each curve, by search. The weights of a search need not add up to 1.

        `tallies` is by search, length and outcome. `baselines` is by search: the right and the wrong answers to
        problems that were run with no filler alone.
        """
        tallies = tallies / np.sqrt(1 + tallies.sum(axis=-1, keepdims=True) / _TRUSTED_TRIALS)
        fit = np.hstack([tallies.reshape(len(tallies), -1), baselines], dtype="f4") @ self._logs
        fit += self._prior
        fit -= fit.max(axis=1, keepdims=True)
        weights: Floats = np.exp(np.maximum(fit, -60, out=fit), out=fit)
        return weights


def curves_for(lengths: Ints, bar: Bar, chance: float) -> Curves:
    """Building a family takes longer than using it, and the reaches of one run mostly have the same lengths."""
    return _cached(tuple(lengths.tolist()), Bar(bar.share, round(bar.rest, 3)), min(round(chance, 3), 0.99))


@lru_cache(maxsize=6)
def _cached(lengths: tuple[int, ...], bar: Bar, chance: float) -> Curves:
    return Curves(np.array(lengths), bar, chance)


def _tops_above(bar: float) -> Floats:
    return np.linspace(0.997, bar + (1 - bar) / 20, len(_TOPS))


def _losses(octaves: Floats, shapes: Floats, allowed: Floats) -> Floats:
    """The share of the baseline's score above chance that is lost, so many doublings past the crossing."""
    before, after, depth, onset = shapes.T[:4, :, None]
    most = allowed + depth * (1 - allowed)
    growth = np.exp(-(np.where(octaves < 0, before, after) * octaves).clip(-40, 40))
    losses: Floats = most / (1 + (most / allowed - 1) * growth) * (octaves > -onset)
    return losses


def by_cell(weights: Floats) -> Floats:
    """Add up the curves' weights, for each search and each cell of `EDGES`."""
    mass: Floats = weights.reshape(len(weights), len(CENTRES), -1).sum(axis=-1, dtype=np.float64)
    return mass


def quantiles(mass: Floats, shares: list[float], low: Floats, high: Floats) -> Floats:
    """By search and share: quantiles of the reach in tokens, given that it lies between `low` and `high` tokens."""
    found = np.empty((len(mass), len(shares)))
    for row, (own, ends) in enumerate(zip(mass, np.log2([low, high]).T, strict=True)):
        edges = np.clip(EDGES, *ends)
        total = np.concatenate([[0], ((own / own.sum() + 1e-9) * np.diff(edges)).cumsum()])
        found[row] = np.interp(np.array(shares) * total[-1], total, edges)
    return 2**found
