"""Charges each request to the budget before it is sent, and records what it really cost."""

from dataclasses import replace
from typing import NamedTuple

from longreach.calls.budget import Budget, parse_budget
from longreach.calls.client import ModelClient
from longreach.calls.target import Target
from longreach.core.calls import Reply, Request, Usage
from longreach.store.calls import CallKey
from longreach.store.run import Store

# No server has a window this small, so a lower count of a longer prompt is not a count of what was read.
_SMALLEST_WINDOW = 64
# In a shorter prompt, a fixed addition such as a hidden system prompt would pass for a large ratio.
_LONG_ENOUGH_FOR_A_RATIO = 500


class Charge(NamedTuple):
    """What a request counts for in a budget: prompt tokens, and US dollars where the price is known."""

    tokens: int
    cost: float | None


FREE = Charge(0, 0.0)


class Hold(NamedTuple):
    """A stored charge for a request in flight. If the process dies, the charge stands."""

    row: int
    most: Charge


class Ledger:
    def __init__(self, store: Store, budget: str | int | None) -> None:
        self.store = store
        self.budget = None if budget is None else Budget(parse_budget(budget), store.calls.spending())

    async def reserve(self, most: Charge) -> None:
        """Wait until the budget has room for a charge, or raise `BudgetReached`. Follow it with `settle`."""
        if self.budget:
            await self.budget.hold(self.budget.limit.of(*most))

    def settle(self, most: Charge, charge: Charge) -> None:
        if self.budget:
            self.budget.settle(self.budget.limit.of(*most), self.budget.limit.of(*charge))

    def correct(self, charged: Charge, charge: Charge) -> None:
        """Replace a charge that was already settled, as that of a batched call is when its reply comes."""
        if self.budget:
            self.budget.spent += self.budget.limit.of(*charge) - self.budget.limit.of(*charged)

    def credit(self, client: ModelClient, cached_tokens: int) -> None:
        """Give back to a budget in tokens what so many of them saved by being cached."""
        if self.budget and not self.budget.limit.money:
            self.budget.spent -= client.saved_tokens(cached_tokens)

    async def hold(self, key: CallKey, request: Request, most: Charge) -> Hold:
        await self.reserve(most)
        try:
            return Hold(self.store.calls.hold(key, request, *most), most)
        except BaseException:
            self.settle(most, FREE)
            raise

    def fail(self, hold: Hold, *, billable: bool) -> None:
        """End a request that brought no reply. One that may have been billed keeps counting for its most."""
        self.settle(hold.most, hold.most if billable else FREE)
        if not billable:
            self.store.calls.release(hold.row)

    def record(self, hold: Hold, reply: Reply, charge: Charge, *, replay: bool) -> None:
        self.settle(hold.most, charge)
        self.store.calls.settle(hold.row, reply, *charge, replay=replay)


def most_for(request: Request, target: Target, *, batch: bool) -> Charge:
    """Return the most that a request, with its room for thinking already set, can be billed."""
    thinking = max(request.thinking_tokens, target.client.info.thinking_tokens)
    return Charge(*target.most(request.tokens, request.max_tokens, batch=batch, thinking=thinking))


def billed(reply: Reply, request: Request, most: Charge, client: ModelClient, *, batch: bool) -> tuple[Reply, Charge]:
    """Price a reply as it came from the service. Without usable counts, it is charged the most that it can cost."""
    usage = reply.usage
    if reply.failure and usage.prompt is None and not reply.billable:
        return replace(reply, cost=0.0), FREE
    counted = usage.prompt or 0
    if client.observed.unusable_counts or counted < min(_SMALLEST_WINDOW, request.tokens / 4):
        counted, usage = 0, replace(usage, prompt=None)
    cost = client.cost(usage, batch=batch) if reply.cost is None else reply.cost
    return replace(reply, cost=cost), Charge(counted or most.tokens, most.cost if cost is None else cost)


def learn_billing(reply: Reply, request: Request, most: Charge, client: ModelClient, *, batch: bool) -> None:
    """Reserve more for later calls where this priced reply was billed beyond what had been reserved for it."""
    observed, prompt, output = client.observed, reply.usage.prompt or 0, reply.usage.output or 0
    room = max(request.thinking_tokens, client.info.thinking_tokens)
    beyond = output - client.spec.most_output(request.max_tokens + room)
    observed.update(longest_output=max(observed.longest_output, output))
    observed.update(caches=observed.caches or reply.usage.cache_read > max(prompt / 2, _LONG_ENOUGH_FOR_A_RATIO))
    if client.info.pipeline and reply.cost is not None and not reply.failure:
        observed.update(dearest_call=max(observed.dearest_call or 0.0, reply.cost))
    if beyond > max(observed.extra_output / 2, 2):  # Thinking varies, so twice the most seen is allowed for.
        observed.update(extra_output=2 * beyond)
    if prompt > most.tokens and not observed.unusable_counts:
        if request.tokens < _LONG_ENOUGH_FOR_A_RATIO:
            observed.update(extra_prompt=max(observed.extra_prompt, prompt - request.tokens))
        else:
            observed.update(prompt_ratio=max(observed.prompt_ratio, 1.05 * prompt / request.tokens))
    listed = client.cost(Usage(prompt, output), batch=batch)
    if prompt and listed and reply.cost and reply.cost > 1.001 * listed and not reply.usage.cache_write:
        observed.update(price_ratio=max(observed.price_ratio, round(reply.cost / listed, 3) + 0.001))
