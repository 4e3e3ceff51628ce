"""Which texts bear most on the question: by BM25, by embeddings, or by both."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, Literal, TypeAlias

from longreach.core.calls import Steps, embed
from longreach.scoring.words import words

Ranker: TypeAlias = Literal["bm25", "embeddings", "both"]

# The usual constant of reciprocal rank fusion.
_FUSION = 60


def rank(question: str, texts: Sequence[str], by: Ranker) -> Steps[list[int]]:
    """The texts' numbers, the best first. Ties go to the earlier."""
    scores = []
    if texts and by != "embeddings":
        scores.append(_bm25(question, texts))
    if texts and by != "bm25":
        vectors = yield from embed([question, *texts])
        scores.append([round(float(score), 5) for score in vectors[1:] @ vectors[0]])
    fused = [0.0] * len(texts)
    for values in scores:
        # Equal scores share a place, or the order of the text would count as relevance.
        places = {value: place for place, value in reversed(list(enumerate(sorted(values, reverse=True), 1)))}
        fused = [total + 1 / (_FUSION + places[value]) for total, value in zip(fused, values, strict=True)]
    return sorted(range(len(texts)), key=lambda number: -fused[number])


def _bm25(question: str, texts: Sequence[str]) -> list[float]:
    index = _index(tuple(texts))
    known = [term for term in _terms(question) if term in index.vocab_dict]
    return [float(score) for score in index.get_scores(known)] if known else [0.0] * len(texts)


@lru_cache(maxsize=2)
def _index(texts: tuple[str, ...]) -> Any:
    """Build a BM25 index. A sweep, and a search of the whole collection, use the same one again."""
    import bm25s

    index = bm25s.BM25()
    index.index([_terms(text) or [""] for text in texts], show_progress=False)
    return index


def _terms(text: str) -> list[str]:
    """Words; and in scripts without spaces, where a word here is one grapheme, their pairs too."""
    found = words(text)
    return found + [a + b for a, b in pairwise(found) if len(a + b) <= 6 and min(a[0], b[0]) >= "\u0e00"]
