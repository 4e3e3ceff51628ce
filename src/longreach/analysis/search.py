"""The next length to try, and when to stop.

A family of curves, weighted by how well each fits the trials so far, says what it would cost to show that a length
holds or fails. The curves only steer: the bounds come from `betting`, and hold whatever the true curve is.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from longreach.analysis.betting import CUTOFF, FAILS, HOLDS, Bar, bounds
from longreach.analysis.intervals import Flags, Floats, Ints

#: The finest precision that the ladder of lengths can give.
FINEST = 1.25
SHORTEST = 250
#: Problems in the first round, which has the baseline alone.
BASELINE_ROUND = 24

#: A baseline of more than this many times the median size is skipped at short lengths, and does not raise them.
_OUTLIER = 3
_SMALLEST_ROUND = 2
_DRAWS = 48
_NEVER = 1e15
# The family: falls in logits for each doubling, where the fall ends as a multiple of the bar, and baselines.
_SLOPES = (20.0, 4.0, 1.5, 0.6)
_FLOORS = (0.02, 0.7, 0.96, 1.025)
_BASELINES = (0.995, 0.92, 0.75, 0.45)


def shortest_length(baseline_sizes: Sequence[int]) -> int:
    """The shortest length to try: one that holds the evidence of every problem but the outliers."""
    typical = np.median(baseline_sizes) if baseline_sizes else 0
    return max([SHORTEST, *(int(size * 1.2) for size in baseline_sizes if size <= _OUTLIER * typical)])


def ladder(shortest: int, longest: int, precision: float) -> Ints:
    """The lengths that a search may try: round numbers that repeat at each doubling, and `longest`."""
    starts = (125, 175) if precision >= 2 else (125, 150, 175, 210)
    rungs = [start << doublings for doublings in range(21) for start in starts]
    return np.array([*(rung for rung in rungs if shortest <= rung < longest * 0.95), longest], dtype=np.int64)


@dataclass(frozen=True)
class Standing:
    """What finished rounds have shown. Each array has one row for each search."""

    #: Scored trials and the sum of their scores: the baseline first, then each length.
    counts: Floats
    sums: Floats
    #: By side and length.
    evidence: Floats
    #: Lengths at which more trials would teach nothing.
    closed: Flags
    tokens_left: Floats

    @property
    def shown(self) -> Flags:
        return (self.evidence >= CUTOFF) & (self.counts[:, None, 1:] > 0)


class Planner:
    def __init__(self, lengths: Ints, bar: Bar, chance: float, precision: float, baseline_tokens: float) -> None:
        self.lengths = lengths
        self._precision = precision
        self._bar = bar
        #: Each trial's problem is also run as a baseline.
        self.prices = lengths + baseline_tokens
        self._partners = np.searchsorted(lengths, lengths * precision, side="right") - 1
        curves = _curves(lengths, bar, chance)
        self._logs = np.log(np.concatenate([curves, 1 - curves], axis=1)).T.astype(np.float32)
        # By curve, side and length: the tokens that one unit of evidence takes.
        self._rates = np.minimum(self.prices / np.maximum(_growth(curves, bar), 1e-15), _NEVER)

    def settled(self, standing: Standing) -> Flags:
        """Whether the bounds are as close as was asked, or have reached an end of the ladder."""
        low, high = bounds(standing.shown)
        count = len(self.lengths)
        close = (low >= 0) & (self.lengths[high % count] <= self.lengths[low] * self._precision) & (high < count)
        done: Flags = close | (low == count - 1) | (high == 0)
        return done

    def choose(self, standing: Standing) -> tuple[Ints, Ints]:
        """For each search, the index of the next length and the number of trials: 0 where none is worth its tokens."""
        costs = self._costs(standing)
        rows = np.arange(len(costs))
        index, promising = self._towards_precision(costs, standing)
        fallback, worthwhile = self._within_budget(costs, standing)
        gamble, hopeful = self._hope_for_a_collapse(standing)
        index = np.where(promising, index, np.where(worthwhile, fallback, gamble))
        # Rounds grow with the trials at a length, so that even a long search has few of them.
        size = np.maximum(_SMALLEST_ROUND, standing.counts[rows, index + 1] // 8)
        size = np.minimum(size, standing.tokens_left // self.prices[index])
        return index, np.where(promising | worthwhile | hopeful, size, 0).astype(np.int64)

    def _costs(self, standing: Standing) -> Floats:
        """By search, likely curve, side and length: the tokens still needed to show it."""
        tallies = np.concatenate([standing.sums, standing.counts - standing.sums], axis=1)
        # No curve of the family is the true one, so the fit must never grow so sure as to stop looking around.
        tallies = tallies / np.sqrt(np.maximum(1, np.tile(standing.counts, 2) / 4000))
        fit = tallies.astype(np.float32) @ self._logs
        weights = np.exp(np.maximum(fit - fit.max(axis=1, keepdims=True), -40)).cumsum(axis=1)
        steps = (np.arange(_DRAWS) + 0.5) / _DRAWS
        curves = np.array([np.searchsorted(row, steps * row[-1]) for row in weights])

        low, high = bounds(standing.shown)
        index = np.arange(len(self.lengths))
        known = np.stack([index <= low[:, None], index >= high[:, None]], axis=1)
        ruled_out = known[:, ::-1] | standing.closed[:, None, :]
        # The half is for the capital that sits with the losing bettors.
        needed = np.maximum(CUTOFF - standing.evidence, 0) + 0.5
        costs = np.where(ruled_out[:, None], _NEVER, self._rates[curves] * needed[:, None])
        return np.where(known[:, None], 0.0, costs)

    def _towards_precision(self, costs: Floats, standing: Standing) -> tuple[Ints, Flags]:
        """Work on the pair of bounds with the best chance, for each token, of ending the search."""
        count = len(self.lengths)
        rows = np.arange(len(costs))
        # Pair 0 is "the shortest fails", and the last "the longest holds": each lacks one side.
        nothing = np.zeros((*costs.shape[:2], 1))
        lows = np.concatenate([nothing, costs[:, :, HOLDS]], axis=2)
        uppers = np.concatenate([[0], self._partners[:-1], [count]])
        highs = np.concatenate([costs[:, :, FAILS], nothing], axis=2)[:, :, uppers]
        totals = np.maximum(lows + highs, 1)
        left = standing.tokens_left[:, None]
        best = np.where(totals <= left[:, :, None], 1 / totals, 0).mean(axis=1).argmax(axis=1)
        low, high = np.maximum(best - 1, 0), np.minimum(uppers[best], count - 1)
        low_costs, high_costs = lows[rows, :, best], highs[rows, :, best]

        # The side that is likelier to prove wrong goes first: its trials then count for the next pair.
        doubt_low, doubt_high = ((c >= _NEVER).mean(axis=1) + 0.01 for c in (low_costs, high_costs))
        upper = np.where(doubt_high >= doubt_low, high_costs.any(axis=1), ~low_costs.any(axis=1))
        index = np.where(upper, high, low)
        affordable = (totals.min(axis=2) * 1.5 <= left).mean(axis=1) >= 0.4
        # A round that costs next to nothing is worth making even where the whole search looks out of reach.
        cheap = (standing.counts[rows, index + 1] + _SMALLEST_ROUND) * self.prices[index] <= left[:, 0] / 100
        possible = (totals[rows, :, best] <= left).any(axis=1)
        return index, (affordable | cheap) & possible

    def _within_budget(self, costs: Floats, standing: Standing) -> tuple[Ints, Flags]:
        """Where the precision is out of reach: move whichever bound the remaining tokens should move furthest."""
        octaves = np.log2(self.lengths)
        edges = np.concatenate([[octaves[0] - 1], octaves, [octaves[-1] + 1]])
        low, high = bounds(standing.shown)
        gains = np.stack([octaves - edges[low + 1, None], edges[high + 1, None] - octaves], axis=1)
        strain = costs / np.maximum(standing.tokens_left, 1)[:, None, None, None] * 2
        values = (gains * (1 / (1 + strain * strain * strain)).mean(axis=1)).max(axis=1)
        return values.argmax(axis=1), values.max(axis=1) > 0.02

    def _hope_for_a_collapse(self, standing: Standing) -> tuple[Ints, Flags]:
        """Rather than end with no upper bound though scores dip: the longest length at which a collapse could show.

        Real scores often fall faster than any curve that fits the first dip.
        """
        means = standing.sums / np.maximum(standing.counts, 1)
        margins, tried = self._bar.margins(means[:, 1:], means[:, :1]), standing.counts[:, 1:] > 0
        best_rate = self._bar.gains(self._bar.margins(np.zeros(1), np.ones(1)), FAILS).max()
        needed = np.ceil((CUTOFF + 0.5 - standing.evidence[:, FAILS]) / best_rate)
        after_a_dip = np.logical_or.accumulate(tried & (margins < 0), axis=1)
        affordable = needed * self.prices <= standing.tokens_left[:, None]
        candidates = after_a_dip & affordable & ~standing.closed & (~tried | (margins < -0.3))
        index = (candidates * self.lengths).argmax(axis=1)
        return index, candidates.any(axis=1) & ~standing.shown[:, FAILS].any(axis=1)


def _curves(lengths: Ints, bar: Bar, chance: float) -> Floats:
    """By curve: the baseline's score, then the score at each length."""
    octaves = np.log2(lengths)
    crossings = np.arange(octaves[0] - 1.125, octaves[-1] + 1.5, 0.25)
    family = np.meshgrid(crossings, _SLOPES, _FLOORS, _BASELINES, indexing="ij")
    crossing, slope, floor, top = (values.reshape(-1, 1) for values in family)
    baseline = chance + top * (1 - chance)
    kept = np.clip((bar.share * baseline + bar.rest - chance) / (baseline - chance), 0.05, 0.99)
    rest = np.minimum(floor * kept, 0.995)
    shift = np.log(np.abs(kept - rest) / (1 - kept))
    fall = 1 / (1 + np.exp(np.clip(slope * (octaves - crossing) - shift, -50, 50)))
    scores = chance + (baseline - chance) * (rest + (1 - rest) * fall)
    return np.hstack([baseline, scores], dtype=np.float64).clip(0.002, 0.998)


def _growth(curves: Floats, bar: Bar) -> Floats:
    """By curve, side and length: the evidence that one trial is expected to add."""
    baseline, score = curves[:, :1], curves[:, 1:]
    odds = [score * baseline, score * (1 - baseline), (1 - score) * baseline, (1 - score) * (1 - baseline)]
    margins = bar.margins(np.array([1.0, 1, 0, 0]), np.array([1.0, 0, 1, 0]))
    sides = [(np.stack(odds, axis=-1) @ bar.gains(margins, side)).max(axis=-1) for side in (HOLDS, FAILS)]
    return np.stack(sides, axis=1)
