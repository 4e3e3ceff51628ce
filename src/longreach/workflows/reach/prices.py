"""What trials will take from a run's budget, and what they took. Amounts are in the budget's unit."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from longreach.analysis.cells import grouped
from longreach.analysis.intervals import Ints
from longreach.calls.budget import Budget
from longreach.core.results import Condition, Trial
from longreach.engine.rehearsal import Expected, in_shared_context, most_of
from longreach.engine.session import Session

_TRIED = 8
#: A server that caches at all caches a context of this length.
_SURELY_CACHED = 2_000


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
    """Price one trial. `trials` tell how long this model's replies are, and how much its server caches."""
    return _price(session, await _calls(session, condition, number), condition, trials)


async def context_prices(session: Session, sample: Condition, lengths: Ints, trials: Sequence[Trial]) -> list[Price]:
    """Price one context of each length, with all the trials that share it, by scaling the calls of `sample`.

    Each length is priced at its own rate, since many services charge more for every token of a long prompt.
    """
    calls, prices = await _calls(session, sample, 0), []
    for length in lengths.tolist():
        own = replace(sample, length=length)
        scaled = [
            Expected(c.target, c.role, c.tokens * length // sample.length, c.max_tokens) if c.role == "subject" else c
            for c in calls
        ]
        size = context_size(session, own)
        each = [in_shared_context(scaled, length, first=not place) for place in range(size)] if size > 1 else [scaled]
        prices.append(Price(*map(sum, zip(*(_price(session, one, own, trials) for one in each), strict=True))))
    return prices


def context_size(session: Session, condition: Condition) -> int:
    """Count the problems that stand in one context of this condition."""
    if not condition.share_context:
        return 1
    return session.prompter.sharing(session.setup(condition)).size(condition.length)


async def _calls(session: Session, condition: Condition, number: int) -> list[Expected]:
    # A problem whose evidence does not fit the length makes no call, and says nothing of the others' price.
    for other in range(number, number + _TRIED):
        if calls := await session.rehearse(condition, other):
            break
    return calls


def _price(session: Session, calls: list[Expected], condition: Condition, trials: Sequence[Trial]) -> Price:
    limit = budget_of(session).limit
    alike = [t for t in trials if (t.condition.model, t.condition.task) == (condition.model, condition.task)]
    reply = sum(t.output_tokens for t in alike) // max(sum(t.calls for t in alike), 1)
    hits = cache_hit_rate(alike) if condition.share_context else 0
    reading = sum(limit.of(call.tokens, call.cost(0, hits)) for call in calls)
    usual = sum(limit.of(call.tokens, call.cost(reply * (call.role == "subject"), hits)) for call in calls)
    return Price(reading, usual, most_of(calls, limit))


def cache_hit_rate(trials: Sequence[Trial]) -> float:
    """Of the tokens that shared contexts could have had from the server's cache, the share that it reported so."""
    shared = (t for t in trials if t.shared_context and t.condition.length >= _SURELY_CACHED)
    contexts = grouped(shared, lambda trial: (trial.condition, trial.shared_context)).values()
    possible = sum(trial.input_tokens for members in contexts for trial in members[1:])
    cached = sum(trial.cached_tokens for members in contexts for trial in members)
    return min(cached / possible, 1.0) if possible else 1.0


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
