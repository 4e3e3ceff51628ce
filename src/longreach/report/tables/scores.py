"""The scores of every condition, and the trials that have none."""

from collections import Counter
from collections.abc import Iterator, Sequence

from longreach.analysis.cells import grouped, summed
from longreach.analysis.conditions import ConditionSummary
from longreach.core.results import Condition
from longreach.report.data.axes import Axes, shortened
from longreach.report.data.results import Results
from longreach.report.prose.figures import (
    NONE,
    counted,
    decimals,
    estimate_of,
    metric_text,
    percent,
    span,
    tokens_range,
    unscored_counts,
    with_interval,
)
from longreach.report.prose.phrases import length_label
from longreach.report.tables.table import Table, TableRow

_MEANINGS = {
    "overflow": "the prompt does not fit the model",
    "truncated": "the server dropped part of the prompt",
    "cut_off": "the output limit came before an answer did",
    "blocked": "a content filter stopped the call",
    "unjudged": "the judge gave no usable verdict",
    "error": "the call failed after its retries",
    "skipped": "the trial cannot be made",
    "pending": "not done yet",
}


def length_text(results: Results, condition: Condition) -> str:
    length = length_label(condition)
    if condition.is_as_asked:
        return length
    if not condition.length and results.whole_documents(condition)[0]:
        sizes = [trial.prompt_tokens for trial in results.trials_of[condition.baseline] if trial.prompt_tokens]
        return f"own, {tokens_range(sizes, '–')}"
    return f"~{length}" if condition.length and condition.model in results.estimated else length


def score_tables(results: Results) -> Iterator[Table]:
    for (model, task), rows in _by_subject(results.summary.conditions).items():
        yield _scores(results, f"{model} on {task}", rows)


def slice_tables(results: Results) -> Iterator[Table]:
    for (model, task), rows in _by_subject(results.summary.slices).items():
        yield _scores(results, f"{model} on {task}, by {results.summary.by}", rows)


def _by_subject(rows: Sequence[ConditionSummary]) -> dict[tuple[str, str], list[ConditionSummary]]:
    return grouped(rows, lambda row: (row.condition.model, row.condition.task))


def _scores(results: Results, title: str, rows: Sequence[ConditionSummary]) -> Table:
    axes = Axes(row.condition for row in rows)
    rows = sorted(rows, key=lambda row: (row.slice or "", axes.rank(row.condition)))
    digits = decimals(max(row.n for row in rows))
    first = results.metric if any(results.metric in row.metrics for row in rows) else None
    metrics = [name for name in _metrics(rows) if name != first]
    chance = any(row.chance >= 0.005 for row in rows)

    def cells(row: ConditionSummary) -> list[str]:
        leading = estimate_of(row, first) if first else None
        return [
            shortened(row.slice or ""),
            *(axes.value(row.condition, axis) for axis in axes.varied),
            length_text(results, row.condition) + ("^" if row.past_trained_window else ""),
            with_interval(leading, digits) if leading else metric_text(row, first or "", digits),
            percent(row.score, digits) + ("?" if row.doubtful and row.n else ""),
            span(row.low, row.high, digits),
            f"{row.n:,}",
            percent(row.chance) if chance else "",
            unscored_counts(row),
            span(row.worst, row.best, digits) if row.doubtful else "",
            *(_metric(row, name, digits) for name in metrics),
        ]

    by = results.summary.by or ""
    keys = ["document" if by == "length" else by, *axes.varied, "length"]
    columns = [*keys, first or "", "score", "95% interval", "n", "chance", "unscored", "bounds", *metrics]
    lines = [TableRow(cells(row), None if row.slice else row.condition) for row in rows]
    table = Table(title, columns, lines, len(keys), axes.shared("model", "task"), list(_notes(results, rows)))
    return table.without_empty_columns()


def _metric(row: ConditionSummary, name: str, digits: int) -> str:
    """A metric that covers only some of the trials is a score of its own, with its own n."""
    estimate = row.metric_intervals.get(name)
    if estimate and estimate.n != row.n:
        return f"{with_interval(estimate, digits)} n={estimate.n:,}"
    return metric_text(row, name, digits)


def _metrics(rows: Sequence[ConditionSummary]) -> list[str]:
    """Those that say something that the score does not."""
    names = dict.fromkeys(name for row in rows for name in row.metrics)
    if all(abs(row.metrics.get("exact_match", row.score or 0) - (row.score or 0)) < 1e-12 for row in rows):
        names.pop("exact_match", None)
    shares = {name for row in rows for name in row.metric_intervals}
    return sorted(names, key=lambda name: name not in shares)


def _notes(results: Results, rows: Sequence[ConditionSummary]) -> Iterator[str]:
    if longer := [row.condition for row in rows if row.condition.length]:
        units = " or ".join(dict.fromkeys(map(results.unit, longer)))
        estimated = " (~, estimated; each trial records its real count)" if longer[0].model in results.estimated else ""
        if not rows[0].slice or estimated:
            own = results.whole_documents(longer[0])[0]
            baseline = (
                "; the baseline, at its own length, has only a question's passage or document"
                if own
                else "; 0 is the baseline"
            )
            yield f"Length is {units}{estimated}{baseline if any(not row.condition.length for row in rows) else ''}."
    if any(row.past_trained_window for row in rows):
        yield "^ Prompts of this length are past the window that the model was trained for."
    if any(row.doubtful for row in rows):
        yield "? Unscored trials could change this score. The bounds count them all as wrong, and all as right."


def unscored_table(results: Results) -> Table | None:
    """Tabulate the trials without a score: how many have each status, and the commonest reason."""
    models = len({row.condition.model for row in results.summary.conditions})
    reasons: dict[tuple[str, str], Counter[str]] = {}
    for row in results.summary.conditions:
        for status, count in row.statuses.items():
            if status != "scored":
                reason = row.reasons.get(status) or _MEANINGS.get(status, NONE)
                reasons.setdefault((row.condition.model, status), Counter())[reason] += count
    rows = []
    for (model, status), own in sorted(reasons.items()):
        commonest = shortened(own.most_common(1)[0][0], 400)
        rows.append(TableRow([model if models > 1 else "", status, f"{own.total():,}", commonest]))
    columns = ["model", "status", "trials", "commonest reason"]
    return Table("Trials without a score", columns, rows, 2, prose=True).without_empty_columns() if rows else None


def status_sentence(results: Results) -> str:
    counts = summed(row.statuses for row in results.summary.conditions)
    total = counts.total()
    if not total:
        return "No trials yet."
    parts = "all scored" if counts["scored"] == total else ", ".join(f"{n:,} {s}" for s, n in counts.most_common())
    return f"{counted(total, 'trial')}: {parts}."
