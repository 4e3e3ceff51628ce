"""Gates for continuous integration. Each returns the reasons why it fails; none means that it passes."""

from dataclasses import replace

from longreach.analysis.compare import Comparison, Difference
from longreach.analysis.summary import Summary
from longreach.core.errors import InputError
from longreach.core.lengths import format_tokens
from longreach.report.prose.phrases import Namer, at_length, interval, points, reach_phrase


def check_min_reach(summary: Summary, tokens: int) -> list[str]:
    """Every reach must be shown to be `tokens` or more: its lower bound counts, not its estimate."""
    if not summary.reach:
        return ["--min-reach fails: the run has no length beyond the baseline, and so no reach."]
    name = Namer([row.condition for row in summary.conditions])
    failures = []
    for reach in summary.reach:
        if reach.low_shown and reach.low and reach.low >= tokens:
            continue
        if reach.state == "withheld":
            why = f" {reach.reason}"
        elif reach.high and reach.high <= tokens:
            why = ""
        elif (reach.longest or 0) < tokens:
            why = " No prompt that long has a score."
        else:
            why = " It may be long enough; more samples at that length would tell."
        subject = name(replace(reach.condition, length=1))
        failures.append(
            f"--min-reach {format_tokens(tokens)} fails: the reach of {subject} is {reach_phrase(reach)}.{why}"
        )
    return failures


def parse_drop(text: str) -> float:
    try:
        drop = float(text.strip().removesuffix("%")) / (100 if text.strip().endswith("%") else 1)
    except ValueError:
        drop = -1
    if not 0 <= drop < 1:
        raise InputError(f"Bad --max-drop {text!r}: write points of score as 5% or 0.05, below 100%.")
    return drop


def check_max_drop(comparison: Comparison, drop: float) -> list[str]:
    """The second must not score lower than the first by more than `drop`, beyond luck, overall or in any condition."""
    name = Namer([row.effect.condition for row in comparison.conditions] + list(comparison.unanswered))
    opening = f"--max-drop {drop * 100:g}% fails:"
    failures = [f"{opening} {name(c)} has no score {at_length(c)}." for c in comparison.unanswered]
    rows = [(f"{name(r.effect.condition)} {at_length(r.effect.condition)}", r) for r in comparison.conditions]
    if len(rows) > 1:
        rows.insert(0, ("the mean over all lengths", comparison.overall))
    failures += [f"{opening} {subject} {fall}." for subject, row in rows if (fall := _fall(row, drop))]
    return failures


def _fall(row: Difference, drop: float) -> str | None:
    effect = row.effect
    if effect.clear and -effect.difference > drop + 1e-9:
        return f"fell by {points(-effect.difference)} points ({interval(effect, -1)})"
    if row.could_be_lower and effect.worst is not None and -effect.worst > drop:
        return f"may have fallen by {points(-effect.worst)} points, counting the trials that got no score"
    return None
