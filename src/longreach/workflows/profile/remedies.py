"""The stage that tries remedies where a model fails, with the evidence where it naturally falls.

The remedies get the problems that the search has asked directly at that length, and then fresh ones. The likelier a
remedy is to help, the more problems it gets.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from longreach.analysis.cells import Cell, grouped
from longreach.analysis.effects import Effect
from longreach.analysis.remedy_contest import contenders, gains
from longreach.analysis.sample_sizes import pairs_to_show
from longreach.core.lengths import format_tokens
from longreach.core.results import Condition
from longreach.store.profiles import Stage
from longreach.strategies.naming import make_strategy
from longreach.workflows.profile.turn import Option, Turn, weak_depths
from longreach.workflows.reach.runner import Round
from longreach.workflows.reach.search import Search

#: Cheapest first.
REMEDIES = ("retrieve", "repeat-question", "edges", "quote", "map-reduce", "medoid:3")

#: Each remedy's first problems, and the most that it gets.
_OPENING, _MOST = 8, 120
#: A shared context counts as one problem in an interval, so a remedy gets only so many of its problems.
_OF_A_CONTEXT = 2
#: The share of the stage's budget that the first problems of all the remedies may take.
_OPENING_SHARE = 0.35
#: A remedy seldom wins back more than this, so a greater loss makes its gain no easier to show.
_PLAIN_LOSS = 0.3


async def try_remedies(turn: Turn, stage: Stage, strategies: Sequence[str]) -> None:
    """Try remedies on each task that fails, the weakest first. `strategies` come cheapest first.

    The dearest are left out if the budget is short.
    """
    joint = turn.standing()
    weak = weak_depths(joint)
    needs = []
    for reach in joint.measured:
        search = turn.search_of(reach)
        ordered = turn.runner.task(search.axes).ordered
        names = [name for name in strategies or REMEDIES if not (ordered and make_strategy(name).reorders)]
        # A contest that has begun goes on where it is.
        length = next(
            (c.length for c in turn.runner.cells if c.strategy in names and c.directly.axes == search.axes), 0
        )
        if names and not length and (joint.fails(reach) or weak):
            options = await turn.options(reach, joint.limit or (weak.condition.length if weak else 0))
            options = [replace(option, loss=max(option.loss, _mean_loss(weak, option.length))) for option in options]
            length = await _choose_length(search, options, names[0], turn.left(stage))
            needs.append(0 if length else _tokens_needed(options))
        if length:
            await _hold_contest(turn, stage, search, length, names)
    stage.unaffordable = min(needs, default=0) or None


def _mean_loss(weak: Effect | None, length: int) -> float:
    """What a weak range of depths costs at this length, with the evidence at a random depth."""
    if not weak or not weak.depths or length < weak.condition.length:
        return 0.0
    return -weak.difference * (weak.depths[1] - weak.depths[0])


async def _hold_contest(turn: Turn, stage: Stage, search: Search, length: int, names: Sequence[str]) -> None:
    direct = search.at(length)
    conditions = (direct, *(replace(direct, strategy=name) for name in names))
    prices = {c: (await turn.runner.price(replace(c, share_context=False))).usual for c in conditions}
    if wanted := await _next_round(turn, search, direct, prices, turn.left(stage)):
        turn.say(f"trying remedies on {direct.task} at {format_tokens(direct.length)} tokens")
    while wanted:
        await turn.runner.run(wanted)
        wanted = await _next_round(turn, search, direct, prices, turn.left(stage))


async def _choose_length(search: Search, options: Sequence[Option], cheapest: str, allowance: float) -> int:
    """Find the length at which a gain would show best, among those where winning back the whole loss would; or 0."""
    if not options:
        return 0
    least = (await search.runner.price(replace(search.at(options[0].length), strategy=cheapest))).usual
    allowance *= 1 - _OPENING_SHARE / 2

    def pairs(option: Option, price: float) -> float:
        asked = len(_scored(search.cells.get(option.length)))
        fresh = (allowance + asked * option.price) / (price + option.price) if option.price else math.inf
        return min(fresh, allowance / price if price else math.inf, _MOST)

    # A remedy that reads the whole text needs the most. Failing that, the cheapest may still be worth trying.
    for whole_text in (True, False):
        sizes = {o: pairs(o, o.price if whole_text else min(least, o.price)) for o in options}
        if possible := [option for option, size in sizes.items() if size >= pairs_to_show(option.loss)]:
            return max(possible, key=lambda o: min(o.loss, _PLAIN_LOSS) * math.sqrt(sizes[o])).length
    return 0


def _tokens_needed(options: Sequence[Option]) -> int:
    """The prompt tokens of the smallest contest that could show a gain: asking directly, and two remedies."""
    needs = (3 * pairs_to_show(o.loss) * o.length for o in options if pairs_to_show(o.loss) <= _MOST)
    return min(needs, default=0)


def _scored(cell: Cell | None) -> list[int]:
    """The problems with a direct score that a remedy may be given."""
    if not cell:
        return []
    rows = np.flatnonzero(cell.scores >= 0).tolist()
    contexts = grouped(rows, (cell.problems if cell.contexts is None else cell.contexts).__getitem__)
    return sorted(int(cell.problems[row]) for own in contexts.values() for row in own[:_OF_A_CONTEXT])


async def _next_round(
    turn: Turn, search: Search, direct: Condition, prices: Mapping[Condition, float], allowance: float
) -> Round:
    cells = turn.runner.cells
    remedies = [condition for condition in prices if condition != direct]
    asked = {c: {trial.problem for trial in cells[c].trials} if c in cells else set() for c in remedies}
    counts: dict[Condition, int] = {}
    spare = _OPENING_SHARE * allowance
    for condition in (condition for condition in remedies if not asked[condition]):
        # A remedy is begun only if the budget could take it far enough to show a gain.
        if (spare := spare - _OPENING * prices[condition]) >= 0 or not (counts or any(asked.values())):
            counts[condition] = _OPENING
    contest = {c: cell for c, cell in cells.items() if c in prices}
    if any(asked.values()):
        ratios = {c: prices[c] / prices[direct] if prices[direct] else 1 for c in remedies if len(asked[c]) < _MOST}
        leaders = contenders(contest, ratios)
        if leaders or any(effect.is_gain for effect in gains(contest)):
            counts = {c: min(max(_OPENING, len(asked[c]) // 3), _MOST - len(asked[c])) for c in leaders}
    if not counts:
        return []

    scored = _scored(cells.get(direct))
    waiting = {c: [number for number in scored if number not in asked[c]] for c in counts}
    fresh = await search.problems(direct.length, max(0, *(count - len(waiting[c]) for c, count in counts.items())))
    problems: dict[int, Round] = {number: [] for number in scored} | {trials[0][1]: trials for trials in fresh}
    for condition, count in counts.items():
        for number in [*waiting[condition], *(trials[0][1] for trials in fresh)][:count]:
            problems[number].append((condition, number))
    return await turn.runner.fit([trials for trials in problems.values() if trials], allowance)
