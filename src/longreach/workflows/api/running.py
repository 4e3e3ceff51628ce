"""Running a study, a search or a profile from Python."""

from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any

from longreach.calls.budget import BudgetReached
from longreach.core.listener import Listener, Quiet
from longreach.functions.calling import on_users_loop
from longreach.study.definition import Study
from longreach.study.given import load_named_code
from longreach.workflows.api.arguments import PathLike, goal_of, path_of, study_of
from longreach.workflows.api.progress import listening
from longreach.workflows.blocking import block_on
from longreach.workflows.budgets import with_search_budget
from longreach.workflows.folders import search_folder
from longreach.workflows.profile import materials, profiling
from longreach.workflows.reach import finding
from longreach.workflows.results import Run
from longreach.workflows.run import Ending, run_study

# A profile chooses its own tasks and conditions.
_NOT_FOR_A_PROFILE = {"task", "settings", "parts", "lengths", "layouts", "title"}


def run(study: Study | PathLike | None = None, *, out: PathLike | None = None, **keys: Any) -> Run:
    """Do what is missing of a study, in the folder `out`, and return its results.

    `study` is a `Study`, a task's name or a study file, and `keys` are study keys to lay over it. A budget that runs
    out leaves `Run.remaining` above 0. Whatever else stops the run raises `RunStopped`.
    """
    whole, folder = study_of(study, keys), path_of(out)
    return _finished(lambda listener: run_study(whole, folder, listener))


async def run_async(study: Study | PathLike | None = None, *, out: PathLike | None = None, **keys: Any) -> Run:
    """Like `run`, to be awaited. An async function of yours then runs on your own event loop."""
    token = on_users_loop.set(True)
    try:
        with listening() as listener:
            return _result(await run_study(study_of(study, keys), path_of(out), listener), listener)
    finally:
        on_users_loop.reset(token)


def reach(
    study: Study | PathLike | None = None,
    *,
    out: PathLike | None = None,
    threshold: float | None = None,
    absolute: float | None = None,
    precision: float = 2.0,
    max_length: int | str | None = None,
    **keys: Any,
) -> Run:
    """Find each model's reach with as few tokens as possible, as `longreach reach` does."""
    goal, folder = goal_of(threshold, absolute, precision, max_length), path_of(out)
    whole = with_default_budget(study_of(study, keys), "reach", folder)
    return _finished(lambda listener: finding.run_search(whole, goal, folder, listener))


def profile(
    study: Any = None,
    *,
    out: PathLike | None = None,
    threshold: float | None = None,
    absolute: float | None = None,
    precision: float = 2.0,
    max_length: int | str | None = None,
    **keys: Any,
) -> Run:
    """Find each model's reach, the cause of its failures and a remedy, as `longreach profile` does.

    The first argument is your documents, or a `Study` whose models, material and wording are to be profiled.
    """
    goal, folder = goal_of(threshold, absolute, precision, max_length), path_of(out)
    load_named_code(keys)
    if isinstance(study, Study):
        keys = study.model_dump(exclude_unset=True, exclude=_NOT_FOR_A_PROFILE) | keys
    elif study is not None:
        keys = {"docs": study} | keys
    # Making a study turns data in memory into paths, which the profile's tasks then share.
    given = Study(**{"task": "needle"} | keys).model_dump(exclude_unset=True, exclude=_NOT_FOR_A_PROFILE)
    whole = with_default_budget(materials.profile_study(given), "profile", folder)
    return _finished(lambda listener: profiling.run_profile(whole, goal, folder, listener))


def with_default_budget(study: Study, kind: str, out: Path | None) -> Study:
    """Give a search that has no budget its run's stored cap, or else its command's default."""
    if study.budget is not None:
        return study
    return with_search_budget(study, search_folder(study, kind, out, Quiet()), kind)


def _finished(work: Callable[[Listener], Coroutine[Any, Any, Ending]]) -> Run:
    with listening() as listener:
        return _result(block_on(work(listener)), listener)


def _result(ending: Ending, listener: Listener) -> Run:
    if isinstance(ending.stopped, BudgetReached):
        listener.warn(str(ending.stopped))
    elif ending.stopped:
        raise ending.stopped
    return Run(ending.folder)
