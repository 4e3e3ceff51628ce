"""Runs the queued trials through batch services.

A pass drives every trial as far as the stored replies take it, and sends what they ask for next as
batches. Once those are stored, the next pass replays them and goes on. So a strategy of several
rounds and a judge need nothing special, and a run that was left is taken up like any other pass.
"""

import asyncio
from collections.abc import Iterator, Mapping

from longreach.calls.budget import BudgetReached
from longreach.calls.driver import Driver
from longreach.core.errors import RunStopped
from longreach.core.results import Condition, Trial
from longreach.engine.batch_sender import BatchSender, Deferred
from longreach.engine.rehearsal import still_to_pay
from longreach.engine.scheduler import Scheduler
from longreach.engine.trial import TrialContext, run_trial


async def run_trials(driver: Driver, contexts: Mapping[Condition, TrialContext]) -> RunStopped | None:
    """Returns what stopped the run, if anything did. Batches that an earlier command left are collected first."""
    sender = BatchSender(driver)
    try:
        await sender.collect()
        if not any(client.batched for client in driver.clients.values()):
            return await Scheduler(driver, contexts).run()
        driver.divert = sender.put
        await _Passes(driver, contexts, sender).run()
    except RunStopped as stop:
        return stop
    finally:
        driver.divert = None
    return None


class _Passes:
    def __init__(self, driver: Driver, contexts: Mapping[Condition, TrialContext], sender: BatchSender) -> None:
        self._driver = driver
        self._contexts = contexts
        self._sender = sender
        self._total = sum(driver.store.trials.queued().values())
        self._done: set[int] = set()
        self._deferred = False
        self._stop: RunStopped | None = None

    async def run(self) -> None:
        while len(self._done) < self._total:
            done, self._deferred, self._stop = len(self._done), False, None
            await self._pass()
            if self._stop and not isinstance(self._stop, BudgetReached):
                raise self._stop
            await self._sender.flush()
            await self._sender.collect()
            # Calls cost less than their most, so a budget that ended one pass may allow another.
            if self._stop and not self._deferred and len(self._done) == done:
                raise self._stop

    async def _pass(self) -> None:
        trials = self._affordable()
        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(sum(client.capacity for client in self._driver.clients.values())):
                    group.create_task(self._work(trials))
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    def _affordable(self) -> Iterator[Trial]:
        """A problem goes on only if the budget can see it through under every condition."""
        budget = self._driver.budget
        left = budget.left if budget else 0.0
        for row in self._driver.store.trials.queue():
            trials = [trial for trial in row if trial.id not in self._done]
            if budget and (most := sum(still_to_pay(self._driver, self._contexts[t.condition], t) for t in trials)):
                if most > left:
                    self._stop = self._stop or budget.reached()
                    return
                left -= most
            yield from trials

    async def _work(self, trials: Iterator[Trial]) -> None:
        for trial in trials:
            try:
                record = await run_trial(self._driver, self._contexts[trial.condition], trial)
            except Deferred:
                self._deferred = True
            except BudgetReached as stop:
                self._stop = self._stop or stop
            except RunStopped as stop:
                self._stop = stop
            else:
                self._driver.store.trials.save(record)
                self._done.add(trial.id)
                self._driver.listener.progress("Trials", len(self._done), self._total)
            if self._stop and not isinstance(self._stop, BudgetReached):
                return
            await asyncio.sleep(0)  # A trial that is replayed never waits, and would keep out Ctrl-C.
