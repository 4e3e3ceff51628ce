"""The one way in which a failed request is timed, waited for and tried again."""

import asyncio
import random
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import TypeVar

from longreach.models.base import CallError

T = TypeVar("T")

#: A service that asks for a longer wait, in seconds, is not waited for.
LONGEST_WAIT = 900


class TimedOut(CallError):
    def __init__(self, seconds: float) -> None:
        super().__init__("overloaded", f"no reply within {seconds:.0f} s", billable=True)


@asynccontextmanager
async def time_limit(seconds: float | None) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise TimedOut(seconds or 0) from None


def is_final(error: CallError) -> bool:
    """Tell whether trying again soon is pointless, as with a bad key or an empty account."""
    return error.kind == "fatal" or (error.retry_after or 0) > LONGEST_WAIT


async def retried(
    attempt: Callable[[], Awaitable[T]],
    retries: int,
    weigh: Callable[[CallError], float] = lambda error: 1,
    *,
    wait_factor: float = 1,
) -> T:
    """Repeat `attempt` while it raises `CallError`, and raise the last error once the retries are used up.

    `weigh` says how many retries an error uses. `wait_factor` stretches the waits that the service does not set.
    """
    used = 0.0
    while True:
        try:
            return await attempt()
        except CallError as error:
            weight, asked = weigh(error), error.retry_after
            if is_final(error) or used + weight > retries:
                raise
        await asyncio.sleep(wait_factor * backoff(used / weight) if asked is None else asked * random.uniform(1, 1.1))
        used += weight


def backoff(retry: float) -> float:
    return float(min(0.25 * 2**retry, 10)) * random.uniform(0.5, 1)
