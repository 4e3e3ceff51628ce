"""The heat map of depth and length, or at a lone length the score against depth."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from longreach.analysis.cells import grouped
from longreach.analysis.conditions import ConditionSummary
from longreach.analysis.contrasts import places
from longreach.core.lengths import format_tokens
from longreach.core.results import Condition
from longreach.prompts.layouts import parse_layout
from longreach.report.data.results import Results
from longreach.report.html.charts.canvas import WIDTH, Canvas, Chart, Scale, fitted, spaced
from longreach.report.html.charts.plot import BOTTOM, LEFT, RIGHT, Plot, Y, with_sizes
from longreach.report.html.charts.random_depths import random_depth_charts
from longreach.report.html.charts.titles import heading
from longreach.report.prose.figures import NONE, percent, score_phrase, span
from longreach.report.prose.phrases import at_length, capitalised

_LEFT, _TOP = 44, 18
# From 0 to 100%. Lightness falls all the way, so the order survives colour blindness and a grey printer.
_STOPS = ((255, 214, 92), (214, 186, 122), (150, 158, 152), (74, 116, 152), (20, 66, 124))


def depth_charts(results: Results) -> Iterator[Chart]:
    """Draw the charts of fixed depths and of random ones, starting with those that show a named cause."""
    named = {effect: name for effect, name in results.summary.named_causes.items() if effect.kind == "depth"}
    causes = {effect.condition: name for effect, name in named.items() if not effect.depths}
    together = (row for row in results.summary.conditions if len(places(row.condition.layout)) == 1)
    groups = grouped(together, lambda row: replace(row.condition, layout=None, length=1)).values()
    scattered = list(random_depth_charts(results))
    for first in (True, False):
        yield from (chart for effect, chart in scattered if (effect in named) == first)
        for rows in groups:
            if any(row.condition in causes for row in rows) == first and (first or _compares_depths(rows)):
                several = len({row.condition.length for row in rows}) > 1
                yield _heat_map(results, rows, causes) if several else _curve(results, rows, causes)


def _depth(row: ConditionSummary) -> float:
    return places(row.condition.layout)[0]


def _is_pattern(row: ConditionSummary) -> bool:
    return parse_layout(str(row.condition.layout)).kind == "pattern"


def _compares_depths(rows: Sequence[ConditionSummary]) -> bool:
    """Whether the rows are worth a chart. Two patterns alone are left to the chart of layouts."""
    fewest = 3 if all(map(_is_pattern, rows)) else 2
    return len(set(map(_depth, rows))) >= fewest and any(row.n for row in rows)


def _curve(results: Results, rows: Sequence[ConditionSummary], causes: Mapping[Condition, str]) -> Chart:
    plot, x = Plot(results), Scale(0, 1, LEFT + 14, RIGHT - 14)
    # Of the layouts that share a depth, the line passes through the cause, or else the one with the most trials.
    ordered = sorted(rows, key=lambda row: (_depth(row), row.condition not in causes, -row.n))
    depths = sorted(set(map(_depth, rows)), key=lambda depth: depth not in (0, 0.5, 1))
    plot.x_axis(((x(depth), f"{depth * 100:.3g}%") for depth in depths), "depth of the evidence")
    plot.chance(rows)
    points = [plot.placed(x(_depth(row)), row, 0, str(row.condition.layout)) for row in ordered if row.n]
    joined = [same[0] for same in grouped(points, lambda point: _depth(point.row)).values()]
    plot.curve(joined, 0)
    bottom = BOTTOM + 42
    for point in points:
        plot.whiskers(point, 0, interval=len(joined) == 1 or point not in joined)
        if name := causes.get(point.row.condition):
            plot.circle(point.x, Y(point.row.score or 0), 8, "outline")
            plot.circle(7, bottom + 10, 6, "outline")
            plot.text(20, bottom + 14, f"{capitalised(name)}: {point.row.condition.layout}")
            bottom += 20
    title, subtitle = heading(
        results, f"Score by depth {at_length(rows[0].condition)}", (row.condition for row in rows)
    )
    return plot.chart(title, with_sizes(subtitle, rows), bottom)


def _lines(rows: Sequence[ConditionSummary]) -> list[tuple[str, list[ConditionSummary]]]:
    """Label the heat map's lines: one for each depth, or for each of its layouts where two share a length."""
    lines = []
    for depth, same in sorted(grouped(rows, _depth).items()):
        label = f"{depth * 100:.3g}%"
        if len({row.condition.length for row in same}) == len(same):
            lines.append((label, same))
            continue
        for layout, own in grouped(sorted(same, key=_is_pattern), lambda row: str(row.condition.layout)).items():
            lines.append((fitted(layout, _LEFT - 6) if _is_pattern(own[0]) else label, own))
    return lines


def _heat_map(results: Results, rows: Sequence[ConditionSummary], causes: Mapping[Condition, str]) -> Chart:
    canvas, lines = Canvas(), _lines(rows)
    lengths = sorted({row.condition.length for row in rows})
    width, height = (WIDTH - _LEFT) / len(lengths), 38 if len(lines) <= 12 else 20
    inner, bottom = width - min(2, width / 8), _TOP + height * len(lines)
    canvas.text(0, 10, "depth of the evidence", "soft")
    for x, label in spaced((_LEFT + (n + 0.5) * width, format_tokens(length)) for n, length in enumerate(lengths)):
        canvas.text(x - 1, bottom + 14, label, "soft mid")
    canvas.text((_LEFT + WIDTH) / 2, bottom + 31, results.unit(rows[0].condition), "soft mid")
    for number, (label, own) in enumerate(lines):
        y = _TOP + number * height
        canvas.text(_LEFT - 6, y + height / 2 + 3, label, "soft end")
        for row in own:
            x = _LEFT + lengths.index(row.condition.length) * width
            tip = f"{row.condition.layout} {at_length(row.condition)}: {score_phrase(row)}"
            with canvas.target(results.numbers[row.condition], tip):
                _cell(canvas, row, x, y, inner, height - 2)
                if name := causes.get(row.condition):
                    canvas.rect(x, y, inner, height - 2, "outline")
            if name:
                canvas.rect(_LEFT + 194, bottom + 42, 14, 11, "outline")
                canvas.text(_LEFT + 214, bottom + 51.5, name, "soft small")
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
        score = percent(row.score) + ("?" if row.doubtful else "")
        canvas.text(middle, y + height / 2 + (-2 if both else 4), score, f"{ink} mid {'bold' if both else 'small'}")
    if both:
        canvas.text(middle, y + height / 2 + 13, span(row.low, row.high), f"{ink} small mid")


def _colour(score: float) -> str:
    place = score * (len(_STOPS) - 1)
    step = min(int(place), len(_STOPS) - 2)
    mixed = (a + (b - a) * (place - step) for a, b in zip(_STOPS[step], _STOPS[step + 1], strict=True))
    return "#" + "".join(f"{round(channel):02x}" for channel in mixed)
