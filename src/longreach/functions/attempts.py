"""One call of a user's function, which another thread can look at and interrupt."""

import signal
import sys
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from types import FrameType
from typing import Any, NamedTuple

# Users' functions set alarms of their own, so this is a signal that nobody else uses. Windows has none.
_SIGNAL: signal.Signals | None = getattr(signal, "SIGVTALRM", None)
_overdue: set[FrameType] = set()


class Overdue(BaseException):
    """Raised within a function that has hung. An `except Exception` there does not catch it."""


class CallEnding(NamedTuple):
    result: Any = None
    error: BaseException | None = None


class Attempt:
    """Runs `work`, plainly or awaited, and keeps what it returns or raises in `outcome`."""

    def __init__(self, work: Callable[[], Any]) -> None:
        self._work = work
        self._frame: FrameType | None = None
        self._thread = 0
        self.outcome: Future[CallEnding] = Future()

    def run(self) -> None:
        if self.outcome.set_running_or_notify_cancel():
            try:
                self.outcome.set_result(CallEnding(self._called()))
            except BaseException as error:
                self._failed(error)

    async def run_async(self) -> None:
        if self.outcome.set_running_or_notify_cancel():
            try:
                self.outcome.set_result(CallEnding(await self._awaited()))
            except BaseException as error:
                self._failed(error)

    def _called(self) -> Any:
        self._frame, self._thread = sys._getframe(), threading.get_ident()
        return self._work()

    async def _awaited(self) -> Any:
        self._frame, self._thread = sys._getframe(), threading.get_ident()
        return await self._work()

    def _failed(self, error: BaseException) -> None:
        if isinstance(error, KeyboardInterrupt) and threading.current_thread() is threading.main_thread():
            raise error
        self.outcome.set_result(CallEnding(error=error))

    def stack(self) -> traceback.StackSummary:
        """Return where the function is now. The stack of one that awaits something, or has ended, is empty."""
        frames = list(traceback.walk_stack(top)) if (top := sys._current_frames().get(self._thread)) else []
        depth = next((n for n, (frame, _) in enumerate(frames) if frame is self._frame), 0)
        return traceback.StackSummary.extract(reversed(frames[:depth]))

    def interrupt(self) -> bool:
        """Raise `Overdue` in the function, if it is at work in the main thread. Returns whether it was."""
        if _SIGNAL is None or signal.getsignal(_SIGNAL) is not _raise_if_overdue:
            return False
        if not (frame := self._frame) or self._thread != threading.main_thread().ident or not self.stack():
            return False
        _overdue.add(frame)
        self.outcome.add_done_callback(lambda _: _overdue.discard(frame))
        signal.pthread_kill(self._thread, _SIGNAL)
        return True


def allow_interruptions() -> None:
    """Let hung functions be interrupted, if this is the main thread and the signal for that is free."""
    if (
        _SIGNAL
        and threading.current_thread() is threading.main_thread()
        and signal.getsignal(_SIGNAL) == signal.SIG_DFL
    ):
        signal.signal(_SIGNAL, _raise_if_overdue)


def _raise_if_overdue(number: int, top: FrameType | None) -> None:
    if top and any(frame in _overdue for frame, _ in traceback.walk_stack(top)):
        raise Overdue
