"""Default budgets, and what a budget or a run may cost in dollars, for the user to agree to."""

import math
from collections.abc import Sequence
from dataclasses import replace

from longreach.calls.calibration import greet
from longreach.calls.driver import Driver
from longreach.calls.embedding import embedding_price
from longreach.core.calls import Usage
from longreach.core.listener import Listener, Quiet
from longreach.models.prices import cost
from longreach.store.run import Store
from longreach.study.models import ModelPlan
from longreach.study.plan import Plan
from longreach.workflows.blocking import block_on

_TYPICAL_PROMPT = 10_000
# A default budget in dollars pays for its prompt tokens, and for replies that cost this share of them.
REPLIES_SHARE = 0.25
#: A profile's default for one model: so many windows of prompt tokens, within these limits, at most for these dollars.
_WINDOWS, _FEWEST_TOKENS, _MOST_TOKENS, MOST_DOLLARS = 80, 1_000_000, 20_000_000, 25
_UNKNOWN_WINDOW = 125_000
#: Each command's default, as a share of a profile's.
_SHARES = {"profile": 1.0, "reach": 0.5, "decide": 1.0}


def with_search_budget(plan: Plan) -> Plan:
    """Give a search that has no budget a default that suits each model's window and price.

    The default is in dollars where every price is known, since only then does it limit replies and thinking too.
    """
    models = plan.models
    if models.budget is not None or not plan.job:
        return plan
    share, windows = _SHARES[plan.job["kind"]], [n or _UNKNOWN_WINDOW for n in model_windows(models).values()]
    tokens = int(share * sum(min(max(_WINDOWS * n, _FEWEST_TOKENS), _MOST_TOKENS) for n in windows))
    prices = [embedding_price(models.embedder, 1), *(cost(spec, Usage(1, 1)) for spec in models.specs.values())]
    if None not in prices and (dollars := reading_price(models, models.subjects, tokens)):
        dollars = min(dollars * (1 + REPLIES_SHARE), share * MOST_DOLLARS * len(windows))
        digits = 1 - math.floor(math.log10(dollars))
        return plan.with_budget(f"{round(dollars, digits):.{max(digits, 2)}f}usd")
    return plan.with_budget(int(float(f"{tokens:.2g}")))


def model_windows(models: ModelPlan) -> dict[str, int | None]:
    """Ask for the window of each model under test, with no paid call."""

    async def ask() -> dict[str, int | None]:
        with Store.scratch() as store:
            async with Driver(replace(models, budget=None), store, Quiet(), dry=True) as driver:
                return {label: (await driver.open(label)).client.info.window for label in models.subjects}

    return block_on(ask())


def reading_price(models: ModelPlan, labels: Sequence[str], tokens: float) -> float | None:
    """Return what so many prompt tokens cost, shared equally among these models; None where a price is unknown."""
    rates = [cost(models.specs[label], Usage(_TYPICAL_PROMPT, 0)) for label in labels]
    return None if None in rates else sum(filter(None, rates)) / len(rates) * tokens / _TYPICAL_PROMPT


async def greet_models(plan: Plan, listener: Listener) -> None:
    """Make each model's first short call in the run's folder, so that an estimate knows which models think."""
    with Store.write(plan.folder) as store:
        async with Driver(plan.models, store, listener) as driver:
            for label in plan.models.specs:
                await greet(driver, await driver.open(label))
