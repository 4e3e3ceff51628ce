"""Where trials went without a score, and where the tokens went."""

from collections import Counter
from collections.abc import Iterator, Sequence

from longreach.analysis.cells import grouped
from longreach.analysis.conditions import ConditionSummary
from longreach.core.results import STATUSES
from longreach.report.data.results import Results
from longreach.report.html.charts.canvas import SERIES, Chart
from longreach.report.html.charts.causes import length_label
from longreach.report.html.charts.rows import Bar, bar_chart
from longreach.report.prose.figures import money, rounded

_MOST_BARS = 12


def _by_length(rows: Sequence[ConditionSummary]) -> Iterator[tuple[str, list[ConditionSummary]]]:
    """Neighbouring lengths share a bar where there are many."""
    groups = sorted(grouped(rows, lambda row: row.condition.length).items())
    size = -(-len(groups) // _MOST_BARS)
    for first in range(0, len(groups), size):
        own = groups[first : first + size]
        ends = dict.fromkeys(length_label(length) for length in (own[0][0], own[-1][0]))
        yield " to ".join(ends), [row for _, members in own for row in members]


def status_charts(results: Results) -> Iterator[Chart]:
    for model, rows in grouped(results.summary.conditions, lambda row: row.condition.model).items():
        seen = {status for row in rows for status in row.statuses} - {"scored", "pending"}
        if all(set(row.statuses) == {"scored"} for row in rows):
            continue
        bars = []
        for label, members in _by_length(rows):
            counts: Counter[str] = Counter()
            for row in members:
                counts.update(row.statuses)
            bars.append(Bar(label, counts, f"{counts.total() - counts['scored']:,} of {counts.total():,} unscored"))
        ordered = [*(status for status in STATUSES if status in seen), *sorted(seen - {*STATUSES})]
        styles = {status: f"bar s{(n + 1) % SERIES}" for n, status in enumerate(ordered)}
        styles |= {"pending": "bar neutral", "scored": "track"}
        yield bar_chart(model, "Trials at each length, by status", bars, styles, shares=True)


def spending_charts(results: Results) -> Iterator[Chart]:
    called = (row for row in results.summary.conditions if row.spending.input_tokens)
    for model, rows in grouped(called, lambda row: row.condition.model).items():
        bars = []
        for label, members in _by_length(rows):
            spent = [row.spending for row in members]
            read, cached = sum(s.input_tokens for s in spent), sum(s.cached_tokens for s in spent)
            parts = {"prompt": read - cached, "cached prompt": cached, "reply": sum(s.output_tokens for s in spent)}
            cost = (
                ""
                if not all(s.cost is not None for s in spent) or not any(s.cost for s in spent)
                else f", {money(sum(s.cost or 0 for s in spent))}"
            )
            bars.append(Bar(label, parts, f"{rounded(sum(parts.values()))} tokens{cost}"))
        styles = {"prompt": "bar s0", "cached prompt": "bar s5", "reply": "bar s1"}
        yield bar_chart(model, "Tokens spent on the trials of each length", bars, styles, shares=False)
