"""The profile of a model on conversations: when to compact, what fails first, and what each compaction loses."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean, median
from typing import Any

from longreach.analysis.reach import Reach, reach_of, why_no_bar
from longreach.core.errors import InputError
from longreach.core.lengths import format_tokens
from longreach.core.results import Condition, Trial
from longreach.core.turns import USER
from longreach.store.conversations import Agent, save_agent
from longreach.strategies.base import OWN_FUNCTION, make_strategy
from longreach.strategies.compaction import Compaction
from longreach.study.definition import Study
from longreach.tasks.chat.base import ConversationTask
from longreach.workflows.profile.stages import Stages, with_baselines
from longreach.workflows.reach.finding import find_reaches
from longreach.workflows.reach.prices import budget_of, price_of
from longreach.workflows.reach.search import Goal, Search

TASKS = ("chat-recall", "chat-latest", "chat-rule", "chat-tool")
#: The last are dropped first, where the budget does not hold them all.
COMPACTIONS = ("clear-results", "summary", "tail", "summary-tail", "repeat-rules", "rolling-summary")

#: The searches' share of a model's budget, and the share of the rest that goes to finding what fails first.
_SEARCH_SHARE, _ORDER_SHARE = 0.5, 0.35
#: The least and the most problems of each task. `chat-recall` has four kinds of fact, and gets three times as many.
_ORDERING, _CONTEST, _RECALL = (10, 24), (4, 12), 3
_FEWEST_COMPACTIONS = 3
#: A history is worth compacting once it is this many times the size of the evidence with the system prompt and tools.
_LEAST_HISTORY = 2


def conversation_study(keys: dict[str, Any]) -> Study:
    """Return the tasks of a profile on logs, with the user's keys."""
    for key in ("docs", "filler"):
        if keys.get(key):
            raise InputError("A profile is about either documents or conversations; give only --logs, or leave it out.")
    for name in keys.get("strategy", ()):
        if not isinstance(make_strategy(name), Compaction):
            raise InputError(f"{name} does not compact a conversation; choose among {', '.join(COMPACTIONS)}.")
    tasks = [*TASKS, *["chat-qa"] * bool(keys.get("questions"))]
    return Study(title="profile", parts=[{"task": task} for task in tasks], **keys)


async def profile_conversations(stages: Stages, axes: Sequence[Condition], goal: Goal, until: float) -> None:
    """Profile one model. Its turn ends when the run's spending reaches `until`."""
    session, budget, model = stages.session, budget_of(stages.session), axes[0].model
    searches = [Search(session, condition, goal) for condition in axes]

    async def search(key: str, share: float, fresh: bool) -> None:
        if stages.recall(key := f"{model} {key} {goal}") is None:
            trials = session.store.trials.all()
            spent = sum(each.spent(trials) for each in searches)
            first = max((t.problem + 1 for t in trials if fresh and t.condition.model == model), default=0)
            allowance, first = stages.keep(f"{key} with", [spent + (until - budget.spent) * share, first])
            await find_reaches(session, axes, goal, allowance, first)
            stages.keep(key, True)

    def reaches() -> list[Reach]:
        trials = session.store.trials.all()
        return [reach_of(each.axes, each.series(trials)) for each in searches]

    save_agent(session.store, model, await _agent(stages, axes[0]))
    session.listener.say(f"{model}: finding how long a conversation may grow.")
    await search("searched", _SEARCH_SHARE, fresh=False)
    # The first calls have shown how the model counts tokens.
    save_agent(session.store, model, await _agent(stages, axes[0]))
    trials = session.store.trials.all()
    tasks = stages.keep(f"{model} usable", [s.axes.task for s in searches if not why_no_bar(s.series(trials))])
    usable = [each for each in searches if each.axes.task in tasks]
    found = [reach for reach in reaches() if reach.condition.task in tasks]
    await _ask_all_where_one_fails(stages, usable, found, (until - budget.spent) * _ORDER_SHARE)
    await _contest(stages, usable, found, until)
    # What the contest did not need goes back to the searches, on problems that are still fresh.
    await search("searched again", 1, fresh=True)


async def _ask_all_where_one_fails(
    stages: Stages, searches: Sequence[Search], reaches: Sequence[Reach], allowance: float
) -> None:
    """Ask every task at the shortest length at which any is shown to fail, on fresh problems."""
    length = min((reach.high for reach in reaches if reach.high), default=None)
    if not length or len(searches) < 2:
        return
    conditions = with_baselines([replace(search.axes, length=length, share_context=False) for search in searches])
    await stages.run(f"{searches[0].axes.model} order confirm", conditions, allowance, _ORDERING)


