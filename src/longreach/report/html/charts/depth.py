"""The heat map of depth and length, or at a lone length the score against depth."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from longreach.analysis.cells import grouped
from longreach.analysis.conditions import ConditionSummary
from longreach.analysis.contrasts import places
from longreach.core.lengths import format_tokens
from longreach.report.data.results import Results
from longreach.report.html.charts.canvas import WIDTH, Canvas, Chart, Scale, spaced
from longreach.report.html.charts.plot import BOTTOM, LEFT, RIGHT, Plot, with_sizes
from longreach.report.html.charts.titles import heading
from longreach.report.prose.figures import NONE, percent, score_phrase, span
from longreach.report.prose.phrases import at_length

_LEFT, _TOP = 44, 18
# From 0 to 100%. Lightness falls all the way, so the order survives colour blindness and a grey printer.
_STOPS = ((255, 214, 92), (214, 186, 122), (150, 158, 152), (74, 116, 152), (20, 66, 124))


def depth_charts(results: Results) -> Iterator[Chart]:
    rows = (row for row in results.summary.conditions if str(row.condition.layout).startswith("depth:"))
    for members in grouped(rows, lambda row: replace(row.condition, layout=None, length=1)).values():
        if len({row.condition.layout for row in members}) > 1 and any(row.n for row in members):
            several = len({row.condition.length for row in members}) > 1
            yield _heat_map(results, members) if several else _curve(results, members)


def _curve(results: Results, rows: Sequence[ConditionSummary]) -> Chart:
    plot, x = Plot(results), Scale(0, 1, LEFT + 14, RIGHT - 14)
    depths = sorted(((places(row.condition.layout)[0], row) for row in rows), key=lambda pair: pair[0])
    ticks = [(x(depth), f"{depth * 100:.3g}%") for depth, _ in depths]
    plot.x_axis([ticks[-1], *ticks], "depth of the evidence")
    plot.chance(rows)
    points = [plot.placed(x(depth), row, 0, str(row.condition.layout)) for depth, row in depths if row.n]
    plot.curve(points, 0)
    for point in points:
        plot.whiskers(point, 0, interval=len(points) == 1)
    title, subtitle = heading(
        results, f"Score by depth {at_length(rows[0].condition)}", (row.condition for row in rows)
    )
    return plot.chart(title, with_sizes(subtitle, rows), BOTTOM + 42)


def _heat_map(results: Results, rows: Sequence[ConditionSummary]) -> Chart:
    canvas = Canvas()
    lengths = sorted({row.condition.length for row in rows})
    depths = sorted({places(row.condition.layout)[0] for row in rows})
    width, height = (WIDTH - _LEFT) / len(lengths), 38 if len(depths) <= 12 else 20
    bottom = _TOP + height * len(depths)
    canvas.text(0, 10, "depth of the evidence", "soft")
    for number, depth in enumerate(depths):
        canvas.text(_LEFT - 6, _TOP + (number + 0.5) * height + 3, f"{depth * 100:.3g}%", "soft end")
    for x, label in spaced((_LEFT + (n + 0.5) * width, format_tokens(length)) for n, length in enumerate(lengths)):
        canvas.text(x - 1, bottom + 14, label, "soft mid")
    canvas.text((_LEFT + WIDTH) / 2, bottom + 31, results.unit(rows[0].condition), "soft mid")
    for row in rows:
        x = _LEFT + lengths.index(row.condition.length) * width
        y = _TOP + depths.index(places(row.condition.layout)[0]) * height
        tip = f"{row.condition.layout} {at_length(row.condition)}: {score_phrase(row)}"
        with canvas.target(results.numbers[row.condition], tip):
            _cell(canvas, row, x, y, width - min(2, width / 8), height - 2)
    for step in range(20):
        canvas.rect(_LEFT + 22 + step * 6, bottom + 43, 8, 9, "", fill=_colour(step / 19))
    canvas.text(_LEFT, bottom + 51.5, "0%", "soft small")
    canvas.text(_LEFT + 149, bottom + 51.5, "100%", "soft small")
    title, subtitle = heading(results, "Score by depth and length", (row.condition for row in rows))
    return canvas.chart(title, with_sizes(subtitle, rows), bottom + 57)


def _cell(canvas: Canvas, row: ConditionSummary, x: float, y: float, width: float, height: float) -> None:
    middle = x + width / 2
    if row.score is None:
        status = max(row.statuses, key=lambda name: row.statuses[name])
        canvas.rect(x, y, width, height, "track")
        canvas.text(middle, y + height / 2 + 4, status if width > 60 else NONE, "soft small mid")
        return
    canvas.rect(x, y, width, height, "cell", fill=_colour(row.score))
    ink, both = "on-dark" if row.score > 0.66 else "on-light", height >= 32 and width >= 46
    if width >= 33:
        score = percent(row.score) + "?" * row.doubtful
        canvas.text(middle, y + height / 2 + (-2 if both else 4), score, f"{ink} mid {'bold' if both else 'small'}")
    if both:
        canvas.text(middle, y + height / 2 + 13, span(row.low, row.high), f"{ink} small mid")


def _colour(score: float) -> str:
    place = score * (len(_STOPS) - 1)
    step = min(int(place), len(_STOPS) - 2)
    mixed = (a + (b - a) * (place - step) for a, b in zip(_STOPS[step], _STOPS[step + 1], strict=True))
    return "#" + "".join(f"{round(channel):02x}" for channel in mixed)
