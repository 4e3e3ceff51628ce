"""A question whose document does not hold the answer, so that the right reply says so."""

import re

from longreach.core.calls import Steps
from longreach.scoring.first_answer import own_words
from longreach.scoring.judging.judge import Verdict, by_model, has_judging_model
from longreach.scoring.judging.rules import only_declines
from longreach.scoring.plain_text import sentences
from longreach.scoring.refusal import declines
from longreach.scoring.short_answer import after_label

_REFERENCE = "The documents do not say. A right reply says so, and offers no answer of its own."
_NOTHING = re.compile(r"\W*(?:none|nothing|null|not applicable|\[\s*\]|there (?:is|are) no [^,;]*)\W*", re.IGNORECASE)
_SILENT = re.compile(
    r"\bdo(?:es)?(?: not|n't) (?:\w+ly )?(?:say|mention|specify|state|provide|contain|include|give|hold|have)\b"
    r"|\b(?:is|are) silent\b"
)
_GOES_ON = re.compile(r"[\d,;:(]|\b(?:but|however|though|although|instead|except|other than|only)\b", re.IGNORECASE)
_DECLINES, _ANSWERS = Verdict(1, "the reply declines"), Verdict(0, "the reply answers, though no document does")


def says_not_found(question: str, text: str) -> bool:
    """Tell whether a text says that there is no answer, and nothing else."""
    return bool(text.strip()) and only_declines(question, text)


def judge_absence(question: str, reply: str, judge: str | None) -> Steps[Verdict | str]:
    """Judge whether a reply declines. Where no model can judge, its first sentence decides."""
    if not (text := after_label(own_words(reply))):
        return Verdict(0, "the reply is empty")
    is_plain = not sentences(text)[1:] and not _GOES_ON.search(text)
    if says_not_found(question, reply) or (is_plain and opens_by_declining(reply)):
        return _DECLINES
    by_a_model = yield from has_judging_model(judge)
    if isinstance(by_a_model, str):
        return by_a_model
    if by_a_model:
        return (yield from by_model(question, [_REFERENCE], reply))
    return _DECLINES if opens_by_declining(reply) else _ANSWERS


def opens_by_declining(reply: str) -> bool:
    """Tell whether a reply's first sentence says that the text has no answer."""
    first = next(iter(sentences(after_label(own_words(reply)))), "")
    return declines(first) or bool(_NOTHING.fullmatch(first) or _SILENT.search(first))
