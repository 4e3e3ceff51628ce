"""Runs the queued trials, directly or through batch services.

With batches, a pass drives every trial as far as the stored replies take it, and sends what the trials ask for next.
Once those replies are stored, the next pass replays them and goes on. So a strategy of several rounds and a judge need
nothing special, and a run that was left is taken up like any other pass.
"""

from collections.abc import Mapping

from longreach.calls.budget import BudgetReached
from longreach.calls.driver import Driver
from longreach.core.errors import RunStopped
from longreach.core.results import Condition
from longreach.engine.scheduling.batch_sender import BatchSender
from longreach.engine.scheduling.scheduler import Scheduler
from longreach.engine.trials.running import TrialContext


async def run_trials(driver: Driver, contexts: Mapping[Condition, TrialContext]) -> RunStopped | None:
    """Returns what stopped the run, if anything did. Batches that an earlier command left are collected first."""
    sender = BatchSender(driver)
    try:
        await sender.collect()
        scheduler = Scheduler(driver, contexts)
        if not any(client.batched for client in driver.clients.values()):
            return await scheduler.run()
        driver.sender.divert = sender.put
        while not scheduler.finished:
            ended = len(scheduler.ended)
            stop = await scheduler.run()
            if stop and not isinstance(stop, BudgetReached):
                return stop
            await sender.flush()
            await sender.collect()
            # Calls cost less than their most, so a budget that ended one pass may allow another.
            if stop and not scheduler.deferred and len(scheduler.ended) == ended:
                return stop
    except RunStopped as stopped:
        return stopped
    finally:
        driver.sender.divert = None
    return None
