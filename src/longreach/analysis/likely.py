"""The best estimate of a reach, and the range in which it likely lies."""

from dataclasses import dataclass

import numpy as np

from longreach.analysis.curves import EDGES, by_cell, quantiles
from longreach.analysis.intervals import Floats, Ints

#: No curve of the family is the true one, so the posterior is flattened by this power.
_TEMPERING = 0.8
#: An end of the range moves out to a length that was tried within this factor of it.
_SNAP = 1.15


@dataclass(frozen=True)
class LikelyReach:
    """The median of the reach, and its 90% range. Unlike a reach's bounds, these assume a family of curves."""

    tokens: int
    low: int
    high: int


def likely_reaches(
    weights: Floats, lengths: Ints, counts: Floats, margins: Floats, low: Floats, high: Floats
) -> list[LikelyReach | None]:
    """Estimate each search's reach within its guaranteed bounds, or give None where no fall was seen.

    A fall is seen where a length scored under the bar, and the reach more likely than not lies within the lengths
    tried. `counts` and `margins` are by search and length: the number of trials, and the sum of their margins. An open
    upper bound is infinite.
    """
    mass = by_cell(weights) ** _TEMPERING
    found: list[LikelyReach | None] = []
    for row, (tokens, least, most) in enumerate(quantiles(mass, [0.5, 0.05, 0.95], low, high)):
        tried = lengths[counts[row] > 0]
        if np.isinf(high[row]):
            if not (margins[row] < 0).any() or tokens > tried[-1]:
                found.append(None)
                continue
            # Curves that never cross the bar within a few doublings would otherwise set the range's end.
            end = np.minimum(4.0 * tried[-1:], 2 ** EDGES[-1])
            tokens, least, most = quantiles(mass[row, None], [0.5, 0.05, 0.95], low[row, None], end)[0]
        # Between two lengths that were tried, a cliff may stand anywhere.
        least = min(least, max(tried[tried <= tokens], default=least))
        most = max(most, min(tried[tried > tokens], default=most))
        least = max((n for n in tried.tolist() if least / _SNAP <= n <= least), default=_round(least))
        most = min((n for n in tried.tolist() if most <= n <= most * _SNAP), default=_round(most))
        least, tokens, most = np.sort(np.clip([least, _round(tokens), most], low[row], high[row])).tolist()
        found.append(LikelyReach(int(tokens), int(least), int(most)))
    return found


def _round(tokens: float) -> int:
    return int(float(f"{tokens:.2g}"))
