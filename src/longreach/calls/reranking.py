"""Runs a cross-encoder off the event loop, and keeps its scores in the run."""

import asyncio
from typing import cast

from longreach.core.calls import ScorePassages
from longreach.core.seeds import stable_hash
from longreach.store.run import Store


class Reranking:
    def __init__(self) -> None:
        self._one_at_a_time = asyncio.Lock()

    async def load(self, model: str) -> None:
        """Download a model, so that a wrong name is found before any call is paid for."""
        from longreach.models.rerankers.hub import load_cross_encoder

        await asyncio.to_thread(load_cross_encoder, model)

    async def scores(self, asked: ScorePassages, store: Store) -> tuple[list[float], float]:
        """Every model under test is given the same scores, and is charged the seconds that they took."""
        from longreach.models.rerankers.hub import load_cross_encoder

        stored = store.manifest.computed(f"reranked:{stable_hash(asked.model, asked.query, list(asked.passages)):x}")
        async with self._one_at_a_time:
            if stored.get() is None:
                stored.set(
                    await asyncio.to_thread(lambda: load_cross_encoder(asked.model).score(asked.query, asked.passages))
                )
        scores, seconds = cast("tuple[list[float], float]", stored.get())
        return scores, seconds
