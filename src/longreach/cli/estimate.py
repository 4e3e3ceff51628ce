"""Showing what a run would take, and asking before a dear one."""

import math
from collections.abc import Sequence

from longreach.analysis.intervals import expected_half_width
from longreach.calls.budget import parse_budget
from longreach.cli.terminal import ASK_ABOVE, can_ask, confirmed, safe
from longreach.core.listener import Listener
from longreach.engine.trials.rehearsal import CallEstimate
from longreach.study.plan import Plan
from longreach.workflows.blocking import block_on
from longreach.workflows.budgets import greet_models
from longreach.workflows.run import estimate_plan


def print_estimate(estimates: Sequence[CallEstimate], samples: Sequence[int], *, stderr: bool = False) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    console = Console(stderr=stderr, highlight=False)
    console.width = console.width if console.is_terminal else 200
    if not estimates:
        console.print("Nothing would be sent.")
        return
    table = Table("model", "role", box=None, pad_edge=False)
    for heading in ("calls", "prompt tokens", "input cost", "most in all"):
        table.add_column(heading, justify="right")
    for e in [*estimates, *([_total(estimates)] if len(estimates) > 1 else [])]:
        amounts = f"{e.calls:,.0f}", f"{e.prompt_tokens:,.0f}", _money(e.input_cost), _money(e.most_cost)
        table.add_row(Text(safe(e.model)), e.role, *amounts)
    console.print(table)
    console.print("\nThe most in all has every reply as long as it may be, and nothing served from a cache.")
    if thinking := sum(e.unseen_thinking_cost for e in estimates):
        console.print(f"If the first call shows that a model thinks, that may add up to {_money(thinking)}.")
    if any(e.input_cost is None for e in estimates):
        console.print(Text("Where a price is unknown, set price or priced_as under [models.ALIAS] in longreach.toml."))
    for n in samples:
        console.print(
            f"With {n:,} samples, a score near 50% has a 95% interval of ±{100 * expected_half_width(n):.0f} points."
        )


def agreed(plan: Plan, listener: Listener) -> bool:
    """At a terminal, a run that may be dear is estimated first, and the user is asked."""
    if not can_ask():
        return True
    if all(spec.provider == "hf" for spec in plan.models.specs.values()):
        return True
    limit = None if plan.study.budget is None else parse_budget(plan.study.budget)
    cap = limit.amount if limit and limit.money else math.inf
    if cap <= ASK_ABOVE:
        return True
    estimates, samples = estimate_plan(plan, listener)
    if _most(estimates) <= ASK_ABOVE < _most(estimates, thinking=True):
        # The run would start without a question unless a model thinks, which its first short call shows.
        block_on(greet_models(plan, listener))
        estimates, samples = estimate_plan(plan, listener)
    most = min(_most(estimates, thinking=True), cap)
    if most <= ASK_ABOVE:
        return True
    print_estimate(estimates, samples, stderr=True)
    return confirmed(f"This may cost up to {_money(most)}. Go on?")


def _most(estimates: Sequence[CallEstimate], *, thinking: bool = False) -> float:
    return sum((e.most_cost or 0) + (e.unseen_thinking_cost if thinking else 0) for e in estimates)


def _total(estimates: Sequence[CallEstimate]) -> CallEstimate:
    def add(costs: list[float | None]) -> float | None:
        return None if None in costs else sum(cost or 0 for cost in costs)

    calls, tokens = sum(e.calls for e in estimates), sum(e.prompt_tokens for e in estimates)
    return CallEstimate(
        "total", "", calls, tokens, add([e.input_cost for e in estimates]), add([e.most_cost for e in estimates])
    )


def _money(dollars: float | None) -> str:
    return "unknown" if dollars is None else f"${dollars:,.{2 if dollars >= 1 or not dollars else 4}f}"
