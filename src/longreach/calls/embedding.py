"""Embeds texts for strategies and tasks. What an embeddings endpoint bills is charged to the run."""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING

from longreach.calls.ledger import Charge, Ledger
from longreach.core.calls import Reply, Request, Vectors
from longreach.core.errors import InputError, RunStopped
from longreach.models.base import CallError, providers
from longreach.models.prices import embedding_cost
from longreach.models.retrying import retried
from longreach.models.spec import ModelSpec
from longreach.store.calls import CallKey
from longreach.study.models import ModelPlan

if TYPE_CHECKING:
    from longreach.models.embedders.base import CachingEmbedder

# The texts are not kept, so all charges share one empty request.
_REQUEST = Request((), 0, role="embedder")


class Embeddings:
    def __init__(self, models: ModelPlan, ledger: Ledger) -> None:
        self._models = models
        self._ledger = ledger
        self._key = CallKey("embeddings", 0, models.embedder or "")
        self._embedder: CachingEmbedder | None = None
        self._one_at_a_time = asyncio.Lock()

    async def load(self) -> "CachingEmbedder":
        from longreach.models.embedders import load_embedder

        if not self._embedder:
            self._embedder = await asyncio.to_thread(load_embedder, self._models.embedder)
            budget = self._ledger.budget
            if budget and budget.limit.money and self._embedder.quote(["price"]).cost is None:
                raise InputError(
                    f"The price of the embedder {self._key.model} is unknown, so a budget in money cannot be kept. "
                    "Give the budget in tokens (5M), or leave out --embedder to embed on this machine."
                )
        return self._embedder

    async def embed(self, texts: Sequence[str]) -> Vectors:
        async with self._one_at_a_time:
            try:
                return await retried(lambda: self._attempt(texts), self._models.retries)
            except CallError as error:
                raise RunStopped(f"The embedder {self._key.model} failed. {error}") from None

    async def _attempt(self, texts: Sequence[str]) -> Vectors:
        embedder = await self.load()
        most = Charge(*embedder.quote(texts))
        if not most.tokens:
            return await asyncio.to_thread(embedder.embed, texts)
        hold, before = await self._ledger.hold(self._key, _REQUEST, most), embedder.spent
        abandoned = False
        try:
            return await asyncio.to_thread(embedder.embed, texts)
        except asyncio.CancelledError:
            abandoned = True  # The thread goes on, so the most is charged.
            raise
        finally:
            now = embedder.spent
            charge = most
            if not abandoned:
                cost = None if now.cost is None else now.cost - (before.cost or 0)
                charge = Charge(now.tokens - before.tokens, cost)
            self._ledger.record(hold, Reply(), charge, replay=False)


def is_served(embedder: str | None) -> bool:
    """Tell whether an embedder's name means an endpoint, and not a model in this process."""
    provider = (embedder or "hf").partition("/")[0]
    return provider != "hf" and provider in providers


def embedding_price(embedder: str | None, tokens: int) -> float | None:
    """Return the listed price of embedding so many tokens; None where an endpoint's price is unknown."""
    if not (embedder and is_served(embedder)):
        return 0.0
    name, _, url = embedder.partition("@")
    return embedding_cost(ModelSpec(model=name, base_url=url or None), tokens)
