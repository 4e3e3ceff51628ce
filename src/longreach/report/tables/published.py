"""A paper's figures beside the user's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from longreach.analysis.cells import grouped
from longreach.analysis.intervals import MeanEstimate
from longreach.core.errors import InputError
from longreach.core.lengths import format_tokens, parse_tokens
from longreach.core.results import DIRECT, Condition
from longreach.report.data.axes import Axes, axes_of, named, setting_text
from longreach.report.data.results import Results
from longreach.report.prose.figures import (
    SHARES,
    estimate_of,
    number,
    percent,
    sample_sizes,
    signed,
    signed_span,
    with_interval,
)
from longreach.report.tables.table import Table, TableRow
from longreach.study.definition import Published

_ANY = "any"


@dataclass(frozen=True)
class Figure:
    """One of the user's figures. A metric that is not a share has no interval."""

    condition: Condition
    value: float
    low: float | None
    high: float | None
    n: int


def matches(results: Results) -> list[tuple[Published, list[Figure]]]:
    """Each published entry with the user's figures for the same axes, at every length that the run has."""
    gains = {e.condition: e for e in results.summary.effects if e.kind == "strategy"}
    found = []
    for entry in results.published:
        figures = []
        for row in (row for row in results.summary.conditions if _describes(entry, row.condition)):
            if entry.metric == "gain" and (gain := gains.get(row.condition)):
                figures.append(Figure(row.condition, gain.difference, gain.low, gain.high, gain.n))
            elif estimate := estimate_of(row, entry.metric):
                figures.append(Figure(row.condition, estimate.value, estimate.low, estimate.high, estimate.n))
            elif entry.metric in row.metrics:
                figures.append(Figure(row.condition, row.metrics[entry.metric], None, None, row.n))
        found.append((entry, figures))
    return found


def published_json(results: Results) -> list[dict[str, Any]]:
    return [
        {**entry.model_dump(mode="json"), "measured": [_figure_json(figure) for figure in figures]}
        for entry, figures in matches(results)
    ]


def _figure_json(figure: Figure) -> dict[str, Any]:
    return figure.condition.as_json() | {name: value for name, value in vars(figure).items() if name != "condition"}


def _describes(entry: Published, condition: Condition) -> bool:
    settings = dict(condition.settings)
    if entry.task not in (None, condition.task) or any(settings.get(k) != v for k, v in entry.settings.items()):
        return False
    if not condition.length:
        return "0" in entry.values
    layout = (entry.layout or condition.layout or "").lower()
    return (
        entry.filler in (None, condition.filler)
        and layout == (condition.layout or "").lower()
        and entry.strategy == condition.strategy
    )


@dataclass(frozen=True)
class _PivotCell:
    axes: dict[str, str]
    #: The model, and for the user's figures whatever else tells them apart.
    who: str
    text: str
    own: bool


def published_tables(results: Results) -> Iterator[Table]:
    """One table for each source. Entries that describe none of the run's conditions are left out."""
    relevant = (pair for pair in matches(results) if pair[1])
    for source, pairs in grouped(relevant, lambda pair: pair[0].source).items():
        pairs.sort(key=lambda pair: pair[0].metric != (results.metric or "score"))
        cells = [cell for entry, figures in pairs for cell in _cells(entry, figures)]
        n = sample_sizes(figure.n for _, figures in pairs for figure in figures)
        yield _pivot(f"Published figures: {source}", cells, f"▸ This run, with 95% intervals; {n}.")


def _cells(entry: Published, figures: Sequence[Figure]) -> Iterator[_PivotCell]:
    axes = {"metric": entry.metric, "task": entry.task, **{k: setting_text(v) for k, v in entry.settings.items()}}
    axes |= {"filler": entry.filler, "layout": entry.layout, "strategy": entry.strategy}
    given = {axis: value for axis, value in axes.items() if value}
    lengths = {_length(key): value for key, value in entry.values.items()}
    # Other lengths are shown only where the run has none of the paper's.
    shared = [figure for figure in figures if format_tokens(figure.condition.length) in lengths]
    figures = shared if any(figure.condition.length for figure in shared) and _ANY not in lengths else figures
    longer = [figure.condition for figure in figures if figure.condition.length] or [f.condition for f in figures]
    others, several = Axes(longer), len({condition.length for condition in longer}) > 1
    for figure in figures:
        condition, length = figure.condition, format_tokens(figure.condition.length)
        stands_for_any = _ANY in lengths and condition.length and length not in lengths
        # The one baseline belongs in the row of each condition that it stands for.
        for member in [condition] if condition.length else [c for c in longer if c.baseline == condition]:
            details = [others.label(member, "model", *given), f"at {length}" if stands_for_any and several else ""]
            who = ", ".join(filter(None, [axes_of(member)["model"], *details]))
            yield _PivotCell(
                given | {"length": _ANY if stands_for_any else length}, who, _own(entry.metric, figure), True
            )
    share = entry.metric in SHARES or any(figure.low is not None for figure in figures)
    for length, value in lengths.items():
        text = signed(value, 1) if entry.metric == "gain" else percent(value, 1) if share else number(value)
        yield _PivotCell(given | {"length": length}, entry.model, text, False)


def _own(metric: str, figure: Figure) -> str:
    if figure.low is None or figure.high is None:
        return percent(figure.value) if metric in SHARES else number(figure.value)
    if metric == "gain":
        return f"{signed(figure.value)} ({signed_span(figure.low, figure.high)})"
    return with_interval(MeanEstimate(figure.value, figure.low, figure.high, figure.n))


def _length(key: str) -> str:
    try:
        return format_tokens(parse_tokens(key))
    except InputError:
        return key


def _length_rank(length: str) -> float:
    try:
        return parse_tokens(length.replace(",", ""))
    except InputError:
        return float("inf")


def _pivot(title: str, cells: Sequence[_PivotCell], note: str) -> Table:
    """Lengths run across; where there is only one, the axis with the most values does."""
    names = dict.fromkeys(axis for cell in cells for axis in cell.axes)
    values = {axis: list(dict.fromkeys(cell.axes.get(axis, "") for cell in cells)) for axis in names}
    values["length"].sort(key=_length_rank)
    across = "length" if len(values["length"]) > 1 else max(values, key=lambda axis: len(values[axis]))
    keys = [axis for axis in values if axis != across and len(values[axis]) > 1]
    rows = []
    for block, members in grouped(cells, lambda cell: tuple(cell.axes.get(axis, "") for axis in keys)).items():
        ordered = sorted(members, key=lambda cell: not cell.own)
        for (who, own), line in grouped(ordered, lambda cell: (cell.who, cell.own)).items():
            texts = {cell.axes.get(across, ""): cell.text for cell in line}
            name = f"▸ {who}" if own else who
            rows.append(TableRow([*block, name, *(texts.get(v, "") for v in values[across])], strong=own))
    fixed = {axis: found[0] for axis, found in values.items() if axis != across and axis not in keys}
    shared = [named(axis, value) for axis, value in fixed.items() if value not in (DIRECT, _ANY)]
    subtitle = ", ".join([*shared, f"by {across}"] if len(values[across]) > 1 else shared)
    return Table(title, [*keys, "model", *values[across]], rows, len(keys) + 1, subtitle, [note])
