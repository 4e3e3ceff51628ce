"""How likely each curve is: for one series, and for the weakest of several."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from longreach.analysis.curves import CELLS, EDGES, PRIOR, REACHES, Fit
from longreach.analysis.intervals import Floats

#: Among several series of one model, the chance that each follows the weakest one's curve, with its prior weight.
_ALIKE = {1.0: 0.35, 0.5: 0.3, 0.1: 0.35}


@dataclass(frozen=True, eq=False)
class Posterior:
    #: By curve. They add up to 1.
    weights: Floats

    @classmethod
    def of(cls, fit: Fit) -> "Posterior":
        weights = PRIOR * fit.likelihood
        return cls(weights / weights.sum())

    @cached_property
    def _by_cell(self) -> Floats:
        return _by_cell(self.weights)

    def fall_by(self, length: int) -> float:
        """The probability that the reach is shorter than `length`."""
        return float(self._by_cell[np.log2(length) > REACHES].sum())

    def quantiles(self, shares: Sequence[float], low: float = 1, high: float = np.inf) -> list[float]:
        """Quantiles of the reach in tokens, given that it lies from `low` to `high`. No limit is infinity."""
        edges = np.clip(EDGES, *np.log2([low, high]))
        total = np.append(0, ((self._by_cell[:-1] + 1e-9) * np.diff(edges) / np.diff(EDGES)).cumsum())
        whole = total[-1] + (self._by_cell[-1] if np.isinf(high) else 0)
        found: list[float] = (2 ** np.interp(np.array(shares) * whole, total, edges, right=np.inf)).tolist()
        return found


def weakest_of(fits: Sequence[Fit]) -> tuple[Posterior, list[Posterior]]:
    """Return the posterior of the shortest reach among these series, and each series' own in the light of the others.

    The least of several noisy estimates would be too short. So the weakest curve has the prior that a lone series has.
    At least one series follows it, and each of the others follows it too or has a curve of its own that is no shorter.
    """
    likelihoods = np.array([fit.likelihood for fit in fits])
    no_shorter = np.array([_from_cell_on(PRIOR * own) for own in likelihoods])
    otherwise = (no_shorter / _from_cell_on(PRIOR))[:, CELLS]
    logs, following = [], []
    for alike, weight in _ALIKE.items():
        either = alike * likelihoods + (1 - alike) * otherwise
        follows = (alike * likelihoods / either).clip(1e-200, 1 - 1e-15)
        some = -np.expm1(np.log1p(-follows).sum(axis=0))
        logs.append(np.log(weight * PRIOR * some / (1 - (1 - alike) ** len(fits))) + np.log(either).sum(axis=0))
        following.append(np.minimum(follows / some, 1))
    joint = np.exp(np.array(logs) - np.max(logs))
    joint /= joint.sum()
    weakest = joint.sum(axis=0)
    each = []
    for own, totals, follower in zip(likelihoods, no_shorter, np.einsum("ac,asc->sc", joint, following), strict=True):
        apart = (_by_cell(np.maximum(weakest - follower, 0)) / totals).cumsum()
        each.append(Posterior(follower + PRIOR * own * apart[CELLS]))
    return Posterior(weakest), each


def _by_cell(weights: Floats) -> Floats:
    return np.bincount(CELLS, weights, len(REACHES)).astype(float)


def _from_cell_on(weights: Floats) -> Floats:
    return _by_cell(weights)[::-1].cumsum()[::-1]
