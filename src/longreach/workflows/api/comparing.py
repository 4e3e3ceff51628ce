"""Comparing two runs, or two models of one run. The command line prints what this returns."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from longreach.analysis import compare as by_score
from longreach.analysis.comparable import NotComparable
from longreach.analysis.compare_reaches import compare_reaches
from longreach.analysis.summary import Summary, check_bar, summarize
from longreach.core.errors import InputError
from longreach.core.lengths import parse_tokens
from longreach.report.prose.comparison import change_warnings, comparison_sentences, reach_comparison_sentences
from longreach.report.prose.gates import GateResult, drop_flag, parse_drop, reach_drop_gate, score_drop_gate
from longreach.report.prose.phrases import ConditionNamer
from longreach.report.prose.reaches import reach_json, reach_sentence
from longreach.workflows.api.arguments import PathLike, number_of
from longreach.workflows.compare import Side, bar_of, labels, load_sides
from longreach.workflows.gating import Among, GateScope, ReachGate

#: The keys that the JSON always has.
_NOTHING_PAIRED: dict[str, Any] = {
    "format": 1,
    "overall": None,
    "conditions": [],
    "reaches": [],
    "only_first": [],
    "only_second": [],
}


@dataclass(frozen=True, repr=False)
class RunComparison:
    """How the second side of a comparison differs from the first."""

    #: The findings, in words.
    sentences: Sequence[str] = ()
    warnings: Sequence[str] = ()
    #: What `longreach compare --json` prints.
    summary: dict[str, Any] = field(default_factory=dict)
    gates: Sequence[GateResult] = ()
    #: The names of the two sides and their paired scores, where grids were compared.
    table: tuple[tuple[str, str], by_score.Comparison] | None = None

    @property
    def passed(self) -> bool:
        """Whether `max_drop` and `min_reach` hold, as far as they were given."""
        return not any(gate.failures for gate in self.gates)

    def __repr__(self) -> str:
        gates = (line for gate in self.gates for line in gate.lines)
        return "\n".join([*(f"Warning: {warning}" for warning in self.warnings), *self.sentences, *gates])


def compare(
    first: PathLike,
    second: PathLike | None = None,
    *,
    model: str | Sequence[str] = (),
    max_drop: str | float | None = None,
    min_reach: int | str | None = None,
    threshold: float | None = None,
    absolute: float | None = None,
    tag: str | Sequence[str] = (),
    allow_set_aside: bool = False,
) -> RunComparison:
    """Compare two runs, or two models of one run, on the same problems. Each is a `Run` or its folder.

    `max_drop` (such as "5%") and `min_reach` are gates on the second side, and `passed` tells whether they hold. With
    `tag` they must hold for each such tag by itself. They fail where questions were set aside, unless that is allowed.
    """
    runs = [first] if second is None else [first, second]
    if not all(isinstance(run, str | os.PathLike) for run in runs):
        raise InputError("compare takes runs: what run, reach or load returned, or their folders.")
    threshold, absolute = number_of(threshold, "threshold"), number_of(absolute, "absolute")
    drop = None if max_drop is None else parse_drop(str(max_drop))
    least = None if min_reach is None else parse_tokens(str(min_reach))
    sides = load_sides([Path(run) for run in runs], [model] if isinstance(model, str) else list(model))
    threshold, absolute = bar_of(*sides, threshold, absolute)
    check_bar(threshold, absolute)
    summaries = [summarize(side.measured.trials, threshold=threshold, absolute=absolute) for side in sides]
    scope, gates = GateScope([tag] if isinstance(tag, str) else tag, allow_set_aside), []
    try:
        searched = any(side.is_search for side in sides)
        found = (
            _by_reach(sides, threshold, absolute) if searched else _by_score(sides, summaries, gated=drop is not None)
        )
    except NotComparable:
        if drop is None:
            raise
        found = RunComparison()
    if drop is not None:
        set_aside = list(dict.fromkeys(row for side in sides for row in side.set_aside))
        gate = partial(_drop_gate, sides, drop, threshold, absolute)
        gates.append(scope.check(drop_flag(drop), sides[0].measured.trials, set_aside, gate))
    if least is not None:
        gates.append(ReachGate(least, threshold, absolute, scope).on_run(sides[1].folder, sides[1].model))
    both = {
        key: {"run": str(side.folder), "model": side.model, "reach": list(map(reach_json, summary.reach))}
        for key, side, summary in zip(("first", "second"), sides, summaries, strict=True)
    }
    verdicts = {"warnings": list(found.warnings), "failed_gates": [text for gate in gates for text in gate.failures]}
    return replace(found, summary=_NOTHING_PAIRED | found.summary | both | verdicts, gates=gates)


def _drop_gate(
    sides: tuple[Side, Side], drop: float, threshold: float, absolute: float | None, among: Among
) -> GateResult:
    first, second = (side.only(among).measured for side in sides)
    try:
        if any(side.is_search for side in sides):
            return reach_drop_gate(compare_reaches(first, second, threshold, absolute), drop)
        return score_drop_gate(by_score.compare(first, second), drop)
    except NotComparable as error:
        return GateResult([f"{drop_flag(drop)} fails. {error}"])


def _by_score(sides: tuple[Side, Side], summaries: list[Summary], *, gated: bool) -> RunComparison:
    comparison, names = by_score.compare(sides[0].measured, sides[1].measured), labels(*sides)
    sentences = comparison_sentences(comparison, *names, gated=gated)
    for label, summary in zip(names, summaries, strict=True):
        name = ConditionNamer([row.condition for row in summary.conditions])
        sentences += [
            reach_sentence(reach, name(replace(reach.condition, model=label, length=1)), with_reason=False)
            for reach in summary.reach
        ]
    warnings = change_warnings(comparison.changed)
    return RunComparison(sentences, warnings, comparison.as_json(), table=(names, comparison))


def _by_reach(sides: tuple[Side, Side], threshold: float, absolute: float | None) -> RunComparison:
    comparison = compare_reaches(sides[0].measured, sides[1].measured, threshold, absolute)
    return RunComparison(
        reach_comparison_sentences(comparison, *labels(*sides)),
        change_warnings(comparison.changed),
        comparison.as_json(reach_json),
    )
