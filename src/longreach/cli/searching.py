"""What `reach` and `profile` share: a goal, a budget to agree to, and an ending."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from longreach.cli.options import GateOptions
from longreach.cli.terminal import ASK_ABOVE, can_ask, confirmed, safe

if TYPE_CHECKING:
    from longreach.core.listener import Listener
    from longreach.study.models import ModelPlan
    from longreach.study.plan import Plan
    from longreach.workflows.reach.search import Goal


@Parameter(name="*")
@dataclass(kw_only=True)
class SearchOptions(GateOptions):
    precision: float | None = None
    "Go on until the guaranteed bounds are within this factor (2 with --min-reach). Else a good estimate ends a search."
    max_length: str | None = None
    "The longest length to try (by default, what the window holds)."
    out: Path | None = None
    "The run's folder (by default, one under runs/)."
    share_context: Annotated[bool | None, Parameter(negative="--no-share-context")] = None
    "Ask many problems in one context, which is read once. The default on your documents, if the server caches."
    batch: bool = False
    "Send each round through the service's batch API, at half the price. A round may take up to a day."
    dry_run: bool = False
    "Print what the budget would cost and buy, with no call."
    yes: bool = False
    "Do not ask first where it may cost more than $5."

    @property
    def flags(self) -> dict[str, bool]:
        """The study keys among these options."""
        given = {"share_context": self.share_context, "batch": self.batch or None}
        return {key: value for key, value in given.items() if value is not None}


def search(make_plan: "Callable[[Goal, Path | None, Listener], Plan]", options: SearchOptions) -> int:
    """Run a search. Its calls depend on its results, so only its budget is known beforehand."""
    from longreach.analysis.search import USUAL_PRECISION
    from longreach.cli.progress import Display
    from longreach.cli.spending import finish_with_spending
    from longreach.workflows.api.arguments import goal_of
    from longreach.workflows.run import carry_out
    from longreach.workflows.search_forecast import forecast

    options.check()
    precision = USUAL_PRECISION if options.precision is None and options.min_reach else options.precision
    goal = goal_of(options.threshold, options.absolute, precision, options.max_length)
    with Display() as display:
        plan = make_plan(goal, options.out, display)
        if options.dry_run:
            print(safe("\n".join([budget_sentence(plan.models)[0], *forecast(plan)])))
            return 0
        if not options.yes and not is_agreed(plan):
            return 3
        ending = carry_out(plan, display, reuse=options.reuse)
    return finish_with_spending(ending, options)


def is_agreed(plan: "Plan") -> bool:
    """Ask before a default budget, or one in tokens, that may cost much."""
    from longreach.calls.budget import parse_budget

    if not can_ask():
        return True
    (sentence, dear), given = budget_sentence(plan.models), plan.study.budget
    return not dear or (given is not None and parse_budget(given).money) or confirmed(f"{sentence} Go on?")


def budget_sentence(models: "ModelPlan") -> tuple[str, bool]:
    """Put the budget in words, and tell whether it may cost more than `ASK_ABOVE`."""
    from longreach.calls.budget import parse_budget
    from longreach.workflows.budgets import reading_price

    assert models.budget is not None
    limit = parse_budget(models.budget)
    most = f"It takes at most {limit.format(limit.amount)}"
    if limit.money:
        return f"{most}, replies and thinking included, and often less.", limit.amount > ASK_ABOVE
    dollars = reading_price(models, models.subjects, limit.amount)
    if not dollars:
        return f"{most}{' (the price is unknown)' if dollars is None else ''}, and often less.", False
    replies = "Replies and thinking cost more, and only a budget in dollars (--budget 5usd) limits them."
    # Thinking can cost ten times as much as the prompts of a search.
    return f"{most}, which cost about ${dollars:,.2f}. {replies}", 10 * dollars > ASK_ABOVE
