"""What a summary says, in plain sentences that claim only what the intervals support."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from longreach.analysis.causes import by_subject, even_falls, telling
from longreach.analysis.cells import LIMITS, grouped, summed
from longreach.analysis.conditions import TrialTotals
from longreach.analysis.contrasts import KINDS, places
from longreach.analysis.effects import Effect
from longreach.analysis.summary import Summary
from longreach.analysis.task_declarations import declared
from longreach.core.lengths import format_tokens
from longreach.core.results import DIRECT
from longreach.report.prose.phrases import (
    ConditionNamer,
    at_length,
    change_in_points,
    depth_range,
    for_questions,
    interval,
    length_range,
    listing,
    points,
    times,
)
from longreach.report.prose.reaches import reach_sentences

_FAILURES = {
    "refusal": "refusals",
    "wrong_pair": "the wrong pair",
    "near_miss": "near misses",
    "filler": "text from the filler",
    "tool_call": "tool calls in place of an answer",
}


def findings(summary: Summary, *, brief: bool = False, news_first: bool = False) -> list[str]:
    """The reach first. The sentences hold users' names as they are: whoever shows them escapes them.

    With `brief`, only the reaches, the causes and the remedies that help are told. With `news_first`, the effects that
    show nothing and then the reaches come last, for a reader who has just had the verdict.
    """
    name = ConditionNamer([row.condition for row in summary.conditions], brief=True)
    if brief:
        gains = (effect for effect in summary.effects if effect.kind == "strategy" and effect.is_gain)
        summary = replace(summary, effects=(*summary.causes, *gains))
    reaches, effects = reach_sentences(summary), list(_effects(summary, name))
    unscored, failures = ((), ()) if brief else (_unscored(summary, name), _failures(summary, name))
    if not news_first:
        return [*reaches, *unscored, *(text for _, text in effects), *failures]
    news = (text for effect, text in effects if _shows_something(effect))
    return [*unscored, *news, *failures, *(text for effect, text in effects if not _shows_something(effect)), *reaches]


def _shows_something(effect: Effect) -> bool:
    return effect.clear or (effect.is_probable and not effect.depths)


def _unscored(summary: Summary, name: ConditionNamer) -> Iterator[str]:
    counts = summed(row.statuses for row in summary.conditions)
    total = counts.total()
    del counts["scored"]
    if counts:
        parts = listing(f"{count:,} {status}" for status, count in counts.most_common())
        limits = " Prompts that did not fit or arrive whole do not count against a model." if LIMITS & {*counts} else ""
        yield f"{counts.total():,} of {total:,} trials have no score: {parts}.{limits}"
    if doubtful := [row for row in summary.conditions if row.doubtful]:
        row = max(doubtful, key=lambda row: (row.n > 0, (row.best or 0) - (row.worst or 0)))
        others = f" {len(doubtful) - 1} more of the scores are in doubt too." if len(doubtful) > 1 else ""
        yield (
            f"Trials without a score could change the conclusion: had they been scored, {name(row.condition)} "
            f"{at_length(row.condition)} could stand anywhere from {row.worst:.0%} to {row.best:.0%}.{others}"
        )


def _effects(summary: Summary, name: ConditionNamer) -> Iterator[tuple[Effect, str]]:
    """One sentence for each model, task and kind of effect, and for each strategy. Causes come first."""
    groups = by_subject(effect for effect in summary.effects if not effect.exploratory)
    causes = {(e.condition.model, e.condition.task, e.kind): e for e in summary.causes}
    ordered = sorted(groups.items(), key=lambda item: (item[0][:3] not in causes, KINDS.index(item[0][2])))
    for (model, task, kind, _), members in ordered:
        cause = causes.get((model, task, kind))
        effect = cause or telling(members)
        sentence = effect_sentence(effect, name(effect.condition, *_own_axes(effect)))
        if kind == "strategy":
            own, direct = (summary.of(c).scored_spending for c in (effect.condition, effect.references[0]))
            sentence += _extremes(effect, members) + _price(own, direct)
        elif kind == "length" and (effect.is_loss or effect.is_probable) and effect.difference < 0:
            separated = any(not e.confounded for e in groups.get((model, task, "distance", DIRECT), ()))
            sentence += _length_caveat(effect, members, named=cause is not None, separated=separated)
        elif kind == "depth" and cause:
            sentence += _other_depths(effect, members)
        yield effect, sentence


def _own_axes(effect: Effect) -> list[str]:
    """The axes that an effect's sentence names itself."""
    if effect.kind in ("depth", "distance"):
        return ["layout"]
    contrasts = declared(effect.condition.task).contrasts
    return [name for name, contrast in contrasts.items() if contrast.cause == effect.kind] or ["strategy"]


