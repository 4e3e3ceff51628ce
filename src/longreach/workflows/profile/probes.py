"""Probes of evidence in several pieces: suspects are picked on some problems, and confirmed on fresh ones."""

from collections.abc import Sequence
from dataclasses import replace

from longreach.analysis.cells import grouped, make_cells
from longreach.analysis.contrasts import length_alone, places
from longreach.analysis.effects import Effect, effects
from longreach.core.lengths import format_tokens
from longreach.core.results import Condition, Trial
from longreach.workflows.profile.turn import Turn

#: The least and the most problems for each condition, to pick suspects and to confirm them.
_PICKING, _CONFIRMING = (3, 16), (8, 80)
#: About the trials that the least of both take.
FEWEST_TRIALS = 60
_PICKING_SHARE = 0.45
#: A difference seen while picking must be this large to be worth confirming. One of the second size needs no more than
#: the third's number of problems.
_WORTH_CONFIRMING, _GLARING, _ENOUGH_FOR_GLARING = 0.15, 0.7, 20


async def probe(turn: Turn, axes: Condition, length: int | None, allowance: float) -> bool:
    """Screen a task's layouts and other settings at one length, and test the suspects. False if that is too dear."""
    until = turn.runner.budget.spent + allowance
    if not (screening := turn.experiment("screening", axes.task)):
        conditions = _screened(turn, axes, length) if length else []
        if (
            not conditions
            or (size := await turn.affordable(conditions, allowance * _PICKING_SHARE, _PICKING[1])) < _PICKING[0]
        ):
            return False
        screening = turn.plan("screening", conditions, size)
        turn.say(f"looking for causes on {axes.task} at {format_tokens(conditions[0].length)} tokens")
    picked = await turn.run(screening)
    if not (confirming := turn.experiment("confirming", axes.task)):
        conditions, mildest = _suspects(picked)
        most = _ENOUGH_FOR_GLARING if mildest >= _GLARING else _CONFIRMING[1]
        if (
            not conditions
            or (size := await turn.affordable(conditions, until - turn.runner.budget.spent, most)) < _CONFIRMING[0]
        ):
            return True
        confirming = turn.plan("confirming", conditions, size)
    await turn.run(confirming)
    return True


def _screened(turn: Turn, axes: Condition, length: int) -> list[Condition]:
    """Conditions of one length that can tell the causes apart."""
    layouts, variants = turn.runner.task(axes).probe_layouts, turn.tasks[axes.task][1:]
    at_length = replace(axes, length=length, share_context=False)
    conditions = [replace(at_length, layout=layout) for layout in layouts]
    return conditions + [replace(at_length, layout=layouts[-1], settings=variant.settings) for variant in variants]


def _suspects(trials: Sequence[Trial]) -> tuple[list[Condition], float]:
    """Return the conditions that would confirm the likeliest cause of each kind, and the mildest of those losses."""
    cells = make_cells(trials)
    found = effects(cells)
    scores = {condition: cell.sample.mean for condition, cell in cells.items() if cell.sample}
    chosen: list[Condition] = []
    mildest = 1.0
    for kind, members in grouped(found, lambda effect: effect.kind).items():
        worst = min(members, key=lambda effect: (effect.difference, -effect.condition.length))
        if worst.difference > -_WORTH_CONFIRMING:
            continue
        mildest = min(mildest, -worst.difference)
        if kind == "depth":
            chosen += [worst.condition, *sorted(worst.references, key=lambda c: -scores[c])[:2]]
        elif kind == "distance":
            ends = (c for c in scores if c.settings == worst.condition.settings and places(c.layout) in ((0,), (1,)))
            chosen += [worst.condition, *ends]
        elif kind == "length":
            chosen += _length_suspects(members)
        else:
            chosen += [worst.condition, *worst.references]
    return chosen, mildest


def _length_suspects(members: Sequence[Effect]) -> list[Condition]:
    """If every condition fell: both ends, the middle, and the one that fell least."""
    for same in grouped(members, lambda effect: length_alone(effect.condition)).values():
        if all(effect.difference < 0 for effect in same):
            spread = [
                e.condition for e in same if places(e.condition.layout) in ((0,), (0.5,), (1,)) and not e.confounded
            ]
            return [*spread, max(same, key=lambda effect: effect.difference).condition]
    return []
