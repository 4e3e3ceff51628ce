"""Score against depth, from the trials whose evidence stood at a random depth."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from longreach.analysis.depths import scores_by_depth
from longreach.analysis.effects import Effect
from longreach.analysis.intervals import MeanEstimate
from longreach.core.results import Condition
from longreach.report.data.axes import Axes
from longreach.report.data.results import Results
from longreach.report.html.charts.canvas import Chart, Scale
from longreach.report.html.charts.plot import BELOW, BOTTOM, FEW, LEFT, RIGHT, TOP, Plot, Y
from longreach.report.html.charts.row_charts import caption
from longreach.report.html.charts.titles import heading
from longreach.report.prose.figures import sample_sizes, short_gain, span, with_interval
from longreach.report.prose.phrases import length_range, listing

_EDGES = (0, 0.2, 0.4, 0.6, 0.8, 1)


def random_depth_charts(results: Results) -> Iterator[tuple[Effect, Chart]]:
    """Draw one chart for each effect of depth that was read from random depths."""
    for effect in results.summary.effects:
        if effect.kind == "depth" and effect.depths:
            yield effect, _chart(results, effect, effect.depths)


def trials_behind(results: Results, effect: Effect) -> tuple[list[Condition], list[MeanEstimate | None]]:
    """Return the conditions that an effect read from random depths takes in, and the score in each fifth of depth."""
    advice = next(advice for advice in results.summary.advice if advice.model == effect.condition.model)
    series = [reach.grounds.series for reach in advice.measured]
    return scores_by_depth(series, effect, _EDGES)


def pooled_words(conditions: Sequence[Condition]) -> str:
    """Name what the conditions differ in besides length, as in "kv and needle together"; nothing if they do not."""
    axes = Axes(conditions)
    names = dict.fromkeys(c.task if "task" in axes.varied else axes.label(c) for c in conditions)
    return f"{listing(name or 'the defaults' for name in names)} together" if len(names) > 1 else ""


def _chart(results: Results, effect: Effect, depths: tuple[float, float]) -> Chart:
    conditions, scores = trials_behind(results, effect)
    plot, x = Plot(results), Scale(0, 1, LEFT + 6, RIGHT - 6)
    plot.x_axis(((x(edge), f"{edge:.0%}") for edge in _EDGES), "depth of the evidence, drawn at random")
    plot.chance(map(results.summary.of, conditions))
    if effect.is_loss:
        start, end = map(x, depths)
        plot.rect(start, TOP, end - start, BOTTOM - TOP, "weak s1")
        plot.text((start + end) / 2, TOP - 8, "weak range", "small bold mid")
    for (low, high), score in zip(pairwise(_EDGES), scores, strict=True):
        middle = x((low + high) / 2)
        plot.text(middle, BELOW - 6, f"n = {score.n if score else 0:,}", "soft small mid")
        if score:
            with plot.target(None, f"depth {span(low, high)}%: {with_interval(score)}, n = {score.n:,}"):
                plot.line(x(low) + 3, Y(score.value), x(high) - 3, Y(score.value), "whisker faint s0")
                plot.line(middle, Y(score.low), middle, Y(score.high), "whisker s0")
                plot.marker(middle, Y(score.value), 0, small=score.n < FEW)
    verdict = "Clearly weak" if effect.is_loss else "No clear weakness"
    plot.text(0, BELOW + 16, verdict, "bold")
    bottom = caption(plot, BELOW + 32, f"depth {span(*depths)}% against the rest, in points", short_gain(effect))
    title, subtitle = heading(results, f"Score by depth {length_range(effect)}", conditions)
    sizes = f"95% intervals, {sample_sizes(score.n for score in scores if score)}"
    return plot.chart(title, "; ".join(filter(None, [subtitle, pooled_words(conditions), sizes])), bottom + 8)