async def _contest(stages: Stages, searches: Sequence[Search], reaches: Sequence[Reach], until: float) -> None:
    """Compare the compactions on the same problems, at about the length at which the agent would compact."""
    if not searches:
        return
    session, budget, model = stages.session, budget_of(stages.session), searches[0].axes.model
    given = [name for name in session.study.strategy if name != "direct"]
    own = [name for name in given if OWN_FUNCTION.fullmatch(name)]
    others = [name for name in given if name not in own] or list(COMPACTIONS)
    task = session.setup(searches[0].axes).task
    assert isinstance(task, ConversationTask)
    if given == own and not task.histories.tools:
        others.remove("clear-results")

    def conditions(axes: Condition, length: int, names: Sequence[str]) -> list[Condition]:
        return [replace(axes, length=length, strategy=name, share_context=False) for name in ("direct", *names)]

    if stages.recall(key := f"{model} contest") is None:
        trials, chosen = session.store.trials.all(), None
        least = _LEAST_HISTORY * int(max(search.series(trials).baseline_tokens for search in searches))
        longest = min(search.longest() for search in searches)
        sound = [reach.low if reach.low_shown and reach.low else reach.tokens or reach.longest for reach in reaches]
        length = min(max(min(filter(None, sound), default=least), least), longest)
        while not chosen:
            for count in sorted({len(others), min(len(others), _FEWEST_COMPACTIONS)}, reverse=True):
                names, price = [*own, *others[:count]], 0.0
                for search in searches:
                    each = [await price_of(session, c, trials) for c in conditions(search.axes, length, names)]
                    price += sum(p.usual for p in each) * (_RECALL if search.axes.task == TASKS[0] else 1)
                # Summaries are longer than the replies from which the price is known.
                size = min(int((until - budget.spent) / (1.15 * price)) if price else _CONTEST[1], _CONTEST[1])
                if size >= _CONTEST[0] and not chosen:
                    chosen = [length, others[:count], size]
            if length <= least:
                break
            length = max(int(float(f"{length / 2:.2g}")), least)
        stages.keep(key, chosen or [None, [], 0])
    length, others, size = stages.recall(key)
    if not length:
        return
    session.listener.say(f"{model}: comparing ways to compact, at {format_tokens(length)} tokens.")
    counts = {search: size * (_RECALL if search.axes.task == TASKS[0] else 1) for search in searches}
    first: dict[Search, list[Trial]] = {}
    for search, count in counts.items():
        asked = conditions(search.axes, length, own)
        first[search] = await stages.run(f"{key} {search.axes.task}", asked, until - budget.spent, (1, count))
    # The other ways get as many tokens as the user's compactor keeps, on the same problems.
    sizes = [t.metrics["kept"] for trials in first.values() for t in trials if "kept" in t.metrics]
    share = f"{min(max(round(100 * fmean(sizes)), 1), 100)}%" if sizes else None
    others = [name if ":" in name else _keeping(name, share) for name in others]
    for search, trials in first.items():
        asked = conditions(search.axes, length, [*own, *others])
        if numbers := [trial.problem for trial in trials]:
            count = await stages.size(asked[1 + len(own) :], until - budget.spent, (1, len(set(numbers))))
            plan = {"conditions": [c.as_json() for c in asked], "problems": [min(numbers), min(numbers) + count]}
            stages.keep(name := f"{key} {search.axes.task} confirm", plan)
            await stages.run(name, asked, until - budget.spent, (1, count))


def _keeping(strategy: str, share: str | None) -> str:
    """Name a strategy with the share of tokens that it may keep. Only `repeat-rules` keeps all by default."""
    share = share or ("33%" if strategy == "repeat-rules" else None)
    return f"{strategy}:{share}" if share else strategy


async def _agent(stages: Stages, axes: Condition) -> Agent | None:
    """Work out how the user's agent counts, from the tokens that its logs record for their first calls."""
    session = stages.session
    setup = session.setup(axes)
    assert isinstance(setup.task, ConversationTask)
    calls = await session.rehearse(axes.baseline)
    if not (logs := setup.task.histories.logs) or not calls:
        return None
    builder = calls[0].target.calibration.builder
    sent = builder.tokens(replace(setup.wording(setup.problem(0)), tail=USER).request(()))
    preambles = [opening.prompt_tokens - builder.meter.count(opening.text) for opening in logs.openings]
    recorded = max(round(median(preambles)), 0) if preambles else None
    return Agent(logs.format, sent, recorded)
