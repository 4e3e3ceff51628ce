"""Reach: the longest length up to which the score above chance keeps its share of the baseline's."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, Literal

import numpy as np

from longreach.analysis.betting import CUTOFF, HOLDS, POOLS, Bar, bounds, evidence
from longreach.analysis.cells import Cell, grouped, pair
from longreach.analysis.intervals import Floats, Ints
from longreach.analysis.series import Series
from longreach.core.lengths import format_tokens
from longreach.core.results import Condition

#: The baseline must be shown to lie this share of the way from chance to a perfect score.
_ABOVE_CHANCE = 0.05
#: A rise with length counts when it is larger than this, at this level over all pairs of lengths.
_RISE, _RISE_ALPHA = 0.02, 0.005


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
    #: The point estimate and the 95% interval, each None where the data leave it open.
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
    #: The size of the user's question set, where the figures are for those questions; None where they are general.
    questions: int | None = None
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
        return values | {"general": self.general and {name: getattr(self.general, name) for name in kept}}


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

    low, high = _bounds(series.lengths, series.evidence())
    if low and high and low >= high:
        reason = f"Scores rise with length: {format_tokens(high)} tokens fail, yet {format_tokens(low)} hold."
        return replace(reach, reason=reason)
    hopeful = _bounds(series.lengths, series.evidence(skip_lost=True)) if series.lost else (low, high)
    trusting = _bounds(series.lengths, series.evidence(trust_delivery=True))[1] if series.unchecked else high
    crossing = _crossing(series)
    dip = next((int(length) for length in series.lengths if length > (crossing or 0)), None)
    reach = replace(reach, low=low, high=high, low_shown=low is not None, dip=dip)
    reach = replace(reach, doubtful=hopeful != (low, high) or trusting != high)
    if high and not low and (crossing is None or series.absolute):
        reach = replace(reach, state="below")
    elif not low and series.absolute:
        return replace(reach, reason=f"Too few problems to show that any length keeps a score of {reach.bar:.0%}.")
    else:
        # By its definition, a reach is no shorter than the baseline.
        low = low or min(series.baseline_tokens, int(series.lengths[0]))
        tokens = None if crossing is None or crossing == math.inf else max(_round(crossing), low)
        if high:
            tokens = min(tokens or (high if crossing else low), high)
        elif series.unchecked:
            tokens = None
        reach = replace(reach, state="bounded" if high else "at_least", low=low, tokens=tokens)
    return replace(reach, reason=" ".join(_remarks(reach, series, hopeful)) or None)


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
    if not series.cells:
        return " ".join(
            filter(None, ["No problem has a score both at the baseline and beyond it.", _limit(series.limit)])
        )
    # A remedy may well beat the baseline, which is asked directly.
    direct = series.baseline and series.cells[0].condition.strategy == "direct"
    cells = [series.baseline, *series.cells] if series.baseline and direct else series.cells
    alpha = _RISE_ALPHA / max(math.comb(len(cells), 2), 1)
    for shorter, longer in combinations(cells, 2):
        if not shorter.sample or not longer.sample or longer.sample.mean - shorter.sample.mean <= _RISE:
            continue
        paired = pair(longer, [shorter]).sample
        if paired and 2 * paired.n > min(shorter.sample.n, longer.sample.n):
            rises = paired.p_above(_RISE) < alpha
        else:
            rises = longer.sample.estimate(2 * alpha).low > shorter.sample.estimate(2 * alpha).high
        if rises:
            first, second = (f"{format_tokens(cell.condition.length)} tokens" for cell in (shorter, longer))
            first = "the baseline" if shorter is series.baseline else first
            return (
                f"Scores rise with length: {shorter.sample.mean:.0%} at {first}, {longer.sample.mean:.0%} at {second}."
            )
    return None


def _bounds(lengths: Ints, found: Floats) -> tuple[int | None, int | None]:
    low, high = (int(index) for index in bounds(found >= CUTOFF))
    return int(lengths[low]) if low >= 0 else None, int(lengths[high]) if high < len(lengths) else None


def _crossing(series: Series) -> float | None:
    """Where the best-fitting curve that never rises meets the bar: None before the shortest length."""
    blocks: list[tuple[float, int, int]] = []
    for total, count in series.totals():
        blocks.append((total, count, 1))
        while len(blocks) > 1 and blocks[-2][0] * blocks[-1][1] < blocks[-1][0] * blocks[-2][1]:
            last, before = blocks.pop(), blocks.pop()
            blocks.append((before[0] + last[0], before[1] + last[1], before[2] + last[2]))
    fitted = [total / count for total, count, size in blocks for _ in range(size)]
    holding = sum(margin >= -1e-9 for margin in fitted)
    if holding in (0, len(fitted)):
        return math.inf if holding else None
    shorter, longer = series.lengths[holding - 1 : holding + 1]
    share = max(fitted[holding - 1], 0) / (fitted[holding - 1] - fitted[holding])
    return min(float(shorter * (longer / shorter) ** share), float(longer) - 1)


def _round(tokens: float) -> int:
    return int(float(f"{tokens:.2g}"))


def _remarks(reach: Reach, series: Series, hopeful: tuple[int | None, int | None]) -> list[str]:
    remarks = []
    longest = format_tokens(reach.longest or 0)
    if reach.state == "below":
        remarks.append("No length was shown to hold.")
    elif reach.state == "at_least" and not reach.dip:
        remarks.append(
            f"The trend of the scores stays above the bar up to {longest} tokens, the longest length scored."
        )
    elif reach.state == "at_least":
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
    at_low = (trial for cell in series.cells if cell.condition.length == reach.low for trial in cell.trials)
    if reach.low_shown and (unfit := {trial.question for trial in at_low if series.too_short(trial)}):
        remarks.append(f"The lower bound leaves out {len(unfit):,} of the questions, whose evidence alone is longer.")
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
    return f"To show that a length holds takes {needed} independent problems or more."


def _limit(limit: int | None) -> str:
    if limit is None:
        return ""
    return f"Prompts of {format_tokens(limit)} tokens were not taken whole, which says nothing of the model's reach."


def fewest_problems(bar: Bar) -> int:
    """How many problems, all answered rightly, show that a length holds."""
    counts = np.unique(np.geomspace(1, 1e6, 2000).astype(int))
    wealth = counts[:, None, None] * bar.gains(bar.margins(np.ones(len(POOLS)), np.ones(len(POOLS))), HOLDS)
    return int(counts[np.argmax(evidence(wealth) >= CUTOFF)])
