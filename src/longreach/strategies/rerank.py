"""Retrieval in two steps: a quick search for candidates, and a cross-encoder that reads each beside the question."""

from pydantic import Field

from longreach.core.calls import Steps, score_passages
from longreach.prompts.corpus import Chunk, Corpus
from longreach.strategies.base import strategy
from longreach.strategies.retrieve import Retrieve


@strategy("rerank")
class Rerank(Retrieve):
    """Retrieve many chunks, have a cross-encoder rank them, and show the model the K best."""

    #: How many chunks the first search hands on. It is never fewer than twice K.
    candidates: int = Field(30, ge=1, le=1_000)
    #: A BERT or XLM-RoBERTa cross-encoder: its name on the hub, or its folder.
    model: str = "cross-encoder/ms-marco-MiniLM-L6-v2"

    @property
    def cross_encoder(self) -> str:
        return self.model

    @property
    def searched(self) -> int:
        return max(self.candidates, 2 * self.top)

    def best(self, query: str, corpus: Corpus, found: list[Chunk]) -> Steps[tuple[list[Chunk], float]]:
        scores, seconds = yield from score_passages(self.model, query, [corpus.headed(chunk) for chunk in found])
        return [found[n] for n in sorted(range(len(found)), key=lambda n: -scores[n])[: self.top]], seconds
