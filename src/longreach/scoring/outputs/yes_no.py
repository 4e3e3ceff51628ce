"""A question that is answered with yes or no. The two ways to be wrong are counted apart."""

import re

from longreach.core.calls import Steps
from longreach.core.problem import Score
from longreach.scoring.first_answer import own_words
from longreach.scoring.json_and_tables import flattened
from longreach.scoring.judging.judge import RULES, judge_reply
from longreach.scoring.judging.rules import NO, YES, only_declines, says_yes
from longreach.scoring.short_answer import after_label

_BARE = re.compile(rf"(?:({YES})|{NO})[.!。।]?", re.IGNORECASE)


def is_yes(gold: str) -> bool | None:
    """Tell which of the two a reference answer is. None where it is neither, or goes on to explain."""
    match = _BARE.fullmatch(gold.strip())
    return match and bool(match[1])


def score_yes_no(question: str, gold: str, reply: str, judge: str | None, *, silence_is_no: bool) -> Steps[Score | str]:
    """With `silence_is_no` the question asks what a document holds, so to say that it is not there is to say no."""
    wanted, said = is_yes(gold), says_yes(after_label(flattened(own_words(reply))))
    declined = said is None and only_declines(question, reply)
    if declined and silence_is_no:
        said = False
    if said is not None:
        right, reason = said == wanted, f"the reply says {'yes' if said else 'no'}"
    elif declined or judge in RULES:
        right, reason = False, "the reply says neither yes nor no"
    else:
        verdict = yield from judge_reply(question, [gold], reply, judge)
        if isinstance(verdict, str):
            return verdict
        right, reason = bool(verdict.score), verdict.reason
    failure = None if right else "refusal" if declined else "other"
    return Score(float(right), {"missed_yes" if wanted else "missed_no": float(not right)}, failure, reason)
