"""Spend a budget on each model's reach, then on the cause of its failures, then on a remedy."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from longreach.analysis.cells import grouped, make_cells
from longreach.analysis.effects import causes, effects
from longreach.analysis.reach import Reach, reach_of, why_no_bar
from longreach.core.errors import RunStopped
from longreach.core.lengths import format_tokens
from longreach.core.listener import Listener
from longreach.core.results import Condition, Trial
from longreach.engine.session import Session
from longreach.report.prose.phrases import listing
from longreach.strategies.base import make_strategy
from longreach.study.definition import Study
from longreach.workflows.profile import stages as stage
from longreach.workflows.profile.code import repository_parts
from longreach.workflows.profile.controls import CONTROLS, run_controls
from longreach.workflows.profile.conversations import conversation_study, profile_conversations
from longreach.workflows.profile.stages import CONFIRMING, PICKING, PICKING_SHARE, Stages
from longreach.workflows.reach.finding import (
    all_axes,
    claim_job,
    find_reaches,
    retry_unfinished,
    search_session,
)
from longreach.workflows.reach.prices import budget_of
from longreach.workflows.reach.search import Goal, Search
from longreach.workflows.run import Ending

#: Cheapest first.
REMEDIES = ("retrieve", "repeat-question", "edges", "quote", "map-reduce", "medoid:3")

#: The tasks that a profile makes up. Beside a task on the user's own material, they only explain its failures.
GENERATED = ("needle", "needle-chain", "distance")

#: The search's share of a model's budget, and the causes' share of what the search leaves.
SEARCH_SHARE, _CAUSE_SHARE = 0.55, 0.65
#: The causes' share where the profile is on the user's material, and the controls' share of what the causes leave.
_OWN_CAUSE_SHARE, _CONTROL_SHARE = 0.55, 0.25
#: In shorter prompts the wording takes so much room that depths and distances mean little.
_SHORTEST_PROBE = 1_000


def profile_study(changes: Mapping[str, Any]) -> Study:
    """The tasks of a profile, with the user's keys. Each task's first setting is the one whose reach is sought."""
    keys = dict(changes)
    if keys.get("logs"):
        return conversation_study(keys)
    filler = keys.pop("filler", None) or keys.get("docs")
    shared = {"filler": filler} if filler else {}
    if keys.get("docs") and not keys.get("questions") and (code := repository_parts(keys["docs"])):
        parts = [*code, {"task": "needle", **shared}]
    elif keys.get("docs"):
        own = {"task": "doc-qa", "settings": {"needs": "any"}}
        parts = [own, {"task": "needle", **shared}, {"task": "needle-chain", "settings": {"needles": 4}, **shared}]
    else:
        parts = [
            {"task": "needle-chain", "settings": {"needles": [4, 2, 8]}, **shared},
            {"task": "distance", "settings": {"direction": ["forward", "backward"]}, **shared},
            {"task": "needle", **shared},
        ]
    return Study(title="profile", parts=parts, **keys)


async def run_profile(study: Study, goal: Goal, out: Path | None, listener: Listener) -> Ending:
    """Run the stages for each model in turn. The report words the verdict from their trials."""
    for name in study.strategy:
        make_strategy(name)
    async with await search_session(study, "profile", out, listener) as session:
        claim_job(session, "profile", goal)
        stages, budget, store = Stages(session), budget_of(session), session.store
        direct = dict.fromkeys(replace(axes, strategy="direct") for axes in all_axes(session))
        models = grouped(direct, lambda axes: axes.model)
        try:
            await retry_unfinished(session)
            for done, (model, axes) in enumerate(models.items()):
                # The model's turn ends when the run's spending reaches this.
                until = stages.keep(f"{model} until", budget.spent + budget.left / (len(models) - done))
                if study.logs:
                    await profile_conversations(stages, axes, goal, until)
                else:
                    await _profile_model(stages, axes, goal, until)
        except RunStopped as stop:
            return Ending(session.folder, store.trials.unfinished(), stop)
        return Ending(session.folder, store.trials.unfinished())


def searched_tasks(tasks: Sequence[str]) -> list[str]:
    """Choose the tasks whose reach is sought: those on the user's material, or else the generated ones.

    Matching the question's words solves `needle`, so a profile keeps that task for models that fail the rest.
    """
    return [task for task in tasks if task not in GENERATED] or list(tasks[:-1] if tasks[-1] == "needle" else tasks)


async def _profile_model(stages: Stages, axes: Sequence[Condition], goal: Goal, until: float) -> None:
    session, budget, model = stages.session, budget_of(stages.session), axes[0].model
    mains = {task: own[0] for task, own in grouped(axes, lambda condition: condition.task).items()}
    own_material = axes[0].task not in GENERATED
    controls = [main for main in mains.values() if own_material and main.task in CONTROLS]
    searches = [Search(session, mains[task], goal) for task in searched_tasks(list(mains))]
    cause_share = _OWN_CAUSE_SHARE if own_material else _CAUSE_SHARE
    searched = await _search(stages, searches, goal, until)

    def has_bar(search: Search) -> bool:
        return not why_no_bar(search.series(session.store.trials.all()))

    def reach(search: Search) -> Reach:
        return reach_of(search.axes, search.series(session.store.trials.all()))

    if not own_material and stages.keep(f"{model} needs needle", not any(map(has_bar, searches))):
        searches = [Search(session, mains["needle"], goal)]
        searched = await _search(stages, searches, goal, until)

    # Causes are sought where scores fell. A search that held to its longest length gets harder variants in their place.
    endings = session.store.manifest.searches.get().get(model, {})
    finished = {task for task, ending in endings.items() if ending["ending"] == "ends"}
    usable = [s for s in searches if has_bar(s) and (_falls(reach(s)) or s.axes.task in finished) and reach(s).longest]
    weights = stages.keep(f"{model} weights", {s.axes.task: 3 if _falls(reach(s)) else 1 for s in usable})
    usable = sorted((s for s in searches if s.axes.task in weights), key=lambda s: -weights[s.axes.task])
    causes_until = stages.keep(f"{model} causes", until - (until - budget.spent) * (1 - cause_share))
    failing: list[Condition] = []
    for done, search in enumerate(usable):
        share = weights[search.axes.task] / sum(weights[later.axes.task] for later in usable[done:])
        variants = [c for c in axes if c.task == search.axes.task and c != search.axes]
        failing += filter(None, [await _find_causes(stages, search, variants, (causes_until - budget.spent) * share)])

    for_controls = (until - budget.spent) * _CONTROL_SHARE * bool(controls)
    for done, condition in enumerate(failing):
        session.listener.say(
            f"{model}: trying remedies on {condition.task} at {format_tokens(condition.length)} tokens."
        )
        allowance = (until - for_controls - budget.spent) / (len(failing) - done)
        await stage.find_remedy(stages, condition, _remedies(session, condition), allowance)
    if controls and failing:
        session.listener.say(f"{model}: asking generated tasks at {format_tokens(failing[0].length)} tokens.")
        await run_controls(stages, controls, failing[0].length, for_controls)
    # What the causes and the remedies did not need goes back to the searches, on problems that are still fresh.
    again = f"{searched} again"
    if stages.recall(again) is None:
        trials = session.store.trials.all()
        spent = sum(search.spent(trials) for search in searches)
        fresh = max((trial.problem + 1 for trial in trials if trial.condition.model == model), default=0)
        allowance, first = stages.keep(f"{again} with", [spent + until - budget.spent, fresh])
        await find_reaches(session, [search.axes for search in searches], goal, allowance, first)
        stages.keep(again, True)


async def _search(stages: Stages, searches: Sequence[Search], goal: Goal, until: float) -> str:
    """Give the searches their share of what is left of the model's budget, once. Returns the stage's key."""
    session, model = stages.session, searches[0].axes.model
    key = f"{model} searched {[search.axes.task for search in searches]} {goal}"
    if not stages.recall(key):
        session.listener.say(f"{model}: finding the reach on {listing(search.axes.task for search in searches)}.")
        spent = sum(search.spent(session.store.trials.all()) for search in searches)
        allowance = stages.keep(f"{key} with", spent + (until - budget_of(session).spent) * SEARCH_SHARE)
        await find_reaches(session, [search.axes for search in searches], goal, allowance)
        stages.keep(key, True)
    return key


def _falls(reach: Reach) -> bool:
    return bool(reach.high or reach.estimate)


async def _find_causes(
    stages: Stages, search: Search, variants: Sequence[Condition], allowance: float
) -> Condition | None:
    """Screen for causes and confirm the suspects. Returns the condition at which to try remedies, if one fails."""
    session, axes = stages.session, search.axes
    key = f"{axes.model} {axes.task} cause"
    trials = session.store.trials.all()
    reach = reach_of(axes, search.series(trials))
    if stages.recall(key) is None:
        longest = min(Search(session, condition, search.goal).longest() for condition in [axes, *variants])
        length = min(_probe_length(search, reach, trials), longest)
        while length >= 2 * _SHORTEST_PROBE and not await stages.size(
            stage.screening(axes, variants, length), allowance * PICKING_SHARE, PICKING
        ):
            length //= 2
        stages.keep(key, [length, allowance])
    length, allowance = stages.recall(key)
    session.listener.say(f"{axes.model}: looking for causes on {axes.task} at {format_tokens(length)} tokens.")
    screening = stage.screening(axes, variants, length)
    picking = await stages.run(f"{key} pick", screening, allowance * PICKING_SHARE, PICKING)
    suspects = stage.suspects(picking)
    confirming = await stages.run(f"{key} confirm", suspects, allowance * (1 - PICKING_SHARE), CONFIRMING)
    confirmed = tuple(causes(effects(make_cells(confirming))))
    # A remedy is tried where a cause shows, or else where the search saw the score fall.
    failing = [cause.condition for cause in confirmed if cause.condition.length]
    failing += [replace(axes, length=max(length, reach.high or 0), share_context=False)] if _falls(reach) else []
    return next(iter(failing), None)


def _probe_length(search: Search, reach: Reach, trials: Sequence[Trial]) -> int:
    """A length at which the model plainly fails, or else the longest that it was tried at."""
    assert reach.longest
    series = search.series(trials)
    length = reach.high or reach.longest
    scores = {cell.condition.length: cell.sample.mean for cell in series.cells if cell.sample}
    if reach.estimate and not reach.high:
        length = min(3 * reach.estimate.tokens, length)
    elif reach.high and scores[length] - reach.chance > 0.6 * ((reach.baseline or 1) - reach.chance):
        length *= 2
    length = max(length, _SHORTEST_PROBE, 2 * series.baseline_tokens)
    return min(length, reach.longest) if series.limit and length >= series.limit / 1.5 else length


def _remedies(session: Session, condition: Condition) -> list[str]:
    ordered = session.setup(condition).task.ordered
    names = [name for name in session.study.strategy or REMEDIES if name != "direct"]
    return [name for name in names if not (ordered and make_strategy(name).reorders)]
