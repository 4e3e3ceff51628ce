"""What the distance between pieces of evidence does, and each layout at equal length."""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from longreach.analysis.cells import grouped
from longreach.analysis.conditions import ConditionSummary
from longreach.analysis.contrasts import places
from longreach.core.lengths import format_tokens
from longreach.report.data.results import Results
from longreach.report.html.charts.canvas import SERIES, Chart, Scale
from longreach.report.html.charts.plot import LEFT, RIGHT, Plot, Y, with_sizes
from longreach.report.html.charts.row_charts import Interval, interval_chart
from longreach.report.html.charts.titles import heading
from longreach.report.prose.figures import rounded, short_score
from longreach.report.prose.phrases import at_length


def distance_charts(results: Results) -> Iterator[Chart]:
    """A curve for each length that has several gaps, and one for each layout whose gap grows with length."""
    placed = [row for row in results.summary.conditions if row.n and places(row.condition.layout)]
    for rows in grouped(placed, lambda row: replace(row.condition, layout=None, length=1)).values():
        by_length = sorted(grouped(rows, lambda row: row.condition.length).items())
        equal = {f"length {format_tokens(n)}": found for n, found in by_length if len(set(map(_share, found))) > 1}
        by_layout = grouped(filter(_share, rows), lambda row: row.condition.layout).items()
        growing = {f"{layout}, growing in length": found for layout, found in by_layout if len(found) > 1}
        if any(origin.job for origin in results.origins):  # A search's growing layout is its chart of lengths.
            growing = {}
        if curves := list((equal or growing).items())[-SERIES:]:
            beside = growing.items() if equal and len(growing) == 1 else ()
            yield _distances(results, dict([*curves, *beside]), dashed=growing)


def _share(row: ConditionSummary) -> float:
    """The share of the filler that lies between the first piece and the last."""
    spots = places(row.condition.layout)
    return round(spots[-1] - spots[0], 6)


def _gap(results: Results, row: ConditionSummary) -> float:
    gaps = [t.positions[-1] - t.positions[0] for t in results.trials_of[row.condition] if t.positions]
    return fmean(gaps) if gaps else 0


def _one_for_each_gap(rows: Sequence[ConditionSummary]) -> list[ConditionSummary]:
    """Of the layouts that have one gap, take the one that starts nearest to where the widest does."""
    start = places(max(rows, key=_share).condition.layout)[0]
    alike = grouped(rows, lambda row: (row.condition.length, _share(row))).values()
    return [min(same, key=lambda row: abs(places(row.condition.layout)[0] - start)) for same in alike]


def _distances(results: Results, curves: Mapping[str, Sequence[ConditionSummary]], dashed: Container[str]) -> Chart:
    plot, rows = Plot(results), [row for found in curves.values() for row in found]
    gaps = {row.condition: _gap(results, row) for row in rows}
    x = Scale(0, max(*gaps.values(), 1) * 1.04, LEFT + 22, RIGHT - 10)
    plot.x_axis(((x(tick), rounded(tick)) for tick in x.ticks()), "tokens between the pieces of evidence")
    plot.chance(rows)
    for series, (label, found) in enumerate(curves.items()):
        ordered = sorted(found, key=lambda row: gaps[row.condition])
        points = [plot.placed(x(gaps[row.condition]), row, series, str(row.condition.layout)) for row in ordered]
        joined = _one_for_each_gap(ordered)
        line = [(point.x, Y(point.row.score or 0)) for point in points if point.row in joined]
        plot.path(line, f"curve s{series % SERIES}" + (" dashed" if label in dashed else ""))
        for point in points:
            plot.whiskers(point, series)
    title, subtitle = heading(results, "Score by distance", (row.condition for row in rows))
    return plot.chart(title, with_sizes(subtitle, rows), plot.keys(list(curves)))


def layout_charts(results: Results) -> Iterator[Chart]:
    """At the longest length that has several layouts. Depths alone have their own charts."""
    placed = (row for row in results.summary.conditions if row.n and row.condition.layout)
    for members in grouped(placed, lambda row: replace(row.condition, layout=None, length=1)).values():
        lengths = [rows for rows in grouped(members, lambda row: row.condition.length).values() if len(rows) > 1]
        rows = max(lengths, key=lambda rows: rows[0].condition.length, default=[])
        depths = sum(str(row.condition.layout).startswith("depth:") for row in rows)
        if not rows or (
            depths > 1 and all(r.condition.layout == "scatter" or ":" in str(r.condition.layout) for r in rows)
        ):
            continue
        intervals = [
            Interval(
                str(row.condition.layout),
                *(row.score or 0, row.low or 0, row.high or 0),
                short_score(row),
                hollow=row.doubtful,
                condition=results.numbers[row.condition],
                places=places(row.condition.layout),
            )
            for row in rows
        ]
        what = f"Layouts {at_length(rows[0].condition)}"
        yield interval_chart(*heading(results, what, (row.condition for row in rows)), intervals)
