"""Runs the queued trials, many at once, a problem at a time.

In that order a run that ends early has the same problems under every condition. Among prompts that
start alike, the first is answered before the rest are sent, so that they find it in the cache.
"""

import asyncio
from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import partial

from longreach.calls.driver import Driver
from longreach.core.errors import RunStopped
from longreach.core.results import Condition, Trial
from longreach.engine.prefixes import SHORTEST_PREFIX, family, opening_filler
from longreach.engine.rehearsal import still_to_pay
from longreach.engine.sharing import group_size
from longreach.engine.trial import TrialContext, run_trial

# For the time left: what a call costs besides its prompt, in tokens.
_CALL_WEIGHT = 300
# Trials that wait for the first of their family take no call's place, up to this many for each call at once.
_LOOK_AHEAD = 6


@dataclass
class _Row:
    """The trials of one problem, or of problems that share contexts, and the most that they can spend."""

    unfinished: int
    most: float


class Scheduler:
    def __init__(self, driver: Driver, contexts: Mapping[Condition, TrialContext]) -> None:
        self._driver = driver
        self._contexts = contexts
        queued = driver.store.trials.queued()
        self._done, self._total = 0, sum(queued.values())
        self._weight_done, self._weight = 0, sum(_weight(c) * count for c, count in queued.items())
        shared = [len(contexts[c].setup.shared_layouts) for c in queued if c.share_context]
        self._problems_in_a_row = max(map(group_size, shared), default=1)
        capacity = sum(client.capacity for client in driver.clients.values())
        self._working = asyncio.Semaphore(capacity)
        self._most_open = capacity * _LOOK_AHEAD
        self._open = 0
        self._promised = 0.0
        self._changed = asyncio.Event()
        self._stop: Exception | None = None

    async def run(self) -> RunStopped | None:
        """Returns what stopped the run, if anything did. Calls in flight are stored first."""
        if not self._total:
            return None
        self._report()
        try:
            async with asyncio.TaskGroup() as group:
                for trials in self._driver.store.trials.queue(self._problems_in_a_row):
                    if self._stop or not (row := await self._admit(trials)):
                        break
                    for members in self._families(trials):
                        while self._open >= self._most_open:
                            await self._change()
                        self._open += len(members)
                        first = group.create_task(self._work(members[0], row, None))
                        # A model in this process finds common starts among the calls that it holds.
                        local = self._contexts[members[0].condition].target.client.info.local
                        for trial in members[1:]:
                            group.create_task(self._work(trial, row, None if local else first))
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        if self._stop and not isinstance(self._stop, RunStopped):
            raise self._stop
        return self._stop if isinstance(self._stop, RunStopped) else None

    def _families(self, trials: list[Trial]) -> list[list[Trial]]:
        """Trials whose prompts start alike, the one with the longest common start first."""
        families: dict[Hashable, list[Trial]] = defaultdict(list)
        for trial in trials:
            c = trial.condition
            if slot := self._contexts[c].shared_context(trial):
                families[c.model, c.task, c.settings, c.filler, c.length, c.strategy, slot].append(trial)
            else:
                families[family(trial) if opening_filler(trial) >= SHORTEST_PREFIX else trial.id].append(trial)
        return [sorted(members, key=opening_filler, reverse=True) for members in families.values()]

    async def _admit(self, trials: list[Trial]) -> _Row | None:
        """A problem starts only if the budget can see it through under every condition."""
        budget = self._driver.budget
        if not budget:
            return _Row(len(trials), 0)
        most = sum(still_to_pay(self._driver, self._contexts[t.condition], t) for t in trials)
        while self._promised + most > budget.left:
            if not self._open:
                self._stop = self._stop or budget.reached()
                return None
            await self._change()
        self._promised += most
        return _Row(len(trials), most)

    async def _work(self, trial: Trial, row: _Row, after: asyncio.Task[None] | None) -> None:
        try:
            if after:
                await asyncio.wait([after])
            async with self._working:
                if self._stop:
                    return
                record = await run_trial(self._driver, self._contexts[trial.condition], trial)
                await self._driver.commits.write(partial(self._driver.store.trials.save, record))
            self._done += 1
            self._weight_done += _weight(trial.condition)
            self._report()
        except Exception as stop:  # Raising it here would abandon the calls in flight, which are paid for.
            self._stop = self._stop or stop
        finally:
            self._open -= 1
            row.unfinished -= 1
            if not row.unfinished:
                self._promised = self._promised - row.most if self._open else 0.0
            self._changed.set()

    async def _change(self) -> None:
        self._changed.clear()
        await self._changed.wait()

    def _report(self) -> None:
        self._driver.listener.progress("Trials", self._done, self._total, self._weight_done / self._weight)


def _weight(condition: Condition) -> int:
    return condition.length + _CALL_WEIGHT
