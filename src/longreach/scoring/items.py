"""Telling a question that the model made up from its own question, repeated."""

from collections.abc import Callable
from typing import TypeVar

from longreach.scoring.plain import first_item, plain
from longreach.scoring.refusal import declines

T = TypeVar("T")


def own_words(reply: str) -> str:
    """Return the reply as plain text, without any further question that the model went on to write and answer."""
    return read_first_item(reply, True, lambda text, _: text.strip() or None, dollars=True) or ""


def read_first_item(
    reply: str, finished: bool, read: Callable[[str, bool], T | None], *, dollars: bool = False
) -> T | None:
    """Apply `read` to the plain text before a further "Question:".

    Where that text neither answers nor refuses, the reply was only repeating its question, and is read whole.
    """
    text = plain(reply, dollars=dollars)
    if (first := first_item(text)) != text and ((answer := read(first, True)) is not None or declines(first)):
        return answer
    return read(text, finished)
