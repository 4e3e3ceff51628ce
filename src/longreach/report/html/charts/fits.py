"""A reach's fitted curve of score against length, with its 90% band."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from longreach.analysis.conditions import ConditionSummary
from longreach.analysis.reach import Reach

_STEPS = 32
#: No fitted curve quite touches 0 or 100%, so a measured interval may miss the band by this much.
_SLACK = 0.02


@dataclass(frozen=True)
class FittedCurve:
    """At each length, the median of the likely curves and the ends of their 90% range."""

    lengths: Sequence[int]
    lows: Sequence[float]
    scores: Sequence[float]
    highs: Sequence[float]


def fitted_curve(reach: Reach, rows: Sequence[ConditionSummary], start: float) -> FittedCurve | None:
    """Return the curve from the length `start` to the longest length that the fit rests on.

    There is none where the reach is withheld or fewer than two lengths count for the fit. Nor is there where the
    interval of one of the measured `rows` misses the band: the curves never rise, and so cannot follow every model.
    """
    if reach.state == "withheld" or not reach.is_curve:
        return None
    series = reach.grounds.series
    counted = series.lengths[series.trusted]
    if len(counted) < 2:
        return None
    first, last = min(max(start, series.baseline_tokens), counted[0]), counted[-1]
    measured = {row.condition.length: row for row in rows if first <= row.condition.length <= last}
    lengths = sorted({*np.geomspace(first, last, _STEPS).round().astype(int).tolist(), *measured})
    _, draws = reach.fitted(np.array(lengths))
    lows, scores, highs = np.quantile(draws, [0.05, 0.5, 0.95], axis=0).tolist()
    for length, low, high in zip(lengths, lows, highs, strict=True):
        if (row := measured.get(length)) and ((row.low or 0) > high + _SLACK or (row.high or 0) < low - _SLACK):
            return None
    return FittedCurve(lengths, lows, scores, highs)
