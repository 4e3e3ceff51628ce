"""Reach: the longest length up to which the score above chance keeps its share of the baseline's."""

import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from typing import Any, Literal, TypeAlias

import numpy as np

from longreach.analysis.betting import CUTOFF, HOLDS, POOLS, Bar, bounds, evidence
from longreach.analysis.intervals import Floats, Ints, MeanEstimate
from longreach.analysis.posterior import Posterior
from longreach.analysis.reach_answers import Bounds, LikelyReach, ReachAnswer, answer_of
from longreach.analysis.rising_scores import Rise, first_fall
from longreach.analysis.series import Series
from longreach.core.results import Condition

#: Why there is no reach: a bar that guessing meets, or that the baseline misses; a baseline without a score, or too
#: near chance; no problem with a score at the baseline and beyond it; too few problems to show that any length keeps an
#: absolute bar.
Withheld: TypeAlias = Literal["low_bar", "high_bar", "no_baseline", "near_chance", "unpaired", "few_problems"]

#: The baseline must be shown to lie this share of the way from chance to a perfect score.
_ABOVE_CHANCE = 0.05
_DRAWS = 200


@dataclass(frozen=True, eq=False)
class Grounds:
    """What a reach rests on, for its explanation and its chart."""

    #: Up to the first fall.
    series: Series
    withheld: Withheld | None = None
    baseline: MeanEstimate | None = None
    rise: Rise | None = None
    #: The bounds that the scored trials alone would give.
    hopeful: tuple[int | None, int | None] = (None, None)
    posterior: Posterior | None = None


@dataclass(frozen=True)
class Reach:
    #: The axes; its length means nothing.
    condition: Condition
    #: bounded: between `low` and `high`. at_least: no `high`. below: no `low`. withheld: neither.
    state: Literal["bounded", "at_least", "below", "withheld"]
    grounds: Grounds = field(compare=False, repr=False)
    threshold: float
    #: The score to keep, where that was given instead of a share of the baseline's.
    absolute: float | None = None
    baseline: float | None = None
    chance: float = 0.0
    #: The score that the model has to keep.
    bar: float | None = None
    answer: ReachAnswer = field(default_factory=ReachAnswer)
    #: The guaranteed 95% interval, each end None where the data leave it open.
    low: int | None = None
    high: int | None = None
    #: Whether trials showed `low`. If not, it is only the baseline's own size.
    low_shown: bool = False
    #: Scored trials beyond the baseline, and the longest length that has one.
    n: int = 0
    longest: int | None = None
    #: The shortest length that the server did not take whole.
    limit: int | None = None
    #: Whether trials without a score, or misses whose prompt may not have arrived whole, widened the interval.
    doubtful: bool = False
    #: The shortest length tried at which the trend of the scores is under the bar, whether or not that is shown.
    dip: int | None = None
    #: Whether scores clearly rise with length somewhere. The figures are then for the first fall.
    recovers: bool = False
    #: The size of the user's question set, where the figures are for those questions; None where they are general.
    questions: int | None = None
    #: How many questions have evidence that alone is longer than `high`, or without one, than `longest`.
    unfit: int = 0
    #: With `questions`, the reach for other questions and documents like these.
    general: "Reach | None" = None

    @property
    def estimate(self) -> LikelyReach | None:
        """The best estimate with its likely range; None unless a fall is likely."""
        return self.answer.estimate

    @property
    def tokens(self) -> int | None:
        if self.state in ("withheld", "below"):
            return None
        if self.estimate:
            return self.estimate.tokens
        return round(math.sqrt(self.low * self.high)) if self.low and self.high else None

    @property
    def shown_low(self) -> int | None:
        """The longest length that trials show to hold."""
        return self.low if self.low_shown else None

    @property
    def width(self) -> float | None:
        """The factor between the bounds."""
        return self.high / self.low if self.high and self.low else None

    @property
    def is_curve(self) -> bool:
        """Whether several lengths have a score. One alone can fail, but does not say where the fall begins."""
        return bool(self.longest != self.grounds.series.lengths[0])

    @property
    def bounds(self) -> Bounds:
        series = self.grounds.series
        # By its definition, a reach is no shorter than the baseline.
        return Bounds(self.low or min(series.baseline_tokens, int(series.lengths[0]) - 1), self.low_shown, self.high)

    def score_from(self, length: int) -> tuple[float, int]:
        """The mean score at this length and beyond, as the estimate reads it, and its number of trials."""
        series = self.grounds.series
        scores = np.concatenate(
            [row.scores for row, own in zip(series.rows, series.lengths, strict=True) if own >= length]
        )
        return float(np.nanmean(scores)), int((~np.isnan(scores)).sum())

    def fitted(self, lengths: Ints) -> tuple[Floats, Floats]:
        """Draw likely curves. Returns each one's baseline, and its scores at these lengths."""
        assert self.grounds.posterior
        fit = self.grounds.series.fit
        curves, baselines = fit.draws(self.grounds.posterior.weights, _DRAWS)
        return baselines, fit.scores(lengths, baselines, curves)

    def as_json(self) -> dict[str, Any]:
        values = {**self.condition.as_json(), **vars(self), **asdict(self.answer), "tokens": self.tokens}
        for name in ("condition", "length", "grounds", "answer"):
            del values[name]
        kept = ("state", "tokens", "low", "high", "low_shown")
        return values | {"general": self.general and {name: getattr(self.general, name) for name in kept}}


