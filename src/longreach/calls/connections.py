"""Opens a study's models, once each, and closes them."""

from collections.abc import Mapping

from longreach.calls.client import ModelClient
from longreach.calls.observations import Observations
from longreach.calls.target import Calibration, Target
from longreach.calls.warnings import keep_warning
from longreach.core.errors import InputError, RunStopped
from longreach.core.listener import Listener
from longreach.core.protocols import TokenCounter
from longreach.models.base import CallError, Model
from longreach.models.batches import BATCH_PROVIDERS
from longreach.models.factory import make_model
from longreach.prompts.build import Builder
from longreach.store.run import Store
from longreach.study.models import ModelPlan
from longreach.tokens.estimate import Estimator
from longreach.tokens.index import Meter
from longreach.tokens.tokenizers import load_tokenizer

# The tokens that a chat template is taken to add, until the server has counted them.
_TYPICAL_OVERHEAD = 12


class Connections:
    """`ready` holds models that are already made. A `dry` run goes on without a service that cannot be reached."""

    def __init__(
        self, models: ModelPlan, store: Store, listener: Listener, *, dry: bool, ready: Mapping[str, Model]
    ) -> None:
        self.clients: dict[str, ModelClient] = {}
        self._models, self._store, self._listener = models, store, listener
        self._dry, self._ready = dry, ready
        self._meters: dict[str | None, Meter] = {}

    async def open(self, label: str) -> Target:
        """Return a model of the study, with the token count that can be had without a call."""
        if label not in self.clients:
            batched = self._batched(label)
            self.clients[label] = new = await self._connect(label)
            new.batched, new.observed = batched, Observations.load(self._store, label)
            new.model.refused |= set(new.observed.refused)
        client = self.clients[label]
        if client.info.tokenizer not in self._meters:
            self._meters[client.info.tokenizer] = Meter(_counter(client))
        return Target(client, Calibration(Builder(self._meters[client.info.tokenizer], _TYPICAL_OVERHEAD), "guessed"))

    async def close(self) -> None:
        for client in self.clients.values():
            await client.close()

    def _batched(self, label: str) -> bool:
        models = self._models
        if not models.batch:
            return False
        able = [name for name, spec in models.specs.items() if spec.provider in BATCH_PROVIDERS]
        if not able:
            raise InputError(
                f"--batch works with the providers {', '.join(BATCH_PROVIDERS)}; leave it out for {label}."
            )
        if label not in able:
            keep_warning(self._store, f"{label} has no batch service, so it is asked directly.")
        elif models.specs[label].replicas:
            raise InputError(f"--batch sends to one service, and {label} has several addresses; keep one.")
        return label in able

    async def _connect(self, label: str) -> ModelClient:
        models, spec = self._models, self._models.specs[label]
        model = self._ready.get(label) or make_model(spec, None if self._dry else models.ray)
        model.earlier_revision = self._store.manifest.identity.get().get(label, {}).get("revision")
        try:
            return ModelClient(label, model, await model.open(), models.concurrency, models.retries, self._listener)
        except (InputError, CallError) as error:
            await model.close()
            if not self._dry or spec.provider == "hf":
                raise error if isinstance(error, InputError) else RunStopped(f"{label}: {error}") from None
            keep_warning(self._store, f"{error} The estimate goes on without the service.")
        client = ModelClient(label, model, model.known(), models.concurrency, models.retries, self._listener)
        client.connected = False
        return client


def _counter(client: ModelClient) -> TokenCounter:
    try:
        return load_tokenizer(client.info.tokenizer) if client.info.tokenizer else Estimator()
    except InputError:
        if client.spec.tokenizer:  # A tokenizer that only the provider suggested is not worth stopping for.
            raise
        return Estimator()
