"""The callbacks through which a run reports messages and progress, since only the command line prints."""

import logging
from pathlib import Path


class Listener:
    """Receives a run's messages and progress. By default, messages go to the `longreach` logger."""

    def started(self, folder: Path) -> None:
        """Report that the run's folder now exists, so that the run can be resumed."""

    def say(self, message: str) -> None:
        logging.getLogger("longreach").info(message)

    def warn(self, message: str) -> None:
        logging.getLogger("longreach").warning(message)

    def progress(self, label: str, done: int, total: int, share: float | None = None) -> None:
        """Report that `done` of `total` steps are finished. `share` is the fraction done where steps differ in size."""


class Quiet(Listener):
    """A listener that drops messages, for a preliminary check whose messages the real run would repeat."""

    def say(self, message: str) -> None:
        pass

    def warn(self, message: str) -> None:
        pass
