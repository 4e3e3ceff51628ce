"""What each thing costs, how the wrong answers divide, and the scores of slices."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from longreach.analysis.cells import grouped, make_cells
from longreach.analysis.effects import Effect
from longreach.core.lengths import format_tokens
from longreach.core.results import Condition, Trial
from longreach.report.data.axes import Axes
from longreach.report.data.results import Results
from longreach.report.html.charts.canvas import SERIES, Chart
from longreach.report.html.charts.rows import Bar, Interval, bar_chart, interval_chart
from longreach.report.html.charts.titles import heading
from longreach.report.prose.figures import short_gain, signed, with_interval
from longreach.report.prose.phrases import at_length

_KINDS = ("length", "depth", "distance", "direction", "hops")
_FAILURES = {"refusal": "refusal", "wrong_pair": "wrong pair", "near_miss": "near miss", "filler": "from the filler"}
_MOST_ROWS = 14


def effect_charts(results: Results) -> Iterator[Chart]:
    """For each kind, the effect that was named as a cause, or else the worst at the longest length."""
    effects = [e for e in results.summary.effects if e.kind in _KINDS and e.condition.strategy == "direct"]
    causes = {(e.condition.model, e.condition.task, e.kind): e for e in results.summary.causes}
    for (model, task), own in grouped(effects, lambda e: (e.condition.model, e.condition.task)).items():
        kinds, axes, rows = grouped(own, lambda effect: effect.kind), Axes(e.condition for e in own), []
        if len(kinds) < 2 or not any(effect.clear for effect in own):
            continue
        for kind, members in sorted(kinds.items(), key=lambda item: _KINDS.index(item[0])):
            cause = causes.get((model, task, kind))
            effect = cause or max(members, key=lambda e: (e.condition.length, -e.difference))
            label = f"{kind} {at_length(effect.condition).removesuffix(' tokens')}"
            label += f" ({details})" if (details := axes.label(effect.condition).replace("direction=", "")) else ""
            rows.append(_effect_row(results, effect, label, named=cause is not None))
        limits = (min(-0.2, *(row.low for row in rows)), max(0.2, *(row.high for row in rows)))
        title = _title(results, "What each change costs", model, task)
        yield interval_chart(title, "Paired differences with 95% intervals", rows, limits, "points of score", signed)


def _title(results: Results, what: str, model: str, task: str) -> str:
    return heading(results, what, [Condition(model, task)])[0]


def _effect_row(results: Results, effect: Effect, label: str, *, named: bool) -> Interval:
    sizes = (effect.difference, effect.low, effect.high)
    label = f"Cause: {label}" if named else label
    return Interval(label, *sizes, short_gain(effect), int(named), effect.doubtful, results.numbers[effect.condition])


def failure_charts(results: Results) -> Iterator[Chart]:
    direct = (row for row in results.summary.conditions if row.n and row.condition.strategy == "direct")
    for (model, task), rows in grouped(direct, lambda row: (row.condition.model, row.condition.task)).items():
        ways = list(dict.fromkeys(way for row in rows for way in row.failures))
        if len(ways) < 2:  # The chart would only repeat that of the scores.
            continue
        bars = []
        for length, members in sorted(grouped(rows, lambda row: row.condition.length).items())[-_MOST_ROWS:]:
            counts: Counter[str] = Counter()
            for row in members:
                counts.update({_FAILURES.get(way, way): count for way, count in row.failures.items()})
            n = sum(row.n for row in members)
            parts = {**counts, "right": n - counts.total()}
            bars.append(Bar(length_label(length), parts, f"{counts.total():,} wrong of {n:,}"))
        names = dict.fromkeys([*_FAILURES.values(), *(_FAILURES.get(way, way) for way in ways if way != "other")])
        styles = {name: f"bar s{(n + 1) % SERIES}" for n, name in enumerate(names)}
        styles |= {"other": "bar neutral", "right": "track"}
        yield bar_chart(_title(results, "Kinds of wrong answer", model, task), "Asked directly", bars, styles)


def length_label(length: int) -> str:
    return f"{format_tokens(length)} tokens" if length else "baseline"


def slice_charts(results: Results) -> Iterator[Chart]:
    """Direct trials beyond the baseline, taken together; a problem counts once however often it was run."""
    sliced = (t for t in results.trials if t.slices and t.status == "scored" and t.condition.strategy == "direct")
    for (model, task), trials in grouped(sliced, lambda t: (t.condition.model, t.condition.task)).items():
        longer = [trial for trial in trials if trial.condition.length]
        members: dict[str, dict[str, list[Trial]]] = defaultdict(lambda: defaultdict(list))
        for trial in longer or trials:
            for name, values in trial.slices.items():
                for value in set(values):
                    members[name][value].append(trial)
        for name, groups in members.items():
            if len(groups) > 1:
                largest = sorted(groups.items(), key=lambda item: (-len(item[1]), item[0]))[:_MOST_ROWS]
                rows = sorted((_slice_row(value, found) for value, found in largest), key=lambda row: row.value)
                subtitle = "All lengths beyond the baseline together, asked directly" if longer else "At the baseline"
                subtitle += f"; the {_MOST_ROWS} largest of {len(groups):,}" * (len(groups) > _MOST_ROWS)
                yield interval_chart(_title(results, f"Score by {name}", model, task), subtitle, rows)


def _slice_row(value: str, trials: Sequence[Trial]) -> Interval:
    [cell] = make_cells(replace(trial, condition=trials[0].condition) for trial in trials).values()
    assert cell.sample
    found = cell.sample.estimate()
    return Interval(value, found.value, found.low, found.high, f"{with_interval(found)}, n = {found.n:,}")
