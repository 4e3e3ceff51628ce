"""Running a study, a search or a profile from Python."""

from collections.abc import Callable
from functools import partial
from typing import Any

from longreach.calls.budget import BudgetReached
from longreach.core.listener import Listener
from longreach.core.warnings import warn
from longreach.functions.lent_thread import serve_async
from longreach.study.definition import Study
from longreach.study.plan import Plan, resolve
from longreach.study.user_values import load_named_code
from longreach.workflows.api.arguments import PathLike, goal_of, path_of, study_of
from longreach.workflows.api.planning import plan_profile, plan_search
from longreach.workflows.api.progress import listening
from longreach.workflows.ending import Ending
from longreach.workflows.results import Run
from longreach.workflows.run import carry_out, carry_out_async

# A profile chooses its own tasks and conditions.
_NOT_FOR_A_PROFILE = {"task", "settings", "parts", "lengths", "layouts", "title"}


def run(study: Study | PathLike | None = None, *, out: PathLike | None = None, reuse: bool = False, **keys: Any) -> Run:
    """Do what is missing of a study, in the folder `out`, and return its results.

    `study` is a `Study`, a task's name or a study file, and `keys` are study keys to lay over it. A budget that runs
    out leaves `Run.remaining` above 0. Whatever else stops the run raises `RunStopped`. With `reuse`, trials may be
    added to those that an earlier call stored in the folder; without it, only that call's own work is finished.
    """
    return finished(partial(resolve, study_of(study, keys), path_of(out)), reuse)


async def run_async(
    study: Study | PathLike | None = None, *, out: PathLike | None = None, reuse: bool = False, **keys: Any
) -> Run:
    """Like `run`, to be awaited. An async function of yours then runs on your own event loop."""
    with listening() as listener:
        plan = resolve(study_of(study, keys), path_of(out), listener)
        work = carry_out_async(plan, listener, reuse=reuse)
        return _result(await (serve_async(work) if plan.calls_functions else work))


def reach(
    study: Study | PathLike | None = None,
    *,
    out: PathLike | None = None,
    threshold: float | None = None,
    absolute: float | None = None,
    precision: float | None = None,
    max_length: int | str | None = None,
    reuse: bool = False,
    **keys: Any,
) -> Run:
    """Find each model's reach with as few tokens as possible, as `longreach reach` does."""
    goal, folder = goal_of(threshold, absolute, precision, max_length), path_of(out)
    return finished(partial(plan_search, study_of(study, keys), "reach", goal, folder), reuse)


def profile(
    study: Any = None,
    *,
    out: PathLike | None = None,
    threshold: float | None = None,
    absolute: float | None = None,
    precision: float | None = None,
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
    return finished(partial(plan_profile, given, goal, folder), reuse)


def finished(plan: Callable[[Listener], Plan], reuse: bool) -> Run:
    with listening() as listener:
        return _result(carry_out(plan(listener), listener, reuse=reuse))


def _result(ending: Ending) -> Run:
    if ending.note:
        warn(ending.note)
    if isinstance(ending.stopped, BudgetReached):
        warn(str(ending.stopped))
    elif ending.stopped:
        raise ending.stopped
    return Run(ending.folder, ending.note)
