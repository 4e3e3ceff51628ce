"""Runs the local judge's entailment model off the event loop, and keeps its results in the run."""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

from longreach.core.calls import Entailment
from longreach.core.errors import InputError
from longreach.core.listener import Listener
from longreach.core.seeds import stable_hash
from longreach.core.warnings import warn
from longreach.scoring.judging import local
from longreach.store.run import Store

if TYPE_CHECKING:
    from longreach.models.entailment.hub import EntailmentModel


class Entailments:
    """The model is loaded only for a result that is not stored, and a failure to load it is told once."""

    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self._model: EntailmentModel | str | None = None
        self._one_at_a_time = asyncio.Lock()

    async def classify(self, pairs: Sequence[tuple[str, str]], store: Store) -> list[Entailment] | str:
        """Return a result for each premise and hypothesis, or the reason why there is none."""
        stored = store.manifest.computed(f"entailment:{stable_hash(local.COMMIT, list(pairs)):x}")
        if stored.get() is None:
            async with self._one_at_a_time:
                if isinstance(model := await self._load(), str):
                    return model
                if stored.get() is None:  # Another trial may have had the same reply meanwhile.
                    stored.set(await asyncio.to_thread(model.classify, pairs))
        rows = cast("list[list[float]] | None", stored.get())
        return [Entailment(*row) for row in rows] if rows else local.unmeasured("so many tokens")

    async def _load(self) -> "EntailmentModel | str":
        from longreach.models.entailment.hub import load_entailment_model

        if self._model is None:
            self._listener.say(f"Loading the local judge, {local.MODEL}. Its first use downloads 380 MB.")
            try:
                self._model = await asyncio.to_thread(load_entailment_model, local.MODEL, local.COMMIT)
            except InputError as error:
                self._model = f"the local judge {local.MODEL} cannot be loaded: {error}, or name a --judge"
                warn(f"Replies that the rules cannot decide have no judge, since {self._model}.")
        return self._model
