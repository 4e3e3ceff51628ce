"""Lends the thread that called longreach to the user's functions, while the engine works in a thread of its own.

A function then finds what it finds in the user's script: the main thread, with its SQLite connections, thread-locals,
context variables and event loop.
"""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from contextvars import ContextVar, copy_context
from queue import Empty, SimpleQueue
from typing import Any, Generic, TypeAlias, TypeVar

from longreach.functions.attempts import allow_interruptions
from longreach.functions.loops import current_loop, idle_loop

T = TypeVar("T")
ThreadJob: TypeAlias = Callable[[], None]

#: On Windows, Ctrl-C does not end a wait, so the caller waits this many seconds at a time.
_WAIT = 0.2


class Caller:
    """The thread that awaits longreach on `loop`, as the engine sees it."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        allow_interruptions()
        self.loop = loop
        self.context = copy_context()
        #: Held by the call whose turn it is, so that a wait for the thread does not count towards a timeout.
        self.turn = asyncio.Lock()
        #: The outcome of the last job. A hung job that could not be interrupted still has the thread.
        self.last: Future[Any] | None = None

    def submit(self, job: ThreadJob) -> None:
        """Have the thread do a job."""

        def in_idle_loop() -> None:
            with idle_loop():
                job()

        self.loop.call_soon_threadsafe(in_idle_loop, context=self.context)

    def start(self, coroutine: Coroutine[Any, Any, T]) -> Future[T]:
        """Have the thread's event loop run a coroutine."""
        return self.context.copy().run(asyncio.run_coroutine_threadsafe, coroutine, self.loop)


class _BlockedCaller(Caller):
    """A thread that waits for longreach. It runs its event loop only once that has a coroutine to run."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        super().__init__(loop)
        self._jobs: SimpleQueue[ThreadJob] = SimpleQueue()
        self._submitted: asyncio.Event | None = None

    def submit(self, job: ThreadJob) -> None:
        self._jobs.put(job)
        if self._submitted:
            self.loop.call_soon_threadsafe(self._submitted.set)

    def start(self, coroutine: Coroutine[Any, Any, T]) -> Future[T]:
        if not self._submitted:
            self._submitted = asyncio.Event()
            self.wake()
        return super().start(coroutine)

    def wake(self, *_: object) -> None:
        self.submit(lambda: None)

    def next_job(self) -> ThreadJob:
        while True:
            if self._submitted:
                self._submitted.clear()
                self.loop.run_until_complete(self._submitted.wait() if self._jobs.empty() else asyncio.sleep(0))
            with suppress(Empty):
                return self._jobs.get(block=not self._submitted, timeout=_WAIT)


#: Set in the engine's thread alone.
lent: ContextVar[Caller | None] = ContextVar("lent", default=None)


class _Engine(Generic[T]):
    """Runs a coroutine in a new thread."""

    def __init__(self, work: Coroutine[Any, Any, T], caller: Caller) -> None:
        self.result: Future[T] = Future()
        self.result.set_running_or_notify_cancel()
        self._task: Future[asyncio.Task[T]] = Future()
        # A daemon, so that a second Ctrl-C ends the process.
        threading.Thread(
            target=copy_context().run, args=(self._run, work, caller), name="longreach", daemon=True
        ).start()

    def _run(self, work: Coroutine[Any, Any, T], caller: Caller) -> None:
        async def main() -> T:
            task = asyncio.create_task(work)
            self._task.set_result(task)
            return await task

        lent.set(caller)
        try:
            self.result.set_result(run_apart(main()))
        except BaseException as error:
            self.result.set_exception(error)

    def cancel(self) -> None:
        task = self._task.result()
        with suppress(RuntimeError):  # It has ended.
            task.get_loop().call_soon_threadsafe(task.cancel)


def run_apart(work: Coroutine[Any, Any, T]) -> T:
    """Like `asyncio.run`, but the thread keeps its current event loop, to which the user's clients may be bound."""
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        return runner.run(work)


def serve(work: Coroutine[Any, Any, T]) -> T:
    """Run the engine's work to its end, and meanwhile the user's functions in this thread."""
    with idle_loop() as loop:
        caller = _BlockedCaller(loop)
        engine = _Engine(work, caller)
        engine.result.add_done_callback(caller.wake)
        try:
            while not engine.result.done():
                caller.next_job()()
                current_loop()
        except BaseException:
            engine.cancel()
            while not engine.result.done():  # The jobs are dropped, and the coroutines hear that they are cancelled.
                caller.next_job()
            raise
    return engine.result.result()


async def serve_async(work: Coroutine[Any, Any, T]) -> T:
    """`serve`, to be awaited."""
    if lent.get():
        return await work
    engine = _Engine(work, Caller(asyncio.get_running_loop()))
    ended = asyncio.wrap_future(engine.result)
    try:
        return await asyncio.shield(ended)
    except asyncio.CancelledError:
        engine.cancel()
        await asyncio.gather(ended, return_exceptions=True)
        raise
