"""Evidence that a length holds or fails, as the wealth of bets against the opposite.

A trial's *margin* is its score less the bar that its own problem's baseline sets. If scores do not rise with
length, a reach beyond L makes the mean margin at least 0 at every length up to L, and a reach short of L makes it
negative from L on. A bet against either cannot be expected to gain, however the lengths were chosen and whenever
the trials stopped, so wealth is evidence. The arrays may have leading axes, for many simulated runs at once.
"""

from dataclasses import dataclass

import numpy as np

from longreach.analysis.intervals import Flags, Floats, Ints

HOLDS, FAILS = 0, 1
#: The log of the wealth that counts as shown. benchmarks/reach_coverage.py is the ground for this value.
CUTOFF = float(np.log(20))
#: The shares of its wealth that each bettor risks on a problem, and each one's share of the starting capital.
STAKES = np.array([0.995, 0.6, 0.33, 0.16, 0.07, 0.025])
_CAPITAL = np.array([0.6, 0.14, 0.11, 0.07, 0.05, 0.03])
#: A bet on a length also draws on the lengths within each of these factors of it, with these shares of the capital.
POOLS = np.array([1.0, 2.05, 4.1, np.inf])
_POOL_CAPITAL = np.array([0.7, 0.12, 0.1, 0.08])


@dataclass(frozen=True)
class Bar:
    """The score to keep: `share` of the baseline's, plus `rest`."""

    share: float
    rest: float

    @classmethod
    def of(cls, threshold: float, absolute: float | None, chance: float) -> "Bar":
        return cls(threshold, (1 - threshold) * chance) if absolute is None else cls(0.0, absolute)

    def at(self, baseline: float) -> float:
        """The score to keep, for a model with this baseline."""
        return self.share * baseline + self.rest

    def margins(self, scores: Floats, baselines: Floats) -> Floats:
        return scores - self.share * baselines - self.rest

    def gains(self, margins: Floats, side: int) -> Floats:
        """The log of what each stake's wealth is multiplied by, along a new last axis."""
        returns = margins / (self.share + self.rest) if side == HOLDS else -margins / (1 - self.rest)
        gains: Floats = np.log1p(returns[..., None] * STAKES)
        return gains


def pools(lengths: Ints) -> Flags:
    """Indexed by side, length, pool and length: whether a bet on the first length draws on the second."""
    ratios = lengths[None, None, :] / lengths[:, None, None]
    return np.stack([(r >= 1) & (r <= POOLS[:, None]) for r in (ratios, 1 / ratios)])


def evidence(wealth: Floats) -> Floats:
    """The log of the total wealth, from the logs for each pool and stake on the last two axes."""
    # Past this the verdict is long settled, and the exponential would overflow.
    each = np.exp(np.clip(wealth, -60, 60))
    total: Floats = np.log(each @ _CAPITAL @ _POOL_CAPITAL)
    return total


def bounds(shown: Flags) -> tuple[Ints, Ints]:
    """From flags by side and length, the index of the longest length that holds and of the shortest that fails.

    Where there is none, the index is one beyond that end.
    """
    count = shown.shape[-1]
    index = np.arange(count)
    low = np.where(shown[..., HOLDS, :], index, -1).max(axis=-1)
    high = np.where(shown[..., FAILS, :], index, count).min(axis=-1)
    return low, high
