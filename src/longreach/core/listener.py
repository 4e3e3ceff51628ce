"""The callbacks through which a run reports messages and progress, since only the command line prints."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from longreach.core.warnings import LOGGER, each_warning_once


class Listener:
    """Receives a run's messages and progress. By default, messages go to the `longreach` logger."""

    def started(self, folder: Path) -> None:
        """Report that the run's folder now exists, so that the run can be resumed."""

    def say(self, message: str) -> None:
        LOGGER.info(message)

    def progress(self, label: str, done: int, total: int, share: float | None = None) -> None:
        """Report that `done` of `total` steps are finished. `share` is the fraction done where steps differ in size."""


class Quiet(Listener):
    """A listener that drops messages, for a preliminary check whose messages the real run would repeat."""

    def say(self, message: str) -> None:
        pass


@contextmanager
def showing(listener: Listener) -> Iterator[None]:
    """Have a listener that overrides `say` show what is logged, warnings included, and each warning once."""
    handler, level = _Shown(listener), LOGGER.level
    LOGGER.setLevel(logging.INFO)
    LOGGER.addHandler(handler)
    try:
        with each_warning_once():
            yield
    finally:
        LOGGER.removeHandler(handler)
        LOGGER.setLevel(level)


class _Shown(logging.Handler):
    def __init__(self, listener: Listener) -> None:
        super().__init__()
        self._listener = listener

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        self._listener.say(f"Warning: {message}" if record.levelno >= logging.WARNING else message)
