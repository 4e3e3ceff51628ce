"""The lengths and problems to try in a search's next round, and when to stop.

A search first narrows the estimate: it spends where trials would tell most about the reach for their price. It then
narrows the guaranteed bounds. The curves only steer: the bounds come from `betting`, and hold whatever the true curve
is.
"""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from longreach.analysis.betting import CUTOFF, FAILS, HOLDS, bounds
from longreach.analysis.curves import CELLS, REACHES
from longreach.analysis.intervals import Flags, Floats, Ints
from longreach.analysis.posterior import Posterior
from longreach.analysis.reach_answers import FEWEST_TRIALS
from longreach.analysis.series import Series

#: The finest precision that the ladder of lengths can give.
FINEST = 1.25
SHORTEST = 250
#: Problems in the first round, which has the baseline alone.
BASELINE_ROUND = 24

#: A baseline of more than this many times the median size is skipped at short lengths, and does not raise them.
_OUTLIER = 3
#: A trial's score and its problem's baseline score, for each of the four ways in which a pair can end.
_SCORES, _BASELINES = np.array([1.0, 1, 0, 0]), np.array([1.0, 0, 1, 0])
_DRAWS = 192
_NEVER = 1e15
#: A round may take as much as all the rounds before it, within these shares of the budget.
_LEAST_ROUND, _MOST_ROUND = 0.015, 0.18
#: However large the budget, the first round takes no more tokens than this.
_FIRST_ROUND = 50_000
#: The share of the budget that is kept for the guaranteed bounds.
_RESERVE = 0.05
#: Whether there is a fall counts as decided where the less likely answer has this probability. Until then, nothing is
#: kept.
_DECIDED = 0.08
#: Whether there is a fall matters as much as this many doublings of its length.
_NO_FALL_APART = 2.0
#: A lower bound this many doublings short of the likely range tells nobody anything, and takes hundreds of calls.
_USELESS_BOUND = 3.5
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


def next_problems(asked: Sequence[int], first: int, size: int, set_size: int | None) -> list[int]:
    """Choose `size` problem numbers from `first` on, for a length that has had the problems `asked`.

    The length gets every question once before it gets any twice. With consecutive numbers, two lengths that take
    turns could each meet only half of the questions, for ever.
    """
    if not set_size:
        return list(range(first, first + size))
    draws = Counter(number % set_size for number in asked)
    chosen: list[int] = []
    numbers = itertools.count(first)
    while len(chosen) < size:
        fewest = min(draws.values()) if len(draws) == set_size else 0
        chosen.append(next(number for number in numbers if draws[number % set_size] == fewest))
        draws[chosen[-1] % set_size] += 1
    return chosen


@dataclass(frozen=True)
class Offer:
    """What a search can buy: contexts of each length, with the trials that share one."""

    lengths: Ints
    #: Of one context, with its replies and baselines, in tokens at the full price.
    prices: Floats
    #: Lengths at which more trials would teach nothing.
    closed: Flags
    #: How many independent trials one context is worth.
    worth: Floats | float = 1.0
    #: How many contexts keep the server busy.
    at_once: int = 32


