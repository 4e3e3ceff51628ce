"""A limit on what a run may spend, counting the calls in flight."""

import asyncio
import re
from collections.abc import Iterable
from dataclasses import dataclass

from longreach.core.errors import InputError, RunStopped
from longreach.core.lengths import parse_tokens
from longreach.store.calls import Spending

_MONEY = re.compile(r"\$ ?([0-9]{1,9}(?:\.[0-9]{1,9})?)|([0-9]{1,9}(?:\.[0-9]{1,9})?) ?(?:usd|\$)", re.IGNORECASE)


class BudgetReached(RunStopped):
    pass


@dataclass(frozen=True)
class Limit:
    amount: float
    #: US dollars if true, prompt tokens if not.
    money: bool

    def of(self, tokens: float, cost: float | None) -> float:
        """What a call counts for."""
        return (cost or 0.0) if self.money else tokens

    def part(self, share: float) -> str | int:
        """A share of it, as a study's `budget`."""
        return f"{self.amount * share:.6f}usd" if self.money else max(int(self.amount * share), 100)

    def format(self, amount: float) -> str:
        return (
            f"${amount:,.{2 if amount >= 0.1 or not amount else 4}f}" if self.money else f"{amount:,.0f} prompt tokens"
        )


def parse_budget(text: str | int) -> Limit:
    if money := _MONEY.fullmatch(str(text).strip()):
        return Limit(float(money[1] or money[2]), money=True)
    try:
        tokens = parse_tokens(text)
    except InputError:
        tokens = 0
    if tokens < 100:
        raise InputError(f"Bad budget {str(text)!r}: write money as in 20usd, or prompt tokens as in 5M.")
    return Limit(tokens, money=False)


class Budget:
    def __init__(self, limit: Limit, spending: Iterable[Spending] = ()) -> None:
        self.limit = limit
        self.spent = sum(limit.of(row.prompt_tokens, row.cost) for row in spending)
        self._held = 0.0
        self._holders = 0
        self._settled = asyncio.Event()

    @property
    def left(self) -> float:
        return self.limit.amount - self.spent

    def reached(self, needed: float) -> BudgetReached:
        limit = self.limit
        return BudgetReached(
            f"The budget of {limit.format(limit.amount)} allows no more ({limit.format(self.spent)} spent by the whole "
            f"run, and the next step may take {limit.format(needed)}). Give a larger --budget to go on."
        )

    async def hold(self, most: float) -> None:
        """Set aside the most that a call can cost, waiting for calls in flight to turn out cheaper."""
        while self._held + most > self.left:
            if not self._holders:
                raise self.reached(most)
            self._settled.clear()
            await self._settled.wait()
        self._held += most
        self._holders += 1

    def settle(self, most: float, spent: float) -> None:
        self.spent += spent
        self._holders -= 1
        self._held = self._held - most if self._holders else 0.0
        self._settled.set()
