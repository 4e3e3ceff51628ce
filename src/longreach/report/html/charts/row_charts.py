"""Charts with one interval or one bar to a row."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from longreach.report.html.charts.canvas import CHARACTER, WIDTH, Canvas, Chart, Scale, fitted, spaced

_LINE = 16


@dataclass(frozen=True)
class Interval:
    label: str
    value: float
    low: float
    high: float
    #: The same in words, with its n.
    text: str
    series: int = 0
    hollow: bool = False
    condition: int | None = None
    #: For a layout, the shares of the filler at which its evidence stands.
    places: Sequence[float] | None = None


def caption(canvas: Canvas, y: float, label: str, text: str, left: float = 0) -> float:
    """Write a row's name at the left and its figures at the right, under the name if there is no room beside it.

    Returns the height of the last line.
    """
    canvas.text(left, y, fitted(label, WIDTH - left))
    if left + (len(label) + len(text) * 0.92) * CHARACTER + 8 > WIDTH:
        y += _LINE
    canvas.text(WIDTH, y, text, "soft end")
    return y


def interval_chart(
    title: str,
    subtitle: str,
    rows: Sequence[Interval],
    limits: tuple[float, float] = (0, 1),
    axis: str = "score",
    tick: Callable[[float], str] = "{:.0%}".format,
) -> Chart:
    canvas = Canvas()
    left = 88 if any(row.places is not None for row in rows) else 8
    x = Scale(*limits, left, WIDTH - 8)
    top = 0.0
    for row in rows:
        with canvas.target(row.condition, f"{row.label}: {row.text}"):
            y = caption(canvas, top + 14, row.label, row.text) + 11
            canvas.rect(0, top, WIDTH, y + 9 - top, "hit")
            top = y + 11
            canvas.line(x.start, y, x.end, y, "grid")
            if limits[0] < 0:
                canvas.line(x(0), y - 5, x(0), y + 8, "axis")
            if row.places == ():
                canvas.text(0, y + 4, "at random", "soft small")
            elif row.places:
                canvas.rect(0, y - 4, 70, 8, "track")
                for place in row.places:
                    canvas.rect(place * 66, y - 5, 4, 10, "ink")
            canvas.line(x(row.low), y, x(row.high), y, f"range s{row.series}")
            canvas.marker(x(row.value), y, row.series, hollow=row.hollow)
    return canvas.chart(title, subtitle, x_axis(canvas, x, top + 6, axis, tick))


def x_axis(canvas: Canvas, x: Scale, y: float, title: str, tick: Callable[[float], str]) -> float:
    """Returns where it ends."""
    canvas.line(x.start, y, x.end, y, "axis")
    for place, label in spaced((x(value), tick(value)) for value in x.ticks()):
        half = len(label) * CHARACTER * 0.62
        canvas.line(place, y, place, y + 4, "axis")
        canvas.text(min(max(place, half), WIDTH - half), y + 17, label, "soft mid")
    canvas.text((x.start + x.end) / 2, y + 34, title, "soft mid")
    return y + 40


@dataclass(frozen=True)
class StackedBar:
    label: str
    parts: Mapping[str, float]
    text: str


def bar_chart(title: str, subtitle: str, bars: Sequence[StackedBar], styles: Mapping[str, str]) -> Chart:
    """`styles` gives the parts their order and their class. Every bar is of full width."""
    canvas = Canvas()
    top = 0.0
    for bar in bars:
        x, whole = 0.0, sum(bar.parts.values()) or 1
        with canvas.target(None, f"{bar.label}: {bar.text}"):
            y = caption(canvas, top + 13, bar.label, bar.text) + 6
            top = y + 17
            for name in (name for name in styles if bar.parts.get(name)):
                width = bar.parts[name] / whole * WIDTH
                canvas.rect(min(x, WIDTH - 2), y, max(width - 1.5, 2), 12, styles[name])
                x += width
    x, y = 0.0, top + 16
    used = [name for name in styles if any(bar.parts.get(name) for bar in bars)]
    for name in filter(None, used):
        if x and x + 16 + len(name) * CHARACTER > WIDTH:
            x, y = 0, y + 18
        canvas.rect(x, y - 10, 11, 11, styles[name])
        canvas.text(x + 16, y, fitted(name, WIDTH - 16), "soft")
        x += 30 + len(name) * CHARACTER
    return canvas.chart(title, subtitle, y + 6 if any(used) else y - 14)
