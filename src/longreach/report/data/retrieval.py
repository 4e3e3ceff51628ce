"""The section on retrieval: which k, in which order, and where the misses come from."""

from collections.abc import Sequence

from longreach.analysis.cells import grouped
from longreach.analysis.retrieval import Sweep, Variant, sweeps
from longreach.report.data.axes import Axes
from longreach.report.data.results import ReportSection, Results
from longreach.report.prose.figures import percent, short_score
from longreach.report.prose.phrases import at_length, interval, listing, points
from longreach.report.tables.scores import length_text
from longreach.report.tables.table import Table, TableRow

_ORDERS = {"source": "in source order", "best-first": "best first", "best-last": "best last"}
_COLUMNS = ("condition", "length", "chunks", "score", "evidence retrieved", "retrieval misses", "reading misses")
_NOTE = (
    "A retrieval miss is a wrong answer whose chunks lacked the evidence. A reading miss is a wrong answer whose "
    "chunks held it."
)


def retrieval_section(results: Results) -> ReportSection | None:
    found = list(sweeps(results.trials))
    if not found:
        return None
    axes = Axes(sweep.best.condition.directly for sweep in found)
    rows, sentences = [], []
    for members in grouped(found, lambda sweep: sweep.best.condition.directly.axes).values():
        members.sort(key=lambda sweep: sweep.best.condition.length)
        label = axes.label(members[0].best.condition.directly)
        rows += [_row(results, label, sweep, variant) for sweep in members for variant in sweep.variants]
        # Retrieval matters most where there is the most text to choose from.
        if compared := [sweep for sweep in members if len(sweep.variants) > 1]:
            sentences.append(" ".join([_choice(results, compared[-1], label), *_misses(compared[-1])]))
        elif misses := _misses(members[-1]):
            sentences.append(" ".join([f"{_scope(members[-1], label)}, one variant was tried.", *misses]))
    table = Table("Retrieval", _COLUMNS, rows, 3, notes=[_NOTE]).without_empty_columns()
    return ReportSection("Retrieval", "retrieval", [sweep.as_json() for sweep in found], [table], sentences)


def _row(results: Results, label: str, sweep: Sweep, variant: Variant) -> TableRow:
    condition = variant.condition
    keys = [label, length_text(results, condition), _name(variant, sweep.variants)]
    counts = [f"{count:,} of {variant.n:,}" for count in (variant.retrieval_misses, variant.reading_misses)]
    figures = [short_score(results.summary.of(condition)), percent(variant.found / variant.n), *counts]
    return TableRow([*keys, *figures], condition, strong=variant == sweep.best and len(sweep.variants) > 1)


def _name(variant: Variant, among: Sequence[Variant]) -> str:
    """Name a variant by its k, its order where the orders differ, and any other option that tells it apart."""

    def options(other: Variant) -> set[str]:
        given = other.condition.strategy.split(":")[1:]
        return {option for option in given if "=" in option and not option.startswith(("top=", "order="))}

    order = f" {_ORDERS[variant.order]}" if any(other.order != "source" for other in among) else ""
    own = sorted(options(variant) - set.intersection(*map(options, among)))
    return f"k = {variant.k}{order} ({', '.join(own)})" if own else f"k = {variant.k}{order}"


def _scope(sweep: Sweep, label: str) -> str:
    return f"For retrieval{f' ({label})' if label else ''} {at_length(sweep.best.condition)}"


def _choice(results: Results, sweep: Sweep, label: str) -> str:
    best, variants = sweep.best, sweep.variants
    scope = _scope(sweep, label)
    score = short_score(results.summary.of(best.condition))
    if not sweep.beaten:
        return f"{scope}, no variant is clearly better than another; {_name(best, variants)} scored highest, {score}."
    nearest, gain = min(sweep.beaten, key=lambda beaten: beaten[1].difference)
    margin = f"{_name(nearest, variants)} by {points(gain.difference)} points ({interval(gain)})"
    if not sweep.close:
        others = ", and the others by as much or more" if len(variants) > 2 else ""
        return f"{scope}, use {_name(best, variants)}: it scores {score}. It beats {margin}{others}."
    close = listing(_name(variant, variants) for variant in sweep.close)
    return (
        f"{scope}, use {_name(best, variants)}: it scores {score}. It beats {len(sweep.beaten)} of the other "
        f"{len(variants) - 1} variants, among them {margin}, but the trials cannot tell it from {close}."
    )


def _misses(sweep: Sweep) -> list[str]:
    """Say where the misses come from: at the best variant, and at the fewest and the most chunks if they do worse."""
    best = sweep.best
    worse = [other for other, _ in sweep.beaten]
    fewer = min((v for v in worse if v.k < best.k), key=lambda v: (v.k, v.score), default=None)
    more = max((v for v in worse if v.k >= best.k), key=lambda v: (v.k, -v.score), default=None)
    return [
        f"With {_name(v, sweep.variants)}, retrieval caused {v.retrieval_misses:,} of the "
        f"{v.retrieval_misses + v.reading_misses:,} wrong answers and reading caused {v.reading_misses:,}."
        for v in (best, fewer, more)
        if v and v.retrieval_misses + v.reading_misses
    ]
