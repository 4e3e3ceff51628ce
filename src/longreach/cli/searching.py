"""What `reach` and `profile` share: a goal, a budget to agree to, and an ending."""

from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cyclopts import Parameter

from longreach.cli.options import GateOptions
from longreach.cli.terminal import ASK_ABOVE, can_ask, confirmed, safe

if TYPE_CHECKING:
    from longreach.study.definition import Study
    from longreach.workflows.run import Ending


@Parameter(name="*")
@dataclass(kw_only=True)
class SearchOptions(GateOptions):
    precision: float = 2.0
    "Stop a search when its bounds are within this factor of each other (2 by default)."
    max_length: str | None = None
    "The longest length to try (by default, what the window holds)."
    out: Path | None = None
    "The run's folder (by default, one under runs/)."
    share_context: bool = False
    "Put several problems in one context, so that all but the first are read at the price of cached tokens."
    batch: bool = False
    "Send each round through the service's batch API, at half the price. A round may take up to a day."
    dry_run: bool = False
    "Print what the budget would cost and buy, with no call."
    yes: bool = False
    "Do not ask first where it may cost more than $5."


def search(
    workflow: "Callable[..., Coroutine[Any, Any, Ending]]",
    study: "Study",
    options: SearchOptions,
    kind: str = "reach",
) -> int:
    """Run a search. Its calls depend on its results, so only its budget is known beforehand.

    `kind` is the command's name.
    """
    from longreach.calls.budget import parse_budget
    from longreach.cli.progress import Display
    from longreach.cli.spending import finish_with_spending
    from longreach.study.functions import calls_functions
    from longreach.workflows.api.arguments import goal_of
    from longreach.workflows.api.running import with_default_budget
    from longreach.workflows.blocking import block_on
    from longreach.workflows.outlook import outlook
    from longreach.workflows.questions.orders import announce

    options.check()
    goal = goal_of(options.threshold, options.absolute, options.precision, options.max_length)
    study = study.with_(**{flag: True for flag in ("share_context", "batch") if getattr(options, flag)})
    given, study = study.budget, with_default_budget(study, kind, options.out)
    if options.dry_run:
        with Display() as display:
            announce(study, display)
        print(safe("\n".join([_limit(study)[0], *outlook(study, goal, kind)])))
        return 0
    if not options.yes and can_ask():
        sentence, dear = _limit(study)
        if dear and not (given is not None and parse_budget(given).money) and not confirmed(f"{sentence} Go on?"):
            return 3
    served = calls_functions(study)
    with Display() as display:
        ending = block_on(workflow(study, goal, options.out, display, reuse=options.reuse), calls_functions=served)
    return finish_with_spending(ending, options)


def _limit(study: "Study") -> tuple[str, bool]:
    """Put the budget in words, and tell whether it may cost more than `ASK_ABOVE`."""
    from longreach.calls.budget import parse_budget
    from longreach.workflows.budgets import check_study, reading_price

    assert study.budget is not None
    check_study(study)
    limit = parse_budget(study.budget)
    most = f"It takes at most {limit.format(limit.amount)}"
    if limit.money:
        return f"{most}, replies and thinking included, and often less.", limit.amount > ASK_ABOVE
    dollars = reading_price(study, limit.amount)
    if not dollars:
        return f"{most}{' (the price is unknown)' * (dollars is None)}, and often less.", False
    replies = "Replies and thinking cost more, and only a budget in dollars (--budget 5usd) limits them."
    # Thinking can cost ten times as much as the prompts of a search.
    return f"{most}, which cost about ${dollars:,.2f}. {replies}", 10 * dollars > ASK_ABOVE
