"""How many trials it takes to settle a question, for planning and for saying what more would cost."""

import math
from typing import NamedTuple

from longreach.analysis.betting import Bar
from longreach.analysis.reach_answers import FEWEST_TRIALS
from longreach.analysis.remedy_contest import PAIR_SPREAD

#: A paired difference of this many standard errors is found about half of the time, and of the second four times in
#: five.
_FOUND_AT_TIMES, _FOUND = 2.2, 3.0
#: A score this many standard errors from the bar usually settles on which side of it a length is.
_SETTLING = 1.5
#: The baselines for which a budget's likely results are given: a good one, and that of a usual question set.
GOOD_BASELINE, USUAL_BASELINE = 0.95, 0.75
#: A search usually gets a result at a length on so many times the tokens of the trials that would settle that length.
#: benchmarks/verdicts.py measures how often it does.
_FOR_NO_FALL, _FOR_STEEP, _FOR_GENTLE = 2.5, 2.5, 6.0
#: A steep fall shows where the prompt can be this many times as long, and a gentle one at the second.
_STEEP_ROOM, _GENTLE_ROOM = 2, 5


class UsualResults(NamedTuple):
    """The longest lengths at which a search more often than not finds no fall, or places one within a factor of 2."""

    no_fall: float
    steep: float
    gentle: float


def usual_results(tokens: float, longest: int | None, bar: Bar, baseline: float) -> UsualResults | None:
    """What a search on so many tokens usually finds; None where the baseline is under the bar."""
    if (kept := bar.at(baseline)) >= baseline:
        return None
    length, most = tokens / trials_to_settle(baseline, kept, baseline), 0.9 * (longest or math.inf)
    return UsualResults(
        min(length / _FOR_NO_FALL, most),
        min(length / _FOR_STEEP, most / _STEEP_ROOM),
        min(length / _FOR_GENTLE, most / _GENTLE_ROOM),
    )


def trials_to_settle(score: float, bar: float, baseline: float) -> int:
    """Count the trials of one length that usually tell a true `score` from the bar.

    A score nearer to the bar than half of the baseline's margin is counted as that far, since it may never be told.
    """
    gap = max(abs(score - bar), abs(baseline - bar) / 2, 0.02)
    return max(math.ceil(_SETTLING**2 * max(score * (1 - score), 0.03) / gap**2), FEWEST_TRIALS)


def pairs_to_show(difference: float) -> int:
    """Count the problems below which a paired difference of this size would more often be missed than found."""
    return math.ceil((_FOUND_AT_TIMES * PAIR_SPREAD / max(difference, 0.01)) ** 2)


def difference_shown_by(pairs: int) -> float:
    """The paired difference that so many problems show four times in five."""
    return _FOUND * PAIR_SPREAD / math.sqrt(max(pairs, 1))
