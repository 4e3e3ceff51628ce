"""Where a piece of evidence comes from, and which of its words to mark."""

from collections.abc import Sequence
from itertools import chain, pairwise

from longreach.core.problem import Problem
from longreach.core.ranges import Range, merged
from longreach.sources.questions.quotes import find_quote


def source_names(problem: Problem) -> list[str]:
    """Name the document of each piece of a problem's evidence. A name is empty where the task has no documents."""
    data = problem.data
    options = [[data["instead"]]] if "instead" in data else []
    options += [[place[0] for place in data.get("passages", ())], list(data.get("documents", ()))]
    return next((names for names in options if len(names) == len(problem.evidence)), [""] * len(problem.evidence))


def marked_ranges(text: str, quotes: Sequence[str], answers: Sequence[str] = ()) -> list[Range]:
    """Find the quotations in a text, or else the first of the answers that it holds."""
    places = merged(filter(None, (_place(quote, text) for quote in quotes)))
    return places or [place for answer in answers if (place := find_quote(answer, text))][:1]


def marked(text: str, quotes: Sequence[str], answers: Sequence[str] = ()) -> list[str]:
    """Split the text so that every second part is one of its `marked_ranges`."""
    cuts = [0, *chain.from_iterable(marked_ranges(text, quotes, answers)), len(text)]
    return [text[start:end] for start, end in pairwise(cuts)]


def _place(quote: str, text: str) -> Range | None:
    return (at, at + len(quote)) if quote and (at := text.find(quote)) >= 0 else find_quote(quote, text)