def effect_sentence(effect: Effect, subject: str) -> str:
    change, reference = _sides(effect)
    where = "" if effect.kind == "length" else f" {length_range(effect)}"
    opening = f"For {subject}{where}, {change}"
    verb, sign = ("gains", 1) if effect.difference > 0 else ("costs", -1)
    size = f"{points(abs(effect.difference))} points against {reference}"
    figures = f"{for_questions(effect.questions)} ({interval(effect, sign)})"
    if effect.clear:
        sentence = f"{opening} {verb} {size}{figures}."
        if effect.general and effect.general != (effect.low, effect.high):
            low, high = sorted(sign * end for end in effect.general)
            sentence += f" For other questions like these, the interval is {points(low)} to {points(high)}."
    elif _shows_something(effect):
        sentence = f"{opening} probably {verb} {size}{figures}; it takes more samples to confirm."
    else:
        sentence = f"{opening} shows no clear difference from {reference}: {change_in_points(effect)}."
    unsure = "Trials without a score, or whose prompt may not have arrived whole,"
    if effect.doubtful and effect.worst is not None and effect.best is not None:
        sentence += f" {unsure} leave the change open from {points(effect.worst)} to {points(effect.best)}."
    elif effect.doubtful:
        sentence += f" {unsure} leave this in doubt."
    if effect.kind == "distance" and effect.confounded:
        spots = listing(f"depth:{spot:.0%}" for spot in places(effect.condition.layout))
        sentence += f" The evidence also stands elsewhere; to tell distance from depth, run {spots} too."
    return sentence


def _sides(effect: Effect) -> tuple[str, str]:
    own, other = effect.condition, effect.references[0]
    match effect.kind:
        case "length":
            longest = f" to {format_tokens(effect.longest)}" if effect.longest and effect.longest > own.length else ""
            return f"a prompt of {format_tokens(own.length)}{longest} tokens", "the baseline"
        case "depth" if effect.depths:
            return f"evidence {depth_range(effect.depths)}", "the other depths"
        case "depth":
            others = "the other depths" if len(effect.references) > 1 else str(other.layout)
            named = "" if str(own.layout).startswith("depth") else f" ({own.layout})"
            return f"evidence at a depth of {places(own.layout)[0]:.0%}{named}", others
        case "distance":
            return f"distance between the pieces of evidence ({own.layout})", f"{other.layout} at the same length"
        case "direction":
            return "asking backward", "asking forward"
        case "hops":
            ((unit, count),) = set(own.settings) - set(other.settings)
            return f"a chain of {count} {unit}", f"one of {dict(other.settings)[unit]}"
        case "strategy":
            return own.strategy, "asking directly"
        case "model":
            return own.model, other.model


def _length_caveat(effect: Effect, members: Sequence[Effect], *, named: bool, separated: bool) -> str:
    if effect.condition.layout is None:
        return ""
    if named:
        return " The score falls wherever the evidence stands, so length itself is a cause."
    if alike := even_falls(effect, members):
        least, *_, most = sorted(-e.difference for e in alike)
        sizes = points(most) if points(least) == points(most) else f"{points(least)} to {points(most)}"
        ends = " To confirm it, run depth:0% and depth:100% too." if all(e.confounded for e in alike) else ""
        return (
            f" The score falls in each of the {len(alike)} conditions of that length, by {sizes} points, so the cause "
            f"is probably length itself.{ends}"
        )
    if separated or not effect.confounded:
        return " Where layouts are compared, not all clearly fall, so length itself is not shown to be the cause."
    if len(places(effect.condition.layout)) > 1:
        return " Distance grows with length here; to tell them apart, run the layouts ABN and NAB too."
    return ""


def _other_depths(effect: Effect, members: Sequence[Effect]) -> str:
    same = replace(effect.condition, layout=None)
    others = (other for other in members if other is not effect and not other.depths)
    weak = [other for other in others if other.is_loss and replace(other.condition, layout=None) == same]
    return f" It is also weak at {listing(f'{places(e.condition.layout)[0]:.0%}' for e in weak)}." if weak else ""


def _extremes(effect: Effect, members: Sequence[Effect]) -> str:
    """A remedy's best showing must not hide how it did elsewhere."""
    if len(members) == 1 or not effect.clear:
        return ""
    gains, losses = sum(e.is_gain for e in members), sum(e.is_loss for e in members)
    return f" Of {len(members)} conditions it clearly gains in {gains} and loses in {losses}."


def _price(own: TrialTotals, direct: TrialTotals) -> str:
    if not own.trials or not direct.trials:
        return ""
    calls = own.calls / own.trials
    parts = ["1 call" if calls == 1 else f"{calls:.3g} calls"]
    for what, spent, usual in (
        ("tokens", own.tokens, direct.tokens),
        ("cost", own.cost, direct.cost),
        ("time", own.seconds, direct.seconds),
    ):
        if spent and usual:
            parts.append(times(spent / own.trials / (usual / direct.trials), what))
    return f" A trial takes {listing(parts)}."


def _failures(summary: Summary, name: ConditionNamer) -> Iterator[str]:
    direct = (row for row in summary.conditions if row.condition.length and row.condition.is_direct)
    for (model, task), rows in grouped(direct, lambda row: (row.condition.model, row.condition.task)).items():
        counts = summed(row.failures for row in rows)
        if set(counts) - {"other"}:
            parts = listing(f"{_FAILURES.get(way, way)} ({count:,})" for way, count in counts.most_common())
            yield f"Wrong answers of {name.subject(model, task)} beyond the baseline: {parts}."
