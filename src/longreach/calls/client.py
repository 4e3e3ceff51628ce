"""The client of one model: it paces, times and retries each call, and notices when the service is gone."""

import math
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import cached_property

from longreach.calls.observations import Observations
from longreach.calls.pacing import Pacer
from longreach.core.calls import Reply, Request, Usage
from longreach.core.errors import RunStopped
from longreach.core.listener import Listener
from longreach.models import prices
from longreach.models.base import CallError, Model, ModelInfo
from longreach.models.retrying import TimedOut, is_final, retried, time_limit

# So many calls that fail in a row, after their retries, mean that the server is gone.
_GIVE_UP_AFTER = 24
_SECONDS_BETWEEN_NOTICES = 60
_A_PROMPT = 10_000


class UnusableReply(CallError):
    """A reply arrived and was paid for, but it is not the model's own answer."""

    def __init__(self, reply: Reply) -> None:
        super().__init__("transient", reply.reason, billable=True)
        self.reply = reply


class ClientStopped(RunStopped):
    """The client makes no more calls, whatever they ask."""


class ModelClient:
    def __init__(
        self, label: str, model: Model, info: ModelInfo, concurrency: int | None, retries: int, listener: Listener
    ) -> None:
        self.label = label
        #: False in a dry run that could not reach the service.
        self.connected = True
        #: Whether calls go in batches, at the batch price.
        self.batched = False
        self.model = model
        self.spec = spec = model.spec
        self.info = replace(info, window=spec.context_window or info.window, tokenizer=spec.tokenizer or info.tokenizer)
        self.observed = Observations()
        #: How often each (model, host) has answered before the run settled on one.
        self.early_servers: Counter[tuple[str, str]] = Counter()
        #: The number of calls that may be in flight at once.
        self.capacity = concurrency or info.concurrency
        self._pacer = Pacer(self.capacity, spec.requests_per_minute, spec.tokens_per_minute)
        self._retries = retries
        self._never_sent = frozenset(model.refused)
        self._listener = listener
        self._counts: dict[str, int] = {}
        self._failed_in_a_row = 0
        self._failed_sizes: list[int] = []
        self._stopped: RunStopped | None = None
        self._in_flight = 0
        self._last_notice = -math.inf

    def identity(self) -> str:
        """Describe the model and its server, as a key for what is remembered of them from one command to the next."""
        return repr((self.spec.model_dump_json(), self.model.address(), self.info.revision, self.info.source))

    @property
    def thinking_room(self) -> int:
        """Output tokens allowed for thinking, on top of a request's `max_tokens`."""
        return max(self.info.thinking_tokens, self.observed.thinking_room)

    def room(self, max_tokens: int) -> int | None:
        """Return the most prompt tokens that leave room for the reply.

        Later growth of the room for thinking does not count, so that a length that fitted once keeps fitting.
        """
        info = self.info
        thinking = info.thinking_tokens or self.observed.first_thinking_room
        limits = [info.max_prompt, info.window and info.window - max_tokens - thinking]
        return min((limit for limit in limits if limit is not None), default=None)

    def cost(self, usage: Usage, *, batch: bool | None = None) -> float | None:
        return prices.cost(self.spec, usage, batch=self.batched if batch is None else batch)

    @cached_property
    def cached_price(self) -> float | None:
        """What a cached token costs, as a share of one that is read: 0 on one's own server, and None if unknown."""
        read, cached = (self.cost(Usage(_A_PROMPT, 0, tokens), batch=False) for tokens in (0, _A_PROMPT))
        if read and cached is not None:
            return min(cached / read, 1.0)
        return 0.0 if read == 0 or self.model.self_hosted else None

    def saved_tokens(self, cached: float) -> float:
        """Return how many of so many cached tokens a budget in tokens does not count."""
        return 0 if not cached or self.batched or self.cached_price is None else cached * (1 - self.cached_price)

    def ceiling(
        self, tokens: int, max_tokens: int, *, batch: bool | None = None, thinking: int | None = None
    ) -> float | None:
        """Return the most that a call can cost, given what the service has been seen to bill."""
        output = max_tokens + (self.thinking_room if thinking is None else thinking)
        batch = self.batched if batch is None else batch
        listed = prices.ceiling(self.spec, tokens, output, batch=batch)
        if listed is None:
            return self._reported_ceiling(tokens)
        if self.observed.extra_output:  # It is billed beyond any limit in `params`, which `prices.ceiling` applies.
            listed += self.cost(Usage(tokens, self.observed.extra_output), batch=batch) or 0
            listed -= self.cost(Usage(tokens, 0), batch=batch) or 0
        return listed * self.observed.price_ratio

    def _reported_ceiling(self, tokens: int) -> float | None:
        """Bound a call to a pipeline by the costs that it has reported. Beyond its longest prompt, they may grow."""
        dearest, longest = self.observed.dearest_call, self.observed.longest_answered
        return None if dearest is None else 1.25 * dearest * max(1.0, tokens / longest if longest else 1.0)

    async def count(self, request: Request) -> int | None:
        """Ask for the model's own count of a prompt, where that is free.

        Prompts are fitted by this count, so it is tried hard: without it the same trial would get another prompt.
        """
        if request.digest in self._counts or not self.connected:
            return self._counts.get(request.digest)

        async def attempt() -> int | None:
            async with self._pacer.slot(None), time_limit(self._timeout(request)):
                return await self.model.count(request.with_system_apart())

        try:
            tokens = await retried(attempt, 2 * self._retries if self._counts else 4)
        except CallError as error:
            self._stop_if_final(error)
            return None
        if tokens is not None:
            self._counts[request.digest] = tokens
        return tokens

    async def complete(self, request: Request) -> Reply:
        """Make one attempt at a call, within its time limit."""
        started = time.monotonic()
        self._in_flight += 1
        try:
            async with time_limit(self._timeout(request)):
                reply = await self.model.complete(request.with_system_apart())
        finally:
            self._in_flight -= 1
        return replace(reply, seconds=reply.seconds or round(time.monotonic() - started, 3))

    async def paced(self, request: Request, attempt: Callable[[], Awaitable[Reply]]) -> Reply:
        """Run `attempt` when the rate limits allow, with retries. Raises the last `CallError` if all fail."""

        async def in_turn() -> Reply:
            self._check_running()
            async with self._pacer.slot(request.tokens + request.max_tokens + self.thinking_room) as turn:
                self._check_running()
                try:
                    reply = await attempt()
                except CallError as error:
                    self._attempt_failed(request, error)
                    if error.kind != "transient":
                        self._pacer.pushed_back(turn, error.retry_after)
                    raise
                self._pacer.succeeded(turn, self.model.allowances())
            return reply

        try:
            reply = await retried(in_turn, self._retries, lambda error: self._weigh(request, error))
        except CallError as error:
            self._call_failed(request, error)
            raise
        self._failed_in_a_row = 0
        if not reply.failure and request.tokens > self.observed.longest_answered:
            unanswered = self.observed.unanswered_size
            self.observed.update(
                longest_answered=request.tokens,
                unanswered_size=unanswered if unanswered and request.tokens < 0.9 * unanswered else None,
            )
        return reply

    def beyond_answered(self, request: Request) -> bool:
        """Tell whether a prompt is clearly longer than any that the server has answered."""
        return 0 < self.observed.longest_answered < request.tokens * 0.9

    def remember_refusals(self) -> None:
        """Store the parameters that the service has refused, so that the next command leaves them out at once."""
        self.observed.update(refused=sorted(self.model.refused - self._never_sent))

    def tell_of_room(self, before: int) -> None:
        if self.thinking_room != before:
            self._listener.say(
                f"{self.label} thinks before it answers, so each call may use up to {self.thinking_room:,} more output "
                "tokens. --effort and --thinking-tokens change that."
            )

    async def close(self) -> None:
        await self.model.close()

    def _weigh(self, request: Request, error: CallError) -> float:
        if error.kind == "rate_limited":
            return 0.5
        if self._hopeless(request):
            return math.inf
        # These attempts are slow or paid for, so fewer are made.
        return 3 if isinstance(error, TimedOut | UnusableReply) else 1

    def _hopeless(self, request: Request) -> bool:
        """A server that breaks on long prompts is not made to read each of them many times."""
        alike = sum(self.observed.longest_answered < size <= request.tokens * 1.1 for size in self._failed_sizes)
        return self.beyond_answered(request) and alike >= 3

    def _attempt_failed(self, request: Request, error: CallError) -> None:
        self._stop_if_final(error)
        if error.kind != "rate_limited":
            if self.beyond_answered(request):
                self.observed.update(unanswered_size=min(request.tokens, self.observed.unanswered_size or math.inf))
        elif time.monotonic() > self._last_notice + _SECONDS_BETWEEN_NOTICES:
            self._last_notice = time.monotonic()
            self._listener.say(f"{self.label} is rate limited, so calls are slowed down. {error}")

    def _call_failed(self, request: Request, error: CallError) -> None:
        too_long = error.kind != "rate_limited" and self.beyond_answered(request)
        # Failures that may come from a prompt's size must not stop the shorter prompts.
        if not (too_long and (error.billable or self._hopeless(request))):
            self._failed_in_a_row += 1
        if too_long:
            self._failed_sizes = sorted([*self._failed_sizes, request.tokens])[:32]
        if self._failed_in_a_row >= _GIVE_UP_AFTER:
            self._stop(f"{_GIVE_UP_AFTER} calls in a row failed. The last error: {error}")

    def _stop_if_final(self, error: CallError) -> None:
        if is_final(error):
            wait = f" It asks for a wait of {error.retry_after / 60:.0f} minutes." if error.retry_after else ""
            self._stop(f"{error}{wait}")
            self._check_running()

    def _stop(self, reason: str) -> None:
        if not self._stopped:
            self._stopped = ClientStopped(f"{self.label}: {reason}")
            self._pacer.stop_waiting()
            if self._in_flight:  # They can take minutes, and the run ends only after them.
                self._listener.say(f"Stopping once the calls in flight have ended. {self._stopped}")

    def _check_running(self) -> None:
        if self._stopped:
            raise self._stopped from None

    def _timeout(self, request: Request) -> float | None:
        if self.info.local:
            return None
        return self.spec.timeout or 600 + request.tokens / 100 + (request.max_tokens + self.thinking_room) / 10
