"""Remedies that compete on the same problems: which to try further, and whose gain is clear."""

import math
from collections.abc import Mapping
from dataclasses import replace

from longreach.analysis.cells import Cell, filled
from longreach.analysis.effects import Effect, paired_effect
from longreach.core.results import Condition

#: The standard deviation of the difference between two right-or-wrong answers to a problem, where a model is failing.
PAIR_SPREAD = 0.55
#: A gain is clear at this one-sided level, and with many remedies at the second, shared among them. They are set
#: against the same direct answers and most are dropped early. benchmarks/verdicts.py measures how often a useless one
#: passes.
_LEVEL, _SHARED_LEVEL = 0.0165, 0.1
#: A contest ends early only on far more than that, so that looking after each round adds little to the chance of a
#: fluke.
_DECISIVE = 0.002
#: Before its trials, a remedy's gain is taken to be about this, give or take the second.
_USUAL_GAIN, _GAINS_SPREAD = 0.03, 0.17
#: A remedy is dropped once it can hardly gain this much, and rests while another's prospect is better by the second.
_WORTH_HAVING, _BEHIND = 0.1, 0.04
#: The usual variance of an answer's score where a model is failing, and the correlation of two answers to one problem.
_SCORE_VARIANCE, _PAIRING = 0.2, 0.35
#: A prospect counts for this much less for each further multiple of the direct price.
_PRICE_PENALTY = 0.04


def gains(cells: Mapping[Condition, Cell]) -> list[Effect]:
    """Measure each remedy among these conditions against asking directly."""
    remedies = (condition for condition in cells if not condition.is_direct and condition.directly in cells)
    found = list(filter(None, (paired_effect("strategy", cells[c], [cells[c.directly]]) for c in remedies)))
    level = min(_LEVEL, _SHARED_LEVEL / max(len(found), 1))
    return [replace(effect, clear=effect.p / 2 <= level) for effect in found]


def contenders(cells: Mapping[Condition, Cell], prices: Mapping[Condition, float]) -> list[Condition]:
    """Choose the remedies that deserve more problems, the likeliest first. `prices` are multiples of the direct one."""
    found = gains(cells)
    if any(effect.difference > 0 and effect.p / 2 <= _DECISIVE and not effect.doubtful for effect in found):
        return []
    prospects = {c: _prospect(cells[c], cells[c.directly]) for c in (e.condition for e in found) if c in prices}
    ranks = {c: gain - _PRICE_PENALTY * (prices[c] - 1) for c, gain in prospects.items() if gain >= _WORTH_HAVING}
    ranked = sorted(ranks, key=lambda condition: -ranks[condition])
    return [condition for condition in ranked if ranks[condition] >= ranks[ranked[0]] - _BEHIND]


def _prospect(cell: Cell, direct: Cell) -> float:
    """A hopeful estimate of a remedy's gain, with its unscored trials counted against it.

    The direct answers to its few problems are mostly luck, so it is mostly set against all the direct answers.
    """
    same = filled(direct.scores[cell.holds(direct.problems)], direct.mean).mean()
    gain = float(filled(cell.scores, 0).mean() - _PAIRING * same - (1 - _PAIRING) * direct.mean)
    seen, before = 1 / (_SCORE_VARIANCE / len(cell.scores) + _SCORE_VARIANCE / len(direct.scores)), 1 / _GAINS_SPREAD**2
    return (gain * seen + _USUAL_GAIN * before) / (seen + before) + 1 / math.sqrt(seen + before)
