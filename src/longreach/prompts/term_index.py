"""BM25 scores of texts for a question. An index is five arrays, so one that was saved is searched as it lies."""

from collections.abc import Sequence
from hashlib import blake2b
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from longreach.scoring.words import words


class TermIndex(NamedTuple):
    #: The hash of each term, in rising order, and that term's column.
    hashes: NDArray[np.uint64]
    columns: NDArray[np.int64]
    #: Where each column starts in `texts` and `weights`, which have each text that holds the term and its score.
    starts: NDArray[Any]
    texts: NDArray[Any]
    weights: NDArray[np.float32]

    @classmethod
    def of(cls, texts: Sequence[str]) -> "TermIndex":
        import bm25s

        columns: dict[str, int] = {}
        # As numbers, the words of many documents take a tenth of the memory.
        corpus = [[columns.setdefault(term, len(columns)) for term in _terms(text) or [""]] for text in texts or [""]]
        hashes, index = _hashes(list(columns)), bm25s.BM25()
        index.index((corpus, columns), show_progress=False)
        order, matrix = hashes.argsort(), index.scores
        return cls(hashes[order], order.astype(np.int64), matrix["indptr"], matrix["indices"], matrix["data"])

    def scores(self, question: str, count: int) -> NDArray[np.float32]:
        """Return the score of each of the `count` texts."""
        scores, wanted = np.zeros(count, dtype=np.float32), _hashes(_terms(question))
        places = np.searchsorted(self.hashes, wanted).clip(max=len(self.hashes) - 1)
        for column in self.columns[places[self.hashes[places] == wanted]]:
            own = slice(self.starts[column], self.starts[column + 1])
            scores[self.texts[own]] += self.weights[own]
        return scores


def _hashes(terms: Sequence[str]) -> NDArray[np.uint64]:
    joined = b"".join(blake2b(term.encode(errors="replace"), digest_size=8).digest() for term in terms)
    return np.frombuffer(joined, dtype="<u8")


def _terms(text: str) -> list[str]:
    """Words; and in scripts without spaces, where a word here is one grapheme, their pairs too."""
    found = words(text)
    if text.isascii():
        return found
    return found + [a + b for a, b in pairwise(found) if len(a + b) <= 6 and min(a[0], b[0]) >= "\u0e00"]
