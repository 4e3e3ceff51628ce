"""`longreach compare`."""

import json as jsonlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from longreach.cli.commands.summary import announce
from longreach.cli.options import BarOptions
from longreach.cli.terminal import safe, tell

if TYPE_CHECKING:
    from longreach.analysis.compare import Comparison
    from longreach.analysis.summary import Summary
    from longreach.report.prose.gates import GateResult
    from longreach.workflows.compare import Side

#: The keys that the JSON always has.
_NOTHING_PAIRED: dict[str, Any] = {
    "format": 1,
    "overall": None,
    "conditions": [],
    "reaches": [],
    "only_first": [],
    "only_second": [],
}


def compare(
    first: Path,
    second: Path | None = None,
    /,
    *,
    model: list[str] | None = None,
    json: bool = False,
    max_drop: str | None = None,
    bar: BarOptions | None = None,
) -> int:
    """Compare two runs, or two models of one run, on the same problems. The gates apply to the second.

    Parameters
    ----------
    first
        A run's folder: the reference.
    second
        Another run's folder: the candidate. Leave it out to compare two models of the first.
    model
        Which models, where a run has several: the reference, then the candidate.
    json
        Print JSON.
    max_drop
        Exit with status 1 unless the second is shown to be less than this (such as 5%) below the first: in the score
        of every condition, or for searches, in every reach.
    """
    from longreach.analysis.comparable import NotComparable
    from longreach.analysis.summary import summarize
    from longreach.core.lengths import parse_tokens
    from longreach.report.prose.gates import drop_flag, parse_drop
    from longreach.workflows.compare import bar_of, load_sides
    from longreach.workflows.gating import gate_run

    bar = bar or BarOptions()
    bar.check()
    drop = None if max_drop is None else parse_drop(max_drop)
    sides = load_sides([first] if second is None else [first, second], model or [])
    threshold, absolute = bar_of(*sides, bar.threshold, bar.absolute)
    summaries = [summarize(side.measured.trials, threshold=threshold, absolute=absolute) for side in sides]
    try:
        if any(side.job for side in sides):
            outcome = _by_reach(sides, drop, threshold, absolute)
        else:
            outcome = _by_score(sides, drop, summaries)
    except NotComparable as error:
        if drop is None:
            raise
        outcome = _Outcome.failed(f"{drop_flag(drop)} fails. {error}")
    gates = list(outcome.gates)
    if bar.min_reach is not None:
        gates.append(gate_run(sides[1].folder, parse_tokens(bar.min_reach), threshold, absolute, model=sides[1].model))
    failures = [failure for gate in gates for failure in gate.failures]
    for warning in outcome.warnings:
        tell(f"Warning: {warning}")
    if json:
        both = {
            key: {"run": str(side.folder), "model": side.model, "reach": [r.as_json() for r in summary.reach]}
            for key, side, summary in zip(("first", "second"), sides, summaries, strict=True)
        }
        values = {**_NOTHING_PAIRED, **outcome.values, **both, "warnings": outcome.warnings, "failed_gates": failures}
        print(jsonlib.dumps(values, indent=2))
    elif outcome.sentences:
        print(safe("\n".join(outcome.sentences)))
        if outcome.table:
            _print_table(outcome.table)
    return max(map(announce, gates), default=0)


@dataclass(frozen=True)
class _Outcome:
    """A comparison in each of the forms that the command prints."""

    values: dict[str, Any]
    sentences: list[str]
    warnings: list[str]
    gates: "list[GateResult]"
    table: "Comparison | None" = None

    @classmethod
    def failed(cls, reason: str) -> "_Outcome":
        from longreach.report.prose.gates import GateResult

        return cls({}, [], [], [GateResult([reason])])


def _by_score(sides: "tuple[Side, Side]", drop: float | None, summaries: "list[Summary]") -> _Outcome:
    from longreach.analysis import compare as analysis
    from longreach.report.prose.comparison import change_warnings, comparison_sentences
    from longreach.report.prose.gates import score_drop_gate
    from longreach.report.prose.phrases import Namer
    from longreach.report.prose.reaches import reach_sentence
    from longreach.workflows.compare import labels

    comparison, names = analysis.compare(sides[0].measured, sides[1].measured), labels(*sides)
    sentences = comparison_sentences(comparison, *names)
    for label, summary in zip(names, summaries, strict=True):
        name = Namer([row.condition for row in summary.conditions])
        sentences += [reach_sentence(r, name(replace(r.condition, model=label, length=1))) for r in summary.reach]
    sentences.append(f"\nA: {names[0]}\nB: {names[1]}\n")
    gates = [] if drop is None else [score_drop_gate(comparison, drop)]
    return _Outcome(comparison.as_json(), sentences, change_warnings(comparison.changed), gates, comparison)


def _by_reach(sides: "tuple[Side, Side]", drop: float | None, threshold: float, absolute: float | None) -> _Outcome:
    from longreach.analysis.compare_reaches import compare_reaches
    from longreach.report.prose.comparison import change_warnings, reach_comparison_sentences
    from longreach.report.prose.gates import reach_drop_gate
    from longreach.workflows.compare import labels

    comparison = compare_reaches(sides[0].measured, sides[1].measured, threshold, absolute)
    return _Outcome(
        comparison.as_json(),
        reach_comparison_sentences(comparison, *labels(*sides)),
        change_warnings(comparison.changed),
        [] if drop is None else [reach_drop_gate(comparison, drop)],
    )


def _print_table(comparison: "Comparison") -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from longreach.core.lengths import format_tokens
    from longreach.report.prose.comparison import SAME_TOKENIZER, verdict_phrase
    from longreach.report.prose.phrases import Namer, points

    name = Namer([row.effect.condition for row in comparison.conditions])
    unlike = abs((comparison.overall.characters or 1) - 1) > SAME_TOKENIZER
    table = Table("task", box=None, pad_edge=False)
    for heading in ("length", "n", "A", "B", "B − A", "95% interval", *["characters, B ÷ A"] * unlike):
        table.add_column(heading, justify="right")
    table.add_column("verdict")
    for row in comparison.conditions:
        effect = row.effect
        table.add_row(
            Text(safe(name.task(effect.condition))),
            format_tokens(effect.condition.length),
            f"{effect.n:,}",
            f"{row.first:.0%}",
            f"{row.second:.0%}",
            "+" * (effect.difference > 0) + points(effect.difference),
            f"{points(effect.low)} to {points(effect.high)}",
            *[f"{row.characters:.2f}" if row.characters else ""] * unlike,
            verdict_phrase(row),
        )
    console = Console(highlight=False)
    console.width = console.width if console.is_terminal else 200
    console.print(table)
