"""The scores of a profile's searches, in one table for each model."""

from collections.abc import Iterator

from longreach.analysis.cells import grouped
from longreach.core.lengths import format_tokens
from longreach.report.data.results import Results
from longreach.report.prose.figures import percent, span
from longreach.report.tables.table import Table, TableRow

_NOTE = "Each score with its 95% interval and its number of trials. The report and --json have every condition."


def search_tables(results: Results) -> Iterator[Table]:
    for model, reaches in grouped(results.summary.reach, lambda reach: reach.condition.model).items():
        columns = [
            {row.condition.length: row for row in results.lengths_of(reach.condition)}
            | {0: results.summary.of(reach.condition.baseline)}
            for reach in reaches
        ]
        rows = []
        for length in sorted({length for column in columns for length in column}):
            found = (column.get(length) for column in columns)
            cells = [f"{percent(row.score)} ({span(row.low, row.high)}) of {row.n:,}" if row else "" for row in found]
            rows.append(TableRow([format_tokens(length) if length else "baseline", *cells]))
        yield Table(f"{model}: score by length", ["length", *(r.condition.task for r in reaches)], rows, notes=[_NOTE])
