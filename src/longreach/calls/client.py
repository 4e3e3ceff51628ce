"""The client of one model: it paces, times and retries each call."""

import asyncio
import random
import time
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import replace

from longreach.calls.pacing import Pacer
from longreach.core.calls import Reply, Request, Usage
from longreach.core.errors import RunStopped
from longreach.models import prices
from longreach.models.base import CallError, Model, ModelInfo

# A longer wait is better spent with the run stopped.
_LONGEST_WAIT = 900
# So many calls that fail in a row, after their retries, mean that the server is gone.
_GIVE_UP_AFTER = 24

#: Entered around each attempt; the budget uses it.
Attempt = Callable[[], AbstractAsyncContextManager[None]]


class ModelClient:
    def __init__(self, label: str, model: Model, info: ModelInfo, concurrency: int | None, retries: int) -> None:
        self.label = label
        #: False in a dry run that could not reach the service.
        self.connected = True
        #: Whether its calls go in batches, at their price.
        self.batched = False
        self.model = model
        self.spec = spec = model.spec
        self.info = replace(info, window=spec.context_window or info.window, tokenizer=spec.tokenizer or info.tokenizer)
        #: How many calls it can use at once.
        self.capacity = concurrency or info.concurrency
        self._pacer = Pacer(self.capacity, spec.requests_per_minute, spec.tokens_per_minute)
        self._retries = retries
        self._failed_in_a_row = 0
        self._counts: dict[str, int] = {}
        self._longest_answered = 0
        self._failed_sizes: list[int] = []
        self._stopped: RunStopped | None = None

    def room(self, max_tokens: int) -> int | None:
        """The most prompt tokens that leave room for the reply."""
        info = self.info
        limits = [info.max_prompt, info.window and info.window - max_tokens - info.thinking_tokens]
        return min((limit for limit in limits if limit is not None), default=None)

    def cost(self, usage: Usage, *, batch: bool | None = None) -> float | None:
        return prices.cost(self.spec, usage, batch=self.batched if batch is None else batch)

    def ceiling(self, tokens: int, max_tokens: int, *, batch: bool | None = None) -> float | None:
        batch = self.batched if batch is None else batch
        return prices.ceiling(self.spec, tokens, max_tokens + self.info.thinking_tokens, batch=batch)

    async def count(self, request: Request) -> int | None:
        """The model's own count, where that is free and the service answers.

        A prompt is fitted by it, so it is tried hard: without it the same trial would get another prompt.
        """
        if request.digest in self._counts or not self.connected:
            return self._counts.get(request.digest)
        for retry in range(2 * self._retries + 1 if self._counts else 5):
            try:
                async with self._pacer.slot(None), asyncio.timeout(self._timeout(request)):
                    tokens = await self.model.count(request)
            except (CallError, TimeoutError) as error:
                self._stop_if_hopeless(error)
                await asyncio.sleep(getattr(error, "retry_after", None) or backoff(retry))
                continue
            if tokens is not None:
                self._counts[request.digest] = tokens
            return tokens
        return None

    async def send(self, request: Request, attempt: Attempt) -> Reply:
        """A reply, or the `error` that remained after the retries."""
        tried = 0.0
        while True:
            limited = False
            try:
                async with self._pacer.slot(request.tokens + request.max_tokens + self.info.thinking_tokens) as turn:
                    if self._stopped:
                        raise self._stopped
                    async with attempt(), asyncio.timeout(self._timeout(request)):
                        reply = await self.model.complete(request)
                        allowances = self.model.allowances()
            except TimeoutError:
                # Each such attempt is slow and may be billed, so fewer are made.
                reason, wait, weight = f"no reply within {self._timeout(request):.0f} s", None, 3.0
                self._pacer.pushed_back(turn, None)
            except CallError as error:
                self._stop_if_hopeless(error)
                limited = error.kind == "rate_limited"
                reason, wait, weight = str(error), error.retry_after, 0.5 if limited else 1.0
                if error.kind != "transient":
                    self._pacer.pushed_back(turn, wait)
            else:
                self._pacer.succeeded(turn, allowances)
                self._failed_in_a_row = 0
                if not reply.failure:
                    self._longest_answered = max(self._longest_answered, request.tokens)
                return replace(reply, seconds=round(time.monotonic() - turn.started, 3))
            # A server that breaks on long prompts is not made to read each of them many times.
            beyond = not limited and 0 < self._longest_answered < request.tokens * 0.9
            hopeless = (
                beyond
                and sum(self._longest_answered < size <= request.tokens * 1.1 for size in self._failed_sizes) >= 3
            )
            if hopeless or tried + weight > self._retries:
                if beyond:
                    self._failed_sizes = sorted([*self._failed_sizes, request.tokens])[:32]
                    reason = f"{reason.rstrip('.')}. Shorter prompts were answered, so this may be the server's limit."
                self._failed_in_a_row += not hopeless
                if self._failed_in_a_row >= _GIVE_UP_AFTER:
                    self._stopped = RunStopped(f"{self.label}: {_GIVE_UP_AFTER} calls in a row failed ({reason}).")
                return Reply(failure="error", reason=reason)
            await asyncio.sleep(wait * random.uniform(1, 1.1) if wait is not None else backoff(tried / weight))
            tried += weight

    async def close(self) -> None:
        await self.model.close()

    def _stop_if_hopeless(self, error: Exception) -> None:
        if isinstance(error, CallError) and (error.kind == "fatal" or (error.retry_after or 0) > _LONGEST_WAIT):
            wait = f" It asks for a wait of {error.retry_after / 60:.0f} minutes." if error.retry_after else ""
            self._stopped = RunStopped(f"{self.label}: {error}{wait}")
            raise self._stopped from None

    def _timeout(self, request: Request) -> float | None:
        if self.info.local:
            return None
        return self.spec.timeout or 600 + request.tokens / 100 + (request.max_tokens + self.info.thinking_tokens) / 10


def backoff(retry: float) -> float:
    return float(min(0.25 * 2**retry, 10)) * random.uniform(0.5, 1)
