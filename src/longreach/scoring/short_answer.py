"""A short answer in words: "Answer: XXX" and its variations."""

import re
from itertools import takewhile

from longreach.scoring.first_answer import read_first_item
from longreach.scoring.languages import ANSWER_WORDS
from longreach.scoring.plain_text import complete_part, sentences

_LABEL = re.compile(
    r"(?:^|(?<=[.!?:] ))[ >\-{\"]{0,4}(?:(?:my|the) )?(?:final |correct |short )?"
    rf"(?:answer|{ANSWER_WORDS})\"? ?(?:[:：=]|[-–—] )"
    r"|\b(?:the|my) (?:final|correct) answer is\b:?",
    re.IGNORECASE | re.MULTILINE,
)
# Explanations use these words too, so they count only where there is no label.
_PHRASE = re.compile(r"\b(?:the|my) answer(?: to (?:the|this|your) question)? (?:is|would be)\b:?", re.IGNORECASE)
_BULLET = re.compile(r"(?:[-*•]|\d{1,2}[.)]) ")
_QUOTES = "\"'“”„‘«»「」[]{}<> "


def read_short_answer(reply: str, finished: bool = True) -> str | None:
    """The sentence after the last answer label, or else the first line that is not a lead-in."""
    return read_first_item(reply, finished, _read)


def after_label(text: str) -> str:
    """Return what follows the last answer label in plain text, or the whole text if it has none."""
    tails = (text[label.end() :].strip() for label in reversed(list(_LABEL.finditer(text))[-8:]))
    return next(filter(None, tails), text)


def _read(text: str, finished: bool) -> str | None:
    if not finished:
        text = complete_part(text)
    labels = list(_LABEL.finditer(text)) or list(_PHRASE.finditer(text))
    for label in reversed(labels[-8:]):
        if (line := _first_line(text[label.end() :])) and (answer := _bare(_first_sentence(line))):
            return answer
    # Without a label, the opening of a reply that was cut off may be a preamble, not an answer.
    return _bare(_first_line(text)) or None if finished and not labels else None


def _first_line(text: str) -> str:
    """A list counts as one line, so that naming every candidate is not naming the first."""
    lines = [line for raw in text.split("\n") if (line := raw.strip()) and not line.endswith((":", "："))]
    items = [_BULLET.sub("", line, count=1).rstrip(".") for line in takewhile(_BULLET.match, lines)]
    return "; ".join(items or lines[:1])


def _first_sentence(line: str) -> str:
    first, *rest = sentences(line) or [""]
    return line if rest and re.match(r"(?:Or|Maybe|Perhaps|Alternatively)\b|[a-z]", rest[0]) else first


def _bare(text: str) -> str:
    return text.strip(_QUOTES).rstrip(".。।").strip(_QUOTES)
