"""The remedies stage for conversations: ways to compact, compared on the same problems and at equal kept tokens."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil
from statistics import fmean

import numpy as np

from longreach.analysis.compaction import FEWEST_FACTS
from longreach.analysis.reach_answers import two_figures
from longreach.core.lengths import format_tokens
from longreach.core.results import DIRECT, Condition
from longreach.store.profiles import Stage
from longreach.strategies.naming import OWN_FUNCTION
from longreach.tasks.chat.base import ConversationTask
from longreach.workflows.profile.turn import Turn
from longreach.workflows.reach.search import Search

#: The last are dropped first, where the budget does not hold them all.
COMPACTIONS = ("clear-results", "summary", "tail", "summary-tail", "repeat-rules", "rolling-summary")

#: The least and the most problems of a task whose weight is 1.
_FEWEST, _MOST = 4, 12
_FEWEST_COMPACTIONS = 3
#: The facts that a comparison must expect, so that it seldom ends with too few.
_ENOUGH_FACTS = 1.5 * FEWEST_FACTS
#: A history is worth compacting once it is this many times the size of the evidence with the system prompt and tools.
_LEAST_HISTORY = 2
#: Summaries are longer than the replies from which a price is known.
_LONGER_REPLIES = 1.15
#: An agent must compact whether or not its model fails, so the comparison leaves this share of its stage to the search.
_FOR_THE_SEARCH = 0.4


async def compare_compactions(turn: Turn, stage: Stage, strategies: Sequence[str]) -> None:
    """The user's own compactors go first. The other ways then get as many tokens as those keep."""
    searches = turn.usable
    own = [name for name in strategies if OWN_FUNCTION.fullmatch(name)]
    others = [name for name in strategies if name not in own]
    if not others:
        others = [name for name in COMPACTIONS if name != "clear-results" or _task(searches[0]).histories.tools]
    if not any(turn.experiment("compaction", search.axes.task) for search in searches):
        if not (plan := await _plan(turn, stage, searches, own, others)):
            return
        length, others, size = plan
        turn.say(f"comparing ways to compact, at {format_tokens(length)} tokens")
        with turn.runner.store.database.transaction():
            for search in searches:
                turn.plan("compaction", _conditions(search, length, [*own, *others]), size * _task(search).weight)
    experiments = list(filter(None, (turn.experiment("compaction", search.axes.task) for search in searches)))

    def is_other(condition: Condition) -> bool:
        return condition.strategy not in (DIRECT, *own)

    first = [replace(e, conditions=[c for c in e.conditions if not is_other(c)]) for e in experiments]
    sizes = [trial.metrics["kept"] for each in first for trial in await turn.run(each) if "kept" in trial.metrics]
    share = f"{min(max(round(100 * fmean(sizes)), 1), 100)}%" if sizes else None
    for each in experiments:
        kept = [replace(c, strategy=_keeping(c.strategy, share)) for c in each.conditions if is_other(c)]
        await turn.run(replace(each, conditions=kept))


async def _plan(
    turn: Turn, stage: Stage, searches: Sequence[Search], own: Sequence[str], others: Sequence[str]
) -> tuple[int, list[str], int] | None:
    """Choose the length, the ways and the problems. The length is the advised one, or less if that is too dear."""
    joint = turn.standing()
    least = two_figures(_LEAST_HISTORY * max(search.series.baseline_tokens for search in searches))
    wanted = joint.limit or joint.answer.holds or min(reach.longest or 0 for reach in joint.measured)
    length = min(max(wanted, least), *(search.longest() for search in searches))
    while True:
        fewest = _fewest_problems(searches, length)
        for count in sorted({len(others), min(len(others), _FEWEST_COMPACTIONS)}, reverse=True):
            price = 0.0
            for search in searches:
                each = [await turn.runner.price(c) for c in _conditions(search, length, [*own, *others[:count]])]
                price += _LONGER_REPLIES * sum(one.usual for one in each) * _task(search).weight
            allowance = turn.left(stage) * (1 - _FOR_THE_SEARCH if length > least else 1)
            most = max(fewest, _MOST)
            if (size := min(int(allowance / price), most) if price else most) >= fewest:
                return length, list(others[:count]), size
        if length <= least:
            trials = fewest * (1 + len(own) + count) * sum(_task(search).weight for search in searches)
            stage.unaffordable = trials * length
            return None
        length = max(two_figures(length / 2), least)


def _fewest_problems(searches: Sequence[Search], length: int) -> int:
    """Only the facts that the model gives from the whole history count, so a weak model needs more problems."""
    facts = sum(_task(search).weight * search.reach().fitted(np.array([length]))[1].mean() for search in searches)
    return max(_FEWEST, ceil(_ENOUGH_FACTS / facts))


def _task(search: Search) -> ConversationTask:
    task = search.runner.task(search.axes)
    assert isinstance(task, ConversationTask)
    return task


def _conditions(search: Search, length: int, names: Sequence[str]) -> list[Condition]:
    return [replace(search.at(length), strategy=name, share_context=False) for name in (DIRECT, *names)]


def _keeping(strategy: str, share: str | None) -> str:
    """Name a strategy with the share of tokens that it may keep. Only `repeat-rules` keeps all by default."""
    share = share or ("33%" if strategy == "repeat-rules" else None)
    return f"{strategy}:{share}" if share and ":" not in strategy else strategy
