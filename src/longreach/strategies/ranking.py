"""Which chunks bear most on the question: by BM25, by embeddings, or by both."""

from functools import lru_cache
from typing import Literal, TypeAlias

from longreach.core.calls import Steps, embed
from longreach.prompts.corpus import Chunks, Corpus

Ranker: TypeAlias = Literal["bm25", "embeddings", "both"]

# The usual constant of reciprocal rank fusion.
_FUSION = 60


def rank(question: str, chunks: Chunks, by: Ranker) -> Steps[list[int]]:
    """The chunks' numbers, the best first. Ties go to the earlier."""
    import numpy as np

    scores = []
    if len(chunks) and by != "embeddings":
        scores.append(chunks.index.scores(question, len(chunks)))
    if len(chunks) and by != "bm25":
        vectors = yield from chunks.vectors()
        scores.append((vectors @ (yield from embed([question]))[0]).round(5))
    fused = np.zeros(len(chunks))
    for values in scores:
        # Equal scores share a place, or the order of the text would count as relevance.
        fused += 1 / (_FUSION + 1 + np.searchsorted(np.sort(-values), -values))
    return [int(number) for number in (-fused).argsort(kind="stable")]


@lru_cache(maxsize=2)
def as_chunks(texts: tuple[str, ...]) -> Chunks:
    """Treat each text as one chunk. Trials that rank the same texts share their index."""
    return Chunks(Corpus([""] * len(texts), texts), [(number, 0, len(text)) for number, text in enumerate(texts)])


@lru_cache(maxsize=2)
def corpus_of(headings: tuple[str, ...], texts: tuple[str, ...]) -> Corpus:
    """The strategies of a sweep search the same text, which is then indexed once."""
    return Corpus(headings, texts)
