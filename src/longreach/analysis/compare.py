"""Two sets of trials, each from one model, compared problem by problem under the conditions that they share."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any, Literal

import numpy as np

from longreach.analysis.cells import Cell, Pairs, make_cells, pair
from longreach.analysis.comparable import Measured, changed_choices, not_comparable, shared_setups
from longreach.analysis.drop_bounds import POWER, DropBound, drop_bound, rounded_up
from longreach.analysis.effects import ALPHA, Effect, effect_of, mark_clear
from longreach.analysis.intervals import Ints
from longreach.core.results import Condition, Trial

#: A difference of scores below this is not worth more samples.
NEGLIGIBLE = 0.05


@dataclass(frozen=True)
class Difference:
    #: The second's score less the first's.
    effect: Effect
    #: Both scores, on the problems that both have a score for.
    first: float
    second: float
    #: Characters in the second's prompts for each one in the first's; not 1 where tokenizers differ.
    characters: float | None
    #: Where it is too close to call, the problems for each condition that would show the difference seen, or
    #: `NEGLIGIBLE` if that is more.
    samples_needed: int | None
    #: The largest drop that the data leave possible. None for a mean over several conditions.
    drop_bound: DropBound | None = None

    @property
    def verdict(self) -> Literal["first", "second", "alike", "too close to call"]:
        if self.effect.is_gain or self.effect.is_loss:
            return "second" if self.effect.is_gain else "first"
        near = max(-self.effect.low, self.effect.high) <= NEGLIGIBLE and not self.effect.doubtful
        return "alike" if near else "too close to call"

    def as_json(self, *, axes: bool = True) -> dict[str, Any]:
        effect = self.effect
        named = {k: v for k, v in effect.condition.as_json().items() if k != "model"} if axes else {}
        numbers = {k: getattr(effect, k) for k in ("n", "difference", "low", "high", "p", "worst", "best", "doubtful")}
        own = {k: getattr(self, k) for k in ("first", "second", "verdict", "samples_needed", "characters")}
        bound = {"largest_drop": self.drop_bound.most} if self.drop_bound else {}
        return {**named, **numbers, **own, **bound}


@dataclass(frozen=True)
class Comparison:
    conditions: tuple[Difference, ...]
    #: The mean over the shared conditions beyond the baseline that were asked directly: a remedy that lifts both sides
    #: would hide the gap between them. Where none was, it is the mean over the strategies.
    overall: Difference
    #: Conditions that only the first has a score for, and only the second.
    only_first: tuple[Condition, ...]
    only_second: tuple[Condition, ...]
    #: How many problems both sides have, and how many only the first has, and only the second.
    problems: tuple[int, int, int]
    #: The choices besides the model, such as the template, that differ and so share in any difference of scores.
    changed: tuple[str, ...]
    #: Whether a file holds the questions, so that samples beyond its size only repeat them.
    from_file: bool
    #: How many questions the user's set holds, where one is asked.
    set_size: int | None

    def as_json(self) -> dict[str, Any]:
        return {
            "format": 1,
            "overall": self.overall.as_json(axes=False),
            "conditions": [row.as_json() for row in self.conditions],
            "only_first": [condition.as_json() for condition in self.only_first],
            "only_second": [condition.as_json() for condition in self.only_second],
        }


def compare(first: Measured | Sequence[Trial], second: Measured | Sequence[Trial]) -> Comparison:
    """Pair the problems and conditions that have the same content. Raises `NotComparable` where there are none."""
    first, second = (side if isinstance(side, Measured) else Measured(side) for side in (first, second))
    setups = shared_setups(first, second)
    ours = make_cells(trial for setup in setups for trial in setup.aligned)
    theirs = make_cells(trial for setup in setups for trial in setup.second)
    matched = []
    for setup in setups:
        counterparts = {first.content(c): ours[c] for c in _conditions(setup.first)}
        for cell in (theirs[c] for c in _conditions(setup.second)):
            if (other := counterparts.get(second.content(cell.condition))) and (pairs := pair(cell, [other])).sample:
                matched.append((other, cell, pairs))
    longer = [row for row in matched if row[0].condition.length]
    if not longer and (not matched or any(t.condition.length for side in (first, second) for t in side.trials)):
        raise not_comparable(first, second)

    rows = []
    for row in matched:
        bound = drop_bound(*row[:2], first.content(row[0].condition).from_file)
        rows.append(replace(_difference([row], ALPHA / len(matched)), drop_bound=bound))
    marked = mark_clear([row.effect for row in rows])
    direct = [row for row in longer if row[0].condition.is_direct]
    overall = _difference(direct or longer or matched, ALPHA)
    shared = sum(len(setup.shared) for setup in setups)
    counts = [
        sum(len({trial.problem for trial in trials}) for trials in side)
        for side in ([setup.first for setup in setups], [setup.second for setup in setups])
    ]
    return Comparison(
        tuple(_settled(row, effect) for row, effect in zip(rows, marked, strict=True)),
        _settled(overall, mark_clear([overall.effect])[0]),
        _left_out(first, {row[0].condition for row in matched}),
        _left_out(second, {row[1].condition for row in matched}),
        (shared, counts[0] - shared, counts[1] - shared),
        tuple(changed_choices(first, second, ((a.condition, b.condition) for a, b, _ in matched))),
        any(first.content(row[0].condition).from_file for row in matched),
        min(filter(None, (cell.set_size for row in matched for cell in row[:2])), default=None),
    )


def _conditions(trials: Iterable[Trial]) -> list[Condition]:
    return list(dict.fromkeys(trial.condition for trial in trials))


def _left_out(side: Measured, matched: set[Condition]) -> tuple[Condition, ...]:
    return tuple(c for c in _conditions(t for t in side.trials if t.status == "scored") if c not in matched)


def _difference(rows: Sequence[tuple[Cell, Cell, Pairs]], alpha: float) -> Difference:
    """Pool the rows into one difference. `alpha` is the level at which it must pass to be called clear."""
    tasks = list(dict.fromkeys(cell.condition.task for cell, _, _ in rows))

    def joined(groups: Callable[[Pairs], Ints]) -> Ints:
        # A problem is one unit however many conditions it was run under; tasks do not share problems.
        return np.concatenate([groups(p) * len(tasks) + tasks.index(cell.condition.task) for cell, _, p in rows])

    sharing = any(p.contexts is not None for _, _, p in rows)
    pairs = Pairs(
        np.concatenate([p.differences for _, _, p in rows]),
        np.concatenate([p.worst for _, _, p in rows]),
        np.concatenate([p.best for _, _, p in rows]),
        joined(lambda p: p.clusters),
        joined(lambda p: p.clusters if p.contexts is None else p.contexts) if sharing else None,
    )
    effect = effect_of("model", rows[0][1].condition, (rows[0][0].condition,), pairs)
    assert effect is not None
    whole = ~np.isnan(pairs.differences)
    first = np.concatenate([a.scores_of(np.intersect1d(a.problems, b.problems)) for a, b, _ in rows])
    sizes = [(a.mean_of("characters"), b.mean_of("characters")) for a, b, _ in rows]
    known = np.array([size for size in sizes if all(size)], dtype=float).reshape(-1, 2).sum(axis=0)
    score = float(first[whole].mean())
    return Difference(
        effect,
        score,
        min(max(score + effect.difference, 0.0), 1.0),
        float(known[1] / known[0]) if known[0] else None,
        _samples_needed(pairs, len(rows), alpha),
    )


def _settled(row: Difference, effect: Effect) -> Difference:
    row = replace(row, effect=effect)
    return row if row.verdict == "too close to call" else replace(row, samples_needed=None)


def _samples_needed(pairs: Pairs, conditions: int, alpha: float) -> int:
    """Count the problems that would show, four times in five, the difference seen, or `NEGLIGIBLE` if that is more."""
    whole = ~np.isnan(pairs.differences)
    differences = pairs.differences[whole]
    size = max(abs(float(differences.mean())), NEGLIGIBLE)
    members = np.unique(pairs.clusters[whole], return_inverse=True)[1]
    samples = len(differences) / conditions
    squares = float((np.bincount(members, differences - differences.mean()) ** 2).sum()) / conditions**2
    # One more problem won by each side keeps a small, lucky sample from promising too much.
    spread = (squares + 2) / samples
    z = NormalDist().inv_cdf(1 - alpha / 2) + NormalDist().inv_cdf(POWER)
    # Right-or-wrong scores cannot differ by `size` with less variance than this; the last term is for exact tests.
    needed = z**2 * max(spread, size * (1 - size)) / size**2 + 2 / size
    return rounded_up(max(needed, samples * 1.5, 6))
