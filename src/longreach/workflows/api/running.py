"""Running a study, a search or a profile from Python."""

from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any

from longreach.calls.budget import BudgetReached
from longreach.core.listener import Listener, Quiet
from longreach.functions.caller import serve_async
from longreach.study.definition import Study
from longreach.study.functions import calls_functions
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


def run(study: Study | PathLike | None = None, *, out: PathLike | None = None, reuse: bool = False, **keys: Any) -> Run:
    """Do what is missing of a study, in the folder `out`, and return its results.

    `study` is a `Study`, a task's name or a study file, and `keys` are study keys to lay over it. A budget that runs
    out leaves `Run.remaining` above 0. Whatever else stops the run raises `RunStopped`. With `reuse`, trials may be
    added to those that an earlier call stored in the folder; without it, only that call's own work is finished.
    """
    whole, folder = study_of(study, keys), path_of(out)
    return _finished(whole, lambda listener: run_study(whole, folder, listener, reuse=reuse))


async def run_async(
    study: Study | PathLike | None = None, *, out: PathLike | None = None, reuse: bool = False, **keys: Any
) -> Run:
    """Like `run`, to be awaited. An async function of yours then runs on your own event loop."""
    whole, folder = study_of(study, keys), path_of(out)
    served = calls_functions(whole)
    with listening() as listener:
        work = run_study(whole, folder, listener, reuse=reuse)
        return _result(await (serve_async(work) if served else work), listener)


def reach(
    study: Study | PathLike | None = None,
    *,
    out: PathLike | None = None,
    threshold: float | None = None,
    absolute: float | None = None,
    precision: float = 2.0,
    max_length: int | str | None = None,
    reuse: bool = False,
    **keys: Any,
) -> Run:
    """Find each model's reach with as few tokens as possible, as `longreach reach` does."""
    goal, folder = goal_of(threshold, absolute, precision, max_length), path_of(out)
    whole = with_default_budget(study_of(study, keys), "reach", folder)
    return _finished(whole, lambda listener: finding.run_search(whole, goal, folder, listener, reuse=reuse))


def profile(
    study: Any = None,
    *,
    out: PathLike | None = None,
    threshold: float | None = None,
    absolute: float | None = None,
    precision: float = 2.0,
    max_length: int | str | None = None,
    reuse: bool = False,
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
    return _finished(whole, lambda listener: profiling.run_profile(whole, goal, folder, listener, reuse=reuse))


def with_default_budget(study: Study, kind: str, out: Path | None) -> Study:
    """Give a search that has no budget its run's stored cap, or else its command's default."""
    if study.budget is not None:
        return study
    return with_search_budget(study, search_folder(study, kind, out, Quiet()), kind)


def _finished(study: Study, work: Callable[[Listener], Coroutine[Any, Any, Ending]]) -> Run:
    served = calls_functions(study)
    with listening() as listener:
        return _result(block_on(work(listener), calls_functions=served), listener)


def _result(ending: Ending, listener: Listener) -> Run:
    if ending.note:
        listener.warn(ending.note)
    if isinstance(ending.stopped, BudgetReached):
        listener.warn(str(ending.stopped))
    elif ending.stopped:
        raise ending.stopped
    return Run(ending.folder, ending.note)
