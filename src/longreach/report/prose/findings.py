"""What a summary says, in plain sentences that claim only what the intervals support."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from longreach.analysis.cells import LIMITS, grouped
from longreach.analysis.conditions import Spending
from longreach.analysis.contrasts import CHAIN_SETTINGS, Kind, length_alone, places
from longreach.analysis.effects import ALPHA, Effect
from longreach.analysis.summary import Summary
from longreach.report.prose.phrases import Namer, at_length, for_questions, interval, listing, points
from longreach.report.prose.reaches import reach_sentence as reach_sentence
from longreach.report.prose.reaches import reach_sentences

_ORDER = ("length", "depth", "distance", "direction", "hops", "strategy")
#: The axes that an effect's sentence names itself.
_OWN_AXES = {"depth": ["layout"], "distance": ["layout"], "direction": ["direction"], "hops": CHAIN_SETTINGS}
_FAILURES = {
    "refusal": "refusals",
    "wrong_pair": "the wrong pair",
    "near_miss": "near misses",
    "filler": "text from the filler",
}


def findings(summary: Summary) -> list[str]:
    """The reach first. The sentences hold users' names as they are: whoever shows them escapes them."""
    name = Namer([row.condition for row in summary.conditions], brief=True)
    return [*reach_sentences(summary), *_unscored(summary, name), *_effects(summary, name), *_failures(summary, name)]


def _unscored(summary: Summary, name: Namer) -> Iterator[str]:
    counts: Counter[str] = Counter()
    for row in summary.conditions:
        counts.update(row.statuses)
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


def _effects(summary: Summary, name: Namer) -> Iterator[str]:
    """One sentence for each model, task and kind of effect, and for each strategy. Causes come first."""
    groups = _groups(summary)
    causes = {(e.condition.model, e.condition.task, e.kind): e for e in summary.causes}
    ordered = sorted(groups.items(), key=lambda item: (item[0][:3] not in causes, _ORDER.index(item[0][2])))
    for (model, task, kind, _), members in ordered:
        cause = causes.get((model, task, kind))
        effect = cause or _telling(members)
        sentence = effect_sentence(effect, name(effect.condition, *_OWN_AXES.get(kind, ["strategy"])))
        if kind == "strategy":
            own, direct = (summary.of(c).scored_spending for c in (effect.condition, effect.references[0]))
            sentence += _extremes(effect, members) + _price(own, direct)
        elif kind == "length" and (effect.is_loss or _probable(effect)) and effect.difference < 0:
            separated = any(not e.confounded for e in groups.get((model, task, "distance", "direct"), ()))
            sentence += _length_caveat(effect, members, named=cause is not None, separated=separated)
        elif kind == "depth" and cause:
            sentence += _other_depths(effect, members)
        yield sentence


def _groups(summary: Summary) -> dict[tuple[str, str, Kind, str], list[Effect]]:
    relevant = [e for e in summary.effects if e.kind == "strategy" or e.condition.strategy == "direct"]
    return grouped(relevant, lambda e: (e.condition.model, e.condition.task, e.kind, e.condition.strategy))


def probable_causes(summary: Summary) -> list[Effect]:
    """List the effects that the findings call a probable cause. For each task, length explains away the others."""
    found: dict[tuple[str, str], list[Effect]] = {}
    for (model, task, kind, _), members in sorted(_groups(summary).items(), key=lambda item: item[0][2] != "length"):
        effect, own = _telling(members), found.setdefault((model, task), [])
        if kind == "strategy" or effect.difference >= 0 or effect.doubtful or any(e.kind == "length" for e in own):
            continue
        if kind == "length":
            own += [effect] * bool((effect.is_loss or _probable(effect)) and _even_falls(effect, members))
        elif _probable(effect) and not effect.confounded and not effect.exploratory:
            own.append(effect)
    return [effect for own in found.values() for effect in own]


def _even_falls(effect: Effect, members: Sequence[Effect]) -> list[Effect]:
    """Return the falls in all conditions of the effect's length, if there are several and they are much alike."""
    alike = [e for e in members if length_alone(e.condition) == length_alone(effect.condition)]
    falls = [-e.difference for e in alike]
    even = len(alike) > 1 and min(falls) >= max(falls) / 2 and not any(e.doubtful for e in alike)
    return alike if even and effect.condition.layout else []


