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
    dry_run: bool = False
    "Print what the budget would cost, with no call."
    yes: bool = False
    "Do not ask first where it may cost more than $5."


def search(workflow: "Callable[..., Coroutine[Any, Any, Ending]]", study: "Study", options: SearchOptions) -> int:
    """The study has a budget. Its calls depend on its results, so only that limit is known beforehand."""
    import asyncio

    from longreach.cli.ending import finish
    from longreach.cli.progress import Display
    from longreach.core.lengths import parse_tokens
    from longreach.workflows.reach.search import Goal

    options.check()
    longest = None if options.max_length is None else parse_tokens(options.max_length, "--max-length")
    goal = Goal(options.share, options.absolute, options.precision, longest)
    if options.dry_run:
        print(safe(_limit(study)[0]))
        return 0
    if not options.yes and can_ask():
        sentence, dear = _limit(study)
        if dear and not confirmed(f"{sentence} Go on?"):
            return 3
    with Display() as display:
        ending = asyncio.run(workflow(study, goal, options.out, display))
    return finish(ending, options)


def _limit(study: "Study") -> tuple[str, bool]:
    """The budget in words, and whether it may cost more than its owner thinks."""
    from longreach.calls.budget import parse_budget
    from longreach.workflows.reach.prices import budget_in_dollars

    assert study.budget is not None
    limit, dollars = parse_budget(study.budget), budget_in_dollars(study)
    price = "the price is unknown" if dollars is None else f"about ${dollars:,.2f} before replies"
    sentence = f"It takes at most {limit.format(limit.amount)}{'' if limit.money else f' ({price})'}, and often less."
    return sentence, not limit.money and (dollars or 0) > ASK_ABOVE
