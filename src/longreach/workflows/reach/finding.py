"""Find the reach of each of a study's conditions with as few tokens as possible."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import product
from pathlib import Path

from longreach.analysis.betting import Bar
from longreach.analysis.reach import fewest_problems, reach_of
from longreach.core.errors import InputError, RunStopped
from longreach.core.listener import Listener
from longreach.core.results import UNFINISHED, Condition
from longreach.engine.session import Session
from longreach.report.prose.phrases import Namer, reach_phrase
from longreach.store.database import is_run
from longreach.store.run import Store
from longreach.store.searches import save_ending
from longreach.study.definition import Study
from longreach.study.model_names import resolve_models
from longreach.tasks.base import WholeTask
from longreach.workflows.folders import as_search, search_folder
from longreach.workflows.questions.orders import with_questions
from longreach.workflows.reach.prices import budget_of
from longreach.workflows.reach.search import Goal, Round, Search
from longreach.workflows.run import Ending

#: The most of the budget that writing questions may take.
_QUESTIONS_SHARE = 0.3


async def run_search(study: Study, goal: Goal, out: Path | None, listener: Listener) -> Ending:
    """Search until the goal or the study's budget is reached. The same call again goes on where it stopped."""
    async with await search_session(study, "reach", out, listener) as session:
        claim_job(session, "reach", goal)
        axes = all_axes(session)
        try:
            searches = await find_reaches(session, axes, goal)
        except RunStopped as stop:
            return Ending(session.folder, session.store.trials.unfinished(), stop)
        name = Namer([replace(condition, length=1) for condition in axes])
        for search in searches:
            if sentence := ending_sentence(search):
                subject = f"{name(replace(search.axes, length=1))}: " if len(searches) > 1 else ""
                listener.say(subject + sentence)
        return Ending(session.folder, session.store.trials.unfinished())


async def search_session(study: Study, kind: str, out: Path | None, listener: Listener) -> Session:
    """A session whose own grid is only the baseline: a search adds the lengths. Missing questions are written first."""
    out, study = search_folder(study, kind, out, listener), as_search(study, kind)
    models = resolve_models(study).model
    if out and is_run(out):
        with Store.read(out) as store:
            earlier = {condition.model for condition in store.trials.conditions()}
            if earlier and (store.manifest.job.get() or {}).get("kind") != kind:
                raise InputError(f"{out} holds a run of another command; give `{kind}` a new --out.")
        if missing := sorted(earlier - set(models)):
            raise InputError(f"{out} holds the {kind} of {missing[0]}; name that model too, or give a new --out.")
    return Session(*await with_questions(study, out, listener, share=_QUESTIONS_SHARE), listener)


def claim_job(session: Session, kind: str, goal: Goal) -> None:
    """Note what `resume` is to do with the run, and say beforehand what it cannot find."""
    session.store.manifest.job.set({"kind": kind, **asdict(goal)})
    for setup in (grid.setup for grid in session.grids):
        session.store.problems.save_set_size(setup.baseline(""), setup.set_size)
    session.listener.started(session.folder)
    _warn_of_few_problems(session, goal)


def _warn_of_few_problems(session: Session, goal: Goal) -> None:
    needed = fewest_problems(Bar.of(goal.threshold, goal.absolute, 0))
    for setup in (grid.setup for grid in session.grids):
        if not setup.set_size and (size := setup.task.size()) is not None and size < 50 * needed:
            apart = len({setup.problem(number).cluster or number for number in range(size)})
            if apart < needed:
                session.driver.warn(
                    f"{setup.task.name} has {apart} independent problems (those on one document count as one). To show "
                    f"that a length holds takes {needed}, so its search can show only where the model fails."
                )


def all_axes(session: Session) -> list[Condition]:
    """The study's conditions without their lengths."""
    found = []
    for model, grid in product(session.study.model, session.grids):
        task = grid.setup.task
        # A task's last filler never runs out, so the choice does not depend on how far the search goes.
        fillers = [None] if isinstance(task, WholeTask) else grid.fillers or task.default_fillers()[-1:]
        for filler, layout, strategy in product(fillers, grid.layouts, grid.strategies):
            axes = replace(grid.setup.baseline(model), filler=filler, layout=layout, strategy=strategy)
            found.append(replace(axes, share_context=bool(grid.setup.shared_layouts)))
    return list(dict.fromkeys(found))


async def find_reaches(
    session: Session, axes: Sequence[Condition], goal: Goal, allowance: float | None = None, first: int = 0
) -> list[Search]:
    """Search along each of `axes`, in shared rounds. Raises `RunStopped` where a round cannot be finished.

    The searches that are still open share equally what the others leave of `allowance`, or of the budget.
    """
    searches = [Search(session, condition, goal, first) for condition in axes]
    budget, name = budget_of(session), Namer([replace(condition, length=1) for condition in axes])
    await retry_unfinished(session)
    told: dict[Search, str] = {}
    while True:
        trials = session.store.trials.all()
        spent = {search: search.spent(trials) for search in searches}
        for search in searches:
            reach = reach_of(search.axes, search.series(trials))
            if (reach.low_shown or reach.high) and told.get(search) != (bounds := f"{reach.low} {reach.high}"):
                told[search] = bounds
                session.listener.say(f"So far, {name(replace(search.axes, length=1))}: {reach_phrase(reach)}.")
        live = [search for search in searches if search.ending in (None, "budget")]
        total = (budget.limit.amount if allowance is None else allowance) - sum(spent.values())
        share = (total + sum(spent[search] for search in live)) / max(len(live), 1)
        wanted: Round = []
        for search in live:
            wanted += await search.next_round(trials, min(share - spent[search], total, budget.left / len(live)))
        if wanted:
            await run_round(session, wanted)
        elif all(search.ending == "budget" for search in live):
            for search in searches:
                search.more = await search.price_of_more() if search.ending == "budget" else ""
                save_ending(session.store, search.axes, search.ending, search.more)
            return searches


async def retry_unfinished(session: Session) -> None:
    """Finish the round that was under way, and try again what ended in an error."""
    await session.run([(t.condition, t.problem) for t in session.store.trials.all() if t.status in UNFINISHED])
    if session.stopped:
        raise session.stopped


async def run_round(session: Session, wanted: Round) -> None:
    """Errors are left for a later resume, but a round of nothing else ends the work."""
    asked = dict.fromkeys(wanted)
    left = await session.run(asked)
    if session.stopped:
        raise session.stopped
    if left == len(asked) > 2:
        failed = next(t for t in session.store.trials.all() if (t.condition, t.problem) in asked)
        raise RunStopped(f"All {left} trials of a round ended as {failed.status}: {failed.reason}")


def ending_sentence(search: Search) -> str | None:
    """Why the search stopped, with the width that it achieved."""
    trials = search.session.store.trials.all()
    reach = reach_of(search.axes, search.series(trials))
    wanted = f"{search.goal.precision:g}"
    width = (
        f"the bounds a factor of {reach.width:.3g} apart" if reach.width and reach.low_shown else "a bound still open"
    )
    match search.ending:
        case "precision" if reach.width:
            return f"The search ended with {width} (asked: {wanted})."
        case "ends" if reach.high:
            return "The search ended at its shortest length."
        case "ends":
            return "The search ended at the longest length that the window, the filler or --max-length allows."
        case "budget":
            stop = f"The budget ended the search with {width} (asked: {wanted}); a larger --budget goes on from here."
            return f"{stop} {search.more}".strip()
        case "problems":
            return f"The search ran out of independent problems with {width}; a larger data set would help."
        case "unscored":
            return f"The search ended with {width}, because too many trials got no score that can be trusted."
    return None
