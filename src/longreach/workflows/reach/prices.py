"""What trials will take from a run's budget, and what they took. Amounts are in the budget's unit."""

from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from typing import NamedTuple

from longreach.calls.budget import Budget, parse_budget
from longreach.core.calls import Usage
from longreach.core.errors import InputError
from longreach.core.listener import Quiet
from longreach.core.results import Condition, Trial
from longreach.engine.rehearsal import most_of
from longreach.engine.session import Session
from longreach.models.prices import cost
from longreach.study.definition import Study
from longreach.study.model_names import resolve_models
from longreach.study.plan import plan_grids
from longreach.workflows.questions.orders import order_for_run, placeholders

_TYPICAL_PROMPT = 10_000
_TRIED = 8


class Price(NamedTuple):
    #: For the prompts alone, with replies of the usual length, and at worst.
    reading: float
    usual: float
    most: float


def budget_of(session: Session) -> Budget:
    assert session.driver.budget, "searches always have a budget"
    return session.driver.budget


def spent_on(session: Session, trials: Iterable[Trial]) -> float:
    limit = budget_of(session).limit
    return sum(limit.of(trial.input_tokens, trial.cost) for trial in trials)


async def price_of(session: Session, condition: Condition, trials: Sequence[Trial], number: int = 0) -> Price:
    """The price of one trial. `trials` tell how long this model's replies to this task are."""
    limit = budget_of(session).limit
    alike = [t for t in trials if (t.condition.model, t.condition.task) == (condition.model, condition.task)]
    reply = sum(t.output_tokens for t in alike) // max(sum(t.calls for t in alike), 1)
    # A problem whose evidence does not fit the length makes no call, and says nothing of the others' price.
    for other in range(number, number + _TRIED):
        if calls := await session.rehearse(condition, other):
            break
    reading, usual = (
        sum(limit.of(call.tokens, call.target.client.cost(Usage(call.tokens, output))) for call in calls)
        for output in (0, reply)
    )
    return Price(reading, usual, most_of(calls, limit))


def affordable(session: Session, prices: Sequence[Price], allowance: float, wanted: int) -> int:
    """How many problems, up to `wanted`, can each be run at all of these prices, with none left half done."""
    return affordable_in_order(session, [prices] * wanted, allowance)


def affordable_in_order(session: Session, problems: Sequence[Sequence[Price]], allowance: float) -> int:
    """Count the problems, each given as the prices of its trials, that can be run from the first on."""
    spent, left = 0.0, budget_of(session).left
    for done, prices in enumerate(problems):
        usual, most = sum(price.usual for price in prices), sum(price.most for price in prices)
        # The engine starts a problem only while the budget holds the most that it could take.
        if usual and (spent + usual > allowance or spent * 1.05 + most > left):
            return done
        spent += usual
    return len(problems)


def budget_in_dollars(study: Study) -> float | None:
    """What reading a budget's prompt tokens would cost, shared equally among the models; None where that is unknown."""
    assert study.budget is not None
    limit, study = parse_budget(study.budget), resolve_models(study)
    order = order_for_run(study, None, Quiet())
    with placeholders(order) if order else nullcontext(study) as complete:
        plan_grids(complete)
    if not study.model:
        raise InputError("No model is named; give --model, as in --model openai/gpt-6-luna.")
    if limit.money:
        return limit.amount
    specs = [study.models[label] for label in study.model]
    rates = [0.0 if spec.provider == "hf" else cost(spec, Usage(_TYPICAL_PROMPT, 0)) for spec in specs]
    return None if None in rates else sum(filter(None, rates)) / len(rates) * limit.amount / _TYPICAL_PROMPT
