"""What one condition's trials add up to."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from longreach.analysis.cells import Cell, filled
from longreach.analysis.intervals import MeanEstimate
from longreach.core.results import Condition, Trial

#: Metrics that run from 0 to 1, and so can have an interval like a score's.
_SHARES = (
    "f1",
    "precision",
    "recall",
    "retrieved",
    "exact_match",
    "strict",
    "easy",
    "hard",
    "missed_yes",
    "missed_no",
    "hallucination",
    "valid",
    "all_fields",
)
#: Lost trials that leave more than this share of the scale open make a score doubtful.
_TOLERATED = 0.05


@dataclass(frozen=True)
class TrialTotals:
    """Totals over the `trials` that made a call, the judge's calls left out."""

    trials: int = 0
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    #: US dollars; None where a price is unknown.
    cost: float | None = None
    seconds: float = 0.0

    @classmethod
    def of(cls, trials: Sequence[Trial]) -> "TrialTotals":
        called = [trial for trial in trials if trial.calls]
        # A refused call has no usage and so no cost, which does not make the price unknown.
        costs = [t.cost for t in called if t.cost is not None or t.status == "scored" or t.input_tokens]
        return cls(
            len(called),
            sum(t.calls for t in called),
            sum(t.input_tokens for t in called),
            sum(t.output_tokens for t in called),
            sum(t.cached_tokens for t in called),
            sum(filter(None, costs)) if costs and None not in costs else None,
            sum(t.seconds for t in called),
        )

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @property
    def cached_share(self) -> float | None:
        return self.cached_tokens / self.input_tokens if self.input_tokens else None


@dataclass(frozen=True)
class ConditionSummary:
    condition: Condition
    #: Scored trials. With none, `score`, `low` and `high` are None.
    n: int
    statuses: Mapping[str, int]
    score: float | None
    low: float | None
    high: float | None
    chance: float
    metrics: Mapping[str, float]
    metric_intervals: Mapping[str, MeanEstimate]
    #: How many scored trials went wrong in each way.
    failures: Mapping[str, int]
    #: The commonest reason for each status other than `scored`.
    reasons: Mapping[str, str]
    #: The score if every trial that was asked and got no score had been wrong, and right. None without such trials.
    worst: float | None
    best: float | None
    #: Whether those bounds are far enough apart to change a conclusion.
    doubtful: bool
    #: Means over the `direct` prompts.
    prompt_tokens: float | None
    characters: float | None
    spending: TrialTotals
    #: That of the scored trials alone: a refused call is cheap, and would flatter its strategy.
    scored_spending: TrialTotals
    #: How many trials each model, snapshot and host answered, where the service named them.
    served_by: Mapping[str, int]
    #: How many trials had a prompt longer than the window that the model was trained for.
    past_trained_window: int
    #: How many trials had a prompt that could not be shown to arrive whole.
    delivery_unchecked: int
    #: In a slice, the value that its problems share.
    slice: str | None = None

    @property
    def estimate(self) -> MeanEstimate | None:
        if self.score is None or self.low is None or self.high is None:
            return None
        return MeanEstimate(self.score, self.low, self.high, self.n)

    def as_json(self) -> dict[str, Any]:
        values = dict(vars(self))
        del values["condition"], values["scored_spending"]
        values["spending"] = {**vars(self.spending), "cached_share": self.spending.cached_share}
        values["metric_intervals"] = {name: asdict(e) for name, e in self.metric_intervals.items()}
        if self.slice is None:
            del values["slice"]
        return {**self.condition.as_json(), **values}


def summarize_cell(cell: Cell, slice_value: str | None = None) -> ConditionSummary:
    scored = [trial for trial in cell.trials if trial.status == "scored"]
    estimate = cell.sample.estimate() if cell.sample else None
    worst = best = None
    doubtful = False
    if np.isnan(cell.scores).any():
        worst, best = (float(filled(cell.scores, value).mean()) for value in (0, 1))
        doubtful = not estimate or best - worst > _TOLERATED or worst < estimate.low or best > estimate.high
    reasons = Counter((t.status, t.reason) for t in cell.trials if t.status != "scored" and t.reason)
    metrics, intervals = _metrics(scored, cell)
    spending = TrialTotals.of(cell.trials)
    return ConditionSummary(
        condition=cell.condition,
        n=estimate.n if estimate else 0,
        statuses=dict(Counter(trial.status for trial in cell.trials)),
        score=estimate.value if estimate else None,
        low=estimate.low if estimate else None,
        high=estimate.high if estimate else None,
        chance=float(cell.chances.mean()) if len(cell.chances) else cell.mean_of("chance") or 0.0,
        metrics=metrics,
        metric_intervals=intervals,
        failures=dict(Counter(t.failure or "other" for t in scored if t.failure or not t.score).most_common()),
        reasons={status: reason for (status, reason), _ in reversed(reasons.most_common())},
        worst=worst,
        best=best,
        doubtful=doubtful,
        prompt_tokens=cell.mean_of("prompt_tokens"),
        characters=cell.mean_of("characters"),
        spending=spending,
        scored_spending=spending if len(scored) == len(cell.trials) else TrialTotals.of(scored),
        served_by=dict(Counter(trial.served_by for trial in cell.trials if trial.served_by)),
        past_trained_window=sum(trial.past_trained_window for trial in cell.trials),
        delivery_unchecked=sum(trial.delivery_unchecked for trial in cell.trials),
        slice=slice_value,
    )


def _metrics(scored: Sequence[Trial], cell: Cell) -> tuple[dict[str, float], dict[str, MeanEstimate]]:
    columns = defaultdict(list)
    for trial in scored:
        for name, value in trial.metrics.items():
            columns[name].append(value)
    means, intervals = {}, {}
    for name, column in columns.items():
        values = np.array(column, dtype=np.float64)
        finite = values[np.isfinite(values)]
        if len(finite):
            # Dividing first keeps a sum of absurd answers from overflowing.
            means[name] = float(finite.mean() if abs(finite).max() < 1e300 else (finite / len(finite)).sum())
        if name in _SHARES and ((values >= 0) & (values <= 1)).all():
            rows = np.searchsorted(cell.problems, [t.problem for t in scored if name in t.metrics])
            intervals[name] = cell.sample_of(values, rows).estimate()
    return means, intervals