class Planner:
    """Plans one round, after the trials of `series`. `spent` and `left` are in tokens at the full price."""

    def __init__(self, series: Series, offer: Offer, precision: float, spent: float, left: float) -> None:
        self._series, self._offer, self._precision, self._spent, self._left = series, offer, precision, spent, left
        self._lengths, self._count = offer.lengths, len(offer.lengths)
        self._evidence = np.zeros((2, self._count))
        tried, offered = np.isin(offer.lengths, series.lengths), np.isin(series.lengths, offer.lengths)
        self._evidence[:, tried] = series.evidence()[:, offered]
        self._low, self._high = map(int, bounds(self._evidence >= CUTOFF))

        curves, baselines = series.fit.draws(Posterior.of(series.fit).weights, _DRAWS)
        #: By likely curve: its baseline, and its score at each length.
        self._baselines, self._scores = baselines, series.fit.scores(offer.lengths, baselines, curves).astype(float)
        # A reach beyond the ladder is one answer, however far beyond.
        self._reaches = REACHES[CELLS[curves]].clip(np.log2(offer.lengths[0]) - 1, np.log2(offer.lengths[-1]) + 0.5)
        #: The probability of a fall within the ladder.
        self.fall = float((self._reaches < np.log2(offer.lengths[-1])).mean())
        self._ends = np.quantile(self._reaches, [0.05, 0.95])
        #: The factor between the ends of the likely range.
        self.width = float(2 ** np.ptp(self._ends))

    @property
    def bracketed(self) -> bool:
        """Whether the bounds are as close as was asked."""
        both = self._low >= 0 and self._high < self._count
        return both and bool(self._lengths[self._high] <= self._lengths[self._low] * self._precision)

    @property
    def at_an_end(self) -> bool:
        """Whether the longest length is shown to hold, or the shortest to fail."""
        return self._low == self._count - 1 or self._high == 0

    @property
    def decided(self) -> bool:
        """Whether it is plain that there is a fall within the ladder, or that there is none."""
        return min(self.fall, 1 - self.fall) <= _DECIDED

    @property
    def estimated(self) -> bool:
        """Whether the likely range is so narrow that more trials would hardly move the estimate."""
        return bool(self.width <= self._precision**0.6)

    def choose(self) -> Ints:
        """By length, the contexts of the next round: none where nothing is worth its price."""
        budget = self._spent + self._left
        least = max(min(_LEAST_ROUND * budget, _FIRST_ROUND), 8 * self._offer.prices[0])
        allowance = min(max(min(self._spent, _MOST_ROUND * budget), least), self._left)
        spare = self._left - _RESERVE * budget if self.decided else self._left
        estimating = (not self.decided or self.width > self._precision) and spare > _LEAST_ROUND * budget
        if estimating and (sizes := self._for_estimate(min(allowance, spare))).any():
            return sizes
        if self.fall <= _DECIDED and (sizes := self._for_no_fall(spare, allowance)).any():
            return sizes
        sizes = self._for_bounds(allowance)
        return sizes if sizes.any() or self.estimated else self._for_estimate(allowance)

    def _for_estimate(self, allowance: float) -> Ints:
        """Give each part of the round to the length whose mean score would explain most of the doubt that is left."""
        offer, series = self._offer, self._series
        noise = (self._scores * (1 - self._scores)).mean(axis=0) * (1 - series.ease_correlation**2) / offer.worth + 1e-3
        margins = series.bar.margins(self._scores, self._baselines[:, None])
        reaches = self._reaches.clip(*self._ends)
        reaches[self._reaches > np.log2(self._lengths[-1])] += _NO_FALL_APART
        covariance = np.cov(np.column_stack([margins, reaches]), rowvar=False, bias=True)
        # Every context also takes a place in the round, so that short lengths cannot make the round endless.
        places = max(offer.at_once, series.fit.tallies.sizes.sum() / np.mean(offer.worth) / 2)
        shares = np.minimum(allowance / _PARTS / offer.prices, places / _PARTS)
        possible = ~offer.closed & (offer.prices <= allowance)
        wanted = np.zeros(self._count)
        for _ in range(_PARTS):
            spread = covariance.diagonal()[:-1] + noise / np.maximum(shares * _AHEAD, 1e-9)
            gains = np.where(possible, covariance[-1, :-1] ** 2 / spread, 0)
            if gains[best := gains.argmax()] > 1e-9:
                wanted[best] += shares[best]
            covariance -= np.outer(covariance[best], covariance[best]) / spread[best]
        return self._whole(wanted)

    def _for_no_fall(self, spare: float, allowance: float) -> Ints:
        """Give the longest length that can have them the trials that it takes to say that it probably holds."""
        offer, tallies = self._offer, self._series.fit.tallies
        had = np.array([tallies.sizes[tallies.lengths >= length].sum() for length in self._lengths])
        missing = np.ceil(np.maximum(FEWEST_TRIALS - had, 0) / offer.worth)
        possible = np.flatnonzero(~offer.closed & (missing * offer.prices <= spare))
        wanted = np.zeros(self._count)
        for index in possible[-1:]:
            wanted[index] = min(missing[index], np.ceil(allowance / offer.prices[index]))
        return self._whole(wanted)

    def _for_bounds(self, allowance: float) -> Ints:
        costs, wanted = self._costs(), np.zeros(self._count)
        for side, index in (self._towards_precision(costs) or self._within_budget(costs)).items():
            # Enough for half of the curves under which the claim can be shown at all.
            if len(possible := np.sort(costs[:, side, index][costs[:, side, index] <= self._left])):
                wanted[index] += min(possible[len(possible) // 2], allowance) / self._offer.prices[index]
        return self._whole(np.where(wanted > 0, np.maximum(np.ceil(wanted), 2), 0))

    def _whole(self, wanted: Floats) -> Ints:
        """Round to whole contexts that the budget pays for, the shortest first."""
        sizes, left = np.where(wanted > 0, np.maximum(wanted.round(), 1), 0), self._left
        for index, price in enumerate(self._offer.prices):
            sizes[index] = min(sizes[index], left // price)
            left -= sizes[index] * price
        return sizes.astype(np.int64)

    def _costs(self) -> Floats:
        """By likely curve, side and length: the tokens still needed to show it."""
        bar, scores = self._series.bar, self._scores
        # An absolute bar takes no notice of a problem's baseline.
        baselines = self._baselines[:, None] if bar.share > 0 else np.zeros((len(scores), 1))
        together = self._series.ease_correlation**2 * (np.minimum(scores, baselines) - scores * baselines)
        both = scores * baselines + together
        odds = np.stack([both, scores - both, baselines - both, 1 - scores - baselines + both], axis=-1)
        margins, growth = bar.margins(_SCORES, _BASELINES), []
        for side in (HOLDS, FAILS):
            alone = (odds @ bar.gains(margins, side)).max(axis=-1)
            # A context is one bet, which gains no more than its mean margin would without any noise.
            steady = bar.gains(odds @ margins, side)[..., 0]
            growth.append(np.minimum(alone * self._offer.worth, steady))
        rates = np.minimum(self._offer.prices / np.maximum(np.stack(growth, axis=1), 1e-15), _NEVER)

        index = np.arange(self._count)
        known = np.stack([index <= self._low, index >= self._high])
        # The half is for the capital that sits with the losing bettors.
        needed = np.maximum(CUTOFF - self._evidence, 0) + 0.5
        return np.where(known, 0.0, np.where(known[::-1] | self._offer.closed, _NEVER, rates * needed))

    def _towards_precision(self, costs: Floats) -> dict[int, int]:
        """By side, the bound with the best chance, for each token, of ending the search; none if that is slim."""
        partners = np.searchsorted(self._lengths, self._lengths * self._precision, side="right") - 1
        # Pair 0 is "the shortest fails", and the last "the longest holds": each lacks one side.
        nothing, uppers = np.zeros((len(costs), 1)), np.concatenate([[0], partners[:-1], [self._count]])
        totals = np.hstack([nothing, costs[:, HOLDS]]) + np.hstack([costs[:, FAILS], nothing])[:, uppers]
        totals = np.maximum(totals, 1)
        if (totals.min(axis=1) * 1.5 <= self._left).mean() < 0.4:
            return {}
        best = int(np.where(totals <= self._left, 1 / totals, 0).mean(axis=0).argmax())
        pair = {HOLDS: best - 1, FAILS: int(uppers[best])}
        return {side: index for side, index in pair.items() if 0 <= index < self._count}

    def _within_budget(self, costs: Floats) -> dict[int, int]:
        """Where the precision is out of reach: by side, how far the remaining tokens should move the bound."""
        octaves = np.log2(self._lengths)
        edges = np.concatenate([[octaves[0] - 1], octaves, [octaves[-1] + 1]])
        gains = np.stack([octaves - edges[self._low + 1], edges[self._high + 1] - octaves])
        gains[HOLDS, octaves < self._ends[0] - _USELESS_BOUND] = 0
        strain = costs / max(self._left, 1) * 2
        values = gains * (1 / (1 + strain * strain * strain)).mean(axis=0)
        worthwhile = max(0.05, values.max() / 2)
        return {side: int(own.argmax()) for side, own in enumerate(values) if own.max() >= worthwhile}
