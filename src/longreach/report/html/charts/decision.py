"""Each model and strategy's score against what a question costs."""

from collections.abc import Iterator

from longreach.report.data.results import Results
from longreach.report.html.charts.canvas import Chart, Scale
from longreach.report.html.charts.plot import LEFT, RIGHT, Plot
from longreach.report.html.charts.remedies import NumberedPoint, draw_numbered
from longreach.report.prose.decision import option_words, price_text
from longreach.report.prose.figures import money, percent, rounded, sample_sizes, with_interval

_AXES = {"cost": "cost of a question", "tokens": "tokens for a question", "seconds": "median seconds for a question"}
#: A free option stands at this share of the cheapest price, since the scale has no zero.
_FREE = 0.3


def decision_charts(results: Results) -> Iterator[Chart]:
    if not (decision := results.decision):
        return
    plot, candidates, measure = Plot(results), decision.candidates, decision.measure
    prices = [candidate.price(measure) for candidate in candidates]
    least = min(filter(None, prices), default=1) * (1 if all(prices) else _FREE)
    x = Scale(least / 1.6, max(*prices, 2 * least) * 1.6, LEFT, RIGHT, log=True)
    label = {"cost": money, "tokens": rounded, "seconds": "{:g}".format}[measure]
    plot.x_axis(((x(tick), label(tick)) for tick in x.ticks()), f"{_AXES[measure]} (log scale)")
    if decision.absolute is not None:
        plot.level(decision.absolute, f"bar, {percent(decision.absolute)}")
    if (chance := decision.best.chance) >= 0.02:
        plot.level(chance, "chance", "rule dotted", under=True)
    options, points = [candidate.option for candidate in candidates], []
    for number, (candidate, price) in enumerate(zip(candidates, prices, strict=True), 1):
        is_out = candidate.meets is False if decision.absolute else candidate.beaten_by
        style = "s0" if candidate is decision.pick else "s1" if is_out else "neutral"
        text = f"{with_interval(candidate.score)}, {price_text(decision, candidate)}"
        name = option_words(candidate.option, options)
        points.append(
            NumberedPoint(x(price or least), candidate.score, candidate.conditions[-1], str(number), name, text, style)
        )
    height = draw_numbered(plot, results, points)
    yield plot.chart("Score against cost", f"95% intervals, {sample_sizes(c.score.n for c in candidates)}", height)
