"""What each thing costs, how the wrong answers divide, and the scores of slices."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from longreach.analysis.cells import grouped, make_cells, summed
from longreach.analysis.contrasts import KINDS
from longreach.analysis.effects import Effect
from longreach.core.lengths import format_tokens
from longreach.core.results import Condition, Trial
from longreach.report.data.axes import Axes
from longreach.report.data.results import Results
from longreach.report.html.charts.canvas import SERIES, Chart
from longreach.report.html.charts.random_depths import pooled_words, trials_behind
from longreach.report.html.charts.row_charts import Interval, StackedBar, bar_chart, interval_chart
from longreach.report.html.charts.titles import heading
from longreach.report.prose.figures import short_gain, signed, span, with_interval
from longreach.report.prose.phrases import capitalised, length_range

_FAILURES = {
    "refusal": "refusal",
    "wrong_pair": "wrong pair",
    "near_miss": "near miss",
    "filler": "from the filler",
    "tool_call": "tool call",
}
_MOST_ROWS = 14


def effect_charts(results: Results) -> Iterator[Chart]:
    """Draw a row for each kind of effect: the one named as a cause, or else one that stands for its kind."""
    named = results.summary.named_causes
    effects = [*named, *(e for e in results.summary.effects if e.condition.is_direct)]
    for (model, task), own in grouped(effects, lambda e: (e.condition.model, e.condition.task)).items():
        kinds, axes = grouped(own, lambda effect: effect.kind), Axes(e.condition for e in own)
        if own[0] not in named and (len(kinds) < 2 or not any(effect.clear for effect in own)):
            continue
        shown = [
            members[0] if members[0] in named else _stand_in(members)
            for _, members in sorted(kinds.items(), key=lambda item: KINDS.index(item[0]))
        ]
        rows = [_effect_row(results, effect, _effect_label(effect, axes), named.get(effect)) for effect in shown]
        limits = (min(-0.2, *(row.low for row in rows)), max(0.2, *(row.high for row in rows)))
        title = _title(results, "What each change costs", model, task)
        yield interval_chart(title, _effects_subtitle(results, shown), rows, limits, "points of score", signed)


def _stand_in(effects: Sequence[Effect]) -> Effect:
    """Choose the effect that is read from random depths, or else the worst at the longest well-sampled length."""
    most = max(effect.n for effect in effects)
    return max(effects, key=lambda e: (bool(e.depths), 2 * e.n >= most, e.condition.length, -e.difference))


def _effect_label(effect: Effect, axes: Axes) -> str:
    lengths = length_range(effect, unit="")
    if effect.depths and effect.kind == "depth":
        return f"depth {span(*effect.depths)}% {lengths}"
    if effect.depths:
        return f"length {lengths}, at any depth"
    details = axes.label(effect.condition, plain=["direction"])
    return f"{effect.kind} {lengths} ({details})" if details else f"{effect.kind} {lengths}"


def _effects_subtitle(results: Results, effects: Sequence[Effect]) -> str:
    """Say how the effects were measured. Those read from random depths are not paired, and may pool several tasks."""
    notes = []
    for effect in (effect for effect in effects if effect.depths):
        against = "the other depths" if effect.kind == "depth" else "the baseline"
        note = f"{effect.kind} is read from trials at random depths, against {against}"
        pooled = pooled_words(trials_behind(results, effect)[0])
        notes.append(f"{note}, on {pooled}" if pooled else note)
    if notes and len(notes) < len(effects):
        notes.append("the rest is paired")
    return "; ".join([f"{'Differences' if notes else 'Paired differences'} with 95% intervals", *notes])


def _title(results: Results, what: str, model: str, task: str) -> str:
    return heading(results, what, [Condition(model, task)])[0]


def _effect_row(results: Results, effect: Effect, label: str, name: str | None) -> Interval:
    sizes = (effect.difference, effect.low, effect.high)
    # No one condition holds the trials of an effect that is read from random depths.
    opens = None if effect.depths else results.numbers[effect.condition]
    label = f"{capitalised(name)}: {label}" if name else label
    return Interval(label, *sizes, short_gain(effect), 1 if name else 0, effect.doubtful, opens)


def failure_charts(results: Results) -> Iterator[Chart]:
    direct = (row for row in results.summary.conditions if row.n and row.condition.is_direct)
    for (model, task), rows in grouped(direct, lambda row: (row.condition.model, row.condition.task)).items():
        ways = list(dict.fromkeys(way for row in rows for way in row.failures))
        if len(ways) < 2:  # The chart would only repeat that of the scores.
            continue
        bars = []
        for length, members in sorted(grouped(rows, lambda row: row.condition.length).items())[-_MOST_ROWS:]:
            counts = summed({_FAILURES.get(way, way): n for way, n in row.failures.items()} for row in members)
            n = sum(row.n for row in members)
            parts = {**counts, "right": n - counts.total()}
            bars.append(StackedBar(length_label(length), parts, f"{counts.total():,} wrong of {n:,}"))
        names = dict.fromkeys([*_FAILURES.values(), *(_FAILURES.get(way, way) for way in ways if way != "other")])
        styles = {name: f"bar s{(n + 1) % SERIES}" for n, name in enumerate(names)}
        styles |= {"other": "bar neutral", "right": "track"}
        yield bar_chart(_title(results, "Kinds of wrong answer", model, task), "Asked directly", bars, styles)


def length_label(length: int) -> str:
    return f"{format_tokens(length)} tokens" if length else "baseline"


def slice_charts(results: Results) -> Iterator[Chart]:
    """Direct trials beyond the baseline, taken together; a problem counts once however often it was run."""
    sliced = (t for t in results.trials if t.slices and t.status == "scored" and t.condition.is_direct)
    for (model, task), trials in grouped(sliced, lambda t: (t.condition.model, t.condition.task)).items():
        longer = [trial for trial in trials if trial.condition.length]
        members: dict[str, dict[str, list[Trial]]] = defaultdict(lambda: defaultdict(list))
        for trial in longer or trials:
            for name, values in trial.slices.items():
                for value in dict.fromkeys(values):
                    members[name][value].append(trial)
        for name, groups in members.items():
            if len(groups) > 1:
                largest = sorted(groups.items(), key=lambda item: -len(item[1]))[:_MOST_ROWS]
                rows = sorted((_slice_row(value, found) for value, found in largest), key=lambda row: row.value)
                subtitle = "All lengths beyond the baseline together, asked directly" if longer else "At the baseline"
                if len(groups) > _MOST_ROWS:
                    subtitle += f"; the {_MOST_ROWS} largest of {len(groups):,}"
                yield interval_chart(_title(results, f"Score by {name}", model, task), subtitle, rows)


def _slice_row(value: str, trials: Sequence[Trial]) -> Interval:
    [cell] = make_cells(replace(trial, condition=trials[0].condition) for trial in trials).values()
    assert cell.sample
    found = cell.sample.estimate()
    return Interval(value, found.value, found.low, found.high, f"{with_interval(found)}, n = {found.n:,}")
