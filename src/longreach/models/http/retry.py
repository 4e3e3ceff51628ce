"""Retries for the free requests that the engine does not send: look-ups, and following a tuning job."""

from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

from longreach.models.base import CallError

if TYPE_CHECKING:
    from tenacity import RetryCallState

T = TypeVar("T")


async def retried(attempt: Callable[[], Awaitable[T]], pauses: Sequence[float]) -> T:
    """Repeat an attempt after each pause, or after the wait that the service asks for, while its fault may pass.

    The last `CallError` is raised.
    """
    import tenacity

    def wait(state: "RetryCallState") -> float:
        asked = getattr(state.outcome and state.outcome.exception(), "retry_after", None)
        return float(asked or (*pauses, 0.0)[state.attempt_number - 1])

    async def once() -> T:  # tenacity awaits only what it can see is a coroutine function.
        return await attempt()

    return await tenacity.AsyncRetrying(
        retry=tenacity.retry_if_exception(lambda error: isinstance(error, CallError) and error.kind != "fatal"),
        stop=tenacity.stop_after_attempt(len(pauses) + 1),
        wait=wait,
        reraise=True,
    )(once)
