"""Gathers calls into batches, sends each batch once, and stores its replies."""

import asyncio
import math
import time
import uuid
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from longreach.calls.client import UnusableReply
from longreach.calls.driver import Driver
from longreach.calls.ledger import FREE, Charge, most_for
from longreach.calls.target import Target
from longreach.core.calls import Reply, Request
from longreach.core.errors import RunStopped
from longreach.models.base import CallError
from longreach.models.batches import Batches, Ended, Gone, Refused, batches_for
from longreach.models.retrying import retried, time_limit
from longreach.store.batches import Held, OpenBatch, OpenBatches
from longreach.store.calls import CallKey

T = TypeVar("T")

_TRANSFER_SECONDS = 3600
_POLL_SECONDS = (0.25, 60.0)
# How long after its upload a batch may take to show in the service's list.
_LISTING_SECONDS = 10.0
# Each attempt may take a day.
_MOST_ATTEMPTS = 4


class Deferred(Exception):
    """The call's reply will come with a batch."""


@dataclass
class _Pile:
    """A batch in the making."""

    tag: str = field(default_factory=lambda: uuid.uuid4().hex)
    calls: list[Held] = field(default_factory=list)
    lines: list[bytes] = field(default_factory=list)
    size: int = 0


class BatchSender:
    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self.open = OpenBatches(driver.store)
        self._piles: dict[str, _Pile] = defaultdict(_Pile)
        self._piling = asyncio.Lock()
        self._asked: set[tuple[CallKey, str]] = set()
        self._attempts: Counter[tuple[CallKey, str]] = Counter()
        # The store does not replay an error, and this command must not send its call for ever.
        self._errors: dict[tuple[CallKey, str], Reply] = {}
        # By model: tokens sent in this pass, those that the service took, and those that its queue is thought to hold.
        self._sent: Counter[str] = Counter()
        self._taken: Counter[str] = Counter()
        self._room: dict[str, float] = {}

    async def put(self, key: CallKey, request: Request, target: Target) -> Reply:
        """Raises `Deferred`, unless the call has already failed or no batch can hold it."""
        name, label = (key, request.digest), key.model
        if name in self._errors:
            return self._errors[name]
        tokens, cost = most = most_for(request, target, batch=True)
        service = self._service(label)
        async with self._piling:
            crowded = self._sent[label] and self._sent[label] + tokens > self._room.get(label, math.inf)
            if name in self._asked or crowded:
                raise Deferred
            pile = self._piles[label]
            line = service.line(f"{pile.tag}_{len(pile.lines)}", request)
            if len(line) >= service.max_bytes:
                return Reply(failure="skipped", reason="the request has more bytes than a batch may hold")
            if pile.size + len(line) >= service.max_bytes or len(pile.lines) >= service.max_requests:
                await self._submit(label)
                pile = self._piles[label]
                line = service.line(f"{pile.tag}_0", request)
            await self._driver.ledger.reserve(most)
            self._driver.ledger.settle(most, most)  # Until the batch is back.
            pile.calls.append(Held(key, request, tokens, cost))
            pile.lines.append(line)
            pile.size += len(line) + 1
            self._sent[label] += tokens
            self._asked.add(name)
        raise Deferred

    async def flush(self) -> None:
        for label in [label for label, pile in self._piles.items() if pile.lines]:
            await self._submit(label)

    async def collect(self) -> None:
        """Wait for every open batch of the study's models, and store what it brought."""
        waiting = [batch for batch in self.open.all() if batch.model in self._driver.clients]
        if not waiting:
            return
        listener, total = self._driver.listener, sum(len(batch.holds) for batch in waiting)
        listener.say(
            f"Waiting for {total:,} batched {'call' if total == 1 else 'calls'}, which may take a day. "
            "It is safe to leave with Ctrl-C: `longreach resume` collects them."
        )
        pause, longest = _POLL_SECONDS
        strangers: set[str] = set()
        stops: list[RunStopped] = []
        while True:
            for batch in list(waiting):
                if (ended := await self._look(batch, strangers)) is not None:
                    stops += self._store(batch, ended, await self._driver.open(batch.model))
                    waiting.remove(batch)
            listener.progress("Batched calls", total - sum(len(batch.holds) for batch in waiting), total)
            if not waiting:
                break
            await asyncio.sleep(pause)
            pause = min(pause * 1.5, longest)
        for counts in (self._asked, self._sent, self._taken):
            counts.clear()
        if stops:
            raise stops[0]

    async def _submit(self, label: str) -> None:
        """The batch is recorded before it is sent, so that whatever happens next it is looked for, not sent again."""
        pile, service, store = self._piles.pop(label), self._service(label), self._driver.store
        batch = OpenBatch(pile.tag, label, time.time(), [], None, [c.request.thinking_tokens for c in pile.calls])
        with store.database.transaction():
            batch.holds = [store.calls.hold(*call) for call in pile.calls]
            self.open.save(batch)

        async def attempt() -> None:
            try:
                async with time_limit(_TRANSFER_SECONDS):
                    batch.id = await service.submit(batch.tag, pile.lines)
            except CallError as error:
                if isinstance(error, Refused) or not await self._candidates(batch):
                    raise
            else:
                self.open.save(batch)
                self._driver.listener.say(f"Sent {len(pile.lines):,} of {label}'s calls as the batch {batch.id}.")

        try:
            await retried(attempt, self._driver.models.retries)
        except CallError as error:
            self.open.remove(batch)
            raise RunStopped(f"{label}: the batch could not be sent. {error}") from None

    async def _candidates(self, batch: OpenBatch) -> list[str]:
        """The service's batches that could be this one, whose id we never learnt."""
        find = partial(self._service(batch.model).find, batch.tag, len(batch.holds), batch.since)
        others = {other.id for other in self.open.all()}
        for pause in (0, _LISTING_SECONDS):
            await asyncio.sleep(pause)
            if found := [candidate for candidate in await self._ask(batch, find) if candidate not in others]:
                return found
        return []

    async def _look(self, batch: OpenBatch, strangers: set[str]) -> Ended | None:
        """None while the batch may still be running."""
        poll = self._service(batch.model).poll
        if batch.id:
            return await self._ask(batch, partial(poll, batch.id), gone=True)
        running = False
        for candidate in await self._candidates(batch):
            if f"{batch.tag}:{candidate}" in strangers:
                continue
            ended = await self._ask(batch, partial(poll, candidate))
            if ended is None:
                running = True
            elif any(key.startswith(batch.tag) for key in ended.results):
                return ended
            else:
                strangers.add(f"{batch.tag}:{candidate}")
        return None if running else Ended()

    async def _ask(self, batch: OpenBatch, question: Callable[[], Awaitable[T]], *, gone: bool = False) -> T:
        """Ask the service something that is free and safe to repeat. The batch stays open if that fails."""

        async def attempt() -> T:
            try:
                async with time_limit(_TRANSFER_SECONDS):
                    return await question()
            except Gone:
                if gone:
                    raise self._lost(batch) from None
                raise

        try:
            return await retried(attempt, 2 * self._driver.models.retries)
        except CallError as error:
            said = f"{batch.model}: a batch could not be looked up, and is kept for later. {error}"
            raise RunStopped(said) from None

    def _lost(self, batch: OpenBatch) -> RunStopped:
        said = f"{batch.model}: the service does not know the batch {batch.id}"
        if self._driver.models.batch:
            return RunStopped(f"{said}. Use the key that sent it, or give it up by running again without --batch.")
        self.open.remove(batch, release=False)
        return RunStopped(f"{said}, so it was given up. Go on, and its calls are made again.")

    def _store(self, batch: OpenBatch, ended: Ended, target: Target) -> list[RunStopped]:
        """Calls that got no reply are asked for again by the next pass. Returns the reasons not to go on."""
        label, store = batch.model, self._driver.store
        stops = [RunStopped(f"{label}: the batch {batch.id} stopped. {ended.problem}")] if ended.problem else []
        calls = [self.open.held(hold) for hold in batch.holds]
        size = sum(call.tokens for call in calls)
        if ended.queue_full and (len(calls) > 1 or self._taken[label]):
            self._room[label] = max(self._taken[label], min(self._room.get(label, math.inf), size / 2))
            self._driver.warn(f"{label}: the account's batch queue is full, so calls are sent a part at a time.")
            stops = []
        elif not ended.problem:
            self._taken[label] += size
        with store.database.transaction():
            self.open.remove(batch, release=False)
            for number, (hold, call) in enumerate(zip(batch.holds, calls, strict=True)):
                room = batch.thinking_tokens[number] if batch.thinking_tokens else 0
                call = call._replace(request=call.request.sent_as(tokens=call.tokens, thinking_tokens=room))
                error = self._store_reply(hold, call, ended.results.get(f"{batch.tag}_{number}"), target)
                if error and error.kind == "fatal":
                    stops.append(RunStopped(f"{label}: {error}"))
                if error and not ended.problem:
                    self._count_failure(call, error)
        target.client.remember_refusals()
        return stops

    def _store_reply(self, hold: int, call: Held, result: Any, target: Target) -> CallError | None:
        """Replace a call's hold with its reply and true cost. Returns the fault, if the call must be made again."""
        driver, most = self._driver, Charge(call.tokens, call.cost)
        try:
            if result is None:
                raise CallError("transient", "the batch ended without a reply to it")
            raw = self._service(target.label).reply(result, call.request)
        except CallError as error:
            if not error.billable:
                driver.store.calls.release(hold)
                driver.ledger.correct(most, FREE)
            return error
        (reply, again), charge = driver.sender.accept(call.key, call.request, target, raw, most, batch=True)
        driver.store.calls.settle(hold, reply, *charge, replay=not again and reply.failure != "error")
        driver.ledger.correct(most, charge)
        if reply.failure == "error" and not again:
            self._errors[call.key, call.request.digest] = reply
        return UnusableReply(reply) if again == "fault" else None

    def _count_failure(self, call: Held, error: CallError) -> None:
        name = (call.key, call.request.digest)
        self._attempts[name] += 1
        if self._attempts[name] >= min(_MOST_ATTEMPTS, self._driver.models.retries + 1):
            unanswered = Reply(failure="error", reason=str(error), cost=0.0)
            self._errors[name] = error.reply if isinstance(error, UnusableReply) else unanswered

    def _service(self, label: str) -> Batches:
        return batches_for(self._driver.clients[label].model)
