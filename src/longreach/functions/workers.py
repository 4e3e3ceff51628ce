"""Threads for the calls of plain functions that are to overlap."""

import threading
from collections.abc import Callable
from queue import SimpleQueue

from longreach.functions.loops import current_loop

_jobs: SimpleQueue[Callable[[], None]] = SimpleQueue()
_idle = threading.Semaphore(0)


def in_worker(job: Callable[[], None]) -> None:
    """Start a job at once. Threads are kept, with their thread-locals and their event loops."""
    if not _idle.acquire(blocking=False):
        # A daemon, unlike a thread of `ThreadPoolExecutor`, so that a hang cannot keep the process from ending.
        threading.Thread(target=_work, name="longreach function", daemon=True).start()
    _jobs.put(job)


def _work() -> None:
    while True:
        job = _jobs.get()
        current_loop()
        job()
        _idle.release()
