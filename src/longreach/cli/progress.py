"""Progress and warnings on standard error: a bar at a terminal, and a line now and then in a log."""

import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Self

from longreach.cli.terminal import resume_command, safe, tell
from longreach.core.listener import Listener, showing

if TYPE_CHECKING:
    from rich.progress import Progress

_SECONDS_BETWEEN_LINES = 20


class Display(Listener):
    """Use as a context manager. After Ctrl-C it says how to resume."""

    def __init__(self) -> None:
        self.folder: Path | None = None
        self._bar: Progress | None = None
        self._label, self._done, self._done_all = "", 0, False
        self._began = self._last_line = time.monotonic()
        self._told: set[str] = set()
        self._showing = showing(self)

    def __enter__(self) -> Self:
        self._showing.__enter__()
        return self

    def __exit__(self, kind: type[BaseException] | None, *error: object) -> None:
        self._showing.__exit__(None, None, None)
        self._end_bar()
        if kind is KeyboardInterrupt:
            way = f" Finished calls are stored; to go on: {resume_command(self.folder)}" if self.folder else ""
            tell(f"Interrupted.{way}")

    def started(self, folder: Path) -> None:
        if folder != self.folder:
            self.folder = folder
            self.say(f"Run: {folder}")

    def say(self, message: str) -> None:
        if message in self._told:
            return
        self._told.add(message)
        if self._bar:
            self._bar.console.print(safe(message), markup=False, highlight=False, emoji=False, soft_wrap=True)
        else:
            tell(message)

    def progress(self, label: str, done: int, total: int, share: float | None = None) -> None:
        now = time.monotonic()
        if label != self._label or done < self._done or self._done_all:
            self._end_bar()
            self._label, self._began, self._last_line = label, now, now
        self._done, self._done_all = done, done >= total
        share = done / max(total, 1) if share is None else share
        # The first results come in a burst after a long wait, and would promise hours.
        telling = 0 < share < 1 and (share >= 0.15 or done >= 48)
        left = f", about {_duration((now - self._began) * (1 - share) / share)} left" if telling else ""
        status = f"{done:,} of {total:,}{left}"
        if not sys.stderr.isatty():
            if done < total and now - self._last_line > _SECONDS_BETWEEN_LINES:
                self._last_line = now
                tell(f"{label}: {status}")
        elif done >= total:
            self._end_bar()
        else:
            bar = self._bar = self._bar or _start_bar(label)
            bar.update(bar.task_ids[0], completed=share, status=status)

    def _end_bar(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None


def _start_bar(label: str) -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    name = TextColumn("{task.description}", markup=False)
    columns = name, BarColumn(), TimeElapsedColumn(), TextColumn("{task.fields[status]}")
    bar = Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=2, redirect_stdout=False)
    bar.add_task(safe(label), total=1, status="")
    bar.start()
    return bar


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
