"""The event loop that a user's function finds in its thread."""

import asyncio
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

_thread = threading.local()


@contextmanager
def idle_loop() -> Iterator[asyncio.AbstractEventLoop]:
    """Leave this thread as a script has it: with a current event loop, and with none running.

    A loop that is running, such as a notebook's, is set aside meanwhile. It stays the current loop, since the user's
    clients may be bound to it, and can be run again from within.
    """
    running = asyncio._get_running_loop()
    if running is None:
        yield current_loop()
        return
    task = asyncio.current_task(running)
    if task:
        asyncio._leave_task(running, task)
    asyncio._set_running_loop(None)
    try:
        if isinstance(running, asyncio.BaseEventLoop):
            with _as_stopped(running):
                asyncio.set_event_loop(running)
                yield current_loop()
        else:  # Another make of loop, such as uvloop's, cannot be run from within.
            asyncio.set_event_loop(None)
            yield current_loop()
    finally:
        asyncio.set_event_loop(running)
        asyncio._set_running_loop(running)
        if task:
            asyncio._enter_task(running, task)


def current_loop() -> asyncio.AbstractEventLoop:
    """Return this thread's event loop. One that `asyncio.run` has unset is set again, and a closed one is replaced."""
    loop = getattr(_thread, "loop", None)
    with suppress(RuntimeError, DeprecationWarning):  # There is none.
        loop = asyncio.get_event_loop()
    if loop is None or loop.is_closed() or loop.is_running():
        loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    _thread.loop = loop
    return loop


@contextmanager
def _as_stopped(loop: Any) -> Iterator[None]:
    """Let a loop be run from within one of its callbacks. The callbacks that it has already counted must wait."""
    counted = [loop._ready.popleft() for _ in range(len(loop._ready))]
    state = loop._thread_id, loop._stopping
    loop._thread_id, loop._stopping = None, False
    try:
        yield
    finally:
        loop._thread_id, loop._stopping = state
        loop._ready.extendleft(reversed(counted))
