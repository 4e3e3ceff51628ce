"""Reach: the longest length up to which the score above chance keeps its share of the baseline's."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

import numpy as np

from longreach.analysis.betting import CUTOFF, HOLDS, POOLS, Bar, bounds, evidence
from longreach.analysis.cells import Cell, grouped
from longreach.analysis.curves import BASELINES, SCORES, curves_for
from longreach.analysis.intervals import Floats, Ints
from longreach.analysis.likely import LikelyReach, likely_reaches
from longreach.analysis.recovery import first_fall
from longreach.analysis.series import Series
from longreach.core.lengths import format_tokens
from longreach.core.results import Condition

#: The baseline must be shown to lie this share of the way from chance to a perfect score.
_ABOVE_CHANCE = 0.05


@dataclass(frozen=True)
class Reach:
    #: The axes; its length means nothing.
    condition: Condition
    #: bounded: between `low` and `high`. at_least: no `high`. below: no `low`. withheld: neither.
    state: Literal["bounded", "at_least", "below", "withheld"]
    #: Why it is withheld or open-ended, or what else the reader must know, in whole sentences.
    reason: str | None
    threshold: float
    #: The score to keep, where that was given instead of a share of the baseline's.
    absolute: float | None = None
    baseline: float | None = None
    chance: float = 0.0
    #: The score that the model has to keep.
    bar: float | None = None
    #: The best estimate with its likely range; None where no fall was seen.
    estimate: LikelyReach | None = None
    #: The estimate's tokens and the guaranteed 95% interval, each None where the data leave it open.
    tokens: int | None = None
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
    def width(self) -> float | None:
        """The factor between the bounds."""
        return self.high / self.low if self.high and self.low else None

    def as_json(self) -> dict[str, Any]:
        values = {**self.condition.as_json(), **vars(self)}
        del values["condition"], values["length"]
        kept = ("state", "reason", "tokens", "low", "high", "low_shown")
        general = self.general and {name: getattr(self.general, name) for name in kept}
        return values | {"estimate": self.estimate and asdict(self.estimate), "general": general}


def reaches(cells: Mapping[Condition, Cell], threshold: float, absolute: float | None) -> list[Reach]:
    """One reach for each combination of the other axes that was tried beyond the baseline."""
    longer = (cell for cell in cells.values() if cell.condition.length)
    return [
        reach_of(axes, Series(cells.get(axes.baseline), members, threshold, absolute))
        for axes, members in grouped(longer, lambda cell: replace(cell.condition, length=0)).items()
    ]


def reach_of(axes: Condition, series: Series) -> Reach:
    reach = _reach(axes, series)
    if not series.questions:
        return reach
    return replace(reach, questions=series.questions, general=_reach(axes, series.in_general()))


def _reach(axes: Condition, series: Series) -> Reach:
    base = series.baseline.sample if series.baseline else None
    reach = Reach(
        axes,
        "withheld",
        why_no_bar(series) or _why_no_curve(series),
        series.threshold,
        series.absolute,
        baseline=base.mean if base else None,
        chance=series.chance,
        bar=series.bar.share * (base.mean if base else 0) + series.bar.rest if base or series.absolute else None,
        n=sum(cell.sample.n for cell in series.cells if cell.sample),
        longest=series.cells[-1].condition.length if series.cells else None,
        limit=series.limit,
    )
    if reach.reason:
        return reach

    series, recovery = first_fall(series)
    low, high = _bounds(series.lengths, series.evidence())
    hopeful = _bounds(series.lengths, series.evidence(skip_lost=True)) if series.lost else (low, high)
    trusting = _bounds(series.lengths, series.evidence(trust_delivery=True))[1] if series.unchecked else high
    dip = _dip(series)
    # By its definition, a reach is no shorter than the baseline.
    least = low or min(series.baseline_tokens, int(series.lengths[0]) - 1)
    estimate = _likely(series, least, high)
    reach = replace(reach, low=low, high=high, low_shown=low is not None, dip=dip, estimate=estimate)
    reach = replace(reach, doubtful=hopeful != (low, high) or trusting != high)
    reach = replace(reach, unfit=len(series.unfit(high or reach.longest)))
    if high and not low and (dip == series.lengths[0] or series.absolute):
        reach = replace(reach, state="below")
    elif not low and series.absolute and not estimate:
        return replace(reach, reason=f"Too few problems to show that any length keeps a score of {reach.bar:.0%}.")
    else:
        tokens = estimate.tokens if estimate else high and round(math.sqrt(least * high))
        reach = replace(reach, state="bounded" if high else "at_least", low=least, tokens=tokens)
    remarks = filter(None, [recovery, *_remarks(reach, series, hopeful)])
    return replace(reach, reason=" ".join(remarks) or None, recovers=recovery is not None)


def why_no_bar(series: Series) -> str | None:
    """Why the baseline sets no bar worth testing against, if that is so."""
    if series.absolute is not None:
        if series.absolute > series.chance:
            return None
        return f"The bar of {series.absolute:.0%} is no higher than chance ({series.chance:.0%})."
    if not series.baseline or not series.baseline.sample:
        return "The baseline has no scored trial."
    base = series.baseline.sample.estimate()
    if base.low > series.chance + _ABOVE_CHANCE * (1 - series.chance):
        return None
    remedy = "Use more samples." if base.value > (1 + series.chance) / 2 else "The task is too hard with no filler."
    return (
        f"The baseline, {base.value:.0%} ({base.low:.0%} to {base.high:.0%}, n = {base.n}), "
        f"is too near chance ({series.chance:.0%}). {remedy}"
    )


def _why_no_curve(series: Series) -> str | None:
    if series.cells:
        return None
    return " ".join(filter(None, ["No problem has a score both at the baseline and beyond it.", _limit(series.limit)]))


def _likely(series: Series, low: int, high: int | None) -> LikelyReach | None:
    tallies, alone = series.tallies()
    if not tallies.any():
        return None
    weights = curves_for(series.lengths, series.bar, series.chance).weights(tallies[None], alone[None])
    margins = tallies @ series.bar.margins(SCORES, BASELINES)
    ends = np.array([[low], [high or np.inf]], dtype=float)
    return likely_reaches(weights, series.lengths, tallies.sum(axis=1)[None], margins[None], *ends)[0]


def _bounds(lengths: Ints, found: Floats) -> tuple[int | None, int | None]:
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


def _remarks(reach: Reach, series: Series, hopeful: tuple[int | None, int | None]) -> list[str]:
    remarks = []
    if reach.state == "below":
        remarks.append("No length was shown to hold.")
    elif reach.state == "at_least" and reach.dip:
        unproven = "" if series.unchecked else ", but too few problems were run to show that a length fails"
        remarks.append(f"Scores dip under the bar ({_scores_from(series, reach.dip or 0)}){unproven}.")
    if series.unchecked and reach.dip:
        remarks.append(
            f"The server does not show that a prompt arrives whole, so {series.unchecked:,} of the misses may be its "
            "fault, and no upper bound rests on them."
        )
    if reach.state != "below" and not reach.low_shown and not hopeful[0]:
        remarks.append(_too_few(series))
    if reach.state == "at_least" and reach.limit:
        remarks.append(_limit(reach.limit))
    for end, length in (("lower", reach.low if reach.low_shown else None), ("upper", reach.high)):
        if unfit := len(series.unfit(length)):
            remarks.append(f"The {end} bound leaves out {unfit:,} of the questions, whose evidence alone is longer.")
    if hopeful != (reach.low if reach.low_shown else None, reach.high):
        ends = [f"{word} {format_tokens(n)}" for word, n in zip(("at least", "under"), hopeful, strict=True) if n]
        alone = f"; the scored ones alone would say {' and '.join(ends)}" if ends else ""
        remarks.append(f"The interval allows for {series.lost} trials that got no score{alone}.")
    failing = (trial for cell in series.cells if cell.condition.length == reach.high for trial in cell.trials)
    if any(trial.past_trained_window for trial in failing):
        remarks.append("The upper bound lies past the window that the model was trained for.")
    if series.overturned:
        remarks.append(
            f"Reviews reversed {series.overturned:,} of the judge's verdicts, and the interval allows for like errors "
            "in any that are not reviewed."
        )
    return remarks


def _scores_from(series: Series, length: int) -> str:
    cells = [cell for cell in series.cells if cell.condition.length >= length]
    scores = np.concatenate([cell.scores[~np.isnan(cell.scores)] for cell in cells])
    return f"{scores.mean():.0%} from {format_tokens(length)} tokens on, n = {len(scores):,}"


def _too_few(series: Series) -> str:
    needed = fewest_problems(series.bar)
    if series.questions:
        return f"To show that a length holds takes {needed} trials or more; `longreach reach` asks each question again."
    return f"To show that a length holds takes {needed} independent problems or more; each miss raises that."


def _limit(limit: int | None) -> str:
    if limit is None:
        return ""
    return f"Prompts of {format_tokens(limit)} tokens were not taken whole, which says nothing of the model's reach."


def fewest_problems(bar: Bar) -> int:
    """How many problems, all answered rightly, show that a length holds."""
    counts = np.unique(np.geomspace(1, 1e6, 2000).astype(int))
    wealth = counts[:, None, None] * bar.gains(bar.margins(np.ones(len(POOLS)), np.ones(len(POOLS))), HOLDS)
    return int(counts[np.argmax(evidence(wealth) >= CUTOFF)])
