"""Runs the queued trials, many at once, a problem at a time.

In that order, a run that ends early has the same problems under every condition. There are three exceptions:

- A model's shortest trial goes first and alone, so that its reply can show trouble before a long prompt is paid for.
- Among prompts that start alike, the first is answered before the rest are sent, so that they find it in the cache.
- Lengths that the server has failed on and never answered go last, shortest first, since they may bring it down.
"""

import asyncio
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby, islice

from longreach.calls.client import ModelClient
from longreach.calls.driver import Driver
from longreach.core.errors import RunStopped
from longreach.core.results import Condition, Trial
from longreach.engine.scheduling.admission import Admission
from longreach.engine.scheduling.batch_sender import Deferred
from longreach.engine.scheduling.prefixes import SHORTEST_PREFIX, context_writer, family, opening_filler
from longreach.engine.trials.running import TrialContext, run_trial

# For the time left: what a call costs besides its prompt, in tokens.
_CALL_WEIGHT = 300
# Trials that wait for the first of their family take no call's place, up to this many for each call at once.
_LOOK_AHEAD = 6
# If this many of a model's first trials are all cut off, its others would be too.
_FIRST_TRIALS = 4


@dataclass
class _Row:
    """The trials of one problem, or of problems that share contexts, and what the budget has promised them."""

    unfinished: int
    price: float
    may_postpone: bool


