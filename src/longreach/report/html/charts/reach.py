"""Each reach with its interval, against the window that its model claims."""

import math
from collections.abc import Iterator

from longreach.core.lengths import format_tokens
from longreach.core.results import Condition
from longreach.report.data.axes import Axes
from longreach.report.data.results import Results
from longreach.report.html.charts.canvas import WIDTH, Canvas, Chart, Scale, in_parts
from longreach.report.html.charts.reach_strip import draw_strip, marked_lengths, short_answer
from longreach.report.html.charts.row_charts import caption, x_axis
from longreach.report.html.charts.titles import heading
from longreach.report.prose.figures import rounded
from longreach.report.prose.reaches import finding, reason_of

_ROWS = 9


def reach_charts(results: Results) -> Iterator[Chart]:
    """Across tasks, which no chart of lengths sets side by side."""
    direct = [reach for reach in results.summary.reach if reach.condition.is_direct]
    reaches = [reach for reach in direct if len(results.lengths_of(reach.condition)) > 1] or direct
    tasks = {reach.condition.task for reach in reaches}
    sizes = [size for reach in reaches for size in marked_lengths(reach)]
    if len(tasks) < 2 or len(reaches) > 6 * _ROWS or not sizes:
        return
    windows = [results.windows.get(reach.condition.model) for reach in reaches]
    x = Scale(min(sizes) / 3, max([*(s * 2 for s in sizes), *filter(None, windows)]) * 1.15, 8, WIDTH - 8, log=True)
    for page in in_parts(reaches, math.ceil(len(reaches) / _ROWS)):
        canvas, y = Canvas(), -11.0
        for reach in page:
            condition = reach.condition
            siblings = Axes(r.condition for r in page if r.condition.task == condition.task)
            model = condition.model if len({r.condition.model for r in page}) > 1 else ""
            names = (model, condition.task, siblings.label(condition, "model"))
            label = ", ".join(filter(None, names))
            with canvas.target(None, f"{label}: {finding(reach)}. {reason_of(reach) or ''}"):
                y = caption(canvas, y + 25, label, short_answer(reach)) + 13
                if window := results.windows.get(condition.model):
                    canvas.line(x(window), y - 6, x(window), y + 6, "window")
                y = draw_strip(canvas, reach, x, y, 0)
        bottom = x_axis(canvas, x, y + 17, "tokens (log scale)", rounded)
        if known := sorted({window for r in page if (window := results.windows.get(r.condition.model))}):
            canvas.line(9, bottom + 2, 9, bottom + 14, "window")
            sized = f" ({format_tokens(known[0])})" if len(known) == 1 else ""
            canvas.text(17, bottom + 12, f"the window that the model claims{sized}", "soft")
            bottom += 18
        title, subtitle = heading(results, "Reach on each task", (Condition(r.condition.model, "") for r in page))
        yield canvas.chart(
            title, "; ".join(filter(None, [subtitle, "likely ranges are 90%, and shown bounds 95%"])), bottom
        )
