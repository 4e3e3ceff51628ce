"""Each strategy's score against what it costs."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from longreach.analysis.cells import grouped
from longreach.analysis.effects import Effect
from longreach.analysis.intervals import MeanEstimate
from longreach.core.results import DIRECT, Condition
from longreach.report.data.results import Results
from longreach.report.html.charts.canvas import Chart, Scale
from longreach.report.html.charts.click_targets import Spot, apart
from longreach.report.html.charts.plot import BELOW, LEFT, RIGHT, Plot, Y
from longreach.report.html.charts.row_charts import caption
from longreach.report.html.charts.titles import heading
from longreach.report.prose.figures import score_phrase, short_gain, short_score
from longreach.report.prose.phrases import at_length

_RADIUS = 8.5


def remedy_charts(results: Results) -> Iterator[Chart]:
    """Draw one chart for each condition that strategies were tried on, starting with that of the clearest gain."""
    gains = sorted((effect for effect in results.summary.effects if effect.kind == "strategy"), key=_rank)
    for direct, effects in grouped(gains, lambda effect: effect.references[0]).items():
        yield _chart(results, direct, effects)


def _rank(effect: Effect) -> tuple[bool, float, float]:
    """Order clear gains by the lower end of their interval, and after them the other effects by their size."""
    if effect.is_gain:
        return False, -effect.low, -effect.difference
    return True, -effect.difference, -effect.low


def _prices(results: Results, conditions: Sequence[Condition]) -> tuple[list[float], str]:
    """As multiples of the first: in money where every price is known, and else in tokens."""
    spent = [results.summary.of(condition).scored_spending for condition in conditions]
    priced = all(s.cost for s in spent)
    totals = [(s.cost or 0 if priced else max(s.tokens, 1)) / max(s.trials, 1) for s in spent]
    return [total / totals[0] for total in totals], "cost" if priced else "tokens"


def _chart(results: Results, direct: Condition, effects: Sequence[Effect]) -> Chart:
    plot, conditions = Plot(results), [direct, *(effect.condition for effect in effects)]
    prices, unit = _prices(results, conditions)
    x = Scale(min(*prices, 0.7) / 1.4, max(*prices, 1.5) * 1.4, LEFT, RIGHT, log=True)
    plot.x_axis(((x(t), f"{t:g}×") for t in x.ticks()), f"{unit}, against asking directly (log scale)")
    plot.level(results.summary.of(direct).score or 0, DIRECT)
    rows = [results.summary.of(condition) for condition in conditions]
    styles = ["neutral", *("s0" if e.is_gain else "s1" if e.is_loss else "neutral" for e in effects)]
    gains = (f"{short_gain(e)}, {unit} {price:.2g}×" for e, price in zip(effects, prices[1:], strict=True))
    texts, points = [f"score {short_score(rows[0])}", *gains], []
    for number, row in enumerate(rows):
        score, condition = row.estimate or MeanEstimate(0, 0, 0, 0), row.condition
        mark = str(number or "D")
        points.append(
            NumberedPoint(x(prices[number]), score, condition, mark, condition.strategy, texts[number], styles[number])
        )
    title, subtitle = heading(results, f"Remedies {at_length(direct)}", [direct])
    return plot.chart(title, subtitle, draw_numbered(plot, results, points))


class NumberedPoint(NamedTuple):
    x: float
    score: MeanEstimate
    #: Whose trials it opens.
    condition: Condition
    mark: str
    #: Its line in the list below the chart: a name at the left, and figures at the right.
    name: str
    text: str
    style: str


def draw_numbered(plot: Plot, results: Results, points: Sequence[NumberedPoint]) -> float:
    """Draw scores as numbered dots with their intervals, and list them below. Returns the height of it all."""
    spots: list[Spot] = []
    for point in points:
        spots.append(apart((point.x, Y(point.score.value)), spots, 2 * _RADIUS))
        plot.line(spots[-1][0], Y(point.score.low), spots[-1][0], Y(point.score.high), f"whisker {point.style}")
    y = float(BELOW)
    for point, spot in zip(points, spots, strict=True):
        row = results.summary.of(point.condition)
        with plot.target(results.numbers[point.condition], f"{point.name}: {score_phrase(row)}"):
            for cx, cy in (spot, (9, y - 4)):
                plot.circle(cx, cy, _RADIUS, f"dot {point.style}")
                plot.text(cx, cy + 3.8, point.mark, "on-series small bold mid")
            y = 21 + caption(plot, y, point.name, point.text, left=23)
    return y - 12
