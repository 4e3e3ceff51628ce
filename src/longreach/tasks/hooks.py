"""Optional methods that some built-in tasks have, each with the function through which the engine calls it.

A task needs none of these, and the manual does not offer them to plug-ins.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol, TypeAlias, runtime_checkable

from longreach.core.calls import Steps
from longreach.core.problem import Problem, Score
from longreach.core.protocols import Progress
from longreach.core.text import Span
from longreach.fillers.base import Filler
from longreach.tasks.base import Task

#: Gives the filler for a problem, from a start between 0 and 1.
OwnFiller: TypeAlias = Callable[[Problem, float], Iterator[Span]]


@runtime_checkable
class BringsFillers(Protocol):
    """A task with fillers of its own, such as look-alike needles. Its class lists their names in `own_fillers`."""

    def own_filler(self, name: str) -> OwnFiller | None:
        """Return the task's filler of this name. Raise `InputError` where the task works in no other filler."""


@runtime_checkable
class AdaptsFillers(Protocol):
    def adapt(self, filler: Filler) -> Filler:
        """Return the filler in the form that the task's evidence needs."""


@runtime_checkable
class SuitsFillers(Protocol):
    def suited_to(self, fillers: Sequence[str]) -> Task:
        """Return the task with the settings that follow from the fillers, such as the language of their code."""


@runtime_checkable
class Assesses(Protocol):
    def assess(self, problem: Problem, answer: str | None, reply: str, judge: str | None) -> Steps[Score | str]:
        """Score a reply, with a judge's calls if need be. A string is the reason why the trial is `unjudged`."""


@runtime_checkable
class Prepares(Protocol):
    def prepare(self, progress: Progress) -> Steps[None]:
        """Do slow work, such as embedding, before any prompt is built."""


@runtime_checkable
class SharesContexts(Protocol):
    def for_sharing(self) -> Task | None:
        """Return the task in a form whose problems keep their one answer in a shared context, if it has one."""


@runtime_checkable
class FindsClashes(Protocol):
    def clash(self, one: Problem, other: Problem) -> bool:
        """Tell whether one problem's evidence could pass for the other's, so that they cannot share a context."""


@runtime_checkable
class MergesProblems(Protocol):
    def merged(self, problems: Sequence[Problem]) -> Problem:
        """Join the problems that share a context, so that the task's own filler keeps all their answers out."""


@runtime_checkable
class TracesFailures(Protocol):
    def trace(self, problem: Problem, answer: str | None, score: Score, filler: str) -> Score:
        """Score again a failure of the kind "other", in the knowledge of the prompt's filler."""


def own_filler(task: Task, name: str) -> OwnFiller | None:
    return task.own_filler(name) if isinstance(task, BringsFillers) else None


def adapted(task: Task, filler: Filler) -> Filler:
    return task.adapt(filler) if isinstance(task, AdaptsFillers) else filler


def suited(task: Task, fillers: Sequence[str]) -> Task:
    return task.suited_to(fillers) if isinstance(task, SuitsFillers) else task


def assess(task: Task, problem: Problem, answer: str | None, reply: str, judge: str | None) -> Steps[Score | str]:
    if isinstance(task, Assesses):
        return (yield from task.assess(problem, answer, reply, judge))
    return task.score(problem, answer, reply)


def prepare(task: Task, progress: Progress) -> Steps[None]:
    if isinstance(task, Prepares):
        yield from task.prepare(progress)


def for_sharing(task: Task) -> Task | None:
    return task.for_sharing() if isinstance(task, SharesContexts) else None


def clash(task: Task, one: Problem, other: Problem) -> bool:
    return isinstance(task, FindsClashes) and task.clash(one, other)


def merged(task: Task, problems: Sequence[Problem]) -> Problem:
    return task.merged(problems) if isinstance(task, MergesProblems) else problems[0]


def traced(task: Task, problem: Problem, answer: str | None, score: Score, filler: Callable[[], str]) -> Score:
    """Give a task that traces failures the prompt's filler. The filler is rendered for no other task."""
    return task.trace(problem, answer, score, filler()) if isinstance(task, TracesFailures) else score
