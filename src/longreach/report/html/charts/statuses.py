"""At which lengths trials went without a score."""

from collections.abc import Iterator, Sequence

from longreach.analysis.cells import grouped, summed
from longreach.analysis.conditions import ConditionSummary
from longreach.core.results import STATUSES, Condition
from longreach.report.data.results import Results
from longreach.report.html.charts.canvas import SERIES, Chart, in_parts
from longreach.report.html.charts.causes import length_label
from longreach.report.html.charts.row_charts import StackedBar, bar_chart
from longreach.report.html.charts.titles import heading

_MOST_BARS = 12


def _by_length(rows: Sequence[ConditionSummary]) -> Iterator[tuple[str, list[ConditionSummary]]]:
    """Neighbouring lengths share a bar where there are many."""
    groups = sorted(grouped(rows, lambda row: row.condition.length).items())
    for own in in_parts(groups, _MOST_BARS):
        ends = dict.fromkeys(length_label(length) for length in (own[0][0], own[-1][0]))
        yield " to ".join(ends), [row for _, members in own for row in members]


def status_charts(results: Results) -> Iterator[Chart]:
    for model, rows in grouped(results.summary.conditions, lambda row: row.condition.model).items():
        seen = {status for row in rows for status in row.statuses} - {"scored", "pending"}
        if all(set(row.statuses) == {"scored"} for row in rows):
            continue
        bars = []
        for label, members in _by_length(rows):
            counts = summed(row.statuses for row in members)
            bars.append(
                StackedBar(label, counts, f"{counts.total() - counts['scored']:,} of {counts.total():,} unscored")
            )
        ordered = [*(status for status in STATUSES if status in seen), *sorted(seen - {*STATUSES})]
        styles = {status: f"bar s{(n + 1) % SERIES}" for n, status in enumerate(ordered)}
        styles |= {"pending": "bar neutral", "scored": "track"}
        yield bar_chart(*heading(results, "Statuses by length", [Condition(model, "")]), bars, styles)
