"""The section on how each model was served: who answered, and which prompts were past the trained window."""

from collections.abc import Iterator, Sequence

from longreach.analysis.cells import grouped
from longreach.analysis.conditions import ConditionSummary
from longreach.core.lengths import format_tokens
from longreach.report.data.results import ReportSection, Results
from longreach.report.prose.figures import counted
from longreach.report.prose.phrases import listing


def serving_section(results: Results) -> ReportSection | None:
    models = grouped(results.summary.conditions, lambda row: row.condition.model)
    points = [sentence for model, rows in models.items() for sentence in _sentences(model, rows)]
    return ReportSection("Serving", "serving", points, [], points=points, in_brief=True) if points else None


def _sentences(model: str, rows: Sequence[ConditionSummary]) -> Iterator[str]:
    names = list(dict.fromkeys(name for row in rows for name in row.served_by))
    if len(names) > 1:
        shares = (f"{name} ({_extent([(row, row.served_by.get(name, 0)) for row in rows])})" for name in names)
        yield f"{model} was answered by {listing(shares)}."
    elif names and not f"/{model}".endswith(f"/{names[0]}"):
        yield f"{model} was answered by {names[0]}."
    if extent := _extent([(row, row.past_trained_window) for row in rows]):
        yield f"The prompt was longer than the window that {model} was trained for in {extent}."
    if extent := _extent([(row, row.delivery_unchecked) for row in rows]):
        yield f"The prompt could not be shown to reach {model} whole in {extent}. A miss there may be the server's."


def _extent(counts: Sequence[tuple[ConditionSummary, int]]) -> str:
    """Say how many trials these are, and at which lengths; nothing where there are none."""
    lengths = sorted({row.condition.length for row, count in counts if count})
    ends = " to ".join(dict.fromkeys(map(format_tokens, lengths[:1] + lengths[-1:])))
    return f"{counted(sum(count for _, count in counts), 'trial')}, at length {ends}" if lengths else ""
