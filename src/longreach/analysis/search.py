"""The lengths to try in a search's next round, and when to stop.

A search first narrows the estimate: it spends where trials would tell most about the reach for their price. It then
narrows the guaranteed bounds. The curves only steer: the bounds come from `betting`, and hold whatever the true curve
is. The arrays have one row for each search, so that a benchmark can run many at once.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from longreach.analysis.betting import CUTOFF, FAILS, HOLDS, Bar, bounds
from longreach.analysis.curves import BASELINES, SCORES, curves_for
from longreach.analysis.intervals import Flags, Floats, Ints

#: The finest precision that the ladder of lengths can give.
FINEST = 1.25
SHORTEST = 250
#: Problems in the first round, which has the baseline alone.
BASELINE_ROUND = 24

#: A baseline of more than this many times the median size is skipped at short lengths, and does not raise them.
_OUTLIER = 3
_DRAWS = 96
_NEVER = 1e15
#: A round may take as much as all the rounds before it, within these shares of the budget.
_LEAST_ROUND, _MOST_ROUND = 0.015, 0.18
#: However large the budget, the first round takes no more tokens than this.
_FIRST_ROUND = 50_000
#: The share of the budget that is kept for the guaranteed bounds.
_RESERVE = 0.1
#: A round for the estimate is planned in so many equal parts.
_PARTS = 4
#: Each part goes where this many times its tokens would do most, since later rounds will build on it.
_AHEAD = 4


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
    """What finished rounds have shown."""

    #: As `Curves.weights` takes them.
    tallies: Floats
    baselines: Floats
    #: By side and length.
    evidence: Floats
    #: Lengths at which more trials would teach nothing.
    closed: Flags
    #: In tokens at the full price.
    spent: Floats
    left: Floats

    @property
    def shown(self) -> Flags:
        return self.evidence >= CUTOFF


@dataclass(frozen=True)
class Offer:
    """What a search can buy: contexts of each length, with the trials that share one."""

    lengths: Ints
    #: Of one context, with its replies and baselines, in tokens at the full price.
    prices: Floats
    #: How many independent trials one context is worth.
    worth: Floats | float = 1.0
    #: How many contexts keep the server busy.
    at_once: int = 32


class Planner:
    def __init__(self, offer: Offer, bar: Bar, chance: float, precision: float) -> None:
        self.offer = offer
        self.lengths = offer.lengths
        self._precision = precision
        self._bar = bar
        self._margins = bar.margins(SCORES, BASELINES)
        self._curves = curves_for(self.lengths, bar, chance)
        self._partners = np.searchsorted(self.lengths, self.lengths * precision, side="right") - 1

    def settled(self, standing: Standing) -> Flags:
        """Whether the bounds are as close as was asked, or have reached an end of the ladder."""
        low, high = bounds(standing.shown)
        count = len(self.lengths)
        close = (low >= 0) & (self.lengths[high % count] <= self.lengths[low] * self._precision) & (high < count)
        done: Flags = close | (low == count - 1) | (high == 0)
        return done

    def choose(self, standing: Standing) -> Ints:
        """By search and length, the contexts of the next round: none where nothing is worth its price."""
        weights = self._curves.weights(standing.tallies, standing.baselines).cumsum(axis=1)
        steps = (np.arange(_DRAWS, dtype="f4") + 0.5) / _DRAWS
        drawn = np.array([np.searchsorted(row, steps * row[-1]) for row in weights])
        # A reach beyond the ladder is one answer, however far beyond.
        reaches = self._curves.reaches[drawn].clip(np.log2(self.lengths[0]) - 1, np.log2(self.lengths[-1]) + 0.5)
        odds = self._curves.odds[drawn].astype(float)
        width = 2 ** np.ptp(np.quantile(reaches, [0.05, 0.95], axis=1), axis=0)

        budget = standing.spent + standing.left
        least = np.maximum(np.minimum(_LEAST_ROUND * budget, _FIRST_ROUND), 8 * self.offer.prices[0])
        allowance = np.minimum(np.maximum(np.minimum(standing.spent, _MOST_ROUND * budget), least), standing.left)
        spare = standing.left - _RESERVE * budget
        estimating = (width > self._precision) & (spare > _LEAST_ROUND * budget)
        allowance = np.where(estimating, np.minimum(allowance, spare), allowance)

        for_estimate = self._for_estimate(reaches, odds, standing, allowance)
        for_bounds = self._for_bounds(odds, standing, allowance)
        for_estimate *= (width > self._precision**0.6)[:, None]
        chosen = (estimating & for_estimate.any(axis=1)) | ~for_bounds.any(axis=1)
        return np.where(chosen[:, None], for_estimate, for_bounds)

    def _for_estimate(self, reaches: Floats, odds: Floats, standing: Standing, allowance: Floats) -> Ints:
        """Give each part of the round to the length whose mean margin would explain most of the doubt that is left."""
        rows, prices = np.arange(len(odds)), self.offer.prices
        means = odds @ self._margins
        noise = (odds @ self._margins**2 - means**2).mean(axis=1) / self.offer.worth + 1e-3
        reaches = reaches.clip(*np.quantile(reaches, [0.05, 0.95], axis=1, keepdims=True))
        values = np.concatenate([means, reaches[..., None]], axis=2)
        values -= values.mean(axis=1, keepdims=True)
        covariance = values.transpose(0, 2, 1) @ values / _DRAWS
        # Every context also takes a place in the round, so that short lengths cannot make the round endless.
        places = np.maximum(self.offer.at_once, (standing.tallies.sum(axis=2) / self.offer.worth).sum(axis=1) / 2)
        part = (allowance / _PARTS)[:, None]
        shares = np.minimum(part / prices, places[:, None] / _PARTS)
        possible = ~standing.closed & (prices <= allowance[:, None])
        wanted = np.zeros(shares.shape)
        for _ in range(_PARTS):
            spread = np.einsum("rll->rl", covariance)[:, :-1] + noise / np.maximum(shares * _AHEAD, 1e-9)
            gains = covariance[:, -1, :-1] ** 2 / spread * possible
            best = gains.argmax(axis=1)
            wanted[rows, best] += shares[rows, best] * (gains[rows, best] > 1e-9)
            column = covariance[rows, best]
            covariance -= column[:, :, None] * column[:, None, :] / spread[rows, best, None, None]
        return self._whole(wanted, standing)

    def _for_bounds(self, odds: Floats, standing: Standing, allowance: Floats) -> Ints:
        costs = self._costs(odds, standing)
        pair, promising = self._towards_precision(costs, standing)
        fallback, worthwhile = self._within_budget(costs, standing)
        index = np.where(promising[:, None], pair, fallback)
        rows, wanted = np.arange(len(odds)), np.zeros(standing.closed.shape)
        for side in (HOLDS, FAILS):
            own = costs[rows, :, side, index[:, side]]
            # Enough for half of the curves under which the claim can be shown at all.
            possible = (own <= standing.left[:, None]).sum(axis=1)
            needed = np.sort(own, axis=1)[rows, possible // 2] * (possible > 0)
            needed *= (index[:, side] >= 0) & (promising | worthwhile[:, side])
            wanted[rows, index[:, side]] += np.minimum(needed, allowance) / self.offer.prices[index[:, side]]
        return self._whole(np.where(wanted > 0, np.maximum(np.ceil(wanted), 2), 0), standing)

    def _whole(self, wanted: Floats, standing: Standing) -> Ints:
        """Round to whole contexts that the budget pays for, the shortest first."""
        sizes, left = np.where(wanted > 0, np.maximum(wanted.round(), 1), 0), standing.left.astype(float)
        for index, price in enumerate(self.offer.prices):
            sizes[:, index] = np.minimum(sizes[:, index], left // price)
            left -= sizes[:, index] * price
        return sizes.astype(np.int64)

    def _costs(self, odds: Floats, standing: Standing) -> Floats:
        """By search, likely curve, side and length: the tokens still needed to show it."""
        growth = []
        for side in (HOLDS, FAILS):
            alone = (odds @ self._bar.gains(self._margins, side)).max(axis=-1)
            # A context is one bet, which gains no more than its mean margin would without any noise.
            steady = self._bar.gains(odds @ self._margins, side)[..., 0]
            growth.append(np.minimum(alone * self.offer.worth, steady))
        rates = np.minimum(self.offer.prices / np.maximum(np.stack(growth, axis=2), 1e-15), _NEVER)

        low, high = bounds(standing.shown)
        index = np.arange(len(self.lengths))
        known = np.stack([index <= low[:, None], index >= high[:, None]], axis=1)
        ruled_out = known[:, ::-1] | standing.closed[:, None, :]
        # The half is for the capital that sits with the losing bettors.
        needed = np.maximum(CUTOFF - standing.evidence, 0) + 0.5
        costs = np.where(ruled_out[:, None], _NEVER, rates * needed[:, None])
        return np.where(known[:, None], 0.0, costs)

    def _towards_precision(self, costs: Floats, standing: Standing) -> tuple[Ints, Flags]:
        """Find the pair of bounds with the best chance, for each token, of ending the search; -1 for a missing side."""
        count = len(self.lengths)
        # Pair 0 is "the shortest fails", and the last "the longest holds": each lacks one side.
        nothing = np.zeros((*costs.shape[:2], 1))
        lows = np.concatenate([nothing, costs[:, :, HOLDS]], axis=2)
        uppers = np.concatenate([[0], self._partners[:-1], [count]])
        highs = np.concatenate([costs[:, :, FAILS], nothing], axis=2)[:, :, uppers]
        totals = np.maximum(lows + highs, 1)
        left = standing.left[:, None]
        best = np.where(totals <= left[:, :, None], 1 / totals, 0).mean(axis=1).argmax(axis=1)
        affordable = (totals.min(axis=2) * 1.5 <= left).mean(axis=1) >= 0.4
        return np.stack([best - 1, np.where(best < count, uppers[best], -1)], axis=1), affordable

    def _within_budget(self, costs: Floats, standing: Standing) -> tuple[Ints, Flags]:
        """Where the precision is out of reach: find how far the remaining tokens should move each bound."""
        octaves = np.log2(self.lengths)
        edges = np.concatenate([[octaves[0] - 1], octaves, [octaves[-1] + 1]])
        low, high = bounds(standing.shown)
        gains = np.stack([octaves - edges[low + 1, None], edges[high + 1, None] - octaves], axis=1)
        strain = costs / np.maximum(standing.left, 1)[:, None, None, None] * 2
        values = gains * (1 / (1 + strain * strain * strain)).mean(axis=1)
        best = values.max(axis=2)
        return values.argmax(axis=2), (best > 0.05) & (best >= best.max(axis=1, keepdims=True) / 2)
