"""The base of the tasks that score a reply without a judge."""

import re
from abc import abstractmethod

from longreach.core.calls import Steps
from longreach.core.problem import Problem, Score
from longreach.scoring.refusal import is_refusal
from longreach.scoring.unreadable_answers import UNREAD
from longreach.tasks.base import Task


class SelfScoringTask(Task):
    """A task that scores by rule. Where `read` may have missed a right answer, the trial is left unscored, not 0."""

    scorer_version = 2

    @abstractmethod
    def may_hold_gold(self, problem: Problem, answer: str | None, reply: str) -> bool:
        """Tell whether a reply that scored 0 may give the gold in a form that `read` does not follow."""

    def assess(self, problem: Problem, answer: str | None, reply: str, judge: str | None) -> Steps[Score | str]:
        yield from ()
        score = self.score(problem, answer, reply)
        return UNREAD if score.value == 0 and self.may_hold_gold(problem, answer, reply) else score

    def without_echo(self, reply: str) -> str:
        """Remove a copy of the prompt from a reply: from the template's first words to its last, or else to the end.

        A model that copies its prompt has copied the answer too, and must get no credit for it.
        """
        words = re.split(r"\{[a-z_]+\}", self.frame().template)
        head, tail = words[0].strip(), words[-1].strip()
        before, copied, rest = reply.partition(head.partition("\n")[0]) if head else (reply, "", "")
        if not copied:
            return reply
        _, ended, after = rest.rpartition(tail) if tail else ("", "", "")
        return before + after if ended else before


def all_or_nothing(right: bool, reply: str, failure: str) -> Score:
    """Score an answer 1 or 0. `failure` is the kind of a wrong one that is no refusal."""
    if right:
        return Score(1, {"refusal": 0})
    return Score(0, {"refusal": 1}, "refusal") if is_refusal(reply) else Score(0, {"refusal": 0}, failure)
