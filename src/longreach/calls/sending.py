"""One paid call: checked against the window and the budget, sent, reviewed, and stored as it arrives."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import replace

from longreach.calls.client import ModelClient, UnusableReply
from longreach.calls.ledger import Charge, Ledger, billed, learn_billing, most_for
from longreach.calls.replies import Reviewed, observe, review, review_probe
from longreach.calls.target import Target
from longreach.calls.thinking import with_room
from longreach.core.calls import Reply, Request
from longreach.core.errors import RunStopped
from longreach.models.base import CallError
from longreach.store.calls import PROBES, CallKey

#: The note on a reply to a request that never left.
UNSENT = "unsent"
#: The scope of the calls that check whether a prompt arrives whole.
EXPERIMENTS = "delivery"

#: Takes a call that is to go in a batch.
Divert = Callable[[CallKey, Request, Target], Awaitable[Reply]]


class Sender:
    """Gets the reply to a call: from the store, from an identical call in flight, or from the model."""

    def __init__(self, ledger: Ledger, warn: Callable[[str], None], *, dry: bool) -> None:
        #: Set while calls are being gathered into batches.
        self.divert: Divert | None = None
        self._ledger, self._warn, self._dry = ledger, warn, dry
        self._in_flight: dict[tuple[CallKey, str], asyncio.Task[Reply]] = {}
        self._first_call: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._probed: set[str] = set()

    async def reply(self, key: CallKey, request: Request, target: Target) -> Reply:
        return self._ledger.store.calls.find(key, request) or await self._send(key, request, target)

    async def shared_reply(self, key: CallKey, request: Request, target: Target) -> Reply:
        """Get the reply to a call that other trials may be making at this moment."""
        if reply := self._ledger.store.calls.find(key, request):
            return reply
        twin = (key, request.digest)
        if twin not in self._in_flight:
            self._in_flight[twin] = asyncio.create_task(self._send(key, request, target))
            self._in_flight[twin].add_done_callback(lambda _: self._in_flight.pop(twin))
        return await asyncio.shield(self._in_flight[twin])

    async def probe(self, request: Request, target: Target, number: int = 0) -> Reply:
        """Make a call only to learn how the server counts. It is never batched.

        It gets no room for thinking, unless the service gives no count without.
        """
        request = replace(request, tokens=target.tokens(request))
        reply = await self.shared_reply(CallKey(PROBES, number, target.label), request, target)
        observe(reply, target.client)  # It may be a stored reply from before observations were kept.
        return reply

    def accept(
        self, key: CallKey, request: Request, target: Target, raw: Reply, most: Charge, *, batch: bool
    ) -> tuple[Reviewed, Charge]:
        """Price and review a reply that has just arrived, directly or in a batch, and learn from it."""
        client, room = target.client, target.client.thinking_room
        priced, charge = billed(raw, request, most, client, batch=batch)
        learn_billing(priced, request, most, client, batch=batch)
        reviewed = (review_probe if key.scope == PROBES else review)(priced, request, target)
        if not reviewed.reply.failure:
            self._probed.add(client.label)
            client.observed.update(billing_seen=client.observed.billing_seen or key.scope != PROBES)
        client.remember_refusals()
        for note in raw.notes:
            self._warn(f"{client.label}: {note}")
        client.tell_of_room(room)
        return reviewed, charge

    async def close(self) -> None:
        unfinished = list(self._in_flight.values())
        for task in unfinished:
            task.cancel()
        await asyncio.gather(*unfinished, return_exceptions=True)

    async def _send(self, key: CallKey, request: Request, target: Target) -> Reply:
        assert not self._dry, "a dry run makes no paid call"
        client = target.client
        room = client.room(request.max_tokens)
        if room is not None and request.tokens > room:
            reason = f"the prompt has {request.tokens:,} tokens and the window leaves room for {max(room, 0):,}"
            return Reply(failure="overflow", reason=reason, notes=(UNSENT,))
        if self.divert and client.batched and key.scope not in (PROBES, EXPERIMENTS):
            return await self.divert(key, with_room(request, client), target)
        try:
            return await client.paced(request, lambda: self._attempt(key, request, target))
        except UnusableReply as error:
            return error.reply
        except CallError as error:
            reason = " ".join(str(error).encode(errors="replace").decode().split())[:500]
            if error.kind != "rate_limited" and client.beyond_answered(request):
                reason = f"{reason} (Shorter prompts were answered, so this may be the server's limit.)"
        reply = Reply(failure="error", reason=reason, cost=0.0)
        self._ledger.store.calls.save(key, request, reply, 0, 0.0)
        return reply

    async def _attempt(self, key: CallKey, request: Request, target: Target) -> Reply:
        """Send a request, and again for as long as its reply changes the room for thinking."""
        client, budget = target.client, self._ledger.budget
        while True:
            async with self._alone_until_billing_is_known(key, client):
                if budget and budget.limit.money and client.observed.billing_seen and client.ceiling(1, 1) is None:
                    raise RunStopped(
                        f"{client.label} reports no cost, so a budget in money cannot be kept. Have it return `cost`, "
                        "or give the budget in tokens (5M)."
                    )
                needs_room = key.scope != PROBES or client.observed.errs_at_the_limit
                sent = with_room(request, client) if needs_room else request
                hold = await self._ledger.hold(key, sent, most_for(sent, target, batch=False))
                try:
                    raw = await client.complete(sent)
                    (reply, again), charge = self.accept(key, sent, target, raw, hold.most, batch=False)
                except BaseException as error:
                    # A call that was abandoned may still be billed.
                    self._ledger.fail(hold, billable=not isinstance(error, CallError) or error.billable)
                    raise
                self._ledger.credit(client, min(reply.usage.cache_read, charge.tokens))
                self._ledger.record(hold, reply, charge, replay=not again and reply.failure != "error")
            if again == "fault":
                raise UnusableReply(reply)
            if not again:
                return reply

    @asynccontextmanager
    async def _alone_until_billing_is_known(self, key: CallKey, client: ModelClient) -> AsyncIterator[None]:
        """Under a budget, a service that bills more than was reserved can then do so only once."""

        def known() -> bool:
            return client.observed.billing_seen or (key.scope == PROBES and client.label in self._probed)

        if self._ledger.budget and (client.info.pipeline or not client.info.local) and not known():
            async with self._first_call[client.label]:
                if not known():
                    yield
                    return
        yield
