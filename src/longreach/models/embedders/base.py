"""What all embedders share: each text is embedded once, and each row has unit length."""

import hashlib
import threading
from abc import ABC, abstractmethod
from collections import OrderedDict
from collections.abc import Sequence

import numpy as np

from longreach.core.calls import Vectors
from longreach.sources.documents.cache import Cache

_REMEMBERED = 20_000
# Whole documents come back in every command, and are kept on disk. Replies and chunks seldom do.
_DOCUMENT = 1_500


class CachingEmbedder(ABC):
    #: What decides the vectors, where that cannot change unseen. Without it nothing is kept on disk.
    identity: str | None = None

    def __init__(self) -> None:
        self._known: OrderedDict[bytes, Vectors] = OrderedDict()
        self._lock = threading.Lock()

    @abstractmethod
    def compute(self, texts: Sequence[str]) -> Sequence[Vectors]:
        """A vector of any length for each text, all of which it has read."""

    def embed(self, texts: Sequence[str]) -> Vectors:
        if not texts:
            return np.zeros((0, 0), dtype=np.float32)
        # Tokenizers reject half a surrogate pair, which a server's JSON can hold, and endpoints an empty text.
        encoded = [(text.strip() or "(empty)").encode(errors="replace") for text in texts]
        keys = [hashlib.blake2b(text, digest_size=16).digest() for text in encoded]
        with self._lock:
            rows = {key: self._known[key] for key in keys if key in self._known}
        missing = {key: text.decode() for key, text in zip(keys, encoded, strict=True) if key not in rows}
        if missing:
            rows.update(self._stored_or_computed(missing))
        with self._lock:
            for key, row in rows.items():
                self._known[key] = row
                self._known.move_to_end(key)
            while len(self._known) > _REMEMBERED:
                self._known.popitem(last=False)
        return np.stack([rows[key] for key in keys])

    def _stored_or_computed(self, texts: dict[bytes, str]) -> dict[bytes, Vectors]:
        disk = Cache("vectors")
        names = {key: self.identity + key.hex() for key in texts if self.identity and len(texts[key]) > _DOCUMENT}
        rows = {key: np.asarray(row, dtype=np.float32) for key, name in names.items() if (row := disk.get(name))}
        if missing := [key for key in texts if key not in rows]:
            for key, vector in zip(missing, self.compute([texts[key] for key in missing]), strict=True):
                rows[key] = unit(vector)
                if key in names:
                    disk.put(names[key], rows[key].tolist())
        return rows


def unit(vector: Vectors) -> Vectors:
    return np.asarray(vector / (np.linalg.norm(vector) or 1), dtype=np.float32)


def combine(parts: Sequence[Vectors], weights: Sequence[float]) -> Vectors:
    """One vector for a text that was embedded in parts."""
    return unit(np.average([unit(part) for part in parts], axis=0, weights=weights))
