"""Parse files through the cache, and on several processes where there are many PDFs.

The workers are started as `python -m`, not by `multiprocessing`, which would run a script with no main guard again.
"""

import hashlib
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO, NamedTuple, Self, cast

from longreach.core.errors import InputError
from longreach.sources.code.languages import language_of
from longreach.sources.documents import readers
from longreach.sources.documents.cache import Cache
from longreach.sources.documents.walking import File
from longreach.sources.limits import MB, FileError
from longreach.sources.secrets import finding
from longreach.sources.tables.rows import MissingColumn

#: Workers start once this many bytes of PDF have had to be parsed; for less, starting them would take longer.
WORKERS_AFTER = 2 * MB
_MOST_WORKERS = 8


class Scanned(NamedTuple):
    parsed: readers.Parsed
    #: Whether the text is known to hold no secret. Only such text is cached.
    clean: bool


def parse_file(file: File) -> tuple[readers.Parsed, bool]:
    """Return a file's text or the reason why it has none, and whether the same bytes would give that result again."""
    try:
        return readers.parse(file.content, file.path, file.suffix), True
    except FileError as error:
        row = error.name.removeprefix(file.path).strip(", ")
        reason = error.reason
        if isinstance(error, MissingColumn):  # Its own words quote the first row, which may be data and no header.
            reason = f"there is no column {error.column!r}"
        return readers.Parsed([], f"{row}: {reason}" if row else reason), True
    except InputError as error:  # A missing extra, which may be there next time.
        return readers.Parsed([], str(error)), False


class Parser:
    """Parses files. One whose text `recall` gives is neither parsed nor looked up in the cache."""

    def __init__(self, recall: Callable[[File], readers.Parsed | None]) -> None:
        self._recall = recall
        self._cache = Cache("documents")
        self._pdf_bytes = 0
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        # In a frozen application, `sys.executable` is the application and not Python.
        self._size = min(cores, _MOST_WORKERS) if sys.executable and not getattr(sys, "frozen", False) else 1
        self._threads = ThreadPoolExecutor(self._size)
        self._workers: list[_Worker] = []
        self._idle: SimpleQueue[_Worker] = SimpleQueue()
        #: The number of files that were not in the cache.
        self.parsed = 0
        #: So many files may wait for their results. More would take memory and keep no more workers busy.
        self.backlog = 3 * self._size

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:  # After an interrupt, this ends the threads that wait for a reply.
            worker.kill()
        self._threads.shutdown()
        for worker in self._workers:
            worker.close()

    def submit(self, file: File) -> Future[Scanned]:
        content = f"{file.suffix} {hashlib.sha256(file.content).hexdigest()}"
        key = f"{readers.VERSION} {finding.VERSION} {content}"
        result: Future[Scanned] = Future()
        recalled = self._recall(file)
        if cached := recalled or self._cache.get(key):
            result.set_result(Scanned(readers.Parsed(*cached), clean=not recalled))
            return result
        self.parsed += 1
        if file.suffix == ".pdf":
            started, self._pdf_bytes = self._pdf_bytes >= WORKERS_AFTER, self._pdf_bytes + len(file.content)
            if started and self._size > 1:
                return self._threads.submit(lambda: self._kept(key, file, *self._in_worker(file)))
        result.set_result(self._kept(key, file, *parse_file(file)))
        return result

    def _kept(self, key: str, file: File, parsed: readers.Parsed, lasting: bool) -> Scanned:
        texts = (parsed.lost or "", *(text for _, text in parsed.texts))
        clean = not any(finding.find_secrets(text, code=bool(language_of(file.path))) for text in texts)
        if lasting and clean:
            self._cache.put(key, parsed)
        return Scanned(parsed, clean)

    def _in_worker(self, file: File) -> tuple[readers.Parsed, bool]:
        try:
            worker = self._idle.get_nowait()
        except Empty:
            try:
                self._workers.append(worker := _Worker())
                worker.receive()
            except (OSError, EOFError, pickle.UnpicklingError):  # Processes cannot be started here.
                self._size = 1
                return parse_file(file)
        try:
            worker.send(file)
            result = cast(tuple[readers.Parsed, bool], worker.receive())
        except (OSError, EOFError, pickle.UnpicklingError):
            return readers.Parsed([], "the process that parsed it crashed or ran out of memory"), False
        self._idle.put(worker)
        return result


class _Worker:
    """A process that runs `longreach.sources.documents.worker`."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "longreach.sources.documents.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path)), "OPENBLAS_NUM_THREADS": "1"},
        )
        self._input, self._output = cast(IO[bytes], self._process.stdin), cast(IO[bytes], self._process.stdout)

    def send(self, file: File) -> None:
        pickle.dump(file, self._input)
        self._input.flush()

    def receive(self) -> object:
        return pickle.load(self._output)

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        self.kill()
        with suppress(OSError), self._process:
            pass
