"""One paid call: checked against the window and the budget, sent, and stored as it arrives."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import replace

from longreach.calls.budget import Budget
from longreach.calls.lockstep import Commits
from longreach.calls.target import Target
from longreach.core.calls import Reply, Request
from longreach.models.base import CallError
from longreach.scoring.thinking import split_thinking
from longreach.store.calls import CallKey

MAX_REPLY = 2_000_000
#: The note on a reply to a request that never left.
UNSENT = "unsent"

#: Takes a call that is to go in a batch.
Divert = Callable[[CallKey, Request, Target], Awaitable[Reply]]


async def send(
    key: CallKey, request: Request, target: Target, commits: Commits, budget: Budget | None, divert: Divert | None
) -> Reply:
    client, store = target.client, commits.store
    room = client.room(request.max_tokens)
    if room is not None and request.tokens > room:
        reason = f"the prompt has {request.tokens:,} tokens and the window leaves room for {max(room, 0):,}"
        return Reply(failure="overflow", reason=reason, notes=(UNSENT,))
    if divert and client.batched:
        return await divert(key, request, target)
    most_tokens, most_cost = target.most(request.tokens, request.max_tokens, batch=False) if budget else (0, None)
    most = budget.limit.of(most_tokens, most_cost) if budget else 0
    holds: list[int] = []

    @asynccontextmanager
    async def attempt() -> AsyncIterator[None]:
        """An attempt counts for the most that it can cost until it is known to have cost less."""
        if not budget:
            yield
            return
        await budget.hold(most)
        try:
            holds.append(store.calls.hold(key, request, most_tokens, most_cost))
            yield
        except BaseException as error:
            # A call that was abandoned, or whose reply was lost, may still be billed.
            free = isinstance(error, CallError) and not error.billable
            budget.settle(most, 0 if free else most)
            if free:
                store.calls.release(holds[0])
            holds.clear()
            raise

    reply = cleaned(await client.send(request, attempt))
    billed = reply.failure is None or reply.usage.prompt is not None
    reply = replace(reply, cost=client.cost(reply.usage, batch=False) if billed else 0.0)
    tokens = reply.usage.prompt or (request.tokens if billed else 0)
    cost = most_cost if reply.cost is None else reply.cost
    if budget and holds:
        budget.settle(most, budget.limit.of(tokens, cost))

    def save() -> None:
        store.calls.save(key, request, reply, tokens, cost)
        for hold in holds:
            store.calls.release(hold)

    await commits.write(save)
    return reply


def cleaned(reply: Reply) -> Reply:
    if len(reply.text) + len(reply.thinking) > MAX_REPLY:
        reason = f"the reply is over the limit of {MAX_REPLY:,} characters"
        return replace(reply, text="", thinking="", failure="error", reason=reason)
    # A lone surrogate, which JSON can carry, can be neither stored nor printed.
    text, thinking = split_thinking(reply.text.encode(errors="replace").decode())
    reason = " ".join(reply.reason.encode(errors="replace").decode().split())[:500]
    return replace(reply, text=text, thinking=reply.thinking or thinking, reason=reason)
