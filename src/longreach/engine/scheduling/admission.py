"""Lets a problem start only if the budget can see it through under every condition, so that samples stay equal."""

from collections.abc import Mapping, Sequence

from longreach.calls.driver import Driver
from longreach.core.results import Condition, Trial
from longreach.engine.trials.rehearsal import calls_still_to_pay, most_of
from longreach.engine.trials.running import TrialContext


class Admission:
    """In a pass that gathers batches, trials end before their later rounds are paid for, so promises are kept."""

    def __init__(self, driver: Driver, contexts: Mapping[Condition, TrialContext]) -> None:
        self._driver = driver
        self._contexts = contexts
        self._promised = 0.0
        self._left_at_start = driver.budget.left if driver.budget and driver.sender.divert else None

    def price(self, trials: Sequence[Trial]) -> float:
        """Return what the trials' calls that are not stored can take from the budget."""
        budget = self._driver.budget
        if not budget:
            return 0
        return most_of(calls_still_to_pay(self._driver.store, self._contexts, trials), budget.limit)

    def has_room(self, price: float) -> bool:
        budget = self._driver.budget
        if not (budget and price):
            return True
        return self._promised + price <= (budget.left if self._left_at_start is None else self._left_at_start)

    def promise(self, price: float) -> None:
        self._promised += price

    def release(self, price: float) -> None:
        if self._left_at_start is None:
            self._promised = max(self._promised - price, 0)
