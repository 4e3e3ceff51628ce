"""The one channel for warnings: the `longreach` logger, to which the command line and notebooks attach."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

LOGGER = logging.getLogger("longreach")

_given: ContextVar[set[str]] = ContextVar("warnings given")


def warn(message: str) -> None:
    given = _given.get(set())
    if message not in given:
        given.add(message)
        LOGGER.warning(message)


@contextmanager
def each_warning_once() -> Iterator[None]:
    """Within one command, which may check a study before it runs it, give no warning twice."""
    token = _given.set(set())
    try:
        yield
    finally:
        _given.reset(token)
