"""Estimating from Python what a study would take."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from longreach.engine.trials.rehearsal import CallEstimate
from longreach.study.definition import Study
from longreach.study.plan import resolve
from longreach.workflows.api.arguments import PathLike, path_of, study_of
from longreach.workflows.api.progress import listening
from longreach.workflows.run import estimate_plan


@dataclass(frozen=True, repr=False)
class CostEstimate:
    """What the missing trials of a study would take. A cost is in US dollars, and None where a price is unknown."""

    calls: int
    prompt_tokens: int
    #: For the prompts alone.
    input_cost: float | None
    #: With every reply as long as it may be, and with thinking where a model may turn out to think.
    most_cost: float | None
    #: The same figures for each model in each of its roles.
    models: Sequence[dict[str, Any]]

    def __repr__(self) -> str:
        amount = f"{self.calls:,} calls and {self.prompt_tokens:,} prompt tokens"
        if self.input_cost is None or self.most_cost is None:
            unpriced = dict.fromkeys(row["model"] for row in self.models if row["most_cost"] is None)
            return f"{amount}. The price of {', '.join(unpriced)} is unknown."
        return f"{amount}: ${self.input_cost:,.2f} for the prompts, and at most ${self.most_cost:,.2f} in all."


def estimate(study: Study | PathLike | None = None, *, out: PathLike | None = None, **keys: Any) -> CostEstimate:
    """Estimate what `run` would take with the same arguments. No model or function of yours is called."""
    with listening() as listener:
        estimates, _ = estimate_plan(resolve(study_of(study, keys), path_of(out), listener), listener)
    rows = [_row(each) for each in estimates]
    columns = ([row[name] for row in rows] for name in ("calls", "prompt_tokens", "input_cost", "most_cost"))
    totals: list[Any] = [None if None in column else sum(column) for column in columns]
    calls, tokens, input_cost, most_cost = totals
    return CostEstimate(calls, tokens, input_cost, most_cost, rows)


def _row(each: CallEstimate) -> dict[str, Any]:
    return {
        "model": each.model,
        "role": each.role,
        "calls": round(each.calls),
        "prompt_tokens": round(each.prompt_tokens),
        "input_cost": each.input_cost,
        "most_cost": None if each.most_cost is None else each.most_cost + each.unseen_thinking_cost,
    }
