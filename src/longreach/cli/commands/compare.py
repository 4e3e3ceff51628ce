"""`longreach compare`."""

import json as jsonlib
from pathlib import Path
from typing import TYPE_CHECKING

from longreach.cli.commands.summary import announce
from longreach.cli.options import BarOptions
from longreach.cli.terminal import safe
from longreach.core.warnings import warn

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
        Exit with status 1 unless the second is shown to be less than this (such as 5%) below the first: in the score
        of every condition, or for searches, in every reach.
    """
    from longreach.cli.progress import Display
    from longreach.workflows.api import comparing

    bar = bar or BarOptions()
    bar.check(has_other_gate=max_drop is not None)
    found = comparing.compare(
        first,
        second,
        model=model or (),
        max_drop=max_drop,
        min_reach=bar.min_reach,
        threshold=bar.threshold,
        absolute=bar.absolute,
        tag=bar.tag,
        allow_set_aside=bar.allow_set_aside,
    )
    with Display():
        for warning in found.warnings:
            warn(warning)
    if json:
        print(jsonlib.dumps(found.summary, indent=2))
    elif found.sentences:
        print(safe("\n".join(found.sentences)))
        if found.table:
            names, scores = found.table
            print(safe(f"\nA: {names[0]}\nB: {names[1]}\n"))
            _print_table(scores)
    return max(map(announce, found.gates), default=0)


def _print_table(comparison: "Comparison") -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from longreach.report.prose.comparison import SAME_TOKENIZER, verdict_phrase
    from longreach.report.prose.phrases import ConditionNamer, length_label, points

    name = ConditionNamer([row.effect.condition for row in comparison.conditions])
    unlike = abs((comparison.overall.characters or 1) - 1) > SAME_TOKENIZER
    table = Table("task", box=None, pad_edge=False)
    for heading in ("length", "n", "A", "B", "B − A", "95% interval"):
        table.add_column(heading, justify="right")
    if unlike:
        table.add_column("characters, B ÷ A", justify="right")
    table.add_column("verdict")
    for row in comparison.conditions:
        effect, characters = row.effect, f"{row.characters:.2f}" if row.characters else ""
        table.add_row(
            Text(safe(name.task(effect.condition))),
            length_label(effect.condition),
            f"{effect.n:,}",
            f"{row.first:.0%}",
            f"{row.second:.0%}",
            f"+{points(effect.difference)}" if effect.difference > 0 else points(effect.difference),
            f"{points(effect.low)} to {points(effect.high)}",
            *([characters] if unlike else []),
            verdict_phrase(row),
        )
    console = Console(highlight=False)
    console.width = console.width if console.is_terminal else 200
    console.print(table)
