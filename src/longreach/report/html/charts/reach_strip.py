"""One reach on a scale of lengths: its answer, its likely range and its guaranteed bounds."""

from longreach.analysis.reach import Reach
from longreach.core.lengths import format_tokens
from longreach.report.html.charts.canvas import CHARACTER, SERIES, WIDTH, Canvas, Scale
from longreach.report.prose.reaches import likely_range, shown

_LINE = 15
#: The room for a sample of a range before its words.
_SAMPLE = 20


def short_answer(reach: Reach) -> str:
    answer = reach.answer
    if reach.state == "withheld":
        return "reach withheld"
    if answer.estimate:
        return f"reach about {format_tokens(answer.estimate.tokens)}"
    if answer.kind == "limit":
        return f"under the bar at {format_tokens(reach.high or reach.longest or 0)}"
    if answer.kind == "no_fall":
        return f"no fall seen up to {format_tokens(answer.holds or 0)}"
    return "reach not settled"


def marked_lengths(reach: Reach) -> list[int]:
    """List the lengths that a scale must take in for the strip's marks to stand in their true places."""
    estimate = reach.estimate
    ends = (reach.shown_low, reach.high, reach.answer.holds)
    likely = (estimate.low, estimate.tokens, estimate.high) if estimate else ()
    return [length for length in (*ends, *likely) if length]


def draw_strip(canvas: Canvas, reach: Reach, x: Scale, y: float, series: int) -> float:
    """Draw a reach's ranges at the height `y` and give them in words below. Returns the height of the last line."""
    style = f"s{series % SERIES}"
    canvas.line(x.start, y, x.end, y, "grid")
    if reach.state == "withheld":
        return y
    if estimate := reach.estimate:
        _stripe(canvas, estimate.low, estimate.high, x, y, style)
    elif holds := _probably_holds(reach):
        _stripe(canvas, holds, reach.high, x, y, style)
    _bounds(canvas, reach, x, y, style)
    if estimate:
        canvas.marker(x(estimate.tokens), y, series)
    return _words(canvas, reach, y + 20, style)


def _stripe(canvas: Canvas, low: int, high: int | None, x: Scale, y: float, style: str) -> None:
    """Draw the lengths among which a reach probably lies. Without `high`, the stripe ends in a point."""
    end = x(high) if high else max(x.end - 7, x(low))
    canvas.line(x(low), y, end, y, f"span {style}")
    if not high:
        canvas.path([(end, y - 7), (x.end + 3, y), (end, y + 7)], f"span-tip {style}")


def _probably_holds(reach: Reach) -> int | None:
    """Without a limit, the longest length that probably holds, unless it is also shown to."""
    if reach.answer.kind == "limit" or reach.shown_low == reach.answer.holds:
        return None
    return reach.answer.holds


def _likely_words(reach: Reach) -> str | None:
    if likely := likely_range(reach.answer, reach.longest or 0):
        return f"likely {likely}"
    holds = _probably_holds(reach)
    return f"probably holds up to {format_tokens(holds)}" if holds else None


def _bounds(canvas: Canvas, reach: Reach, x: Scale, y: float, style: str) -> None:
    """Draw the guaranteed bounds. A side that the data leave open makes the line dotted, and ends in an arrow."""
    low = reach.shown_low
    if not (low or reach.high):
        return
    start, end = x(low) if low else x.start, x(reach.high) if reach.high else x.end
    canvas.line(start, y, end, y, f"whisker {style}" if low and reach.high else f"whisker dotted {style}")
    for place, known, side in ((start, low, 1), (end, reach.high, -1)):
        back, height = (place, 7) if known else (place + side * 5, 4)
        canvas.path([(back, y - height), (place, y), (back, y + height)], f"bound {style}")


def _words(canvas: Canvas, reach: Reach, y: float, style: str) -> float:
    left = 0.0
    bounds = shown(reach.bounds)
    text = bounds or "no bound is shown"
    if likely := _likely_words(reach):
        canvas.line(0, y - 4, 14, y - 4, f"span {style}")
        canvas.text(_SAMPLE, y, likely, "soft small")
        left = _SAMPLE + len(likely) * CHARACTER
        if left + _SAMPLE + len(text) * CHARACTER * 0.92 > WIDTH:
            left, y = 0, y + _LINE
    if bounds:
        corners = [(1, -8), (1, 0), (1, -4), (13, -4), (13, -8), (13, 0)]
        canvas.path([(left + right, y + down) for right, down in corners], f"whisker {style}")
    canvas.text(left + _SAMPLE, y, text, "soft small")
    return y
