"""Retrieval. The defaults are the sizes with which the SWiM authors compared long contexts."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, Self, TypeAlias

from pydantic import Field, PrivateAttr, model_validator

from longreach.core.calls import Reply, Steps, call
from longreach.core.text import render
from longreach.prompts.as_passages import Inquiry
from longreach.prompts.corpus import Chunk, Corpus, merged
from longreach.strategies.base import Outcome, Strategy, strategy
from longreach.strategies.own_retriever import OwnRetriever
from longreach.strategies.pieces import JOINT_TOKENS, no_room
from longreach.strategies.ranking import Ranker, corpus_of, rank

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
    #: What is searched: the trial's own context, or all of the task's documents whatever the length, as `ask` does.
    #: The second is the default on your documents.
    scope: Literal["context", "collection"] | None = None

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

    @property
    def reads_context(self) -> bool:
        return self._collection is None

    @property
    def searched(self) -> int:
        """How many chunks the search returns."""
        return self.top

    def searches_collection(self, retriever: OwnRetriever | None, *, by_default: bool) -> bool:
        """Tell whether the whole collection is searched, as it always is by a retriever with an index of its own."""
        has_own_index = bool(retriever and self.uses(retriever) and retriever.has_own_index)
        return has_own_index or (self.scope == "collection" if self.scope else by_default)

    def bind(self, retriever: OwnRetriever | None, collection: Corpus | None) -> None:
        """Give the strategy the study's retriever, and the collection where it searches one."""
        self._retriever, self._collection = retriever if self.uses(retriever) else None, collection

    def answer(self, inquiry: Inquiry) -> Steps[Outcome]:
        return self.ask_over_chunks(inquiry)

    def best(self, query: str, corpus: Corpus, found: list[Chunk]) -> Steps[tuple[list[Chunk], float]]:
        """Choose among the chunks that the search found. Returns them, the best first, and the seconds it took."""
        yield from ()
        return found, 0.0

    def ask_over_chunks(self, inquiry: Inquiry, remark: str = "") -> Steps[Outcome]:
        """Search the documents that the question names, or else all of them, and ask over the best chunks."""
        corpus = self._collection.only(inquiry.about) if self._collection else self._context(inquiry)
        chunking = self.size, min(self.overlap, self.size // 2)
        if self._retriever:
            # An index of the user's own can know which document is meant only from the question.
            query = inquiry.question if self._retriever.has_own_index else inquiry.query
            searched = yield from self._retriever.search(query, corpus, chunking, self.searched)
            if isinstance(searched, Reply):
                return Outcome(searched)
            found, search_seconds = searched
        else:
            chunks = corpus.chunks(*chunking)
            found = [chunks[n] for n in (yield from rank(inquiry.query, chunks, self.by))[: self.searched]]
            search_seconds = 0.0
        ranked, seconds = yield from self.best(inquiry.query, corpus, found)
        chosen = list(_fitting(inquiry, corpus, ranked))
        if ranked and not chosen:
            return no_room()
        # Whether the evidence was retrieved does not depend on the order, though it may span two chunks.
        in_source = merged(corpus, chosen)
        ordered = {"source": in_source, "best-first": chosen, "best-last": chosen[::-1]}[self.order]
        request = inquiry.request([corpus.headed(chunk).rstrip() for chunk in ordered], remark=remark)
        if self._collection:  # As plain text, the prompt is the same at every length, and is paid for once.
            request = replace(request, prompt=(render(request.prompt),), reusable=True)
        [reply] = yield from call(request)
        shown = tuple(chunk.text.rstrip() for chunk in in_source)
        return Outcome(reply, shown=shown, chunks=tuple(chosen), seconds=search_seconds + seconds)

    def _context(self, inquiry: Inquiry) -> Corpus:
        texts = inquiry.documents if self._retriever else inquiry.passages
        headings = tuple(map(inquiry.heading, texts))
        return corpus_of(headings, tuple(text.removeprefix(h) for h, text in zip(headings, texts, strict=True)))


def _fitting(inquiry: Inquiry, corpus: Corpus, ranked: list[Chunk]) -> Iterator[Chunk]:
    """Yield the best chunks for as long as the model's window holds them."""
    used = 0
    for chunk in ranked:
        used += inquiry.count(corpus.headed(chunk)) + JOINT_TOKENS
        if inquiry.room is not None and used > inquiry.room:
            return
        yield chunk
