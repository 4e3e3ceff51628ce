"""How many calls go to one model at once, and how fast."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from typing import NamedTuple

from longreach.models.base import Allowance


class CallStart(NamedTuple):
    """A call's start, and the requests and tokens that had been started by then, its own included."""

    started: float
    taken: dict[str, int]


class Pacer:
    """Concurrency halves when the server pushes back, and grows again with each success.

    The user's rates space calls evenly. A service's own limits are buckets that fill in a minute.
    """

    def __init__(self, concurrency: int, requests_per_minute: float | None, tokens_per_minute: float | None) -> None:
        self._most = concurrency
        self.allowed = float(concurrency)
        self._running = 0
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._rates = requests_per_minute, tokens_per_minute
        self._next_start = self._paused_until = self._last_cut = 0.0
        self._stopped = False
        self._gate = asyncio.Lock()
        self._taken = {"requests": 0, "tokens": 0}
        self._told: dict[str, tuple[CallStart, Allowance]] = {}

    @asynccontextmanager
    async def slot(self, tokens: int | None) -> AsyncIterator[CallStart]:
        """Waits for its turn. A free question, which has no `tokens`, counts in no rate."""
        place = asyncio.get_running_loop().create_future()
        self._waiting.append(place)
        self._admit()
        try:
            await place
            yield await self._start(tokens)
        finally:
            if not place.cancelled():
                self._running -= 1
            self._admit()

    def succeeded(self, turn: CallStart, allowances: Iterable[Allowance] = ()) -> None:
        self.allowed = min(self._most, self.allowed + 1 / self.allowed**0.5)
        for allowance in allowances:
            # Replies come out of order, and the call that started last knows most.
            if allowance.unit not in self._told or self._told[allowance.unit][0].started <= turn.started:
                self._told[allowance.unit] = turn, allowance

    def pushed_back(self, turn: CallStart, wait: float | None) -> None:
        now = time.monotonic()
        # Calls that were already under way report the same overload, which counts once.
        if turn.started >= self._last_cut:
            self.allowed, self._last_cut = max(1.0, self.allowed / 2), now
        self._paused_until = max(self._paused_until, now + (wait or 0))

    def stop_waiting(self) -> None:
        """Let every call through without a pause, so that a run that has stopped can end."""
        self._stopped = True

    def ready_at(self, tokens: int) -> float:
        """When a call of this size may start, by the monotonic clock."""
        times = [self._next_start, self._paused_until]
        for unit, (turn, allowance) in self._told.items():
            needed = min(tokens if unit == "tokens" else 1, allowance.limit)
            short = self._taken[unit] - turn.taken[unit] + needed - allowance.remaining
            times.append(turn.started + 60 * short / allowance.limit)
        return max(times)

    def _admit(self) -> None:
        while self._waiting and self._running < int(self.allowed):
            if not (place := self._waiting.popleft()).cancelled():
                self._running += 1
                place.set_result(None)

    async def _start(self, tokens: int | None) -> CallStart:
        if tokens is not None:
            async with self._gate:
                # A reply that comes meanwhile may move the time either way.
                while (wait := self.ready_at(tokens) - time.monotonic()) > 0 and not self._stopped:  # noqa: ASYNC110
                    await asyncio.sleep(min(wait, 1))
            requests, per_minute = self._rates
            minutes = max(1 / requests if requests else 0, tokens / per_minute if per_minute else 0)
            self._next_start = time.monotonic() + 60 * minutes
            self._taken = {"requests": self._taken["requests"] + 1, "tokens": self._taken["tokens"] + tokens}
        return CallStart(time.monotonic(), self._taken)
