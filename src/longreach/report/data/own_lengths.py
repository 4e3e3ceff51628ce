"""Scores by the lengths of the questions' own documents. An observation: each length has other questions."""

import math
from collections.abc import Sequence

from longreach.analysis.cells import grouped, make_cells
from longreach.analysis.conditions import summarize_cell
from longreach.core.lengths import format_tokens
from longreach.core.results import Trial
from longreach.report.data.axes import Axes
from longreach.report.data.results import ReportSection, Results
from longreach.report.prose.figures import percent, span, unscored_counts
from longreach.report.tables.table import Table, TableRow

_NOTE = (
    "Each question was asked with its own document alone. This is an observation, and no test of length: long "
    "documents have other questions, and may be harder in other ways."
)
#: The ranges double from this many tokens on.
_SHORTEST = 2_000


def own_lengths_section(results: Results) -> ReportSection | None:
    baselines = (t for t in results.trials if t.is_on_whole_document and t.condition == t.condition.baseline)
    by_condition = grouped((trial for trial in baselines if trial.prompt_tokens), lambda trial: trial.condition)
    if not by_condition:
        return None
    axes, rows, values = Axes(by_condition), [], []
    for condition, trials in by_condition.items():
        for most, members in sorted(_by_length(trials).items()):
            row, least = summarize_cell(make_cells(members)[condition]), most // 2 if most > _SHORTEST else 0
            lengths = f"{format_tokens(least)} to {format_tokens(most)}" if least else f"under {format_tokens(most)}"
            figures = [
                percent(row.score),
                span(row.low, row.high),
                f"{row.n:,}",
                percent(row.chance) if row.chance else "",
            ]
            rows.append(TableRow([axes.label(condition), lengths, *figures, unscored_counts(row)], condition))
            scores = {name: getattr(row, name) for name in ("score", "low", "high", "n", "chance")}
            values.append({"model": condition.model, "task": condition.task, "from": least, "to": most} | scores)
    columns = ["condition", "tokens", "score", "95% interval", "n", "chance", "unscored"]
    table = Table("By the documents' own lengths", columns, rows, 2, notes=[_NOTE]).without_empty_columns()
    return ReportSection("Own lengths", "own_lengths", values, [table], in_brief=True)


def _by_length(trials: Sequence[Trial]) -> dict[int, list[Trial]]:
    return grouped(trials, lambda t: _SHORTEST << max(math.ceil(math.log2((t.prompt_tokens or 1) / _SHORTEST)), 0))
