"""The stage that looks for causes, at a length and a sample size that could show one."""

import math
from collections.abc import Callable, Sequence

from longreach.analysis.reach import Reach
from longreach.core.lengths import format_tokens
from longreach.store.profiles import Stage
from longreach.workflows.profile.probes import FEWEST_TRIALS, probe
from longreach.workflows.profile.turn import Option, Turn, weak_depths

#: The trials with the evidence at random depths that show a weak middle of 25 points four times in five, and those that
#: show one which alone explains a fall.
_ENOUGH, _FEWEST_AT_A_FALL = 140, 24
#: A greater loss makes its cause no easier to find.
_PLAIN_LOSS = 0.3
#: A weak range of depths that is this clear needs no more trials.
_DECISIVE = 0.003


async def find_causes(turn: Turn, stage: Stage) -> None:
    """Ask where the model fails, or if it does not, at the longest length that the budget pays enough trials of.

    A task with one piece of evidence needs only more of its search's trials, whose depths are random. A task with
    several is probed with the layouts that it declares.
    """
    joint = turn.standing()
    weak = weak_depths(joint)
    probed = [reach for reach in joint.measured if turn.runner.task(reach.condition).probe_layouts]
    plain = [reach for reach in joint.measured if reach not in probed]
    if joint.limit:
        probed = [reach for reach in probed if joint.fails(reach)]
    # For each search for a cause: 0, or the tokens that it would have taken.
    needs = []
    for done, reach in enumerate(probed):
        # The weakest task's fall is the one to explain, so it may take all.
        later = 0 if joint.limit and not done else len(probed) - done - 1 + bool(plain)
        limit = joint.limit and (reach.tokens or joint.limit)
        needs.append(await _probe(turn, reach, limit, turn.left(stage) / (1 + later)))
    if plain:
        explained = weak and weak.p <= _DECISIVE and len(plain) == 1
        needs.append(0 if explained else await _ask_more(turn, stage, plain, joint.limit))
    stage.unaffordable = min(needs, default=0) or None


async def _probe(turn: Turn, reach: Reach, limit: int | None, allowance: float) -> int:
    options = await turn.options(reach, limit or 0)
    best = _best(options, lambda option: allowance / option.price, FEWEST_TRIALS, falls=bool(limit))
    if await probe(turn, reach.condition, best.length if best else None, allowance) or not options:
        return 0
    return FEWEST_TRIALS * options[0].length


async def _ask_more(turn: Turn, stage: Stage, reaches: Sequence[Reach], limit: int | None) -> int:
    """Ask all these tasks at one length. Where no length is worth asking, return the tokens that one would take."""
    searches = [turn.search_of(reach) for reach in reaches]
    fewest = _FEWEST_AT_A_FALL if limit else _ENOUGH * 2 // 3

    def asked_from(length: int) -> list[int]:
        return [sum(len(cell.scores) for n, cell in search.cells.items() if n >= length) for search in searches]

    if stage.length is None:
        longest = min(search.lengths().max(initial=0) for search in searches)
        options = [option for option in await turn.options(reaches[0], limit or 0) if option.length <= longest]

        def trials(option: Option) -> float:
            return sum(asked_from(option.length)) + turn.left(stage) / option.shared_price

        if not (best := _best(options, trials, fewest, falls=bool(limit))):
            return fewest * options[0].length if options else 0
        stage.length = best.length
        turn.save()
    length = stage.length
    each = [
        await search.problems(length, max(_ENOUGH // len(searches) - asked, 0))
        for search, asked in zip(searches, asked_from(length), strict=True)
    ]
    # The task with the fewest trials gets the first, so that a short budget leaves them all alike.
    ranked = [(asked + n, p) for asked, own in zip(asked_from(length), each, strict=True) for n, p in enumerate(own)]
    problems = [problem for _, problem in sorted(ranked, key=lambda pair: pair[0])]
    if wanted := await turn.runner.fit(problems, turn.left(stage)):
        turn.say(f"looking for causes at {format_tokens(length)} tokens")
        await turn.runner.run(wanted)
    return 0


def _best(options: Sequence[Option], trials: Callable[[Option], float], fewest: int, *, falls: bool) -> Option | None:
    """Among the lengths that get `fewest` trials: where a fall's cause would show best, or without one, the longest."""
    counts = {option: trials(option) if option.shared_price else math.inf for option in options}
    possible = [option for option in options if counts[option] >= fewest]
    if not falls:
        return possible[-1] if possible else None
    return max(possible, key=lambda o: min(o.loss, _PLAIN_LOSS) * math.sqrt(min(counts[o], _ENOUGH)), default=None)
