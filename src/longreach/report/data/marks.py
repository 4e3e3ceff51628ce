"""Where a piece of evidence comes from, and which of its words to mark."""

from collections.abc import Sequence

from longreach.core.problem import Problem
from longreach.sources.questions.quotes import find_quote


def source_names(problem: Problem) -> list[str]:
    """Name the document of each piece of a problem's evidence. A name is empty where the task has no documents."""
    data = problem.data
    options = [[data["instead"]]] if "instead" in data else []
    options += [[place[0] for place in data.get("passages", ())], list(data.get("documents", ()))]
    return next((names for names in options if len(names) == len(problem.evidence)), [""] * len(problem.evidence))


def marked(text: str, quotes: Sequence[str], answers: Sequence[str] = ()) -> list[str]:
    """Split the text so that every second part is a quotation, or else the first of the answers that it holds."""
    places = sorted(filter(None, (_place(quote, text) for quote in quotes)))
    places = places or [place for answer in answers if (place := find_quote(answer, text))][:1]
    cuts = [0]
    for start, end in places:
        if cuts[1:] and start <= cuts[-1]:
            cuts[-1] = max(cuts[-1], end)
        else:
            cuts += [start, end]
    return [text[start:end] for start, end in zip(cuts, [*cuts[1:], len(text)], strict=True)]


def _place(quote: str, text: str) -> tuple[int, int] | None:
    return (at, at + len(quote)) if quote and (at := text.find(quote)) >= 0 else find_quote(quote, text)
