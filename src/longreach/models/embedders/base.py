"""What all embedders share: each text is embedded once, and each row has unit length."""

import hashlib
import threading
from abc import ABC, abstractmethod
from collections import OrderedDict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from longreach.core.calls import Vectors
from longreach.sources.documents.cache import Cache

DEFAULT = "sentence-transformers/all-MiniLM-L6-v2"
_REMEMBERED = 20_000
# Whole documents come back in every command, and are kept on disk. Replies and chunks seldom do.
_DOCUMENT = 1_500


class Spend(NamedTuple):
    """The tokens and dollars that embedding takes from a budget."""

    tokens: int = 0
    #: US dollars; None where the price is unknown.
    cost: float | None = 0.0


class CachingEmbedder(ABC):
    #: What decides the vectors, where that cannot change unseen. Without it nothing is kept on disk.
    identity: str | None = None

    def __init__(self) -> None:
        self._known: OrderedDict[bytes, Vectors] = OrderedDict()
        self._lock = threading.Lock()
        #: All that this embedder may have been billed so far. It stays zero for a model in this process.
        self.spent = Spend()

    def quote(self, texts: Sequence[str]) -> Spend:
        """Return the most that one attempt to embed these texts can be billed."""
        return Spend()

    @abstractmethod
    def compute(self, texts: Sequence[str]) -> Sequence[Vectors]:
        """Embed the whole of each text. The vectors need not have unit length."""

    def embed(self, texts: Sequence[str]) -> Vectors:
        if not texts:
            return np.zeros((0, 0), dtype=np.float32)
        keys, rows, missing = self._recall(texts)
        for key, vector in zip(missing, self.compute(list(missing.values())) if missing else (), strict=True):
            rows[key] = unit(vector)
            if name := self._name_on_disk(key, missing[key]):
                Cache("vectors").put(name, rows[key].tolist())
        with self._lock:
            for key, row in rows.items():
                self._known[key] = row
                self._known.move_to_end(key)
            while len(self._known) > _REMEMBERED + len(rows):
                self._known.popitem(last=False)
        return np.stack([rows[key] for key in keys])

    def unknown(self, texts: Sequence[str]) -> list[str]:
        """List the texts whose vectors are neither in memory nor on disk."""
        return list(self._recall(texts)[2].values())

    def _recall(self, texts: Sequence[str]) -> tuple[list[bytes], dict[bytes, Vectors], dict[bytes, str]]:
        """Return each text's key, the vectors that are already known, and the texts that are still to be embedded."""
        # Tokenizers reject half a surrogate pair, which a server's JSON can hold, and endpoints an empty text.
        encoded = [(text.strip() or "(empty)").encode(errors="replace") for text in texts]
        keys = [hashlib.blake2b(text, digest_size=16).digest() for text in encoded]
        with self._lock:
            rows = {key: self._known[key] for key in keys if key in self._known}
        missing = {key: text.decode() for key, text in zip(keys, encoded, strict=True) if key not in rows}
        for key, text in missing.items():
            if (name := self._name_on_disk(key, text)) and (row := Cache("vectors").get(name)):
                rows[key] = np.asarray(row, dtype=np.float32)
        return keys, rows, {key: text for key, text in missing.items() if key not in rows}

    def _name_on_disk(self, key: bytes, text: str) -> str | None:
        return self.identity + key.hex() if self.identity and len(text) > _DOCUMENT else None


def unit(vector: Vectors) -> Vectors:
    return np.asarray(vector / (np.linalg.norm(vector) or 1), dtype=np.float32)


def combine(parts: Sequence[Vectors], weights: Sequence[float]) -> Vectors:
    """Average the vectors of a text that was embedded in parts."""
    return unit(np.average([unit(part) for part in parts], axis=0, weights=weights))
