"""Find the reach of each of a study's conditions with as few tokens as possible."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from longreach.analysis.betting import Bar
from longreach.analysis.reach import fewest_problems
from longreach.core.results import Condition
from longreach.engine.session import Session
from longreach.report.prose.phrases import ConditionNamer
from longreach.report.prose.searches import ending_sentence, progress_sentence
from longreach.store.searches import save_searches
from longreach.tasks.base import WholeTask
from longreach.workflows.reach.default_sharing import with_sharing
from longreach.workflows.reach.runner import Round, Runner
from longreach.workflows.reach.search import Goal, Search

#: Where searches share a budget by their probability of a fall, each has this much more.
_LEAST_WEIGHT = 0.1


async def run_search(session: Session, goal: Goal) -> None:
    """Search until the goal or the budget is reached. The same call again goes on where it stopped."""
    warn_of_few_problems(session, goal)
    runner = Runner(session)
    searches = [Search(runner, axes, goal) for axes in await all_axes(session)]
    await runner.retry_unfinished()
    await find_reaches(searches, runner.budget.limit.amount)
    name = ConditionNamer([search.at(1) for search in searches])
    for search in searches:
        if sentence := ending_sentence(search.reach(), search.ending, goal.precision):
            session.listener.say(f"{name(search.at(1))}: {sentence}" if searches[1:] else sentence)


def warn_of_few_problems(session: Session, goal: Goal) -> None:
    """Say beforehand what a search cannot find."""
    needed = fewest_problems(Bar.of(goal.threshold, goal.absolute, 0))
    for setup in (grid.setup for grid in session.plan.grids):
        if not setup.set_size and (size := setup.task.size()) is not None and size < 50 * needed:
            apart = len({setup.problem(number).cluster or number for number in range(size)})
            if apart < needed:
                session.driver.warn(
                    f"{setup.task.name} has {apart} independent problems (those on one document count as one). To show "
                    f"that a length holds takes {needed}, so its search can show only where the model fails."
                )


async def all_axes(session: Session) -> list[Condition]:
    """The study's conditions without their lengths."""
    found, plan = [], session.plan
    for model, grid in product(plan.models.subjects, plan.grids):
        task = grid.setup.task
        # A task's last filler never runs out, so the choice does not depend on how far the search goes.
        fillers = [None] if isinstance(task, WholeTask) else grid.fillers or task.default_fillers()[-1:]
        for filler, layout, strategy in product(fillers, grid.layouts, grid.strategies):
            axes = replace(grid.setup.baseline(model), filler=filler, layout=layout, strategy=strategy)
            found.append(await with_sharing(session, axes))
    return list(dict.fromkeys(found))


async def find_reaches(searches: Sequence[Search], until: float, *, bounds: bool = True, weakest: bool = False) -> None:
    """Run these searches in shared rounds, until they end or the run has spent `until`.

    Those that are still open share equally what the others leave. Where only the `weakest` matters, those that are
    likelier to fall get more. Without `bounds`, a rough estimate ends a search.
    Raises `RunStopped` where a round cannot be finished.
    """
    runner, name = searches[0].runner, ConditionNamer([search.at(1) for search in searches])
    told: dict[Search, str | None] = {}
    for search in searches:
        search.ending = None
    save_searches(runner.store, [search.record for search in searches])
    while live := [search for search in searches if search.ending in (None, "budget")]:
        left, spent = max(until - runner.budget.spent, 0), {search: search.spent for search in live}
        weights = {search: _LEAST_WEIGHT + search.fall if weakest else 1 for search in live}
        share = (left + sum(spent.values())) / sum(weights.values())
        owed = {search: max(share * weights[search] - spent[search], 0) for search in live}
        wanted: Round = []
        for search in live:
            wanted += await search.next_round(left * owed[search] / (sum(owed.values()) or 1), bounds=bounds)
        if not wanted and all(search.ending == "budget" for search in live):
            break
        if wanted:
            await runner.run(wanted)
        for search in live:
            if (sentence := progress_sentence(search.reach(), name(search.at(1)))) != told.get(search) and sentence:
                runner.listener.say(sentence)
                told[search] = sentence
    save_searches(runner.store, [search.record for search in searches])
