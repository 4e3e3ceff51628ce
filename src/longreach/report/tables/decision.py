"""One table for the choice of a model and a strategy."""

from dataclasses import asdict
from typing import Any

from longreach.analysis.decision import Candidate, Decision
from longreach.core.lengths import format_tokens
from longreach.report.prose.figures import decimals, money, percent, rounded, span
from longreach.report.prose.phrases import listing
from longreach.report.tables.table import Table, TableRow

_ORDERS = {
    "cost": "The cheapest is first.",
    "tokens": "The one with the fewest tokens is first.",
    "seconds": (
        "Not every model has a price, so the quickest on the questions that all were asked is first; those about as "
        "quick go by their tokens."
    ),
}


def decision_table(decision: Decision) -> Table:
    candidates = decision.candidates
    digits, rows = decimals(max(candidate.score.n for candidate in candidates)), []
    priced = any(candidate.cost for candidate in candidates)
    for number, candidate in enumerate(candidates, 1):
        option, score = candidate.option, candidate.score
        cells = [
            *(str(number), option.model, option.strategy, format_tokens(option.limit) if option.limit else ""),
            *(percent(score.value, digits), span(score.low, score.high, digits), f"{score.n:,}"),
            f"{candidate.unanswered:,}" if candidate.unanswered else "",
            money(candidate.cost) if priced else "",
            *(rounded(candidate.tokens), f"{candidate.seconds:,.2f}", f"{candidate.slow_seconds:,.2f}"),
            standing(decision, candidate),
        ]
        rows.append(TableRow(cells, candidate.conditions[-1], strong=candidate is decision.pick))
    columns = ["", "model", "strategy", "limit", "score", "95% interval", "n", "no answer", "cost", "tokens"]
    notes = [f"Cost, tokens and seconds are for one question, without the judge. {_ORDERS[decision.measure]}"]
    if any(candidate.unanswered for candidate in candidates):
        notes.append("A question that got no answer, as where the prompt did not fit, counts as wrong here.")
    where = "Your documents, sent as longreach ask sends them"
    if decision.lengths:
        lengths = listing(map(format_tokens, decision.lengths))
        where = f"At {lengths} tokens, which count alike" if any(decision.lengths) else "Each question's own document"
    columns += ["median s", "95th pct s", "verdict"]
    return Table("Decision", columns, rows, 4, where, notes, prose=True).without_empty_columns()


def standing(decision: Decision, candidate: Candidate) -> str:
    if candidate is decision.pick:
        return "so far" if decision.is_premature else "use this"
    if not candidate.is_known:
        return "too few scores"
    if candidate.meets is not None:
        return "meets the bar" if candidate.meets else "misses the bar"
    if candidate.beaten_by:
        return f"worse than {1 + [each.option for each in decision.candidates].index(candidate.beaten_by)}"
    if not decision.pick or candidate.option in decision.open:
        return "open" if candidate.option in decision.open else ""
    return "dearer"


def decision_json(decision: Decision, sentences: list[str]) -> dict[str, Any]:
    def row(candidate: Candidate) -> dict[str, Any]:
        figures = {name: getattr(candidate, name) for name in ("chance", "unanswered", "unknown", "cost", "tokens")}
        score = asdict(candidate.score)
        return (
            candidate.option._asdict()
            | {"score": score.pop("value"), **score, **figures}
            | {
                "median_seconds": candidate.seconds,
                "p95_seconds": candidate.slow_seconds,
                "worse_than": candidate.beaten_by and candidate.beaten_by._asdict(),
                "meets": candidate.meets,
            }
        )

    return {
        "choice": decision.pick and row(decision.pick),
        "standing": decision.standing,
        "ordered_by": decision.measure,
        "absolute": decision.absolute,
        "lengths": list(decision.lengths),
        "options": list(map(row, decision.candidates)),
        "verdict": sentences,
    }
