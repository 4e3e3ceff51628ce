"""Strategies and models set against each other, and what the run spent."""

from collections.abc import Iterator
from dataclasses import replace

from longreach.analysis.cells import grouped
from longreach.analysis.conditions import TrialTotals
from longreach.analysis.effects import Effect
from longreach.core.results import DIRECT
from longreach.report.data.axes import Axes
from longreach.report.data.results import Results
from longreach.report.prose.figures import decimals, money, percent, rounded, signed, signed_span
from longreach.report.prose.phrases import length_label
from longreach.report.tables.scores import length_text
from longreach.report.tables.table import Table, TableRow


def strategy_tables(results: Results) -> Iterator[Table]:
    summary = results.summary
    gains = (effect for effect in summary.effects if effect.kind == "strategy")
    for (model, task), effects in grouped(gains, lambda e: (e.condition.model, e.condition.task)).items():
        by_direct = grouped(effects, lambda effect: effect.references[0])
        axes, rows = Axes(by_direct), []
        lengths = len({direct.length for direct in by_direct}) > 1
        for direct in sorted(by_direct, key=axes.rank):
            length = length_text(results, direct) if lengths else ""
            keys = [*(axes.value(direct, axis) for axis in axes.varied), length]
            rows.append(TableRow([*keys, DIRECT, "", "", "", *_per_trial(summary.of(direct).scored_spending)], direct))
            for effect in by_direct[direct]:
                gain = _difference(effect, "?" if effect.doubtful else "*" if effect.clear else "")
                spent = _per_trial(summary.of(effect.condition).scored_spending)
                rows.append(TableRow([*keys, effect.condition.strategy, *gain, *spent], effect.condition))
        keys = [*axes.varied, "length", "strategy"]
        at = "" if lengths else f"length {length_label(effects[0].condition)}"
        notes = ["Gain is in points over direct, on the same problems. The rest is the mean for a scored trial."]
        if any(effect.clear for effect in effects):
            notes.append("* Clear of luck, allowing for the number of comparisons.")
        if any(effect.doubtful for effect in effects):
            notes.append("? Unscored trials could change this conclusion.")
        yield Table(
            f"Strategies: {model} on {task}",
            [*keys, "gain", "95% interval", "n", "calls", "tokens", "cost", "seconds"],
            rows,
            len(keys),
            ", ".join(filter(None, [axes.shared("model", "task"), at])),
            notes,
        ).without_empty_columns()


def _difference(effect: Effect, mark: str = "") -> list[str]:
    digits = decimals(effect.n)
    return [signed(effect.difference, digits) + mark, signed_span(effect.low, effect.high, digits), f"{effect.n:,}"]


def _per_trial(spent: TrialTotals) -> list[str]:
    if not spent.trials:
        return [""] * 4
    return [
        f"{spent.calls / spent.trials:.3g}",
        rounded(spent.tokens / spent.trials),
        money(None if spent.cost is None else spent.cost / spent.trials),
        f"{spent.seconds / spent.trials:,.2f}",
    ]


def model_tables(results: Results) -> Iterator[Table]:
    for first, differences in grouped(results.differences, lambda d: d.effect.references[0].model).items():
        rows = []
        for row in differences:
            effect = row.effect
            verdict = {"first": "worse", "second": "better"}.get(row.verdict, row.verdict)
            rows.append(TableRow([effect.condition.model, effect.condition.task, *_difference(effect), verdict]))
        note = (
            "Points of score on the same problems, asked directly at the lengths that both ran. Strategies count only "
            "where there is no such length, and the baseline only where there is nothing else. The compare command "
            "gives each condition."
        )
        columns = ["model", "task", "difference", "95% interval", "n", "verdict"]
        yield Table(f"Models against {first}", columns, rows, 2, notes=[note], prose=True)


def spending_table(results: Results) -> Table | None:
    by_model = grouped(results.summary.conditions, lambda row: row.condition.model)
    rows = []
    for spent in results.spending:
        own = [row.spending for row in by_model.get(spent.model, ())] if spent.role == "subject" else []
        read, cached = sum(s.input_tokens for s in own), sum(s.cached_tokens for s in own)
        replies = [percent(cached / read), f"{sum(s.output_tokens for s in own):,}"] if read else ["", ""]
        sizes = [f"{spent.calls:,}", f"{spent.prompt_tokens:,}", *replies, money(spent.cost)]
        rows.append(TableRow([spent.model, spent.role, *sizes]))
    if len(rows) > 1:
        calls, tokens = sum(s.calls for s in results.spending), sum(s.prompt_tokens for s in results.spending)
        rows.append(TableRow(["total", "", f"{calls:,}", f"{tokens:,}", "", "", total_cost(results)], strong=True))
    if all(spent.role == "subject" for spent in results.spending):
        rows = [replace(row, cells=[row.cells[0], "", *row.cells[2:]]) for row in rows]
    columns = ["model", "role", "calls", "tokens in", "cached", "tokens out", "cost"]
    return Table("Spending", columns, rows, 2).without_empty_columns() if rows else None


def total_cost(results: Results) -> str:
    """An unknown price is never taken for zero."""
    known = [spent.cost for spent in results.spending if spent.cost is not None]
    if len(known) == len(results.spending):
        return money(sum(known))
    return f"over {money(sum(known))}" if sum(known) else money(None)
