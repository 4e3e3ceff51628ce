"""Each reach with its interval, against the window that its model claims."""

from collections.abc import Iterator

from longreach.analysis.reach import Reach
from longreach.core.lengths import format_tokens
from longreach.core.results import Condition
from longreach.report.data.axes import Axes
from longreach.report.data.results import Results
from longreach.report.html.charts.canvas import SERIES, WIDTH, Canvas, Chart, Scale
from longreach.report.html.charts.rows import caption, x_axis
from longreach.report.html.charts.titles import heading
from longreach.report.prose.figures import rounded
from longreach.report.prose.phrases import reach_phrase

_ROWS = 13


def short_reach(reach: Reach) -> str:
    return reach_phrase(reach).replace(" tokens", "").replace("95% interval: ", "")


def draw_reach(canvas: Canvas, reach: Reach, x: Scale, y: float, series: int) -> None:
    """A side that the data leave open is dotted, and ends in an arrow."""
    style = f"s{series % SERIES}"
    canvas.line(x.start, y, x.end, y, "grid")
    low = reach.low if reach.low_shown else None
    if reach.state == "withheld" or not (low or reach.high):
        return
    start, end = x(low) if low else x.start, x(reach.high) if reach.high else x.end
    canvas.line(start, y, end, y, f"range {style}" if low and reach.high else f"whisker dotted {style}")
    for place, known, side in ((start, low, 1), (end, reach.high, -1)):
        tip = [(place + side * 5 * (not known), y - 5), (place, y), (place + side * 5 * (not known), y + 5)]
        canvas.path(tip, f"curve {style}")
    if reach.tokens and (reach.estimate or reach.state == "bounded"):
        canvas.marker(x(reach.tokens), y, series)


def reach_charts(results: Results) -> Iterator[Chart]:
    """Across tasks, which no chart of lengths sets side by side."""
    direct = [reach for reach in results.summary.reach if reach.condition.strategy == "direct"]
    reaches = [reach for reach in direct if len(results.lengths_of(reach.condition)) > 1] or direct
    tasks = {reach.condition.task for reach in reaches}
    if len(tasks) < 2 or len(reaches) > 4 * _ROWS or not any(reach.high or reach.low_shown for reach in reaches):
        return
    windows = [results.windows.get(reach.condition.model) for reach in reaches]
    sizes = [size for r in reaches for size in (r.low if r.low_shown else None, r.tokens, r.high) if size]
    x = Scale(min(sizes) / 3, max([*(s * 2 for s in sizes), *filter(None, windows)]) * 1.15, 8, WIDTH - 8, log=True)
    pages = -(-len(reaches) // _ROWS)
    size = -(-len(reaches) // pages)
    for first in range(0, len(reaches), size):
        canvas, page, y = Canvas(), reaches[first : first + size], -11.0
        for reach in page:
            condition = reach.condition
            siblings = Axes(r.condition for r in page if r.condition.task == condition.task)
            model = condition.model * (len({r.condition.model for r in page}) > 1)
            names = (model, condition.task, siblings.label(condition, "model"))
            label = ", ".join(filter(None, names))
            with canvas.target(None, f"{label}: {reach_phrase(reach)}. {reach.reason or ''}"):
                y = caption(canvas, y + 25, label, short_reach(reach)) + 11
                draw_reach(canvas, reach, x, y, 0)
                if window := results.windows.get(condition.model):
                    canvas.line(x(window), y - 6, x(window), y + 6, "window")
        bottom = x_axis(canvas, x, y + 17, "tokens (log scale)", rounded)
        if known := sorted({window for window in windows[first : first + size] if window}):
            canvas.line(9, bottom + 2, 9, bottom + 14, "window")
            sized = f" ({format_tokens(known[0])})" if len(known) == 1 else ""
            canvas.text(17, bottom + 12, f"the window that the model claims{sized}", "soft")
            bottom += 18
        title, subtitle = heading(results, "Reach on each task", (Condition(r.condition.model, "") for r in page))
        yield canvas.chart(title, "; ".join(filter(None, [subtitle, "95% intervals"])), bottom)
