"""RULER's own figures: the mean recall of its tasks at each length, three averages, and the effective length."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any

from longreach.analysis.cells import grouped
from longreach.analysis.conditions import ConditionSummary
from longreach.analysis.intervals import MeanEstimate
from longreach.analysis.summary import Summary

PREFIX = "ruler/"
TASKS = 13
LENGTHS = tuple(4096 * 2**power for power in range(6))
#: Llama 2 7B's average at 4,096 tokens.
THRESHOLD = 0.856


@dataclass(frozen=True)
class RulerLength:
    length: int
    #: The mean over the tasks, and `n` their scored trials. None where a task has no scored trial.
    recall: MeanEstimate | None
    strict: MeanEstimate | None
    #: Trials without a score. Any that were sent widen the intervals, as if all were wrong or all were right.
    unscored: int


@dataclass(frozen=True)
class RulerResult:
    model: str
    strategy: str
    layout: str
    tasks: tuple[str, ...]
    #: In rising order, without the baseline.
    lengths: tuple[RulerLength, ...]
    #: Of the recall, over the lengths: equally weighted, by 1…n, and by n…1. None where a length has no recall.
    average: MeanEstimate | None
    weighted_increasing: MeanEstimate | None
    weighted_decreasing: MeanEstimate | None
    #: The longest length whose recall is above the threshold; None where there is none.
    effective_length: int | None
    #: The same by the intervals' lower and upper ends.
    effective_low: int | None
    effective_high: int | None
    #: Whether no longer length was measured, so that the effective length is "at least" this.
    at_least: bool
    #: Why these figures cannot be set beside RULER's published ones. Plain sentences.
    notes: tuple[str, ...]

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


def ruler_results(summary: Summary) -> list[RulerResult]:
    """One for each model, strategy and layout under which two or more of RULER's tasks were run."""
    own = (row for row in summary.conditions if row.condition.task.startswith(PREFIX))
    longer = (row for row in own if row.condition.length and not row.condition.share_context)
    groups = grouped(longer, lambda row: (row.condition.model, row.condition.strategy))
    results = []
    for (model, strategy), rows in groups.items():
        # A task that builds its whole context has no layout, and belongs with each.
        for layout in dict.fromkeys(row.condition.layout for row in rows if row.condition.layout) or ["scatter"]:
            members = [row for row in rows if row.condition.layout in (layout, None)]
            if len({row.condition.task for row in members}) > 1:
                results.append(_result(model, strategy, layout, members))
    return results


def _result(model: str, strategy: str, layout: str, rows: Sequence[ConditionSummary]) -> RulerResult:
    tasks = tuple(dict.fromkeys(row.condition.task for row in rows))
    cells: dict[int, dict[str, list[ConditionSummary]]] = defaultdict(lambda: {task: [] for task in tasks})
    for row in rows:
        cells[row.condition.length][row.condition.task].append(row)
    lengths = tuple(_length(length, cells[length]) for length in sorted(cells))
    recalls, ranks = [row.recall for row in lengths], range(1, len(lengths) + 1)
    measured = {row.length: row.recall for row in lengths if row.recall}

    def longest(end: Callable[[MeanEstimate], float]) -> int | None:
        return max((length for length, recall in measured.items() if end(recall) > THRESHOLD), default=None)

    effective = longest(lambda recall: recall.value)
    swept = any(len(found) > 1 for cell in cells.values() for found in cell.values())
    return RulerResult(
        model,
        strategy,
        layout,
        tasks,
        lengths,
        average=_mean(recalls),
        weighted_increasing=_mean(recalls, ranks),
        weighted_decreasing=_mean(recalls, ranks[::-1]),
        effective_length=effective,
        effective_low=longest(lambda recall: recall.low),
        effective_high=longest(lambda recall: recall.high),
        at_least=effective is not None and effective == max(measured),
        notes=tuple(_notes(tasks, lengths, swept)),
    )


def _length(length: int, cell: Mapping[str, Sequence[ConditionSummary]]) -> RulerLength:
    recall, strict = (
        _mean([_mean([_bounded(row, metric) for row in rows]) for rows in cell.values()])
        for metric in ("recall", "strict")
    )
    unscored = sum(sum(row.statuses.values()) - row.n for rows in cell.values() for row in rows)
    return RulerLength(length, recall, strict, unscored)


def _bounded(row: ConditionSummary, metric: str) -> MeanEstimate | None:
    found = row.estimate if metric == "strict" else row.metric_intervals.get(metric)
    if found is None or row.worst is None or row.best is None:
        return found
    lost = row.best - row.worst
    return MeanEstimate(found.value, found.low * (1 - lost), found.high * (1 - lost) + lost, found.n)


def _mean(estimates: Sequence[MeanEstimate | None], weights: Sequence[int] | None = None) -> MeanEstimate | None:
    """The ends are averaged too: tasks and lengths share their evidence's depths, so their errors may not cancel."""
    found = [estimate for estimate in estimates if estimate]
    if not found or len(found) < len(estimates):
        return None
    value, low, high = (fmean([getattr(e, end) for e in found], weights) for end in ("value", "low", "high"))
    return MeanEstimate(value, low, high, sum(estimate.n for estimate in found))


def _notes(tasks: Sequence[str], lengths: Sequence[RulerLength], swept: bool) -> Iterable[str]:
    if len(tasks) != TASKS:
        yield f"These are means of {len(tasks)} tasks; RULER's are of {TASKS}."
    if tuple(row.length for row in lengths) != LENGTHS:
        yield "The averages are over this run's lengths; RULER's are over the six from 4Ki to 128Ki."
    if swept:
        yield "A task that ran with several fillers or settings counts with their mean."
    if missing := [f"{row.length:,}" for row in lengths if not row.recall]:
        yield f"A task has no scored trial at {', '.join(missing)} tokens, so there is no average over the lengths."
    if unscored := sum(row.unscored for row in lengths if row.recall):
        yield f"Trials without a score ({unscored:,}) are not in the means; those that were sent widen the intervals."
