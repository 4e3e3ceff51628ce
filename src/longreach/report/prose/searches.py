"""What a search says while it runs and when it ends. The advice comes after it, so neither gives an estimate."""

from longreach.analysis.reach import Reach, shown_lengths
from longreach.analysis.reach_answers import Bounds
from longreach.analysis.series import Series
from longreach.report.prose.reaches import shown
from longreach.store.searches import SearchEnding


def progress_sentence(series: Series, subject: str) -> str | None:
    """Give the guaranteed bounds so far; None while there are none."""
    if not series.cells:
        return None
    low, high = shown_lengths(series.lengths, series.evidence())
    words = shown(Bounds(low or 0, low is not None and (high is None or low < high), high))
    return words and f"So far, {subject} is {words} tokens."


def ending_sentence(reach: Reach, ending: SearchEnding | None, precision: float) -> str | None:
    """Say why a search stopped, with the width that it achieved."""
    both = reach.width and reach.low_shown
    width = f"the bounds a factor of {reach.width:.3g} apart" if both else "a bound still open"
    match ending:
        case "precision":
            return f"The search ended with {width} (asked: {precision:g})."
        case "ends" if reach.high:
            return "The search ended at its shortest length."
        case "ends":
            return "The search ended at the longest length that the window, the filler or --max-length allows."
        case "estimate":
            return f"The search ended with {width}, since the rest of the budget could not narrow them."
        case "budget":
            return f"The budget ended the search with {width} (asked: {precision:g}); resume with a larger one."
        case "problems":
            return f"The search ran out of independent problems with {width}; a larger data set would help."
        case "unscored" if not reach.n:
            return "The search stopped before any long prompt, because too many short ones got no score."
        case "unscored":
            return f"The search ended with {width}, because too many trials got no score that can be trusted."
    return None
