"""Opens a study's models, once each, and closes them."""

from collections.abc import Callable, Mapping

from longreach.calls.client import ModelClient
from longreach.calls.observations import Observations
from longreach.calls.target import Calibration, Target
from longreach.core.errors import InputError, RunStopped
from longreach.core.listener import Listener
from longreach.core.protocols import TokenCounter
from longreach.models.base import CallError, Model
from longreach.models.batches import BATCH_PROVIDERS
from longreach.models.factory import make_model
from longreach.prompts.build import Builder
from longreach.store.run import Store
from longreach.study.definition import Study
from longreach.tokens.estimate import Estimator
from longreach.tokens.index import Meter
from longreach.tokens.tokenizers import load_tokenizer

# The tokens that a chat template is taken to add, until the server has counted them.
_TYPICAL_OVERHEAD = 12


class Connections:
    """`ready` holds models that are already made. A `dry` run goes on without a service that cannot be reached."""

    def __init__(
        self, study: Study, listener: Listener, warn: Callable[[str], None], *, dry: bool, ready: Mapping[str, Model]
    ) -> None:
        self.clients: dict[str, ModelClient] = {}
        self._study, self._listener, self._warn = study, listener, warn
        self._dry, self._ready = dry, ready
        self._meters: dict[str | None, Meter] = {}

    async def open(self, label: str, store: Store) -> Target:
        """Return a model of the study, with the token count that can be had without a call."""
        if label not in self.clients:
            batched = self._batched(label)
            self.clients[label] = await self._connect(label, store)
            self.clients[label].batched = batched
            _recall(self.clients[label], store)
        client = self.clients[label]
        if client.info.tokenizer not in self._meters:
            self._meters[client.info.tokenizer] = Meter(_counter(client))
        return Target(client, Calibration(Builder(self._meters[client.info.tokenizer], _TYPICAL_OVERHEAD), "guessed"))

    def move_to(self, store: Store) -> None:
        for client in self.clients.values():
            _recall(client, store)

    async def close(self) -> None:
        for client in self.clients.values():
            await client.close()

    def _batched(self, label: str) -> bool:
        study = self._study
        if not study.batch:
            return False
        able = [name for name, spec in study.models.items() if spec.provider in BATCH_PROVIDERS]
        if not able:
            raise InputError(
                f"--batch works with the providers {', '.join(BATCH_PROVIDERS)}; leave it out for {label}."
            )
        if label not in able:
            self._warn(f"{label} has no batch service, so it is asked directly.")
        elif study.models[label].replicas:
            raise InputError(f"--batch sends to one service, and {label} has several addresses; keep one.")
        return label in able

    async def _connect(self, label: str, store: Store) -> ModelClient:
        study, spec = self._study, self._study.models[label]
        model = self._ready.get(label) or make_model(spec, None if self._dry else study.ray)
        model.earlier_revision = store.manifest.identity.get().get(label, {}).get("revision")
        try:
            return ModelClient(label, model, await model.open(), study.concurrency, study.retries, self._listener)
        except (InputError, CallError) as error:
            await model.close()
            if not self._dry or spec.provider == "hf":
                raise error if isinstance(error, InputError) else RunStopped(f"{label}: {error}") from None
            self._warn(f"{error} The estimate goes on without the service.")
        client = ModelClient(label, model, model.known(), study.concurrency, study.retries, self._listener)
        client.connected = False
        return client


def _recall(client: ModelClient, store: Store) -> None:
    client.observed = Observations.load(store, client.label)
    client.model.refused |= set(client.observed.refused)


def _counter(client: ModelClient) -> TokenCounter:
    try:
        return load_tokenizer(client.info.tokenizer) if client.info.tokenizer else Estimator()
    except InputError:
        if client.spec.tokenizer:  # A tokenizer that only the provider suggested is not worth stopping for.
            raise
        return Estimator()
