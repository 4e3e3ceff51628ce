"""`longreach compare`."""

import json as jsonlib
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from longreach.cli.options import BarOptions
from longreach.cli.terminal import safe, tell

if TYPE_CHECKING:
    from longreach.analysis.compare import Comparison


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
        Exit with status 1 if the second is clearly lower, by more than this (such as 5%), in any condition.
    """
    from longreach.analysis import compare as analysis
    from longreach.analysis.summary import summarize
    from longreach.core.lengths import parse_tokens
    from longreach.report.prose.comparison import comparison_sentences
    from longreach.report.prose.findings import reach_sentence
    from longreach.report.prose.gates import check_max_drop, check_min_reach, parse_drop
    from longreach.report.prose.phrases import Namer
    from longreach.workflows.compare import differences, labels, load_sides

    bar = bar or BarOptions()
    bar.check()
    drop = None if max_drop is None else parse_drop(max_drop)
    sides = load_sides([first] if second is None else [first, second], model or [])
    names, warnings = labels(*sides), differences(*sides)
    comparison = analysis.compare(sides[0].trials, sides[1].trials)
    summaries = [summarize(side.trials, threshold=bar.share, absolute=bar.absolute) for side in sides]
    failures = check_max_drop(comparison, drop) if drop is not None else []
    failures += check_min_reach(summaries[1], parse_tokens(bar.min_reach)) if bar.min_reach else []
    for warning in warnings:
        tell(f"Warning: {warning}")
    if json:
        both = {
            key: {"run": str(side.folder), "model": side.model, "reach": [r.as_json() for r in summary.reach]}
            for key, side, summary in zip(("first", "second"), sides, summaries, strict=True)
        }
        print(jsonlib.dumps({**comparison.as_json(), **both, "warnings": warnings, "failed_gates": failures}, indent=2))
    else:
        print(safe("\n".join(comparison_sentences(comparison, *names))))
        for label, summary in zip(names, summaries, strict=True):
            name = Namer([row.condition for row in summary.conditions])
            for reach in summary.reach:
                print(safe(reach_sentence(reach, name(replace(reach.condition, model=label, length=1)))))
        print(safe(f"\nA: {names[0]}\nB: {names[1]}\n"))
        _print_table(comparison)
    for failure in failures:
        tell(failure)
    return 1 if failures else 0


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
