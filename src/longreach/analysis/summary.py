"""Everything that a run's trials say, as one value."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from longreach.analysis.advice import Advice, advise
from longreach.analysis.causes import causes
from longreach.analysis.cells import Cell, grouped, make_cells
from longreach.analysis.conditions import ConditionSummary, summarize_cell
from longreach.analysis.depths import depth_effects
from longreach.analysis.effects import Effect, effects
from longreach.analysis.reach import Reach, reach_of
from longreach.analysis.remedy_contest import gains
from longreach.analysis.reviews import after_reviews
from longreach.analysis.run_records import Records
from longreach.analysis.series import Series
from longreach.analysis.weakest import Weakest, weakest
from longreach.core.errors import InputError, unknown
from longreach.core.results import AS_ASKED, Condition, Trial

#: The share of the baseline's score above chance that a reach keeps, unless another is asked for.
THRESHOLD = 0.85


@dataclass(frozen=True)
class Summary:
    conditions: tuple[ConditionSummary, ...]
    reach: tuple[Reach, ...]
    effects: tuple[Effect, ...]
    #: The weaknesses that the trials tell apart from the others: for each model, task and kind, its plainest effect.
    causes: tuple[Effect, ...]
    #: One for each model.
    advice: tuple[Advice, ...] = ()
    by: str | None = None
    #: Each condition again, for each value of `by`.
    slices: tuple[ConditionSummary, ...] = ()

    def of(self, condition: Condition) -> ConditionSummary:
        return self._by_condition[condition]

    @cached_property
    def _by_condition(self) -> dict[Condition, ConditionSummary]:
        return {row.condition: row for row in self.conditions}

    @cached_property
    def named_causes(self) -> dict[Effect, str]:
        """Each effect that is named as a cause, with its name. Those of the advice come first, in their order."""
        names = {c: "cause" if each.confirmed else "likeliest cause" for each in self.advice for c in each.causes}
        return names | dict.fromkeys(self.causes, "cause")

    def as_json(self) -> dict[str, Any]:
        parts = ("conditions", "reach", "effects", "causes", *(["slices"] if self.by else []))
        values = {part: [item.as_json() for item in getattr(self, part)] for part in parts}
        return {"format": 1, **values, **({"by": self.by} if self.by else {})}


def summarize(
    trials: Sequence[Trial],
    *,
    threshold: float = THRESHOLD,
    absolute: float | None = None,
    by: str | None = None,
    records: Records | None = None,
) -> Summary:
    """Work out scores, reach, effects and advice. `absolute` is a score to keep, in place of `threshold`."""
    check_bar(threshold, absolute)
    if by is not None and not any(by in trial.slices for trial in trials):
        if names := {name for trial in trials for name in trial.slices}:
            raise unknown("slice", by, names)
        raise InputError(f"Cannot slice by {by!r}: this run's problems have no slices. Leave out --by.")
    cells, records = make_cells(trials), records or Records()
    reaches: dict[Condition, Reach] = {}
    found: list[Effect] = []
    named: list[Effect] = []
    advice = []
    for model, members in grouped(cells.values(), lambda cell: cell.condition.model).items():
        # Prompts as `ask` sends them have a limit and no set length. They serve the decision alone.
        own = {cell.condition: cell for cell in members if cell.condition.filler != AS_ASKED}
        if len(own) < len(members) and not any(condition.length for condition in own):
            continue
        reaches |= (alone := _reaches(own, threshold, absolute, records))
        joint = weakest(_advised(list(alone.values()), records))
        reaches |= {reach.condition: reach for reach in joint.reaches}
        measured, confirmed = _effects(own, joint, records)
        found, named = found + measured, named + confirmed
        advice.append(advise(model, own, joint, measured, confirmed, records))
    return Summary(
        conditions=tuple(map(summarize_cell, cells.values())),
        reach=tuple(reaches.values()),
        effects=tuple(found),
        causes=tuple(named),
        advice=tuple(advice),
        by=by,
        slices=tuple(row for cell in cells.values() for row in _slices(cell, by)) if by else (),
    )


def check_bar(threshold: float, absolute: float | None) -> None:
    for name, value in (("threshold", threshold), ("absolute bar", absolute)):
        if value is not None and not 0 < value < 1:
            raise InputError(f"Bad {name} {value:g}: give a share above 0 and below 1, such as 0.85.")


def _reaches(
    cells: Mapping[Condition, Cell], threshold: float, absolute: float | None, records: Records
) -> dict[Condition, Reach]:
    """One reach for each search, and in a grid for each combination of the other axes beyond the baseline."""
    series = grouped((cell for cell in cells.values() if cell.condition.length), lambda cell: cell.condition.axes)
    searched = (search.axes for search in records.searches if search.axes.baseline in cells)
    return {
        axes: reach_of(axes, Series(cells.get(axes.baseline), series.get(axes, []), threshold, absolute))
        for axes in dict.fromkeys([*searched, *series])
        if records.has_reach(axes)
    }


def _advised(reaches: Sequence[Reach], records: Records) -> list[Reach]:
    """Choose the reaches that advice rests on: those asked directly, and on the user's material if any are."""
    direct = [reach for reach in reaches if reach.condition.is_direct] or list(reaches)
    return [reach for reach in direct if records.is_own(reach.condition)] or direct


def _effects(cells: Mapping[Condition, Cell], joint: Weakest, records: Records) -> tuple[list[Effect], list[Effect]]:
    """Return one model's effects, and the causes among them.

    A profile picks its suspects by their scores, so only trials on fresh problems can make one of those clear.
    """
    model, pooled = next(iter(cells)).model, after_reviews(effects, cells)
    families = [pooled]
    if records.is_profiled(model):
        trials = [trial for cell in cells.values() for trial in cell.trials]
        confirming = records.experiments(model, "confirming")
        families = [after_reviews(effects, make_cells(filter(each.holds, trials))) for each in confirming]
        families.append(after_reviews(gains, cells))
    tested = {(effect.kind, effect.condition) for family in families for effect in family}
    explored = [replace(e, clear=False, exploratory=True) for e in pooled if (e.kind, e.condition) not in tested]
    scattered = depth_effects([reach.grounds.series for reach in joint.measured], joint.limit)
    named = [*(cause for family in families for cause in causes(family)), *(e for e in scattered if e.is_loss)]
    plainest = grouped(named, lambda cause: (cause.condition.task, cause.kind)).values()
    found = [effect for family in (*families, scattered, explored) for effect in family]
    return found, [min(members, key=lambda cause: cause.high) for members in plainest]


def _slices(cell: Cell, by: str) -> Iterator[ConditionSummary]:
    members = defaultdict(list)
    for trial in cell.trials:
        for value in set(trial.slices.get(by) or ("(none)",)):
            members[value].append(trial)
    for value in sorted(members):
        yield summarize_cell(make_cells(members[value])[cell.condition], value)