def _telling(members: Sequence[Effect]) -> Effect:
    """The effect that speaks for its group: the plainest if any is clear, else the longest that is well sampled."""
    members = [effect for effect in members if not effect.exploratory] or members
    side = 1 if members[0].kind == "strategy" else -1
    clear = [e for e in members if e.clear and (e.kind != "depth" or e.difference < 0)]
    if clear:
        return max(clear, key=lambda e: (not e.doubtful, side * (e.low if side > 0 else e.high), -e.condition.length))
    most = max(effect.n for effect in members)
    return max(members, key=lambda e: (2 * e.n >= most, not e.confounded, e.condition.length, side * e.difference))


def _probable(effect: Effect) -> bool:
    """Whether an effect that is not clear would be, one-sided and taken alone."""
    return not effect.clear and effect.p / 2 <= ALPHA


def effect_sentence(effect: Effect, subject: str) -> str:
    change, reference = _sides(effect)
    where = "" if effect.kind == "length" else f" {at_length(effect.condition)}"
    opening = f"For {subject}{where}, {change}"
    verb, sign = ("gains", 1) if effect.difference > 0 else ("costs", -1)
    size = f"{points(abs(effect.difference))} points against {reference}"
    figures = f"{for_questions(effect.questions)} ({interval(effect, sign)})"
    if effect.clear:
        sentence = f"{opening} {verb} {size}{figures}."
        if effect.general and effect.general != (effect.low, effect.high):
            low, high = sorted(sign * end for end in effect.general)
            sentence += f" For other questions like these, the interval is {points(low)} to {points(high)}."
    elif _probable(effect):
        why = "it was not tested on fresh problems" if effect.exploratory else "it takes more samples to confirm"
        sentence = f"{opening} probably {verb} {size}{figures}; {why}."
    else:
        size = f"{'+' * (effect.difference > 0)}{points(effect.difference)} points ({interval(effect)})"
        sentence = f"{opening} shows no clear difference from {reference}: {size}."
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
            return f"a prompt of {at_length(own).removeprefix('at ')}", "the baseline"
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
    if alike := _even_falls(effect, members):
        least, *_, most = sorted(-e.difference for e in alike)
        sizes = points(most) if points(least) == points(most) else f"{points(least)} to {points(most)}"
        ends = " To confirm it, run depth:0% and depth:100% too." * all(e.confounded for e in alike)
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
    weak = [e for e in members if e.is_loss and e is not effect and replace(e.condition, layout=None) == same]
    return f" It is also weak at {listing(f'{places(e.condition.layout)[0]:.0%}' for e in weak)}." if weak else ""


def _extremes(effect: Effect, members: Sequence[Effect]) -> str:
    """A remedy's best showing must not hide how it did elsewhere."""
    if len(members) == 1:
        return ""
    gains, losses = sum(e.is_gain for e in members), sum(e.is_loss for e in members)
    return f" Of {len(members)} conditions it clearly gains in {gains} and loses in {losses}." if effect.clear else ""


def _price(own: Spending, direct: Spending) -> str:
    if not own.trials or not direct.trials:
        return ""
    calls = own.calls / own.trials
    parts = [f"{calls:.3g} call{'s' * (calls != 1)}"]
    for what, spent, usual in (
        ("tokens", own.input_tokens + own.output_tokens, direct.input_tokens + direct.output_tokens),
        ("cost", own.cost, direct.cost),
        ("time", own.seconds, direct.seconds),
    ):
        if spent and usual:
            ratio = spent / own.trials / (usual / direct.trials)
            parts.append(f"the same {what}" if abs(ratio - 1) < 0.05 else f"{float(f'{ratio:.2g}'):g} times the {what}")
    return f" A trial takes {listing(parts)}."


def _failures(summary: Summary, name: Namer) -> Iterator[str]:
    direct = (row for row in summary.conditions if row.condition.length and row.condition.strategy == "direct")
    for (model, task), rows in grouped(direct, lambda row: (row.condition.model, row.condition.task)).items():
        counts: Counter[str] = Counter()
        for row in rows:
            counts.update(row.failures)
        if set(counts) - {"other"}:
            parts = listing(f"{_FAILURES.get(way, way)} ({count:,})" for way, count in counts.most_common())
            yield f"Wrong answers of {name.subject(model, task)} beyond the baseline: {parts}."
