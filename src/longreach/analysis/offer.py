"""What a search can buy: contexts of each length, with the trials that share one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from longreach.analysis.intervals import Flags, Floats, Ints

#: A context's beginnings are asked down to this share of its length.
_SHORTEST_BEGINNING = 0.24
#: A beginning repeats some of its context's luck, so it is asked only for this share of the context's price, or less.
_BEGINNING_PRICE = 0.08


@dataclass(frozen=True)
class Sharing:
    """By length, the terms on which further trials stand in a context. Prices are in tokens at the full price."""

    #: Of a further trial without its baseline, in the budget, and of a baseline.
    further: Floats
    baseline: float
    #: What a further trial with its baseline really costs, in dollars or in seconds, as a share of the first.
    effort: Floats
    #: How many problems a context has room for.
    capacity: Floats
    #: Of the scores within a context; above 0.
    correlation: float
    #: The lengths that the beginning of a longer context can serve, and how many pieces of evidence must lie in it.
    beginnings: Flags
    pieces: int = 1

    def worth(self, trials: Floats) -> Floats:
        """How many independent trials so many in one context are worth."""
        return trials / (1 + np.maximum(trials - 1, 0) * self.correlation)

    @cached_property
    def sizes(self) -> Floats:
        """The trials to a context that give the least error for their cost, as in any cluster sample."""
        best = np.sqrt((1 - self.correlation) / self.correlation * np.maximum(1 / self.effort - 1, 0))
        sizes: Floats = np.minimum(best.round(), self.capacity).clip(1)
        return sizes


@dataclass(frozen=True)
class Offer:
    lengths: Ints
    #: Of one trial in a context of its own, with its reply and its baseline, in tokens at the full price.
    prices: Floats
    #: Lengths at which more trials would teach nothing.
    closed: Flags
    #: How many contexts keep the server busy.
    at_once: int = 32
    sharing: Sharing | None = None

    @cached_property
    def sizes(self) -> Floats:
        """By length, the problems to a context that suit an estimate."""
        return self.sharing.sizes if self.sharing else np.ones(len(self.lengths))

    def worth(self, trials: Floats) -> Floats:
        return self.sharing.worth(trials) if self.sharing else trials

    def price(self, sizes: Floats) -> Floats:
        """By length, the price of a context with so many problems, asked at that length alone."""
        return (
            self.prices + (sizes - 1) * (self.sharing.further + self.sharing.baseline) if self.sharing else self.prices
        )

    @cached_property
    def in_beginnings(self) -> Floats:
        """By a context's length and a shorter one: the trials that its beginning is expected to give there."""
        shares = self.lengths[None, :] / self.lengths[:, None]
        if not self.sharing:
            return np.zeros_like(shares)
        trials = self.sizes[:, None] * shares**self.sharing.pieces
        served = (shares >= _SHORTEST_BEGINNING) & (shares < 1) & self.sharing.beginnings & ~self.closed
        cheap = self.sharing.further * trials <= _BEGINNING_PRICE * self.price(self.sizes)[:, None]
        return np.where(served & cheap & (trials >= 1), trials, 0)

    @cached_property
    def price_with_beginnings(self) -> Floats:
        return self.price(self.sizes) + (self.in_beginnings @ self.sharing.further if self.sharing else 0)
