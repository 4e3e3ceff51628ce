"""Everything that a run's trials say, as one value."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from longreach.analysis.cells import Cell, make_cells
from longreach.analysis.conditions import ConditionSummary, summarize_cell
from longreach.analysis.effects import Effect, causes, effects
from longreach.analysis.reach import Reach, reaches
from longreach.core.errors import InputError, unknown
from longreach.core.results import Condition, Trial

#: The share of the baseline's score above chance that a reach keeps, unless another is asked for.
THRESHOLD = 0.85


@dataclass(frozen=True)
class Summary:
    conditions: tuple[ConditionSummary, ...]
    reach: tuple[Reach, ...]
    effects: tuple[Effect, ...]
    #: The weaknesses that the trials tell apart from the others: for each model, task and kind, its plainest effect.
    causes: tuple[Effect, ...]
    by: str | None = None
    #: Each condition again, for each value of `by`.
    slices: tuple[ConditionSummary, ...] = ()

    def of(self, condition: Condition) -> ConditionSummary:
        return self._by_condition[condition]

    @cached_property
    def _by_condition(self) -> dict[Condition, ConditionSummary]:
        return {row.condition: row for row in self.conditions}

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
    confirming: Mapping[str, Sequence[Sequence[Trial]]] = {},
) -> Summary:
    """Work out scores, reach and effects. `absolute` is a score to keep, in place of a share of the baseline's.

    `confirming` holds, for each model that was profiled, the trials of each stage that tested a suspect or a remedy
    on fresh problems. Only those stages can make one of that model's effects clear, or name a cause.
    """
    check_bar(threshold, absolute)
    if by is not None and not any(by in trial.slices for trial in trials):
        if names := {name for trial in trials for name in trial.slices}:
            raise unknown("slice", by, names)
        raise InputError(f"Cannot slice by {by!r}: this run's problems have no slices. Leave out --by.")
    cells = make_cells(trials)
    pooled = effects(cells)
    families = [[effect for effect in pooled if effect.condition.model not in confirming]]
    families += [effects(make_cells(stage)) for stages in confirming.values() for stage in stages]
    tested = {(effect.kind, effect.condition) for family in families for effect in family}
    explored = [replace(e, clear=False, exploratory=True) for e in pooled if (e.kind, e.condition) not in tested]
    return Summary(
        conditions=tuple(map(summarize_cell, cells.values())),
        reach=tuple(reaches(cells, threshold, absolute)),
        effects=tuple(effect for family in (*families, explored) for effect in family),
        causes=tuple(cause for family in families for cause in causes(family)),
        by=by,
        slices=tuple(row for cell in cells.values() for row in _slices(cell, by)) if by else (),
    )


def check_bar(threshold: float, absolute: float | None) -> None:
    for name, value in (("threshold", threshold), ("absolute bar", absolute)):
        if value is not None and not 0 < value < 1:
            raise InputError(f"Bad {name} {value:g}: give a share above 0 and below 1, such as 0.85.")


def _slices(cell: Cell, by: str) -> Iterator[ConditionSummary]:
    members = defaultdict(list)
    for trial in cell.trials:
        for value in set(trial.slices.get(by) or ("(none)",)):
            members[value].append(trial)
    for value in sorted(members):
        yield summarize_cell(make_cells(members[value])[cell.condition], value)
