"""What a task declares so that several of its problems can stand in one context."""

from collections.abc import Callable, Sequence, Set
from typing import TYPE_CHECKING, NamedTuple

from longreach.core.problem import Problem

if TYPE_CHECKING:
    from longreach.tasks.base import Task


class Place(NamedTuple):
    """Where a piece of evidence stands in a document of `size` characters."""

    source: str
    start: float
    end: float
    size: float


class SharedForm(NamedTuple):
    """How several of a task's problems stand in one context."""

    #: The task with settings under which each problem keeps its one answer there.
    task: "Task"
    #: What a problem's evidence speaks of. Problems that have any of it in common get different contexts.
    subjects: Callable[[Problem], Set[str]] = lambda problem: frozenset()
    #: Whether what the second problem brings into a context would be kept out of the first one's filler.
    repeats: Callable[[Problem, Problem], bool] = lambda problem, other: False
    #: For evidence that stays in its documents, its places there. A search then shares whole documents.
    places: Callable[[Problem], Sequence[Place]] = lambda problem: ()
    #: Whether a real model was measured to score alike in shared contexts and in separate ones. Only then does a search
    #: share them unasked, at random depths in the task's own filler.
    scores_alike: bool = False

    def stand_apart(self, one: Problem, other: Problem) -> bool:
        """Tell whether two problems' pieces of evidence have nothing to do with each other."""
        return (
            (one.cluster is None or one.cluster != other.cluster)
            and not any(x in y or y in x for x in one.evidence for y in other.evidence)
            and self.subjects(one).isdisjoint(self.subjects(other))
            and not (self.repeats(one, other) or self.repeats(other, one))
        )
