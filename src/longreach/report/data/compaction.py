"""The section on compaction: what each strategy keeps of each kind of fact, and at what size and cost."""

from typing import Any

from longreach.analysis.cells import grouped
from longreach.analysis.compaction import Retention, retentions
from longreach.core.lengths import format_tokens
from longreach.core.results import DIRECT
from longreach.report.data.results import ReportSection, Results
from longreach.report.prose.figures import with_interval
from longreach.report.tables.table import Table, TableRow

_NOTE = (
    "Of the facts that the model gives from the whole history, those that it still gives, with a 95% interval. Size is "
    "the share of the history's tokens that is left. Prompt tokens are those of compacting and replying, for each of "
    "the whole history's."
)


def compaction_section(results: Results) -> ReportSection | None:
    compacted = {trial.condition for trial in results.trials if "kept" in trial.metrics}
    strategies = {DIRECT, *(condition.strategy for condition in compacted)}
    places = {(condition.model, condition.length) for condition in compacted}
    trials = [t for t in results.trials if t.condition.strategy in strategies]
    tables, values = [], []
    for (model, length), own in grouped(trials, lambda t: (t.condition.model, t.condition.length)).items():
        if (model, length) in places and (found := [r for r in retentions(own) if r.outcomes]):
            where = f"{model} at {format_tokens(length)} tokens"
            tables += [_totals(found, where), _by_kind(found, where)]
            values += [{"model": model, "length": length, **_as_json(retention)} for retention in found]
    return ReportSection("Compaction", "compaction", values, tables) if tables else None


def _totals(found: list[Retention], where: str) -> Table:
    rows = [
        TableRow(
            [
                r.strategy,
                with_interval(r.kept),
                str(len(r.outcomes)),
                str(r.unscored or ""),
                f"{r.size:.0%}",
                f"{r.tokens:.2f}",
                f"${r.dollars:.2g}" if r.dollars else "",
            ]
        )
        for r in found
    ]
    columns = ["strategy", "facts kept", "of", "unscored", "size", "prompt tokens", "cost"]
    return Table("What compaction keeps", columns, rows, subtitle=where, notes=[_NOTE]).without_empty_columns()


def _by_kind(found: list[Retention], where: str) -> Table:
    kinds = sorted({kind for retention in found for kind in retention.kinds})
    rows = [TableRow([kind, *("{} of {}".format(*r.kinds.get(kind, (0, 0))) for r in found)]) for kind in kinds]
    return Table("Facts kept, by kind", ["kind", *(r.strategy for r in found)], rows, subtitle=where)


def _as_json(retention: Retention) -> dict[str, Any]:
    kinds = {kind: {"kept": kept, "n": count} for kind, (kept, count) in retention.kinds.items()}
    plain = {name: getattr(retention, name) for name in ("strategy", "unscored", "size", "tokens", "dollars")}
    return plain | {"kept": vars(retention.kept), "kinds": kinds, "mostly_lost": retention.mostly_lost()}
