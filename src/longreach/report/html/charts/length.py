"""Score against length, with the fitted curves, the reaches, the advised length and the claimed window."""

import math
from collections.abc import Iterator, Sequence

from longreach.analysis.advice import Advice
from longreach.analysis.cells import grouped
from longreach.analysis.reach import Reach
from longreach.core.lengths import format_tokens
from longreach.core.results import Condition
from longreach.report.data.axes import Axes
from longreach.report.data.results import Results
from longreach.report.html.charts.canvas import CHARACTER, SERIES, Chart, Scale, fitted, in_parts
from longreach.report.html.charts.fits import FittedCurve, fitted_curve
from longreach.report.html.charts.plot import BELOW, BOTTOM, FEW, LEFT, RIGHT, TOP, Plot, Point, Y, dodged, with_sizes
from longreach.report.html.charts.reach_strip import draw_strip, marked_lengths, short_answer
from longreach.report.html.charts.row_charts import caption
from longreach.report.html.charts.titles import heading
from longreach.report.prose.phrases import capitalised

_MOST_CURVES = 5
#: More bands than this hide one another, so that only those of the reaches that advice rests on are drawn.
_MOST_BANDS = 3
#: A window further beyond the longest length than this is named at the edge, so as not to squeeze the curves.
_NEAR = 17
_BASELINE_X = LEFT + 16


def length_charts(results: Results) -> Iterator[Chart]:
    """Draw the charts, starting with those of the reaches that advice rests on."""
    advised = {advice.reach.condition: advice for advice in results.summary.advice if advice.reach}
    scored = [reach for reach in results.summary.reach if results.lengths_of(reach.condition)]
    searched = any(origin.job for origin in results.origins) and any(
        results.lengths_of(r.condition)[1:] for r in scored
    )
    panels: list[Sequence[Reach]] = []
    for reaches in grouped(scored, lambda reach: reach.condition.task).values():
        # What was tried at one length alone is in the charts of layouts and remedies.
        drawn = {reach.condition for reach in reaches if len(results.lengths_of(reach.condition)) > 1}
        drawn |= {condition.directly for condition in drawn}
        if not drawn and not searched and len({reach.condition.layout for reach in reaches}) == 1:
            drawn = {reach.condition for reach in reaches if reach.condition.is_direct}
        drawn |= {condition for condition, advice in advised.items() if advice.tokens}
        panels += filter(None, _panels([reach for reach in reaches if reach.condition in drawn]))
    for panel in sorted(panels, key=lambda panel: not any(reach.condition in advised for reach in panel)):
        yield _chart(results, panel, [advised.get(reach.condition) for reach in panel])


def _panels(reaches: Sequence[Reach]) -> Iterator[Sequence[Reach]]:
    """Splits by one axis after another until a chart can be read. Layouts and models stay together longest."""
    axes = Axes(reach.condition for reach in reaches)
    if len(reaches) <= _MOST_CURVES:
        yield reaches
    elif len(axes.varied) <= 1:
        yield from in_parts(reaches, math.ceil(len(reaches) / _MOST_CURVES))
    else:
        axis = min(axes.varied, key=lambda name: {"model": 1, "layout": 2, "strategy": 3}.get(name, 0))
        for members in grouped(reaches, lambda reach: axes.value(reach.condition, axis)).values():
            yield from _panels(members)


def _chart(results: Results, reaches: Sequence[Reach], advised: Sequence[Advice | None]) -> Chart:
    """Draw one chart. `advised` has, for each reach, the advice that rests on it."""
    plot, axes = Plot(results), Axes(reach.condition for reach in reaches)
    curves = [results.lengths_of(reach.condition) for reach in reaches]
    labels = [axes.label(reach.condition) for reach in reaches]
    x = _frame(plot, results, reaches, [advice.sent_tokens for advice in advised if advice and advice.sent_tokens])
    points = [
        [plot.placed(dodged(x(row.condition.length), n, len(curves)), row, n, labels[n]) for row in rows]
        for n, rows in enumerate(curves)
    ]
    starts = _baselines(plot, results, reaches)
    fits = [fitted_curve(reach, rows, x.low) for reach, rows in zip(reaches, curves, strict=True)]
    bands = [len(reaches) <= _MOST_BANDS or advice is not None for advice in advised]
    below = float(BELOW)
    for series, (reach, fit, advice) in enumerate(zip(reaches, fits, advised, strict=True)):
        if fit:
            _fit(plot, fit, x, series, band=bands[series])
        _measured(plot, points[series], starts.get(reach.condition.baseline), fit, x, series)
        answer = short_answer(reach)
        if len(reaches) > 1:
            plot.marker(6, below - 4, series)
            below = caption(plot, below, labels[series], answer, left=16)
        else:
            plot.text((LEFT + RIGHT) / 2, below, capitalised(answer), "bold mid")
        below = draw_strip(plot, reach, x, below + 14, series)
        if advice and advice.sent_tokens:
            below = _advised(plot, advice, x(advice.sent_tokens), below, series)
        below += 26
    title, subtitle = heading(results, "Score by length", (reach.condition for reach in reaches))
    notes = [with_sizes(subtitle, (row for rows in curves for row in rows))]
    if any(row.n < FEW for rows in curves for row in rows):
        notes.append(f"small points have n < {FEW}")
    if any(fits):
        banded = any(fit and band for fit, band in zip(fits, bands, strict=True))
        notes.append("fitted curve with its 90% band" if banded else "fitted curve")
    return plot.chart(title, "; ".join(notes), below - 18)