def not_withheld(reaches: Iterable[Reach]) -> list[Reach]:
    return [reach for reach in reaches if reach.state != "withheld"]


def reach_of(axes: Condition, series: Series, *, general: bool = True) -> Reach:
    """The reach of one series taken alone. Without `general`, that for other questions like these is left out."""
    reach = replace(_reach(axes, series), questions=series.questions)
    return replace(reach, general=_reach(axes, series.in_general())) if series.questions and general else reach


def _reach(axes: Condition, series: Series) -> Reach:
    base = series.baseline.sample if series.baseline else None
    withheld = why_no_bar(series) or (None if series.cells else "unpaired")
    grounds = Grounds(series, withheld, base.estimate() if base else None)
    reach = Reach(
        axes,
        "withheld",
        grounds,
        series.threshold,
        series.absolute,
        baseline=base.mean if base else None,
        chance=series.chance,
        bar=series.bar.at(base.mean if base else 0) if base or series.absolute else None,
        n=sum(int((~np.isnan(cell.scores)).sum()) for cell in series.cells),
        longest=series.cells[-1].condition.length if series.cells else None,
        limit=series.limit,
    )
    if grounds.withheld:
        return reach

    series, rise = first_fall(series)
    low, high = shown_lengths(series.lengths, series.evidence())
    hopeful = shown_lengths(series.lengths, series.evidence(skip_lost=True)) if series.lost else (low, high)
    trusting = shown_lengths(series.lengths, series.evidence(trust_delivery=True))[1] if series.unchecked else high
    posterior = Posterior.of(series.fit)
    reach = replace(
        reach,
        grounds=replace(grounds, series=series, rise=rise, hopeful=hopeful, posterior=posterior),
        low=low,
        high=high,
        low_shown=low is not None,
        dip=_dip(series),
        doubtful=hopeful != (low, high) or trusting != high,
        unfit=len(series.unfit(high or reach.longest)),
        recovers=rise is not None,
    )
    answer = answer_of(posterior, [series.fit.tallies], reach.bounds, sure=high is not None)
    reach = replace(reach, answer=answer if reach.is_curve else replace(answer, estimate=None))
    if series.absolute and not low:
        # A model that misses the bar with no filler would gain nothing from a shorter prompt.
        withheld = "high_bar" if base and base.mean < series.absolute else "few_problems"
        if withheld == "high_bar" or answer.kind != "limit":
            return replace(reach, grounds=replace(reach.grounds, withheld=withheld), answer=ReachAnswer())
    if high and not low and (reach.dip == series.lengths[0] or series.absolute):
        return replace(reach, state="below")
    return replace(reach, state="bounded" if high else "at_least", low=reach.bounds.low)


def why_no_bar(series: Series) -> Withheld | None:
    """Why the baseline sets no bar worth testing against, if that is so."""
    if series.absolute is not None:
        return None if series.absolute > series.chance else "low_bar"
    if not series.baseline or not series.baseline.sample:
        return "no_baseline"
    least = series.chance + _ABOVE_CHANCE * (1 - series.chance)
    return None if series.baseline.sample.p_above(least) < 0.025 else "near_chance"


def shown_lengths(lengths: Ints, found: Floats) -> tuple[int | None, int | None]:
    """The longest length that this evidence shows to hold, and the shortest that it shows to fail."""
    low, high = (int(index) for index in bounds(found >= CUTOFF))
    return int(lengths[low]) if low >= 0 else None, int(lengths[high]) if high < len(lengths) else None


def _dip(series: Series) -> int | None:
    """The shortest length at which the best-fitting curve that never rises is under the bar."""
    blocks: list[tuple[float, int, int]] = []
    for length, (total, count) in zip(series.lengths.tolist(), series.totals(), strict=True):
        blocks.append((total, count, length))
        while len(blocks) > 1 and blocks[-2][0] * blocks[-1][1] < blocks[-1][0] * blocks[-2][1]:
            last, before = blocks.pop(), blocks.pop()
            blocks.append((before[0] + last[0], before[1] + last[1], before[2]))
    return next((length for total, count, length in blocks if total / count < -1e-9), None)


@lru_cache(maxsize=64)
def fewest_problems(bar: Bar) -> int:
    """How many problems, all answered rightly, show that a length holds."""
    return problems_to_hold(bar, np.ones(1), np.ones(1)) or 1


def problems_to_hold(bar: Bar, scores: Floats, baselines: Floats) -> int | None:
    """How many problems that score as these did would show that their length holds; None if no number would."""
    margins = bar.margins(scores, baselines)
    values, times = np.unique(margins[~np.isnan(margins)], return_counts=True)
    gains = np.average([bar.gains(np.full(len(POOLS), value), HOLDS) for value in values], axis=0, weights=times)
    counts = np.unique(np.geomspace(1, 1e6, 2000).astype(int))
    shown = evidence(counts[:, None, None] * gains) >= CUTOFF
    return int(counts[np.argmax(shown)]) if shown.any() else None
