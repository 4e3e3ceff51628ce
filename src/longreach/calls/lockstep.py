"""Trials that are ready at one moment take each step together.

One trial's whole way through the code does not fit a processor's cache and one step does, and
many writes can share a commit. That saves a good part of the harness's CPU.
"""

import asyncio
from collections.abc import Callable

from longreach.core.errors import RunStopped
from longreach.store.run import Store


async def next_step() -> None:
    """Let the other trials catch up."""
    await asyncio.sleep(0)


class Commits:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._writes: list[Callable[[], None]] = []

    async def write(self, write: Callable[[], None]) -> None:
        """It is committed when this ends, even by being cancelled. A full disk fails for all who wait."""
        self._writes.append(write)
        try:
            await next_step()
        finally:
            if self._writes:
                self._commit()

    def _commit(self) -> None:
        with self.store.database.transaction():
            for write in self._writes:
                try:
                    write()
                except Exception as error:
                    if not isinstance(error, RunStopped):  # Its own fault, which must not keep paid replies out.
                        self._writes.remove(write)
                    raise
        self._writes.clear()
