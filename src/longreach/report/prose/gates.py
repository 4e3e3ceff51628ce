"""Gates for continuous integration. A gate passes only where the data show what it asks, and says what they showed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from longreach.analysis.compare import Comparison, Difference
from longreach.analysis.compare_reaches import ReachComparison, ReachPair
from longreach.analysis.drop_bounds import MOST_PROBLEMS, DropBound, least_drop_shown, problems_needed, rounded_up
from longreach.analysis.reach import Reach, problems_to_hold
from longreach.analysis.summary import Summary
from longreach.core.errors import InputError
from longreach.core.lengths import format_tokens
from longreach.report.prose.figures import counted
from longreach.report.prose.phrases import (
    ConditionNamer,
    at_length,
    for_questions,
    interval,
    listing,
    points,
    reach_phrase,
)
from longreach.report.prose.reaches import reason_of


@dataclass(frozen=True)
class GateResult:
    #: One sentence for each reason why the gate fails. None means that it passes.
    failures: list[str]
    #: What a pass has shown, or what would help after a failure.
    remark: str | None = None

    @property
    def lines(self) -> list[str]:
        return [*self.failures, *filter(None, [self.remark])]


def set_aside_failure(flag: str, set_aside: Sequence[str], unfit: int) -> str:
    """`set_aside` are the rows that were not asked, and `unfit` counts the questions that the model could not take."""
    reasons = (
        [f"{counted(len(set_aside), 'question')} of your set had to be set aside, such as {set_aside[0]}"]
        if set_aside
        else []
    )
    reasons += [f"{counted(unfit, 'question')} did not fit the model even with no further text"] if unfit else []
    return (
        f"{flag} fails: {listing(reasons)}. Mend what the summary names, or give --allow-set-aside to go by the rest."
    )


def min_reach_gate(summary: Summary, tokens: int) -> GateResult:
    if failures := check_min_reach(summary, tokens):
        return GateResult(failures)
    models = listing(dict.fromkeys(reach.condition.model for reach in summary.reach))
    reaches = "the reach" if len(summary.reach) == 1 else f"each of the {len(summary.reach)} reaches"
    shortest = format_tokens(min(reach.low or 0 for reach in summary.reach))
    return GateResult(
        [],
        f"--min-reach {format_tokens(tokens)} passes: {reaches} of {models} is at least {shortest} tokens"
        f"{_scope([reach.questions for reach in summary.reach])}.",
    )


def check_min_reach(summary: Summary, tokens: int) -> list[str]:
    """List the reaches that are not shown to be `tokens` or more: the lower bound counts, not the estimate."""
    opening = f"--min-reach {format_tokens(tokens)} fails:"
    if not summary.reach:
        return [f"{opening} the run has no length beyond the baseline, and so no reach."]
    name = ConditionNamer([row.condition for row in summary.conditions])
    failures = [
        f"{opening} the reach of {name(replace(reach.condition, length=1))} is {_shortfall(reach, tokens)}"
        for reach in summary.reach
        if not reach.shown_low or reach.shown_low < tokens
    ]
    measured = {reach.condition.baseline for reach in summary.reach}
    bare = dict.fromkeys(row.condition.baseline for row in summary.conditions if row.condition.baseline not in measured)
    return failures + [f"{opening} {name(c)} was never tried beyond the baseline, and so has no reach." for c in bare]


def _shortfall(reach: Reach, tokens: int) -> str:
    """Give a reach that is not shown to be `tokens`, and then any reason in a sentence of its own."""
    if reach.state == "withheld":
        return f"withheld. {reason_of(reach)}"
    size = f"{reach_phrase(reach)}{for_questions(reach.questions)}"
    if reach.high and reach.high <= tokens:
        return f"{size}."
    if (reach.longest or 0) < tokens:
        return f"{size}. No prompt that long has a score."
    return f"{size}. {_samples_to_hold(reach, tokens)}"


def _samples_to_hold(reach: Reach, tokens: int) -> str:
    """Say how many samples would show that a length holds, and how to get them where a set has too few questions."""
    series = reach.grounds.series
    row = next((row for row, length in zip(series.rows, series.lengths, strict=True) if length >= tokens), None)
    if not row or not (needed := problems_to_hold(series.bar, row.scores, row.baselines)):
        return "Its score at that length is at or under the bar, so more samples would pass only if that was luck."
    needed = rounded_up(max(needed, 1.25 * len(row.scores)))
    if reach.questions and needed > reach.questions:
        return (
            f"It may be long enough. To show that takes about {needed:,} tries, and your set has {reach.questions:,} "
            f"questions; `longreach reach --min-reach {format_tokens(tokens)}` asks them again in fresh places."
        )
    return f"It may be long enough; more samples at that length, about {needed:,} in all, with --reuse, would tell."


def _scope(questions: Sequence[int | None]) -> str:
    """Say where bounds hold only for the questions of a set, and not for questions in general."""
    sizes = set(questions)
    if len(sizes) > 1:
        return " (on a question set, for its own questions)"
    return for_questions(sizes.pop())


def parse_drop(text: str) -> float:
    try:
        drop = float(text.strip().removesuffix("%")) / (100 if text.strip().endswith("%") else 1)
    except ValueError:
        drop = -1
    if not 0 <= drop < 1:
        raise InputError(f"Bad --max-drop {text!r}: write a share below 100%, as 5% or 0.05.")
    return drop


def drop_flag(drop: float) -> str:
    return f"--max-drop {drop * 100:g}%"


def score_drop_gate(comparison: Comparison, drop: float) -> GateResult:
    """Pass where the second is shown to be less than `drop` lower in each of the first's conditions."""
    name = ConditionNamer([row.effect.condition for row in comparison.conditions])
    known = ConditionNamer([*comparison.only_first, *(row.effect.references[0] for row in comparison.conditions)])
    reasons = [f"the candidate has no score for {known.task(c)} {at_length(c)}" for c in comparison.only_first]
    for row in comparison.conditions:
        if reason := _score_drop(row, drop):
            reasons.append(f"{name(row.effect.condition)} {at_length(row.effect.condition)} {reason}")
    bounds = [row.drop_bound for row in comparison.conditions if row.drop_bound]
    if failures := [f"{drop_flag(drop)} fails: {reason}." for reason in reasons]:
        fell = any(_fell(row, drop) for row in comparison.conditions)
        unsettled = not fell and any(bound.most >= drop for bound in bounds)
        return GateResult(failures, _samples_advice(bounds, drop, comparison) if unsettled else None)
    conditions = "the one condition" if len(bounds) == 1 else f"each of the {len(bounds):,} conditions"
    most = max(bound.most for bound in bounds)
    change = f"fell by at most {most * 100:.1f} points" if most > 0 else "rose"
    scope = _scope([bound.questions for bound in bounds])
    return GateResult([], f"{drop_flag(drop)} passes: in {conditions}, the score {change}{scope}.")


