"""Progress for work that was started from Python: a bar in a notebook, and the `longreach` logger elsewhere."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from typing import Any

from longreach.core.listener import Listener, showing
from longreach.core.warnings import each_warning_once

_SECONDS_BETWEEN_UPDATES = 0.25


@contextmanager
def listening() -> Iterator[Listener]:
    ipython = sys.modules.get("IPython")
    if not hasattr(ipython and ipython.get_ipython(), "kernel"):
        with each_warning_once():
            yield Listener()
        return
    bar = NotebookProgress(sys.modules["IPython.display"].display)
    try:
        with showing(bar):
            yield bar
    finally:
        bar.close()


class NotebookProgress(Listener):
    """Keeps one output up to date: the messages so far, and a bar below them. It needs no widget extension."""

    def __init__(self, display: Any) -> None:
        self._messages: dict[str, None] = {}
        self._bar = ""
        self._drawn = 0.0
        self._output = display({"text/html": ""}, raw=True, display_id=True)

    def say(self, message: str) -> None:
        self._messages[message] = None
        self._draw()

    def progress(self, label: str, done: int, total: int, share: float | None = None) -> None:
        share = done / max(total, 1) if share is None else share
        self._bar = (
            f'<progress value="{share:.3f}" style="width: 20em"></progress> {escape(label)}: {done:,} of {total:,}'
        )
        if time.monotonic() > self._drawn + _SECONDS_BETWEEN_UPDATES:
            self._draw()

    def close(self) -> None:
        self._bar = ""
        self._draw()

    def _draw(self) -> None:
        self._drawn = time.monotonic()
        lines = "".join(f'<div style="white-space: pre-wrap">{escape(message)}</div>' for message in self._messages)
        html = f'<div class="tex2jax_ignore mathjax_ignore"><div style="opacity: .7">{lines}</div>{self._bar}</div>'
        self._output.update({"text/html": html, "text/plain": "\n".join(self._messages)}, raw=True)
