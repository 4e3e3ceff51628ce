"""The stages of a profile that follow the search: each picks on some problems, and confirms on fresh ones."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from longreach.analysis.cells import grouped, make_cells
from longreach.analysis.contrasts import length_alone, places
from longreach.analysis.effects import Effect, effects
from longreach.core.results import Condition, Trial
from longreach.engine.session import Session
from longreach.workflows.reach.finding import run_round
from longreach.workflows.reach.prices import affordable, price_of

#: The least and the most problems for each condition, to pick and to confirm.
PICKING, CONFIRMING = (3, 8), (8, 40)
#: The share of a stage's budget that goes to picking.
PICKING_SHARE = 0.45
#: A difference seen while picking must be this large to be worth confirming.
_WORTH_CONFIRMING = 0.15

_QUARTERS = (0, 25, 50, 75, 100)
_NINE = (0, 10, 25, 40, 50, 60, 75, 90, 100)
_DEPTHS = {"needle": _NINE, "doc-qa": _QUARTERS, "find-function": _QUARTERS}
#: Evidence in several pieces: together at the start, in the middle and at the end, and then apart.
_PLACES = ("ABN", "NABN", "NAB", "ANB")


class Stages:
    """Runs sets of conditions on fresh problems. A stage's plan is stored first, so that it resumes as planned."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._note: dict[str, Any] = session.store.manifest.profile.get()
        if self._note.get("budget") != session.study.budget:  # Another budget buys other stages.
            self._note = {"budget": session.study.budget}

    def recall(self, key: str) -> Any:
        return self._note.get(key)

    def keep(self, key: str, value: Any) -> Any:
        """The value under `key`, which is set only the first time."""
        if key not in self._note:
            self._note[key] = value
            self.session.store.manifest.profile.set(self._note)
        return self._note[key]

    async def size(self, conditions: Sequence[Condition], allowance: float, sizes: tuple[int, int]) -> int:
        """How many problems `allowance` buys under all of `conditions`; 0 where that is too few to be of use."""
        trials = self.session.store.trials.all()
        prices = [await price_of(self.session, condition, trials) for condition in conditions]
        wanted = min([sizes[1], *filter(None, (self.session.setup(c).task.size() for c in conditions))])
        size = affordable(self.session, prices, allowance, wanted)
        return size if size >= sizes[0] else 0

    async def run(
        self, key: str, conditions: Sequence[Condition], allowance: float, sizes: tuple[int, int]
    ) -> list[Trial]:
        """The trials of the stage called `key`; none where the budget does not allow it."""
        if self.recall(key) is None:
            owners = {(c.model, c.task) for c in conditions}
            used = [
                t.problem for t in self.session.store.trials.all() if (t.condition.model, t.condition.task) in owners
            ]
            first, size = max(used, default=-1) + 1, await self.size(conditions, allowance, sizes) if conditions else 0
            self.keep(key, {"conditions": [c.as_json() for c in conditions], "problems": [first, first + size]})
        plan = self.recall(key)
        planned, numbers = [Condition.from_json(c) for c in plan["conditions"]], range(*plan["problems"])
        await run_round(self.session, [(condition, number) for number in numbers for condition in planned])
        return [t for t in self.session.store.trials.all() if t.problem in numbers and t.condition in planned]


def screening(axes: Condition, variants: Sequence[Condition], length: int) -> list[Condition]:
    """Conditions of one length that can tell the causes apart. `variants` are the task's other settings."""
    at_length = replace(axes, length=length, share_context=False)
    if axes.task in _DEPTHS:
        layouts = [f"depth:{depth}%" for depth in _DEPTHS[axes.task]]
    else:
        # One task looks between those places too, since a blind spot is the same for all.
        between = [f"depth:{depth}%" for depth in _NINE if depth % 50 and axes.task == "needle-chain"]
        layouts = [*_PLACES, *between]
    conditions = [replace(at_length, layout=layout) for layout in layouts]
    # Hops are counted with the needles together, so that more of them does not also mean further apart.
    layout = "ANB" if axes.task == "distance" else "NAB"
    conditions += [replace(at_length, layout=layout, settings=variant.settings) for variant in variants]
    return with_baselines(conditions)


def with_baselines(conditions: Sequence[Condition]) -> list[Condition]:
    return list(dict.fromkeys([*(condition.baseline for condition in conditions), *conditions]))


def suspects(trials: Sequence[Trial]) -> list[Condition]:
    """The conditions that would confirm the likeliest cause of each kind."""
    cells = make_cells(trials)
    found = effects(cells)
    scores = {condition: cell.sample.mean for condition, cell in cells.items() if cell.sample}
    chosen: list[Condition] = []
    for kind, members in grouped(found, lambda effect: effect.kind).items():
        worst = min(members, key=lambda effect: (effect.difference, -effect.condition.length))
        if worst.difference > -_WORTH_CONFIRMING:
            continue
        if kind == "depth":
            chosen += [worst.condition, *sorted(worst.references, key=lambda c: -scores[c])[:2]]
        elif kind == "distance":
            ends = (c for c in scores if c.settings == worst.condition.settings and places(c.layout) in ((0,), (1,)))
            chosen += [worst.condition, *ends]
        elif kind == "length":
            chosen += _length_suspects(members)
        else:
            chosen += [worst.condition, *worst.references]
    return with_baselines(chosen)


def _length_suspects(members: Sequence[Effect]) -> list[Condition]:
    """If every condition fell: both ends, the middle, and the one that fell least."""
    for same in grouped(members, lambda effect: length_alone(effect.condition)).values():
        if all(effect.difference < 0 for effect in same):
            spread = [
                e.condition for e in same if places(e.condition.layout) in ((0,), (0.5,), (1,)) and not e.confounded
            ]
            return [*spread, max(same, key=lambda effect: effect.difference).condition]
    return []


async def find_remedy(stages: Stages, failing: Condition, strategies: Sequence[str], allowance: float) -> None:
    """`strategies` come cheapest first: the dearest are dropped until the budget holds the contest."""
    key = f"{failing.model} {failing.task} remedy"
    contest = [failing.baseline, failing, *(replace(failing, strategy=strategy) for strategy in strategies)]
    while stages.recall(f"{key} pick") is None and len(contest) > 3:
        if await stages.size(contest, allowance * PICKING_SHARE, PICKING):
            break
        contest.pop()
    picking = await stages.run(f"{key} pick", contest, allowance * PICKING_SHARE, PICKING)
    cells = make_cells(trial for trial in picking if trial.condition.length)
    # A strategy is judged with its unscored trials counted against it.
    gains = {e.condition: e.difference if e.worst is None else e.worst for e in effects(cells) if e.kind == "strategy"}
    best = max(gains, key=lambda c: (gains[c], -(cells[c].mean_of("input_tokens") or 0)), default=None)
    if best is not None and gains[best] >= _WORTH_CONFIRMING:
        final = [failing.baseline, failing, best]
        await stages.run(f"{key} confirm", final, allowance * (1 - PICKING_SHARE), CONFIRMING)
