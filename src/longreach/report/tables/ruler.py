"""RULER's averages, and its tasks side by side."""

from collections.abc import Iterator

from longreach.analysis.intervals import MeanEstimate
from longreach.analysis.ruler import PREFIX, THRESHOLD, RulerResult, ruler_results
from longreach.core.lengths import format_tokens
from longreach.core.results import DIRECT
from longreach.report.data.results import ReportSection, Results
from longreach.report.prose.figures import NONE, estimate_of, percent, sample_sizes, span, with_interval
from longreach.report.tables.table import Table, TableRow


def ruler_section(results: Results) -> ReportSection | None:
    found = ruler_results(results.summary)
    if not found:
        return None
    layouts = len({result.layout for result in found}) > 1
    tables, sentences = [], []
    for result in found:
        details = [] if result.strategy == DIRECT else [result.strategy]
        if layouts:
            details.append(result.layout)
        subject = result.model + (f" ({', '.join(details)})" if details else "")
        tables += [*_by_task(results, result, subject), _averages(result, subject)]
        sentences.append(_sentence(result, subject))
    return ReportSection("RULER", "ruler", [result.as_json() for result in found], tables, sentences)


def _by_task(results: Results, result: RulerResult, subject: str) -> Iterator[Table]:
    own = [
        row
        for row in results.summary.conditions
        if (row.condition.model, row.condition.strategy) == (result.model, result.strategy)
        and row.condition.task in result.tasks
        and row.condition.layout in (result.layout, None)
        and row.condition.length
    ]
    cells = {(row.condition.task, row.condition.length): estimate_of(row, "recall") for row in own}
    if len(cells) < len(own):  # A task ran under several settings, which its own table keeps apart.
        return
    lengths = [row.length for row in result.lengths]
    rows = [
        TableRow([task.removeprefix(PREFIX), *(_text(cells.get((task, n))) for n in lengths)]) for task in result.tasks
    ]
    note = f"With 95% intervals; {sample_sizes(row.n for row in own)}."
    yield Table(
        f"RULER's tasks: {subject}", ["task", *map(format_tokens, lengths)], rows, 1, "recall by length", [note]
    )


def _averages(result: RulerResult, subject: str) -> Table:
    def cells(recall: MeanEstimate | None) -> list[str]:
        return [percent(recall.value, 1), span(recall.low, recall.high, 1), f"{recall.n:,}"] if recall else [NONE] * 3

    rows = [TableRow([format_tokens(row.length), *cells(row.recall), _text(row.strict)]) for row in result.lengths]
    averages = {
        "average": result.average,
        "weighted to long": result.weighted_increasing,
        "weighted to short": result.weighted_decreasing,
    }
    rows += [TableRow([name, *cells(estimate), ""], strong=True) for name, estimate in averages.items()]
    columns = ["length", "recall", "95% interval", "n", "strict score"]
    return Table(f"RULER's averages: {subject}", columns, rows, notes=result.notes)


def _text(estimate: MeanEstimate | None) -> str:
    return with_interval(estimate) if estimate else NONE


def _sentence(result: RulerResult, subject: str) -> str:
    opening = f"RULER's effective length (the longest with a mean recall above {percent(THRESHOLD, 1)}) for {subject}"
    measured = [row.length for row in result.lengths if row.recall]
    if not measured:
        return f"{opening} is unknown: no length has a score for every task."
    ends = (result.effective_length, result.effective_low, result.effective_high)
    length, low, high = (format_tokens(end) if end else f"under {format_tokens(measured[0])}" for end in ends)
    spread = f"; by the ends of the intervals, from {low} to {high}" if low != high else ""
    return f"{opening} is {'at least ' if result.at_least else ''}{length} tokens{spread}."
