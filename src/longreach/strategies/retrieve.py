"""Retrieval. The defaults are the sizes with which the SWiM authors compared long contexts."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, Self, TypeAlias

from pydantic import Field, PrivateAttr, model_validator

from longreach.core.calls import Reply, Steps, call
from longreach.core.text import render
from longreach.prompts.as_passages import Inquiry
from longreach.strategies.base import Outcome, Strategy, strategy
from longreach.strategies.chunks import Chunk, Corpus, merged
from longreach.strategies.own_retriever import OwnRetriever
from longreach.strategies.pieces import JOINT_TOKENS, no_room
from longreach.strategies.ranking import Ranker, rank

Order: TypeAlias = Literal["source", "best-first", "best-last"]


@strategy("retrieve")
class Retrieve(Strategy):
    """Show the model only the K chunks that best match the question."""

    beyond_window = True

    top: int = Field(4, ge=1, le=10_000)
    #: The built-in ranker. Where the study has a retriever of its own, that is used unless this option is given.
    by: Ranker = "bm25"
    #: The most characters in a chunk, and the most that it shares with the one before.
    size: int = Field(1000, ge=50)
    overlap: int = Field(200, ge=0)
    order: Order = "source"
    #: What is searched: the trial's own context, or all of the task's documents whatever the length.
    scope: Literal["context", "collection"] = "context"

    _retriever: OwnRetriever | None = PrivateAttr(None)
    _collection: Corpus | None = PrivateAttr(None)

    @model_validator(mode="after")
    def _chunks_advance(self) -> Self:
        if "overlap" in self.model_fields_set and self.overlap > self.size // 2:
            raise ValueError("The overlap of retrieve can be at most half its size")
        return self

    @property
    def embeds(self) -> bool:
        return self.by != "bm25"

    def uses(self, retriever: OwnRetriever | None) -> bool:
        return retriever is not None and "by" not in self.model_fields_set

    def searches_collection(self, retriever: OwnRetriever | None) -> bool:
        """Tell whether the whole collection is searched, as it always is by a retriever with an index of its own."""
        return self.scope == "collection" or bool(retriever and self.uses(retriever) and retriever.has_own_index)

    def bind(self, retriever: OwnRetriever | None, collection: Corpus | None) -> None:
        """Give the strategy the study's retriever, and the collection where it searches one."""
        self._retriever, self._collection = retriever if self.uses(retriever) else None, collection

    def answer(self, inquiry: Inquiry) -> Steps[Outcome]:
        corpus = self._collection or self._context(inquiry)
        chunking = self.size, min(self.overlap, self.size // 2)
        if self._retriever:
            ranked = yield from self._retriever.search(inquiry.question, corpus, chunking, self.top)
            if isinstance(ranked, Reply):
                return Outcome(ranked)
        else:
            chunks, texts = corpus.chunks(*chunking)
            ranked = [chunks[n] for n in (yield from rank(inquiry.question, texts, self.by))[: self.top]]
        chosen = list(_fitting(inquiry, corpus, ranked))
        if ranked and not chosen:
            return no_room()
        # Whether the evidence was retrieved does not depend on the order, though it may span two chunks.
        in_source = merged(corpus, chosen)
        ordered = {"source": in_source, "best-first": chosen, "best-last": chosen[::-1]}[self.order]
        request = inquiry.request([corpus.headed(chunk).rstrip() for chunk in ordered])
        if self._collection:  # As plain text, the prompt is the same at every length, and is paid for once.
            request = replace(request, prompt=(render(request.prompt),), reusable=True)
        [reply] = yield from call(request)
        return Outcome(reply, shown=tuple(chunk.text.rstrip() for chunk in in_source))

    def _context(self, inquiry: Inquiry) -> Corpus:
        texts = inquiry.documents if self._retriever else inquiry.passages
        return Corpus([(heading := inquiry.heading(text), text.removeprefix(heading)) for text in texts])


def _fitting(inquiry: Inquiry, corpus: Corpus, ranked: list[Chunk]) -> Iterator[Chunk]:
    """Yield the best chunks for as long as the model's window holds them."""
    used = 0
    for chunk in ranked:
        used += inquiry.count(corpus.headed(chunk)) + JOINT_TOKENS
        if inquiry.room is not None and used > inquiry.room:
            return
        yield chunk
