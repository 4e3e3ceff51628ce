"""Find the part of a reply that answers the question that was asked, and no question that the model made up."""

from collections.abc import Callable
from typing import TypeVar

from longreach.scoring.json_and_tables import flattened
from longreach.scoring.plain_text import first_item, plain
from longreach.scoring.refusal import declines
from longreach.scoring.thinking import deliberates

T = TypeVar("T")


def own_words(reply: str) -> str:
    """Return the reply as plain text, without any further question that the model went on to write and answer."""
    return _read_first(plain(reply, dollars=True), True, lambda text, _: text.strip() or None) or ""


def readable(reply: str, finished: bool) -> str:
    """Return the reply as plain lines. An unfinished reply that is worded as thinking has nothing to read."""
    text = plain(reply)
    return "" if not finished and deliberates(text) else flattened(text)


def read_first_item(reply: str, finished: bool, read: Callable[[str, bool], T | None]) -> T | None:
    """Apply `read` to the plain text before a further "Question:".

    Where that text neither answers nor refuses, the reply was only repeating its question, and is read whole.
    """
    return _read_first(readable(reply, finished), finished, read)


def _read_first(text: str, finished: bool, read: Callable[[str, bool], T | None]) -> T | None:
    if (first := first_item(text)) != text and ((answer := read(first, True)) is not None or declines(first)):
        return answer
    return read(text, finished)
