"""Spend a budget on each model's reach, then on the cause of its failures, then on a remedy."""

from collections.abc import Sequence
from math import prod

from longreach.analysis.cells import grouped
from longreach.core.results import DIRECT
from longreach.engine.session import Session
from longreach.report.prose.phrases import listing
from longreach.store.profiles import Stage, StageKind
from longreach.tasks.chat.base import ConversationTask
from longreach.workflows.profile.agents import record_agent
from longreach.workflows.profile.causes import find_causes
from longreach.workflows.profile.compactions import compare_compactions
from longreach.workflows.profile.controls import run_controls
from longreach.workflows.profile.remedies import try_remedies
from longreach.workflows.profile.tasks import Roles, roles_of
from longreach.workflows.profile.turn import Turn
from longreach.workflows.reach.finding import all_axes, find_reaches, warn_of_few_problems
from longreach.workflows.reach.runner import Runner
from longreach.workflows.reach.search import Goal

#: The share of a model's budget that its first search may take.
SEARCH_SHARE = 0.5
#: Each stage, with the share that it may take of what is left. The first search needs only a rough estimate. The second
#: takes what the stages between did not need, and what it leaves in turn goes back to them.
_STAGES: tuple[tuple[StageKind, float], ...] = (
    ("reach", SEARCH_SHARE),
    ("causes", 0.25),
    ("remedies", 0.95),
    ("controls", 0.5),
    ("reach", 1),
    ("causes", 0.6),
    ("remedies", 1),
)


async def run_profile(session: Session, goal: Goal) -> None:
    """Run the stages for each model in turn. The advice is worked out from their trials when the run is read."""
    warn_of_few_problems(session, goal)
    plan, runner = session.plan, Runner(session)
    assert plan.models.budget is not None
    models = grouped(dict.fromkeys(axes.directly for axes in await all_axes(session)), lambda axes: axes.model)
    await runner.retry_unfinished()
    for done, axes in enumerate(models.values()):
        turn = Turn(runner, axes, goal, plan.models.budget, 1 / (len(models) - done))
        await record_agent(session, axes[0])
        await profile_model(turn, [name for name in plan.study.strategy if name != DIRECT])
        await record_agent(session, axes[0])  # The calls have shown how the model counts tokens.


async def profile_model(turn: Turn, strategies: Sequence[str]) -> None:
    """`strategies` take the place of the usual remedies."""
    roles = roles_of(list(turn.tasks))
    fell_back = any(turn.tasks[task][0].baseline in turn.runner.cells for task in roles.easier)
    turn.search_on(roles.easier if fell_back else roles.searched)
    for number, (kind, share) in enumerate(_STAGES):
        if (stage := turn.stage(number, kind, share)).done:
            continue
        if kind == "reach":
            await _search(turn, stage, roles, first=not number)
        elif not turn.usable:
            pass
        elif kind == "causes":
            await find_causes(turn, stage)
        elif kind == "controls":
            await run_controls(turn, stage, roles.controls)
        elif isinstance(turn.runner.task(turn.searches[0].axes), ConversationTask):
            await compare_compactions(turn, stage, strategies)
        else:
            await try_remedies(turn, stage, strategies)
        if stage.unaffordable:
            stage.unaffordable = round(stage.unaffordable / _share_of_more(kind))
        stage.done = True
        turn.save()


def _share_of_more(kind: StageKind) -> float:
    """The share of a further budget that a stage can count on, once the search has its rough estimate."""
    kinds, shares = zip(*_STAGES[1:], strict=True)
    return float(prod(1 - share for share in shares[: kinds.index(kind)]) * shares[kinds.index(kind)])


async def _search(turn: Turn, stage: Stage, roles: Roles, *, first: bool) -> None:
    """Search on the turn's tasks, and then on the easier ones if the model can do none of them."""
    tasks = [search.axes.task for search in turn.searches]
    if first:
        turn.say(f"finding the reach on {listing(tasks)}")
    await find_reaches(turn.searches, stage.until, bounds=not first, weakest=True)
    if roles.easier and tasks != roles.easier and all(search.ending == "withheld" for search in turn.searches):
        turn.search_on(roles.easier)
        await _search(turn, stage, roles, first=first)
