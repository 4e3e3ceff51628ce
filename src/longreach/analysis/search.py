"""The lengths and problems to try in a search's next round, and when to stop.

A search first narrows the estimate: it spends where trials would tell most about the reach for their price. It may then
narrow the guaranteed bounds. The curves only steer: the bounds come from `betting`, and hold whatever the true curve
is.
"""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from longreach.analysis.betting import CUTOFF, FAILS, HOLDS, bounds
from longreach.analysis.curves import CELLS, REACHES
from longreach.analysis.intervals import Floats, Ints
from longreach.analysis.offer import Offer
from longreach.analysis.posterior import Posterior
from longreach.analysis.reach_answers import FEWEST_TRIALS
from longreach.analysis.series import Series

#: The finest precision that the ladder of lengths can give.
FINEST = 1.25
#: The factor between the bounds that a search aims at where none is asked for.
USUAL_PRECISION = 2.0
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
#: To miss a fall is the worse error, so a search stops early without one only where its probability is this low.
_PLAINLY_NONE = 0.01
#: Whether there is a fall matters as much as this many doublings of its length.
_NO_FALL_APART = 2.0
#: A lower bound this many doublings short of the likely range tells nobody anything, and takes hundreds of calls.
_USELESS_BOUND = 3.5
#: A round for the estimate is planned in so many equal parts.
_PARTS = 4
#: Each part goes where this many times its tokens would do most, since later rounds will build on it.
_AHEAD = 4
#: An estimate is good enough with a likely range of the first factor. A gentle fall may never give that, so the second
#: will do once the search has cost this many times the reach.
_NARROW, _WIDE, _PATIENCE = 2.0, 4.0, 40
#: A round that should end the search takes what that needs, and this share of all the rounds before it.
_LAST_MARGIN = 0.2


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


class Order(NamedTuple):
    """So many contexts of one length, each for `size` problems, and the shorter lengths to ask in their beginnings."""

    length: int
    contexts: int
    size: int
    beginnings: tuple[int, ...] = ()


