"""Simulated models, and many grids or searches on them at once. The bets and the planner are the product's own."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from longreach.analysis.betting import CUTOFF, FAILS, HOLDS, STAKES, Bar, bounds, evidence, pools
from longreach.analysis.curves import BASELINES, SCORES, curves_for
from longreach.analysis.likely import likely_reaches
from longreach.analysis.search import BASELINE_ROUND, SHORTEST, Offer, Planner, Standing, ladder

THRESHOLD = 0.85
LONGEST = 128_000
BASELINE_TOKENS = 100
GRID = 1000 * 2 ** np.arange(8)


def _logistic(slope):
    return lambda x: 1 / (1 + (1 / THRESHOLD - 1) * x**slope)


#: The share of the baseline's score above chance that is kept at x times the length where the shape turns.
SHAPES: dict[str, Callable] = {
    "gentle": _logistic(1),
    "steep": _logistic(4),
    "cliff": lambda x: np.where(x <= 1, 1.0, 0.0),
    "ledge": lambda x: np.where(x <= 1, 1.0, 0.6),
    "linear": lambda x: np.maximum(1 - (1 - THRESHOLD) * x, 0),
    "flat": np.ones_like,
    "plateau 82%": lambda x: np.where(x <= 1, 1.0, 0.82),
    "plateau 87%": lambda x: np.where(x <= 1, 1.0, 0.87),
    "87%, then cliff": lambda x: np.where(x <= 1 / 8, 1.0, np.where(x <= 1, 0.87, 0.0)),
}


@dataclass(frozen=True)
class Model:
    shape: str
    turn: int
    baseline: float = 1.0
    chance: float = 0.0
    #: The share of problems whose difficulty is the same at every length; the others fail independently.
    shared: float = 0.5
    longest: int = LONGEST

    @property
    def reach(self):
        return self.turn if SHAPES[self.shape](np.array(1e9)) < THRESHOLD else np.inf

    @property
    def bar(self):
        return Bar.of(THRESHOLD, None, self.chance)

    def kept(self, lengths):
        return SHAPES[self.shape](np.asarray(lengths) / self.turn)

    def outcomes(self, lengths):
        """Every pattern of right and wrong over the baseline and these lengths, and its probability."""
        scores = np.array([self.baseline, *(self.chance + (self.baseline - self.chance) * self.kept(lengths))])
        patterns = np.array(list(product((1.0, 0.0), repeat=len(scores))))
        apart = np.where(patterns, scores, 1 - scores).prod(axis=1)
        alike = np.where(patterns, scores, 1).min(axis=1) - np.where(patterns, 0, scores).max(axis=1)
        return patterns, (1 - self.shared) * apart + self.shared * np.maximum(alike, 0)


@dataclass(frozen=True)
class Results:
    #: For each run; 0 and infinity where a bound is open.
    low: np.ndarray
    high: np.ndarray
    tokens: np.ndarray
    #: Of searches: each one's estimate or None, and its number of rounds.
    likely: list | None = None
    rounds: np.ndarray | None = None

    @classmethod
    def of(cls, lengths, shown, tokens):
        low, high = bounds(shown)
        edges = np.array([0, *lengths, np.inf])
        return cls(edges[low + 1], edges[high + 1], np.broadcast_to(tokens, low.shape))

    def coverage(self, reach):
        return float(((self.low <= reach) & (reach <= self.high)).mean())

    @property
    def width(self):
        """The median factor between the bounds. An open bound counts as one doubling beyond the lengths."""
        return float(np.median(np.minimum(self.high, 2 * LONGEST) / np.maximum(self.low, SHORTEST / 2)))


def grid_shown(model, patterns, counts):
    """What grids show that had each pattern so many times. Every problem is run at every length."""
    margins = model.bar.margins(patterns[:, 1:], patterns[:, :1])
    members = pools(GRID)
    means = np.einsum("pm,slwm->pslw", margins, members / members.sum(axis=-1, keepdims=True))
    gains = np.stack([model.bar.gains(means[:, side], side) for side in (HOLDS, FAILS)], axis=1)
    return evidence(np.tensordot(counts.astype(float), gains, 1)) >= CUTOFF


def run_grids(model, samples, runs, rng):
    patterns, odds = model.outcomes(GRID)
    shown = grid_shown(model, patterns, rng.multinomial(samples, odds, size=runs))
    return Results.of(GRID, shown, samples * (GRID.sum() + BASELINE_TOKENS))


@dataclass(frozen=True)
class Sharing:
    """Problems to a context, the correlation of their scores, and the price of a cached token."""

    size: int = 1
    correlation: float = 0.0
    cached: float = 0.1

    @property
    def worth(self):
        return self.size / (1 + (self.size - 1) * self.correlation)

    def draw(self, odds, rng):
        """Count the four outcomes in each context, whose own chances scatter around `odds`."""
        if self.correlation:
            odds = rng.gamma(odds * (1 / self.correlation - 1)) + 1e-300
        return rng.multinomial(self.size, odds / odds.sum(axis=-1, keepdims=True))


UNSHARED = Sharing()


def run_searches(model, budget, runs, rng, precision=2.0, sharing=UNSHARED):
    """Searches with their stopping rule. Every trial has a fresh problem, which is also run as a baseline."""
    lengths = ladder(SHORTEST, model.longest, precision)
    prices = lengths * (1 + (sharing.size - 1) * sharing.cached) + sharing.size * BASELINE_TOKENS
    planner = Planner(Offer(lengths, prices, sharing.worth), model.bar, model.chance, precision)
    # The columns of `outcomes` have the baseline first, and a tally has the score first.
    odds = np.array([model.outcomes([length])[1][[0, 2, 1, 3]] for length in lengths]).clip(0, None)
    margins = model.bar.margins(SCORES, BASELINES)
    members = pools(lengths).astype(float)

    tallies, right = np.zeros((runs, len(lengths), 4)), rng.binomial(BASELINE_ROUND, model.baseline, runs)
    baselines = np.stack([right, BASELINE_ROUND - right], axis=1)
    spent, rounds = np.full(runs, float(BASELINE_ROUND * BASELINE_TOKENS)), np.ones(runs)
    wealth = np.zeros((runs, 2, len(lengths), len(STAKES)))

    def standing(rows):
        found = evidence(np.einsum("slpm,rsmk->rslpk", members, wealth[rows], optimize=True))
        found *= tallies[rows].any(axis=2)[:, None]
        closed = np.zeros((len(rows), len(lengths)), dtype=bool)
        counted = tallies[rows] * sharing.worth / sharing.size
        return Standing(counted, baselines[rows], found, closed, spent[rows], budget - spent[rows])

    live = np.arange(runs)
    while len(live):
        sizes = planner.choose(standing(live))
        live, sizes = live[sizes.any(axis=1)], sizes[sizes.any(axis=1)]
        row, index = np.nonzero(sizes)
        if sharing.size == 1:
            drawn = rng.multinomial(sizes[row, index], odds[index])
            gains = [drawn @ model.bar.gains(margins, side) for side in (HOLDS, FAILS)]
        else:
            row, index = (np.repeat(numbers, sizes[row, index]) for numbers in (row, index))
            drawn = sharing.draw(odds[index], rng)
            gains = [model.bar.gains(drawn @ margins / sharing.size, side) for side in (HOLDS, FAILS)]
        np.add.at(tallies, (live[row], index), drawn)
        for side in (HOLDS, FAILS):
            np.add.at(wealth[:, side], (live[row], index), gains[side])
        spent[live] += sizes @ prices
        rounds[live] += 1
        live = live[~planner.settled(standing(live))]

    end = standing(np.arange(runs))
    found = Results.of(lengths, end.shown, spent)
    # Where the bounds cross, a summary answers with the first fall.
    low = np.where(found.low < found.high, np.maximum(found.low, BASELINE_TOKENS), BASELINE_TOKENS)
    weights = curves_for(lengths, model.bar, model.chance).weights(end.tallies, end.baselines)
    likely = likely_reaches(weights, lengths, end.tallies.sum(axis=2), end.tallies @ margins, low, found.high)
    return replace(found, likely=likely, rounds=rounds)