def _fell(row: Difference, drop: float) -> bool:
    return row.effect.is_loss and -row.effect.difference > drop + 1e-9


def _score_drop(row: Difference, drop: float) -> str | None:
    bound = row.drop_bound
    assert bound is not None
    if bound.most < drop:
        return None
    if _fell(row, drop):
        return f"fell by {points(-row.effect.difference)} points ({interval(row.effect, -1)})"
    unscored = f", if its {bound.unscored:,} trials without a score are wrong" if bound.unscored else ""
    return (
        f"went from {row.first:.0%} to {row.second:.0%} (n = {row.effect.n:,}), which leaves a drop of "
        f"{bound.most * 100:.1f} points possible{unscored}{for_questions(bound.questions)}"
    )


def _samples_advice(bounds: Sequence[DropBound], drop: float, comparison: Comparison) -> str:
    """Say how many problems would pass the gate in all conditions at once."""
    if not drop:
        return "No number of samples shows that equal scores did not drop at all; allow some drop, such as 5%."
    if (seen := max(bound.seen for bound in bounds)) >= drop - 1e-9:
        return f"More samples would pass only if the drop of {seen * 100:.1f} points that was seen is partly luck."
    goal = f"To show a drop of less than {drop * 100:g} points takes"
    if (needed := problems_needed(bounds, drop)) is None:
        return f"{goal} over {MOST_PROBLEMS:,} independent problems in each condition. Raise --max-drop."
    problems = f"{needed:,} independent problems in each condition"
    if any(bound.differences.any() for bound in bounds):
        sentences = [f"{goal} about {problems}. That passes four times in five if the sides keep differing as here."]
    else:
        sentences = [f"{goal} {problems}, if both sides keep getting the same ones right."]
    fewest = min(bounds, key=lambda bound: len(bound.sizes))
    if len(fewest.sizes) < fewest.sizes.sum():
        sentences.append(
            "Problems that repeat a question, or share a document or a context, are not independent: "
            f"these {fewest.sizes.sum():,} count as {len(fewest.sizes):,}."
        )
    if not (set_size := comparison.set_size) and comparison.from_file:
        return " ".join(
            [*sentences, "Raise --samples (with --reuse, and a file of that many questions), or --max-drop."]
        )
    # Where problems are tied together, each independent one takes several samples.
    samples = (
        rounded_up(needed * fewest.sizes.sum() / len(fewest.sizes))
        if len(fewest.sizes) < fewest.sizes.sum()
        else needed
    )
    if not set_size or samples <= set_size:
        return " ".join([*sentences, f"Raise --samples to {samples:,} (with --reuse), or --max-drop."])
    least = least_drop_shown(bounds, max(int(set_size * len(fewest.sizes) / fewest.sizes.sum()), 1))
    allowed = f", or with all of them asked, allow --max-drop {least * 100:.0f}%" if least else ""
    return " ".join(
        [*sentences, f"Your set has only {set_size:,} questions: add {samples - set_size:,} more{allowed}."]
    )