def _frame(plot: Plot, results: Results, reaches: Sequence[Reach], advised: Sequence[int]) -> Scale:
    """Draw the axis of lengths, the score to keep, chance and the claimed windows. Returns the axis's scale."""
    rows = [row for reach in reaches for row in results.lengths_of(reach.condition)]
    lengths = sorted({row.condition.length for row in rows})
    windows = grouped({r.condition.model: None for r in reaches}, lambda model: results.windows.get(model, 0))
    near = [window for window in windows if lengths[0] <= window <= lengths[-1] * _NEAR]
    marks = [*lengths, *near, *advised, *(length for reach in reaches for length in marked_lengths(reach))]
    x = Scale(min(marks) / 1.25, max(marks) * 1.25, LEFT + 42, RIGHT, log=True)
    ticks = [(x(n), format_tokens(n)) for n in (lengths[-1], *lengths, *advised)]
    unit = " or ".join(dict.fromkeys(results.unit(reach.condition) for reach in reaches))
    plot.x_axis([(_BASELINE_X, "baseline"), *ticks], f"{unit} (log scale)")
    plot.line(LEFT + 36, TOP, LEFT + 36, BOTTOM, "grid")
    end = x(max(near)) if near and max(near) >= lengths[-1] else RIGHT
    bars = {None if reach.state == "withheld" else reach.bar for reach in reaches}
    if len(bars) == 1 and (bar := bars.pop()) is not None:
        # Several curves fan out at the right, and leave room for the label at the left.
        label_end, score = (LEFT + 130, 1.0) if len(reaches) > 1 else (end, rows[-1].score or 0)
        plot.level(bar, f"score to keep: {bar:.0%}", end=label_end, under=score >= bar > 0.1)
    plot.chance(rows, end)
    for number, window in enumerate(sorted(filter(None, windows), reverse=True)):
        owner = "claimed window" if len(windows) == 1 else f"window of {fitted(', '.join(windows[window]), 150)}"
        label, y = f"{owner}: {format_tokens(window)}", 10 + number * 26
        if window in near:
            plot.line(x(window), y + 4, x(window), BOTTOM, "window dashed")
            plot.text(max(x(window) + 8, 50 + len(label) * CHARACTER), y, label, "soft small end halo")
        else:
            plot.text(RIGHT, y, f"{label} →" if window > lengths[-1] else f"← {label}", "soft small end halo")
    return x


def _baselines(plot: Plot, results: Results, reaches: Sequence[Reach]) -> dict[Condition, Point]:
    """Draw each baseline that has a score, in the colour of its first reach."""
    baselines = grouped(range(len(reaches)), lambda n: reaches[n].condition.baseline)
    points = {}
    for number, (baseline, (series, *_)) in enumerate(baselines.items()):
        if baseline in results.numbers and (row := results.summary.of(baseline)).n:
            points[baseline] = plot.placed(dodged(_BASELINE_X, number, len(baselines), 7), row, series, baseline.model)
            plot.whiskers(points[baseline], series)
    return points


def _fit(plot: Plot, fit: FittedCurve, x: Scale, series: int, *, band: bool) -> None:
    lows, scores, highs = (
        [(x(length), Y(score)) for length, score in zip(fit.lengths, own, strict=True)]
        for own in (fit.lows, fit.scores, fit.highs)
    )
    if band:
        plot.path([*highs, *reversed(lows)], f"band s{series % SERIES}")
    plot.path(scores, f"curve fit s{series % SERIES}")


def _measured(
    plot: Plot, points: Sequence[Point], baseline: Point | None, fit: FittedCurve | None, x: Scale, series: int
) -> None:
    """Draw the points' intervals, and a thin line through those with enough trials where no fitted curve runs."""
    sampled = [point for point in points if point.row.n >= FEW]
    for point in points:
        covered = fit and point.row.condition.length <= fit.lengths[-1]
        plot.whiskers(point, series, interval=point.row.n >= FEW or not covered)
    unfitted = [point for point in sampled if not fit or point.row.condition.length >= fit.lengths[-1]]
    line = [(point.x, Y(point.row.score or 0)) for point in unfitted]
    if len(line) > 1:
        plot.path(line, f"whisker joined s{series % SERIES}")
    first = (x(fit.lengths[0]), Y(fit.scores[0])) if fit else next(iter(line), None)
    if baseline and first:
        plot.line(baseline.x, Y(baseline.row.score or 0), *first, f"whisker dashed faint s{series % SERIES}")


def _advised(plot: Plot, advice: Advice, place: float, y: float, series: int) -> float:
    """Mark the advised length, and name it on lines below `y`. Returns the height of the last line."""
    style = f"s{series % SERIES}"
    plot.line(place, TOP, place, BOTTOM, "advised")
    for tip, base in ((place, BOTTOM), (7, y + 18)):
        plot.path([(tip - 5, base), (tip, base - 9), (tip + 5, base)], f"pointer {style}")
    tokens = format_tokens(advice.tokens or 0)
    words = {
        "estimate": f"about {tokens}" if advice.answer.estimate else f"under {tokens}",
        "shown": f"{tokens}, shown to hold",
        "tried": f"{tokens}, which probably holds",
    }
    plot.text(20, y := y + 18, f"Advised length: {words[str(advice.basis)]}", "bold")
    if advice.tokens != advice.sent_tokens:
        sent = format_tokens(advice.sent_tokens or 0)
        plot.text(20, y := y + 15, f"as your agent counts, which is {sent} on this scale", "soft small")
    if (count := len(advice.measured)) > 1:
        plot.text(20, y := y + 15, f"from the model's {count} reaches together", "soft small")
    return y
