"""Scoring a reply that should give one planted value and not its look-alikes."""

import re
from collections.abc import Iterable

from longreach.core.problem import Problem, Score
from longreach.core.turns import readable, split_calls
from longreach.scoring.refusal import declines, is_refusal
from longreach.scoring.short_answer import read_short_answer
from longreach.tasks.base import SharedForm
from longreach.tasks.chat.base import ConversationTask

ASK = "Answer from our conversation, with the {} alone, and do not call a tool."

_LABEL = re.compile(r"\banswer\W{0,3}(?::| is\b)", re.I)
# What marks the value after it as one that the reply sets aside.
_SET_ASIDE = re.compile(
    r"\b(?:from|not|previous\w*|original\w*|initial\w*|earlier|formerly|old|first|instead of|rather than|replac\w+|"
    r"used to be|declined|rejected|refused|proposed|proposal|suggest\w+)\b(?:(?!\b(?:to|now|then|but)\b)\D){0,40}\Z",
    re.I,
)
_TURNED_DOWN = re.compile(
    r"\D{0,30}\b(?:turned down|declined|rejected|refused|earlier|before|previously|at first)\b", re.I
)
_CLAUSE = re.compile(r"(?<=[.;!?])\s+|\n|[()]|, (?=(?:but|while|whereas|and|which|though|although)\b)")


class SubjectTask(ConversationTask):
    """A task whose facts are each about a named thing. A problem's `data` has its `subject` and `other_subjects`."""

    def shared_form(self) -> SharedForm | None:
        return SharedForm(self, lambda problem: {problem.data["subject"], *problem.data["other_subjects"]})


class FactTask(SubjectTask):
    """A problem's `data` has the `others`, which are wrong values, and the `other_subjects` that some belong to."""

    scorer_version = 2

    def read(self, reply: str, finished: bool) -> str | None:
        words, calls = split_calls(reply)
        if calls and not words.strip():
            return readable(reply)
        return read_short_answer(words, finished)

    def score(self, problem: Problem, answer: str | None, reply: str) -> Score:
        words, calls = split_calls(reply)
        given = given_values(problem, words)
        refusal = given != {problem.gold} and is_refusal(words)
        metrics = {"refusal": float(refusal), "called_tool": float(bool(calls))}
        if given == {problem.gold}:
            return Score(1, metrics)
        return Score(0, metrics, "refusal" if refusal else "wrong_pair" if given else "other")


def given_values(problem: Problem, reply: str) -> set[str]:
    """Return the planted values that a reply gives as its answer, without those that it only mentions."""
    values = [*problem.golds, *problem.data["others"]]
    labelled = _LABEL.split(reply)[-1]
    text = labelled if mentioned(values, labelled) else reply
    found = mentioned(values, text)
    # A reply that lists everything has not chosen.
    if len(found) == len(values):
        return found
    given = set()
    for clause in _CLAUSE.split(text):
        others = any(subject in clause.lower() for subject in problem.data["other_subjects"])
        if len(found) > 1 and (declines(clause) or (others and problem.data["subject"] not in clause.lower())):
            continue
        for value in found:
            for match in _pattern(value).finditer(clause):
                before, after = clause[: match.start()], clause[match.end() :]
                aside = len(found) > 1 and (_SET_ASIDE.search(before[-60:]) or _TURNED_DOWN.match(after))
                if not aside and not re.search(r"(?:\bnot|n't)\W{1,4}\Z", before[-12:]):
                    given.add(value)
    return given


def mentioned(values: Iterable[str], text: str) -> set[str]:
    return {value for value in values if _pattern(value).search(text)}


def _pattern(value: str) -> re.Pattern[str]:
    """A number may have a thousands separator, and Markdown may escape an underscore."""
    if value.isdecimal():
        return re.compile(rf"(?<![0-9]){value[:-3]}[, ]?{value[-3:]}(?![0-9])")
    spelled = r"(?:\\?_| )".join(map(re.escape, value.split("_")))
    return re.compile(rf"(?<![a-z]){spelled}(?![a-z])", re.I)
