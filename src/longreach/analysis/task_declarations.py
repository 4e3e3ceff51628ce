"""What a task declares about how its results are analysed and worded."""

from collections.abc import Mapping
from typing import NamedTuple

from longreach.tasks.base import SettingContrast, task_class


class Declared(NamedTuple):
    """`Task` describes each field."""

    activity: str
    lookup: bool
    contrasts: Mapping[str, SettingContrast]
    problem_kinds: Mapping[tuple[str, str], str]


class RenamedTask(str):
    """A name for a task that the registry knows under another, with what the task declares."""

    declared: Declared


def declared(task: str) -> Declared:
    if isinstance(task, RenamedTask):
        return task.declared
    kind = task_class(task)
    return Declared(kind.activity, kind.lookup, kind.contrasts, kind.problem_kinds)
