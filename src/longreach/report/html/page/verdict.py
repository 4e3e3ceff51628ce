"""The headline figures: one card for each model and task."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from longreach.analysis.cells import grouped
from longreach.analysis.conditions import ConditionSummary
from longreach.analysis.effects import Effect
from longreach.analysis.reach import Reach
from longreach.core.lengths import format_tokens
from longreach.core.results import Condition
from longreach.report.data.axes import Axes
from longreach.report.data.results import Results
from longreach.report.prose.figures import counted, decimals, percent, short_score, span
from longreach.report.prose.phrases import (
    at_length,
    for_questions,
    general_reach_sentence,
    interval,
    listing,
    points,
    reach_phrase,
)
from longreach.report.prose.reaches import reach_sentence, weakest_first

_CAUSES = {
    "length": "length itself, wherever the evidence stands",
    "depth": "where in the text the evidence stands",
    "distance": "the distance between facts that must be joined",
    "direction": "asking against the order of the text",
    "hops": "the number of steps in a chain",
}


@dataclass(frozen=True)
class Card:
    subject: str
    kind: str
    figure: str
    interval: str
    details: Sequence[str]
    #: The cause and the remedy, where the trials show them, each under its name.
    answers: Sequence[tuple[str, str]] = ()


def headline(results: Results) -> str:
    models = list(dict.fromkeys(row.condition.model for row in results.summary.conditions))
    names = listing(model.rpartition("/")[2] for model in models) if 0 < len(models) <= 2 else "these models"
    if results.title and results.title != "profile":
        return results.title
    return f"How much context can {names} be trusted with?" if results.summary.reach else f"Scores of {names}"


def cards(results: Results) -> Iterator[Card]:
    reaches = grouped(results.summary.reach, lambda reach: (reach.condition.model, reach.condition.task))
    for (model, task), rows in grouped(
        results.summary.conditions, lambda r: (r.condition.model, r.condition.task)
    ).items():
        if (model, task) in reaches:
            yield _reach_card(results, f"{model} on {task}", reaches[model, task], rows)
        else:
            yield _score_card(f"{model} on {task}", rows)


def _reach_card(results: Results, subject: str, reaches: Sequence[Reach], rows: Sequence[ConditionSummary]) -> Card:
    """Of several, the shortest stands for them: it is the one to plan by."""
    reaches = [reach for reach in reaches if reach.condition.strategy == "direct"] or reaches
    reaches = [reach for reach in reaches if len(results.lengths_of(reach.condition)) > 1] or reaches
    reach = weakest_first(reaches)[0]
    figure, _, bounds = reach_phrase(reach).removesuffix(")").partition(" (")
    details, condition = [], reach.condition
    if len(reaches) > 1:
        label = Axes(r.condition for r in reaches).label(condition)
        alike = len({reach_sentence(r, "") for r in reaches}) == 1
        details.append(
            f"The same in each of {len(reaches)} conditions."
            if alike
            else f"The weakest of {len(reaches)} conditions: {label}."
        )
    details += filter(None, [general_reach_sentence(reach)])
    if reach.reason and (reach.doubtful or reach.high or reach.dip or not reach.low_shown):
        details.append(reach.reason)
    if window := results.windows.get(condition.model):
        comparable = reach.high and reach.high < window and results.counts.get(condition.baseline) != "filler"
        share = f"; the reach is at most {_rounded_up((reach.high or 0) / window)} of that" if comparable else ""
        details.append(f"Its claimed window is {format_tokens(window)} tokens{share}.")
    if condition.baseline in results.numbers and (baseline := results.summary.of(condition.baseline)).n:
        chance = f"; chance is {percent(baseline.chance)}" * (baseline.chance >= 0.005)
        details.append(f"Baseline (the evidence alone): {short_score(baseline)}{chance}.")
    if doubtful := sum(row.doubtful for row in rows):
        details.append(f"Trials without a score leave {counted(doubtful, 'score')} in doubt.")
    if (unit := results.unit(condition)) != "tokens in the prompt":
        details.append(f"Lengths are {unit}.")
    # A profile has confirmed its causes and remedies on fresh problems, and its recommendation speaks for them.
    profiled = any((origin.job or {}).get("kind") == "profile" for origin in results.origins)
    answers = [] if profiled else list(_answers(results, condition))
    subject += for_questions(reach.questions)
    return Card(subject, "Reach", figure, bounds or "with 95% confidence" * ("tokens" in figure), details, answers)


def _rounded_up(share: float) -> str:
    scale = 100 if share >= 0.02 else 1000
    return f"{math.ceil(share * scale - 1e-9) * 100 / scale:g}%"


def _answers(results: Results, subject: Condition) -> Iterator[tuple[str, str]]:
    def own(effects: Iterable[Effect]) -> list[Effect]:
        return [e for e in effects if (e.condition.model, e.condition.task) == (subject.model, subject.task)]

    if causes := own(results.summary.causes):
        yield "Cause", listing(_CAUSES.get(cause.kind, cause.kind) for cause in causes)
    remedies = [effect for effect in own(results.summary.effects) if effect.kind == "strategy"]
    if gains := [effect for effect in remedies if effect.is_gain]:
        best = max(gains, key=lambda effect: effect.low)
        size = f"{points(best.difference)} points {at_length(best.condition)} ({interval(best)})"
        losses = any(e.is_loss and e.condition.strategy == best.condition.strategy for e in remedies)
        yield "Remedy", f"{best.condition.strategy} gains {size}{', but loses elsewhere' * losses}"
    elif remedies:
        yield "Remedy", "none of those tried shows a clear gain"


def _score_card(subject: str, rows: Sequence[ConditionSummary]) -> Card:
    row = min(rows, key=lambda row: (row.score is None, row.score or 0))
    if row.score is None:
        return Card(subject, "Score", "none yet", "", [])
    digits, label = decimals(row.n), Axes(r.condition for r in rows).label(row.condition)
    details = [f"The lowest of {len(rows)}: {label}."] * (len(rows) > 1)
    details += [f"Chance is {percent(row.chance)}."] * (row.chance >= 0.005)
    details += [f"Unscored trials leave it open from {percent(row.worst)} to {percent(row.best)}."] * row.doubtful
    bounds = f"95% interval: {span(row.low, row.high, digits)}, n = {row.n:,}"
    return Card(subject, "Score", percent(row.score, digits), bounds, details)