def reach_drop_gate(comparison: ReachComparison, drop: float) -> GateResult:
    """Pass where each of the second's reaches is shown to be at most the share `drop` shorter than the first's."""
    name = ConditionNamer([pair.second.condition for pair in comparison.pairs])
    known = ConditionNamer([*comparison.only_first, *(pair.first.condition for pair in comparison.pairs)])
    reasons = [f"the candidate has no reach for {known.task(condition)}." for condition in comparison.only_first]
    for pair in comparison.pairs:
        if reason := _reach_drop(pair, drop):
            reasons.append(f"on {name.task(pair.second.condition)}, {reason}")
    if reasons:
        return GateResult([f"{drop_flag(drop)} fails: {reason}" for reason in reasons])
    shown = (
        f"on {name.task(pair.second.condition)}, the candidate's reach is at least "
        f"{format_tokens(pair.candidate_at_least)} tokens{for_questions(pair.second.questions)}, and the reference "
        f"{'fails at' if pair.first.high else 'was tried up to'} {format_tokens(pair.reference_at_most or 0)}"
        for pair in comparison.pairs
    )
    return GateResult([], f"{drop_flag(drop)} passes: {'; '.join(shown)}.")


def _reach_drop(pair: ReachPair, drop: float) -> str | None:
    if pair.baseline and _fell(pair.baseline, drop):
        effect = pair.baseline.effect
        return f"the score with no filler fell by {points(-effect.difference)} points ({interval(effect, -1)})."
    for side, reach in (("reference", pair.first), ("candidate", pair.second)):
        if reach.state == "withheld":
            return f"the {side}'s reach is withheld. {reason_of(reach)}"
    assert pair.reference_at_most is not None
    if pair.candidate_at_least >= (1 - drop) * pair.reference_at_most:
        return None
    change = f"from {reach_phrase(pair.first)} to {reach_phrase(pair.second)}{for_questions(pair.second.questions)}"
    if pair.verdict == "first":
        return f"the reach fell {change}."
    lower_bar = pair.candidate_at_least < (pair.second.shown_low or 0)
    bar = f" at the reference's bar of {pair.first.bar:.0%}" if lower_bar else ""
    return (
        f"the reach went {change}, which leaves a drop of {1 - pair.candidate_at_least / pair.reference_at_most:.0%} "
        f"possible{bar}. Search with --precision 2 or lower, or run a grid for both at the length that you need."
    )
