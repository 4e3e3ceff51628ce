"""Score against length, with bands, the reach and the claimed window."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from longreach.analysis.cells import grouped
from longreach.analysis.reach import Reach
from longreach.core.lengths import format_tokens
from longreach.report.data.axes import Axes
from longreach.report.data.results import Results
from longreach.report.html.charts.canvas import CHARACTER, Chart, Scale, fitted
from longreach.report.html.charts.plot import (
    BELOW,
    BOTTOM,
    FEW,
    LEFT,
    RIGHT,
    TOP,
    Plot,
    Y,
    dodged,
    with_sizes,
)
from longreach.report.html.charts.reach import draw_reach, short_reach
from longreach.report.html.charts.rows import caption
from longreach.report.html.charts.titles import heading

_MOST_CURVES = 5
#: A window further beyond the longest length than this is named at the edge, so as not to squeeze the curves.
_NEAR = 17
_BASELINE_X = LEFT + 16


def length_charts(results: Results) -> Iterator[Chart]:
    scored = [reach for reach in results.summary.reach if results.lengths_of(reach.condition)]
    searched = any(origin.job for origin in results.origins) and any(
        results.lengths_of(r.condition)[1:] for r in scored
    )
    for reaches in grouped(scored, lambda reach: reach.condition.task).values():
        # What was tried at one length alone is in the charts of layouts and remedies.
        long = {reach.condition for reach in reaches if len(results.lengths_of(reach.condition)) > 1}
        long |= {replace(condition, strategy="direct") for condition in long}
        curves = [reach for reach in reaches if reach.condition in long]
        if not curves and not searched and len({reach.condition.layout for reach in reaches}) == 1:
            curves = [reach for reach in reaches if reach.condition.strategy == "direct"]
        yield from (_chart(results, panel) for panel in _panels(curves) if panel)


def _panels(reaches: Sequence[Reach]) -> Iterator[Sequence[Reach]]:
    """Splits by one axis after another until a chart can be read. Layouts and models stay together longest."""
    axes = Axes(reach.condition for reach in reaches)
    if len(reaches) <= _MOST_CURVES:
        yield reaches
    elif len(axes.varied) <= 1:
        size = -(-len(reaches) // -(-len(reaches) // _MOST_CURVES))
        yield from (reaches[first : first + size] for first in range(0, len(reaches), size))
    else:
        axis = min(axes.varied, key=lambda name: {"model": 1, "layout": 2, "strategy": 3}.get(name, 0))
        for members in grouped(reaches, lambda reach: axes.value(reach.condition, axis)).values():
            yield from _panels(members)


def _chart(results: Results, reaches: Sequence[Reach]) -> Chart:
    plot, axes = Plot(results), Axes(reach.condition for reach in reaches)
    curves = [results.lengths_of(reach.condition) for reach in reaches]
    lengths = sorted({row.condition.length for rows in curves for row in rows})
    windows = grouped({r.condition.model: None for r in reaches}, lambda model: results.windows.get(model, 0))
    near = [window for window in windows if lengths[0] <= window <= lengths[-1] * _NEAR]
    x = Scale(lengths[0] / 1.25, max([lengths[-1], *near]) * 1.25, LEFT + 42, RIGHT, log=True)
    ticks = [(x(n), format_tokens(n)) for n in (lengths[-1], *lengths)]
    unit = " or ".join(dict.fromkeys(results.unit(reach.condition) for reach in reaches))
    plot.x_axis([(_BASELINE_X, "baseline"), *ticks], f"{unit} (log scale)")
    plot.line(LEFT + 36, TOP, LEFT + 36, BOTTOM, "grid")
    end = x(max(near)) if near and max(near) >= lengths[-1] else RIGHT
    if len(reaches) == 1:
        _bar(plot, reaches[0], x, end, curves[0][-1].score or 0)
    plot.chance((row for rows in curves for row in rows), end)
    for number, window in enumerate(sorted(filter(None, windows), reverse=True)):
        owner = "claimed window" if len(windows) == 1 else f"window of {fitted(', '.join(windows[window]), 150)}"
        label, y = f"{owner}: {format_tokens(window)}", 10 + number * 26
        if window in near:
            plot.line(x(window), y + 4, x(window), BOTTOM, "window dashed")
            plot.text(max(x(window) + 8, 50 + len(label) * CHARACTER), y, label, "soft small end halo")
        else:
            plot.text(RIGHT, y, f"{label} →" if window > lengths[-1] else f"← {label}", "soft small end halo")

    labels = [axes.label(reach.condition) for reach in reaches]
    points = [
        [plot.placed(dodged(x(row.condition.length), n, len(curves)), row, n, labels[n]) for row in rows]
        for n, rows in enumerate(curves)
    ]
    sizes = [row.n for rows in curves for row in rows]
    bands = len(curves) <= 3 and (min(sizes) >= FEW or max(sizes) < FEW)
    baselines = grouped(range(len(reaches)), lambda n: reaches[n].condition.baseline)
    for number, (baseline, members) in enumerate(baselines.items()):
        if baseline in results.numbers and (row := results.summary.of(baseline)).n:
            start = plot.placed(dodged(_BASELINE_X, number, len(baselines), 7), row, members[0], baseline.model)
            plot.whiskers(start, members[0])
            for series in members:
                first = points[series][0]
                plot.line(start.x, Y(row.score or 0), first.x, Y(first.row.score or 0), f"whisker dashed s{series}")
    below = float(BELOW)
    for series, (reach, curve) in enumerate(zip(reaches, points, strict=True)):
        plot.curve(curve, series, band=bands)
        for point in curve:
            plot.whiskers(point, series, interval=not bands or len(curve) == 1)
        if len(reaches) > 1:
            plot.marker(6, below - 4, series)
            below = caption(plot, below, labels[series], f"reach: {short_reach(reach)}", left=16)
        else:
            plot.text((LEFT + RIGHT) / 2, below, f"Reach: {short_reach(reach)}", "bold mid")
        draw_reach(plot, reach, x, below + 12, series)
        below += 34
    title, subtitle = heading(results, "Score by length", (reach.condition for reach in reaches))
    return plot.chart(title, with_sizes(subtitle, (row for rows in curves for row in rows)), below - 14)


def _bar(plot: Plot, reach: Reach, x: Scale, end: float, last_score: float) -> None:
    """The score to keep, and shaded, the lengths at which the curve may cross it."""
    if reach.high:
        start = x(reach.low) if reach.low and reach.low_shown else x.start
        plot.rect(start, TOP, x(reach.high) - start, BOTTOM - TOP, "zone")
    if reach.bar is not None and reach.state != "withheld":
        plot.level(reach.bar, f"score to keep: {reach.bar:.0%}", end=end, under=last_score >= reach.bar > 0.1)
