"""What a search says while it runs and when it ends."""

from longreach.analysis.reach import Reach
from longreach.core.lengths import format_tokens
from longreach.report.prose.reaches import likely_range, shown
from longreach.store.searches import SearchEnding


def progress_sentence(reach: Reach, subject: str) -> str | None:
    """Give the estimate and the guaranteed bounds so far; None while there is nothing to say."""
    if reach.state == "withheld":
        return None
    answer, bounds = reach.answer, shown(reach.bounds)
    if answer.estimate:
        likely = likely_range(answer, reach.longest or 0)
        seen = f"falls at about {format_tokens(answer.estimate.tokens)} tokens (likely {likely})"
    elif answer.holds:
        seen = f"probably holds up to {format_tokens(answer.holds)} tokens"
    else:
        seen = f"is not settled, at lengths up to {format_tokens(reach.longest or 0)} tokens"
    return f"So far, {subject} {seen}{f'; it is {bounds}' if bounds else ''}."


def ending_sentence(reach: Reach, ending: SearchEnding | None, precision: float | None) -> str | None:
    """Say why a search stopped, with the width that it achieved."""
    both = reach.width and reach.low_shown
    width = f"the bounds a factor of {reach.width:.3g} apart" if both else "a bound still open"
    asked = f" (asked: {precision:g})" if precision else ""
    match ending:
        case "good_enough":
            return "The search ended with an answer to plan by. For guaranteed bounds, add --precision 2 --reuse."
        case "precision":
            return f"The search ended with {width}{asked}."
        case "ends" if reach.high:
            return "The search ended at its shortest length."
        case "ends":
            return "The search ended at the longest length that the window, the filler or --max-length allows."
        case "estimate":
            return f"The search ended with {width}, since the rest of the budget could not narrow them."
        case "budget":
            return f"The budget ended the search with {width}{asked}; resume with a larger one."
        case "problems":
            return f"The search ran out of independent problems with {width}; a larger data set would help."
        case "unscored" if not reach.n:
            return "The search stopped before any long prompt, because too many short ones got no score."
        case "unscored":
            return f"The search ended with {width}, because too many trials got no score that can be trusted."
    return None
