"""The base of the tasks that score a reply without a judge."""

from abc import abstractmethod

from longreach.core.calls import Steps
from longreach.core.problem import Problem, Score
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
