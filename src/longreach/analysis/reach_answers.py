"""The three kinds of answer to how long a prompt may be: a limit, no fall up to a length, or not settled."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from longreach.analysis.curves import Tallies
from longreach.analysis.posterior import Posterior

#: A limit is given where a fall within the lengths tried is this probable. benchmarks/verdicts.py is the ground for it.
LIKELY_FALL = 0.7
#: A length probably holds where a fall by then is no more probable than this, and so many trials are of that length or
#: longer.
_UNLIKELY_FALL, FEWEST_TRIALS = 0.1, 10
#: Above this probability, a fall at the greater lengths is too much in doubt to say that none was seen.
_POSSIBLE_FALL = 0.3
#: An end of the range moves out to a length that was tried within this factor of it.
_SNAP = 1.15


@dataclass(frozen=True)
class LikelyReach:
    """The median of the reach, and its 90% range. Unlike a reach's bounds, these assume a family of curves."""

    tokens: int
    low: int
    #: None where the range takes in models with no limit at the lengths tried.
    high: int | None


@dataclass(frozen=True)
class ReachAnswer:
    kind: Literal["limit", "no_fall", "unsettled"] = "unsettled"
    #: Of a limit, unless only one length was tried.
    estimate: LikelyReach | None = None
    #: The longest length tried that probably holds, or is shown to.
    holds: int | None = None
    #: The probability of a fall within the lengths tried.
    fall_probability: float | None = None


@dataclass(frozen=True)
class Bounds:
    """What is guaranteed, and so binds an estimate."""

    #: The baseline's size, or the longest length shown to hold.
    low: int
    low_shown: bool
    high: int | None


def answer_of(posterior: Posterior, series: Sequence[Tallies], bounds: Bounds, *, sure: bool) -> ReachAnswer:
    """Read the posterior of one series, or of the weakest of several. With `sure`, the upper bound proves a limit."""
    tried = sorted({length for own in series for length in own.lengths[own.sizes > 0].tolist()})
    shown = bounds.low if bounds.low_shown else None
    if not tried:
        return ReachAnswer("limit" if sure else "unsettled", holds=shown)
    fall = posterior.fall_by(tried[-1])
    covered = min(own.lengths[own.sizes > 0].max(initial=0) for own in series)
    probable = (
        length
        for length in tried
        if length <= covered
        and length < (bounds.high or np.inf)
        and posterior.fall_by(length) <= _UNLIKELY_FALL
        and sum(own.sizes[own.lengths >= length].sum() for own in series) >= FEWEST_TRIALS
    )
    holds = max([*probable, *filter(None, [shown])], default=None)
    if sure or (fall >= LIKELY_FALL and bounds.low < tried[-1]):
        return ReachAnswer("limit", _estimate(posterior, tried, bounds), holds, fall)
    uncounted = any((own.sizes == 0).any() for own in series)
    if holds and not bounds.high and not uncounted and (fall <= _POSSIBLE_FALL or holds == tried[-1]):
        return ReachAnswer("no_fall", None, holds, fall)
    return ReachAnswer("unsettled", None, holds, fall)


def _estimate(posterior: Posterior, tried: Sequence[int], bounds: Bounds) -> LikelyReach:
    ceiling = bounds.high or np.inf
    least, most = posterior.quantiles([0.05, 0.95], bounds.low, ceiling)
    # The estimate says where the fall is, given that there is one. The range also allows for there being none.
    [tokens] = posterior.quantiles([0.5], bounds.low, bounds.high or tried[-1])
    # Between two lengths that were tried, a cliff may stand anywhere.
    least = min(least, max((n for n in tried if n <= tokens), default=least))
    most = max(most, min((n for n in tried if n > tokens), default=most))
    least = max((n for n in tried if least / _SNAP <= n <= least), default=two_figures(least))
    if most > tried[-1] and not bounds.high:
        most = np.inf
    else:
        most = min((n for n in tried if most <= n <= most * _SNAP), default=two_figures(most))
    least, tokens, most = sorted(np.clip([least, two_figures(tokens), most], bounds.low, ceiling).tolist())
    return LikelyReach(int(tokens), int(least), None if np.isinf(most) else int(most))


def two_figures(tokens: float) -> int:
    return int(float(f"{tokens:.2g}"))
