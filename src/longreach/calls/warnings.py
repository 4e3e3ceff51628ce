"""The one channel for warnings about a run: each is shown once, and kept for every later summary."""

from longreach.core.listener import Listener
from longreach.store.run import Store


class Warnings:
    def __init__(self, store: Store, listener: Listener) -> None:
        self._store = store
        self._listener = listener
        self._shown: dict[str, None] = {}

    def add(self, message: str) -> None:
        if message not in self._shown:
            self._shown[message] = None
            self._listener.warn(message)
            self._save()

    def withdraw(self, words: str) -> None:
        """Remove the warnings that contain these words, once their cause has been mended."""
        self._shown = {message: None for message in self._shown if words not in message}
        self._store.manifest.warnings.set(
            [message for message in self._store.manifest.warnings.get() if words not in message]
        )

    def move_to(self, store: Store) -> None:
        self._store = store
        if self._shown:
            self._save()

    def _save(self) -> None:
        self._store.manifest.warnings.set(list(dict.fromkeys([*self._store.manifest.warnings.get(), *self._shown])))
