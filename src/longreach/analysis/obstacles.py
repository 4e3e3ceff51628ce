"""What kept a run from showing more, and what going on would take. That is never the model's reach."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from longreach.analysis.cells import Cell
from longreach.analysis.reach import Reach
from longreach.analysis.reach_answers import two_figures
from longreach.analysis.run_records import Records
from longreach.analysis.sample_sizes import trials_to_settle
from longreach.analysis.weakest import Weakest
from longreach.core.results import Condition

Obstacle: TypeAlias = Literal[
    "no_lengths",  # Only the baseline was asked for.
    "unscored",  # Too many trials have no score.
    "unchecked",  # The server may have cut the prompts that were missed.
    "too_hard",  # The model fails with no filler.
    "low_bar",  # Guessing meets the absolute bar.
    "high_bar",  # The model misses the absolute bar with no filler.
    "server",  # It did not take longer prompts.
    "text",  # There is too little of it for longer prompts.
    "budget",
    "samples",
    "problems",  # A data set is used up.
    "lengths",  # No longer length was asked for.
    "window",  # No longer prompt fits.
]

#: A run cannot score its trials where this share of them gets no score.
UNSCORABLE = 0.2
#: A test that reaches this share of the window has tested all of it.
_WHOLE_WINDOW = 0.85
#: A search spends this many times the tokens of the trials that settle it, since it does not know their length. A
#: profile has its other stages to pay for too.
_SEARCH_OVERHEAD, _PROFILE_OVERHEAD = 1.5, 2.5


@dataclass(frozen=True)
class Cost:
    tokens: int
    #: None where the price is unknown or nothing.
    dollars: float | None

    @classmethod
    def of(cls, tokens: float, cells: Mapping[Condition, Cell]) -> "Cost":
        """Price prompt tokens at the rate of a model's longest direct trials."""
        paid = [t for cell in cells.values() for t in cell.trials if t.condition.is_direct and t.input_tokens]
        longest = max((trial.condition.length for trial in paid), default=0)
        paid = [trial for trial in paid if trial.cost and 2 * trial.condition.length >= longest]
        rate = sum(trial.cost or 0 for trial in paid) / max(sum(trial.input_tokens for trial in paid), 1)
        return cls(two_figures(tokens), tokens * rate or None)


@dataclass(frozen=True)
class Settling:
    """The further trials that usually settle whether `length` holds."""

    length: int
    #: For each task or condition.
    trials: int
    cost: Cost


def obstacle(joint: Weakest, cells: Mapping[Condition, Cell], records: Records) -> Obstacle | None:
    """None where a limit was found and more trials would not place it better."""
    if not joint.reaches:
        return "no_lengths" if any(cell.sample for cell in cells.values()) else "unscored"
    reaches, kind = joint.measured or joint.reaches[:1], joint.answer.kind
    endings = {search.ending for reach in reaches if (search := records.search(reach.condition))}
    too_few: Obstacle = "budget" if endings else "samples"
    if not joint.measured:
        return _why_withheld(reaches[0]) or too_few
    if kind == "limit":
        if not joint.answer.estimate:
            return too_few if endings else "lengths"
        return "budget" if "budget" in endings else None
    longest = max(reach.longest or 0 for reach in reaches)
    if any(reach.grounds.series.unchecked and reach.dip for reach in reaches):
        return "unchecked"
    if "unscored" in endings or not all(reach.grounds.series.trusted.all() for reach in reaches):
        return "unscored"
    if "problems" in endings:
        return "problems"
    if kind == "unsettled" or (joint.answer.holds or 0) < _farthest(reaches, records):
        return too_few
    if limited := next((reach for reach in reaches if reach.limit), None):
        return _limiter(limited)
    if any(search.text_limit for reach in reaches if (search := records.search(reach.condition))):
        return "text"
    window = records.windows.get(reaches[0].condition.model)
    return "window" if window and longest >= _WHOLE_WINDOW * window else "lengths"


def _why_withheld(reach: Reach) -> Obstacle | None:
    baseline, why = reach.grounds.series.baseline, reach.grounds.withheld
    if why == "low_bar":
        return "low_bar"
    if why == "high_bar" and (base := reach.grounds.baseline) and base.high < (reach.absolute or 0):
        return "high_bar"
    if why == "no_baseline" or (baseline and baseline.unscored >= UNSCORABLE):
        return "unscored"
    if why == "near_chance" and (reach.baseline or 0) <= (1 + reach.chance) / 2:
        return "too_hard"
    if why == "unpaired" and reach.limit:
        return _limiter(reach)
    return "unscored" if why == "unpaired" and reach.grounds.series.asked else None


def _limiter(reach: Reach) -> Obstacle:
    return "text" if reach.grounds.series.text_ran_out else "server"


def _farthest(reaches: Sequence[Reach], records: Records) -> int:
    """The longest length that all the searches may try, or that all of a grid's conditions have a score at."""
    searches = (records.search(reach.condition) for reach in reaches)
    return min((s and s.longest) or reach.longest or 0 for s, reach in zip(searches, reaches, strict=True))


def settling(joint: Weakest, cells: Mapping[Condition, Cell], records: Records) -> Settling | None:
    """Work out what it takes to tell whether the farthest length holds. None where a limit is known."""
    if not joint.measured or joint.answer.kind == "limit":
        return None
    length, reach = _farthest(joint.measured, records), joint.measured[0]
    baselines, scores = reach.fitted(np.array([length]))
    baseline = float(np.median(baselines))
    bar = reach.grounds.series.bar.at(baseline)
    trials = int(np.median([trials_to_settle(score, bar, baseline) for score in scores[:, 0].tolist()]))
    overhead = _SEARCH_OVERHEAD if records.search(reach.condition) else 1
    overhead = _PROFILE_OVERHEAD if records.is_profiled(reach.condition.model) else overhead
    cost = Cost.of(overhead * trials * length * len(joint.measured), cells)
    return Settling(length, trials, _when_shared(cost, reach) if reach.condition.share_context else cost)


def _when_shared(cost: Cost, reach: Reach) -> Cost:
    """Trials that share a context are worth less, and the server reads only part of their tokens."""
    series = reach.grounds.series
    trials, tallies = series.cells[-1].trials, series.fit.tallies
    times = max(len(trials) / max(float(tallies.sizes[-1]), 1), 1)
    read = 1 - sum(trial.cached_tokens for trial in trials) / max(sum(trial.input_tokens for trial in trials), 1)
    if cost.dollars:
        return Cost(two_figures(cost.tokens * times), cost.dollars * times)
    return Cost(two_figures(cost.tokens * times * read), None)
