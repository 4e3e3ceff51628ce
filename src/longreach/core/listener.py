"""How the engine tells what is going on without printing."""

import logging
from pathlib import Path


class Listener:
    """The command line draws these. By default, messages go to the `longreach` logger."""

    def started(self, folder: Path) -> None:
        """From now on there is a run to resume."""

    def say(self, message: str) -> None:
        logging.getLogger("longreach").info(message)

    def warn(self, message: str) -> None:
        logging.getLogger("longreach").warning(message)

    def progress(self, label: str, done: int, total: int, share: float | None = None) -> None:
        """`share` is how much of the work is done, where the steps are not of one size."""


class Quiet(Listener):
    """For a check beforehand, where the real work says it all again."""

    def say(self, message: str) -> None:
        pass

    def warn(self, message: str) -> None:
        pass