class Planner:
    """Plans one round, after the trials of `series`. `spent` and `left` are in tokens at the full price.

    Without a `precision` for the guaranteed bounds, those get only what the estimate cannot use.
    """

    def __init__(self, series: Series, offer: Offer, precision: float | None, spent: float, left: float) -> None:
        self._series, self._offer, self._spent, self._left = series, offer, spent, left
        self._precision, self._seeks_bounds = precision or USUAL_PRECISION, precision is not None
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
        #: The spending from which a wide range is good enough.
        self._patience = float(_PATIENCE * 2 ** np.median(self._reaches))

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

    @property
    def good_enough(self) -> bool:
        """Whether a fall is placed well enough to plan by, or it is plain that the longest length holds."""
        if self._seeks_bounds:
            return False
        if self.fall <= _DECIDED:
            return self.fall <= _PLAINLY_NONE and bool(self._trials_from()[-1] >= FEWEST_TRIALS)
        return self.decided and self.width <= (_NARROW if self._spent < self._patience else _WIDE)

    def _until_good_enough(self) -> float:
        """The tokens that should make the estimate good enough, since its range narrows with their square root."""
        if self._seeks_bounds or not (self.decided and self.fall > _DECIDED):
            return math.inf
        narrow, wide = (self._spent * math.log(self.width, factor) ** 2 for factor in (_NARROW, _WIDE))
        return min(narrow, max(wide, self._patience)) - self._spent

    def choose(self) -> list[Order]:
        """The contexts of the next round: none where nothing is worth its price."""
        budget = self._spent + self._left
        least = max(min(_LEAST_ROUND * budget, _FIRST_ROUND), 8 * self._offer.prices[0])
        last = self._until_good_enough() + _LAST_MARGIN * self._spent
        allowance = min(max(min(self._spent, _MOST_ROUND * budget, last), least), self._left)
        spare = self._left - _RESERVE * budget if self.decided else self._left
        estimating = (not self.decided or self.width > self._precision) and spare > _LEAST_ROUND * budget
        if estimating and (orders := self._for_estimate(min(allowance, spare))):
            return orders
        if self.fall <= _DECIDED and (orders := self._for_no_fall(spare, allowance)):
            return orders
        orders = self._for_bounds(allowance)
        return orders if orders or self.estimated else self._for_estimate(allowance)

    def _for_estimate(self, allowance: float) -> list[Order]:
        """Give each part of the round to the length whose contexts would explain most of the doubt that is left."""
        offer, series, prices = self._offer, self._series, self._offer.price_with_beginnings
        noise = (self._scores * (1 - self._scores)).mean(axis=0) * (1 - series.ease_correlation**2) + 1e-3
        margins = series.bar.margins(self._scores, self._baselines[:, None])
        reaches = self._reaches.clip(*self._ends)
        reaches[self._reaches > np.log2(self._lengths[-1])] += _NO_FALL_APART
        covariance = np.cov(np.column_stack([margins, reaches]), rowvar=False, bias=True)
        # Every context also takes a place in the round, so that short lengths cannot make the round endless.
        places = max(offer.at_once, series.fit.tallies.sizes.sum() / np.mean(offer.worth(offer.sizes)) / 2)
        shares = np.minimum(allowance / _PARTS / prices, places / _PARTS)
        # By the length that is bought: the root of the precision with which it measures the score at each length.
        roots = np.sqrt(_AHEAD * shares[:, None] * offer.worth(np.diag(offer.sizes) + offer.in_beginnings) / noise)
        possible = ~offer.closed & (prices <= allowance)
        wanted = np.zeros(self._count)
        for _ in range(_PARTS):
            seen = roots[:, :, None] * covariance[:-1]
            weights = np.linalg.solve(seen[..., :-1] * roots[:, None] + np.eye(self._count), seen)
            gains = np.where(possible, (seen[..., -1] * weights[..., -1]).sum(axis=1), 0)
            if gains[best := gains.argmax()] > 1e-9:
                wanted[best] += shares[best]
            covariance -= seen[best].T @ weights[best]
        return self._whole(wanted, offer.sizes, beginnings=True)

    def _trials_from(self) -> Floats:
        """By length, the independent trials of that length or longer."""
        tallies = self._series.fit.tallies
        return np.array([tallies.sizes[tallies.lengths >= length].sum() for length in self._lengths])

    def _for_no_fall(self, spare: float, allowance: float) -> list[Order]:
        """Give the longest length that can have them the trials that it takes to say that it probably holds."""
        offer, prices = self._offer, self._offer.price(self._offer.sizes)
        had = self._trials_from()
        needed = max(FEWEST_TRIALS, 0 if self._seeks_bounds else 1.3 * had[-1])
        missing = np.ceil(np.maximum(needed - had, 0) / offer.worth(offer.sizes))
        possible = np.flatnonzero(~offer.closed & (missing * prices <= spare))
        wanted = np.zeros(self._count)
        for index in possible[-1:]:
            wanted[index] = min(missing[index], np.ceil(allowance / prices[index]))
        return self._whole(wanted, offer.sizes)

    def _for_bounds(self, allowance: float) -> list[Order]:
        (costs, sizes), wanted = self._costs(), np.zeros(self._count)
        for side, index in (self._towards_precision(costs) or self._within_budget(costs)).items():
            # Enough for half of the curves under which the claim can be shown at all.
            if len(possible := np.sort(costs[:, side, index][costs[:, side, index] <= self._left])):
                wanted[index] += min(possible[len(possible) // 2], allowance) / self._offer.price(sizes)[index]
        return self._whole(np.where(wanted > 0, np.maximum(np.ceil(wanted), 2), 0), sizes)

    def _whole(self, wanted: Floats, sizes: Floats, *, beginnings: bool = False) -> list[Order]:
        """Round to whole contexts that the budget pays for, the shortest first."""
        offer, left, orders = self._offer, self._left, []
        prices = offer.price_with_beginnings if beginnings else offer.price(sizes)
        for index in np.flatnonzero(wanted > 0):
            if contexts := int(min(max(round(wanted[index]), 1), left // prices[index])):
                shorter = self._lengths[offer.in_beginnings[index] > 0].tolist() if beginnings else []
                orders.append(Order(int(self._lengths[index]), contexts, math.ceil(sizes[index]), tuple(shorter)))
                left -= contexts * prices[index]
        return orders

    def _costs(self) -> tuple[Floats, Floats]:
        """By likely curve, side and length: the tokens still needed to show it. And by length, a context's problems."""
        bar, scores = self._series.bar, self._scores
        # An absolute bar takes no notice of a problem's baseline.
        baselines = self._baselines[:, None] if bar.share > 0 else np.zeros((len(scores), 1))
        together = self._series.ease_correlation**2 * (np.minimum(scores, baselines) - scores * baselines)
        both = scores * baselines + together
        odds = np.stack([both, scores - both, baselines - both, 1 - scores - baselines + both], axis=-1)
        margins, offer = bar.margins(_SCORES, _BASELINES), self._offer
        alone = np.stack([(odds @ bar.gains(margins, side)).max(axis=-1) for side in (HOLDS, FAILS)], axis=1)
        # A context is one bet, which gains no more than its mean margin would without any noise. So where scores vary
        # little, further problems in it add only to its price.
        steady = np.stack([bar.gains(odds @ margins, side)[..., 0] for side in (HOLDS, FAILS)], axis=1)
        sizes = np.minimum(offer.sizes, np.ceil(np.median(steady.max(axis=1) / alone.max(axis=1).clip(1e-9), axis=0)))
        growth = np.minimum(alone * offer.worth(sizes := sizes.clip(1)), steady)
        rates = np.minimum(offer.price(sizes) / np.maximum(growth, 1e-15), _NEVER)

        index = np.arange(self._count)
        known = np.stack([index <= self._low, index >= self._high])
        # The half is for the capital that sits with the losing bettors.
        needed = np.maximum(CUTOFF - self._evidence, 0) + 0.5
        return np.where(known, 0.0, np.where(known[::-1] | self._offer.closed, _NEVER, rates * needed)), sizes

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