class Scheduler:
    def __init__(self, driver: Driver, contexts: Mapping[Condition, TrialContext]) -> None:
        self._driver = driver
        self._contexts = contexts
        queued = driver.store.trials.queued()
        #: The status of each trial that has ended, by its id.
        self.ended: dict[int, str] = {}
        #: The number of trials that the last pass left waiting for a batch.
        self.deferred = 0
        self._total = sum(queued.values())
        self._weight_done, self._weight = 0, sum(_weight(c) * count for c, count in queued.items())
        self._models = list(dict.fromkeys(condition.model for condition in queued))
        capacity = sum(client.capacity for client in driver.clients.values())
        self._working = asyncio.Semaphore(capacity)
        # A server keeps few prompts, so no more families are under way than it takes calls at once.
        self._lanes = {label: asyncio.Semaphore(client.capacity) for label, client in driver.clients.items()}
        self._most_open = capacity * _LOOK_AHEAD
        self._open = 0
        self._postponed: dict[Condition, list[Trial]] = defaultdict(list)
        self._changed = asyncio.Event()
        self._stop: Exception | None = None

    @property
    def finished(self) -> bool:
        return len(self.ended) >= self._total

    async def run(self) -> RunStopped | None:
        """Make one pass over the queue. Returns what stopped it, if anything did; calls in flight are stored first."""
        if self.finished:
            return None
        self._admission, self._stop, self.deferred = Admission(self._driver, self._contexts), None, 0
        self._postponed.clear()
        self._report()
        for model in self._models:
            await self._try_first_trials(self._driver.clients[model])
        await self._run_rows(self._queued_rows(), may_postpone=True)
        late = sorted((t for trials in self._postponed.values() for t in trials), key=lambda t: (_length(t), t.problem))
        for _, trials in groupby(late, _length):
            await self._run_rows(self._joined([trial] for trial in trials))
        if self._stop and not isinstance(self._stop, RunStopped):
            raise self._stop
        return self._stop

    async def _try_first_trials(self, client: ModelClient) -> None:
        """Run a model's shortest trials one by one until one has an answer, and stop the run if none has."""
        if client.observed.gives_answers or client.info.local or client.batched:
            return
        cut_off = 0
        for row in islice(self._driver.store.trials.queue(), _FIRST_TRIALS):
            own = [trial for trial in row if trial.condition.model == client.label]
            if not own or not self._admission.has_room(self._admission.price(row)):
                return
            await self._run_rows([[first := min(own, key=_length)]])
            status = self.ended.get(first.id)
            if status != "cut_off":
                client.observed.update(gives_answers=status in ("scored", "unjudged"))
                return
            cut_off += 1
        if cut_off == _FIRST_TRIALS:
            self._stop = RunStopped(
                f"{client.label}: the output limit ended its first {cut_off} trials before any answer, so longer "
                "prompts were not paid for. Start a new run (--out) with a higher --max-tokens or, if the model "
                "thinks, with a higher --thinking-tokens or a lower --effort."
            )

    def _queued_rows(self) -> Iterator[list[Trial]]:
        for row in self._joined(self._driver.store.trials.queue()):
            for condition in [condition for condition in self._postponed if not self._risky(condition)]:
                yield from ([trial] for trial in self._postponed.pop(condition))
            if trials := [trial for trial in row if trial.id not in self.ended]:
                yield trials

    def _joined(self, rows: Iterable[list[Trial]]) -> Iterator[list[Trial]]:
        """Join the trials of each problem, given in order, with those of the problems that share its contexts."""
        joined: list[Trial] = []
        last = -1
        for row in rows:
            if joined and row[0].problem > last:
                yield joined
                joined = []
            joined += row
            contexts = (self._contexts[t.condition].shared_context(t) for t in row if t.id not in self.ended)
            last = max(last, row[0].problem, *(max(shared.members) for shared in contexts if shared))
        if joined:
            yield joined

    async def _run_rows(self, rows: Iterable[list[Trial]], *, may_postpone: bool = False) -> None:
        try:
            async with asyncio.TaskGroup() as group:
                for trials in rows:
                    if self._stop or not (row := await self._admit(trials, may_postpone)):
                        break
                    for members in self._families(trials):
                        while self._open >= self._most_open:
                            await self._change()
                        self._open += len(members)
                        group.create_task(self._run_family(members, row))
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    async def _run_family(self, members: list[Trial], row: _Row) -> None:
        client = self._contexts[members[0].condition].target.client
        async with self._lanes[client.label]:
            # A model in this process finds common starts among the calls that it holds.
            if not client.info.local:
                await self._work(members.pop(0), row)
            await asyncio.gather(*(self._work(trial, row) for trial in members))

    def _families(self, trials: list[Trial]) -> list[list[Trial]]:
        """Group the trials whose prompts start alike, and put the one with the longest common start first."""
        families: dict[Hashable, list[Trial]] = defaultdict(list)
        conditions = {trial.condition for trial in trials}
        for trial in trials:
            if slot := self._contexts[trial.condition].shared_context(trial):
                c = context_writer(trial.condition, conditions)
                families[c.model, c.task, c.settings, c.filler, c.strategy, slot].append(trial)
            else:
                families[family(trial) if opening_filler(trial) >= SHORTEST_PREFIX else trial.id].append(trial)
        return [sorted(members, key=_precedence, reverse=True) for members in families.values()]

    async def _admit(self, trials: list[Trial], may_postpone: bool) -> _Row | None:
        price = self._admission.price(trials)
        while not self._admission.has_room(price):
            if not self._open:
                assert self._driver.budget
                self._stop = self._stop or self._driver.budget.reached(price)
                return None
            await self._change()
        self._admission.promise(price)
        return _Row(len(trials), price, may_postpone)

    def _risky(self, condition: Condition) -> bool:
        size = self._driver.clients[condition.model].observed.unanswered_size
        return size is not None and condition.length >= 0.9 * size

    async def _work(self, trial: Trial, row: _Row) -> None:
        try:
            async with self._working:
                if self._stop:
                    return
                if row.may_postpone and self._risky(trial.condition):
                    self._postponed[trial.condition].append(trial)
                    return
                record = await run_trial(self._driver, self._contexts[trial.condition], trial)
                self._driver.store.trials.save(record)
            self.ended[trial.id] = record.trial.status
            self._weight_done += _weight(trial.condition)
            self._report()
        except Deferred:
            self.deferred += 1
        except Exception as stop:  # Raising it here would abandon the calls in flight, which are paid for.
            self._stop = self._stop or stop
        finally:
            self._open -= 1
            row.unfinished -= 1
            if not row.unfinished:
                self._admission.release(row.price)
            self._changed.set()

    async def _change(self) -> None:
        self._changed.clear()
        await self._changed.wait()

    def _report(self) -> None:
        self._driver.listener.progress("Trials", len(self.ended), self._total, self._weight_done / self._weight)


def _precedence(trial: Trial) -> tuple[bool, float]:
    condition = trial.condition
    return condition.is_direct, condition.length if condition.share_context else opening_filler(trial)


def _length(trial: Trial) -> int:
    return trial.condition.length


def _weight(condition: Condition) -> int:
    return condition.length + _CALL_WEIGHT
