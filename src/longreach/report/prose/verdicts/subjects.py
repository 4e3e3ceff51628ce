"""Which reach stands for a model on a task, and the task in plain words."""

from longreach.analysis.cells import grouped
from longreach.analysis.reach import Reach
from longreach.core.results import Condition
from longreach.report.data.results import Results
from longreach.report.prose.figures import counted
from longreach.report.prose.reaches import weakest_first

_TASKS = {
    "needle": "finding one planted fact",
    "needle-chain": "following a chain of planted facts",
    "distance": "joining two planted facts",
}
_ON_OWN_CODE = {
    "call-chain": "following calls in your repository",
    "find-function": "finding a function in your repository",
}


def is_own(results: Results, condition: Condition) -> bool:
    """Whether the condition's problems come from the user's files."""
    content = results.contents.get(condition.baseline)
    return bool(content and content.from_file) or any(t.set_size for t in results.trials_of.get(condition, ())[:1])


def task_reaches(results: Results, model: str) -> list[Reach]:
    """For each task, the weakest reach of those asked directly, since that is the one to plan by. Weakest first.

    Where the user's own material was tested, generated tasks only explain, and are left out.
    """
    reaches = [reach for reach in results.summary.reach if reach.condition.model == model]
    reaches = [reach for reach in reaches if is_own(results, reach.condition.baseline)] or reaches
    tasks = grouped(reaches, lambda reach: reach.condition.task).values()
    return weakest_first([weakest_first(curves(results, own[0]))[0] for own in tasks])


def curves(results: Results, like: Reach) -> list[Reach]:
    """List one model's reaches on one task, without remedies or what was tried at one length alone, if any are left."""
    key = like.condition.model, like.condition.task
    reaches = [reach for reach in results.summary.reach if (reach.condition.model, reach.condition.task) == key]
    reaches = [reach for reach in reaches if reach.condition.strategy == "direct"] or reaches
    return [reach for reach in reaches if len(results.lengths_of(reach.condition)) > 1] or reaches


def subject(results: Results, condition: Condition) -> str:
    """Name a condition's task in words that can follow "on"."""
    if condition.task in _ON_OWN_CODE:
        return _ON_OWN_CODE[condition.task]
    if not is_own(results, condition.baseline):
        return _TASKS.get(condition.task, f"the {condition.task} task")
    size = next((trial.set_size for trial in results.trials_of.get(condition.baseline, ())), None)
    others = {row.condition.task for row in results.summary.conditions if is_own(results, row.condition)}
    return f"your {counted(size, 'question') if size else 'questions'}" + f" ({condition.task})" * (len(others) > 1)
