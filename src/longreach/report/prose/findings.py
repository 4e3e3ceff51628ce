"""What a summary says, in plain sentences that claim only what the intervals support."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from longreach.analysis.cells import LIMITS, grouped
from longreach.analysis.conditions import Spending
from longreach.analysis.contrasts import CHAIN_SETTINGS, places
from longreach.analysis.effects import Effect
from longreach.analysis.reach import Reach
from longreach.analysis.summary import Summary
from longreach.report.prose.phrases import Namer, at_length, interval, listing, points, reach_phrase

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
    name = Namer([row.condition for row in summary.conditions])
    return [*_reaches(summary, name), *_unscored(summary, name), *_effects(summary, name), *_failures(summary)]


def reach_sentence(reach: Reach, subject: str) -> str:
    return f"The reach of {subject} is {reach_phrase(reach)}." + (f" {reach.reason}" if reach.reason else "")


def _reaches(summary: Summary, name: Namer) -> Iterator[str]:
    def subject(reach: Reach, *without: str) -> str:
        return name(replace(reach.condition, length=1), *without)

    # Where a model has a bound on a task, the conditions that were too thinly sampled for one add nothing.
    bounded = {(r.condition.model, r.condition.task) for r in summary.reach if r.low_shown or r.high}
    thin = {r for r in summary.reach if r.state == "at_least" and not (r.low_shown or r.doubtful or r.limit)}
    told = (r for r in summary.reach if r not in thin or (r.condition.model, r.condition.task) not in bounded)
    ordered = sorted(told, key=lambda reach: reach.condition.strategy != "direct")
    for members in grouped(ordered, lambda reach: replace(reach.condition, layout=None)).values():
        alike = list(grouped(members, reach_phrase).values())
        if len(alike) == 1:
            layouts = f", in each of {len(members)} layouts," if len(members) > 1 else ""
            yield reach_sentence(members[0], subject(members[0], "layout") + layouts)
            continue
        alike.sort(key=lambda same: (same[0].state == "withheld", same[0].high or float("inf"), same[0].low or 0))
        parts = [f"{reach_phrase(same[0])} with {listing(str(r.condition.layout) for r in same)}" for same in alike]
        limits = [reach.reason for reach in members if reach.state == "withheld" or reach.doubtful or reach.limit]
        sentence = f"The reach of {subject(members[0], 'layout')} is {'; '.join(parts)}."
        yield " ".join([sentence, *filter(None, limits[:1])])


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
    """One sentence for each model, task and kind of effect, and for each strategy."""
    relevant = [e for e in summary.effects if e.kind == "strategy" or e.condition.strategy == "direct"]
    groups = grouped(relevant, lambda e: (e.condition.model, e.condition.task, e.kind, e.condition.strategy))
    causes = {(e.condition.model, e.condition.task, e.kind): e for e in summary.causes}
    for (model, task, kind, _), members in sorted(groups.items(), key=lambda item: _ORDER.index(item[0][2])):
        cause = causes.get((model, task, kind))
        effect = cause or _telling(members)
        sentence = effect_sentence(effect, name(effect.condition, *_OWN_AXES.get(kind, ["strategy"])))
        if kind == "strategy":
            own, direct = (summary.of(c).scored_spending for c in (effect.condition, effect.references[0]))
            sentence += _extremes(effect, members) + _price(own, direct)
        elif kind == "length" and effect.is_loss:
            separated = any(not e.confounded for e in groups.get((model, task, "distance", "direct"), ()))
            sentence += _length_caveat(effect, named=cause is not None, separated=separated)
        elif kind == "depth" and cause:
            sentence += _other_depths(effect, members)
        yield sentence


def _telling(members: Sequence[Effect]) -> Effect:
    """The effect that speaks for its group: the plainest if any is clear, else the longest that is well sampled."""
    side = 1 if members[0].kind == "strategy" else -1
    clear = [e for e in members if e.clear and (e.kind != "depth" or e.difference < 0)]
    if clear:
        return max(clear, key=lambda e: (not e.doubtful, side * (e.low if side > 0 else e.high), -e.condition.length))
    most = max(effect.n for effect in members)
    return max(members, key=lambda e: (2 * e.n >= most, not e.confounded, e.condition.length, side * e.difference))


def effect_sentence(effect: Effect, subject: str) -> str:
    change, reference = _sides(effect)
    where = "" if effect.kind == "length" else f" {at_length(effect.condition)}"
    opening = f"For {subject}{where}, {change}"
    if effect.clear:
        verb, sign = ("gains", 1) if effect.difference > 0 else ("costs", -1)
        size = f"{points(abs(effect.difference))} points against {reference} ({interval(effect, sign)})"
        sentence = f"{opening} {verb} {size}."
    else:
        luck = " among this many comparisons" if effect.low > 0 or effect.high < 0 else ""
        size = f"{'+' * (effect.difference > 0)}{points(effect.difference)} points ({interval(effect)})"
        sentence = f"{opening} shows no clear difference from {reference}{luck}: {size}."
    if effect.doubtful and effect.worst is not None and effect.best is not None:
        sentence += (
            f" Trials without a score leave the change open from {points(effect.worst)} to {points(effect.best)}."
        )
    elif effect.doubtful:
        sentence += " Trials without a score leave this in doubt."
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


def _length_caveat(effect: Effect, *, named: bool, separated: bool) -> str:
    if effect.condition.layout is None:
        return ""
    if named:
        return " The score falls wherever the evidence stands, so length itself is a cause."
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


def _failures(summary: Summary) -> Iterator[str]:
    direct = (row for row in summary.conditions if row.condition.length and row.condition.strategy == "direct")
    for (model, task), rows in grouped(direct, lambda row: (row.condition.model, row.condition.task)).items():
        counts: Counter[str] = Counter()
        for row in rows:
            counts.update(row.failures)
        if set(counts) - {"other"}:
            parts = listing(f"{_FAILURES.get(way, way)} ({count:,})" for way, count in counts.most_common())
            yield f"Wrong answers of {model} on {task} beyond the baseline: {parts}."
