"""Drives a generator of requests: replays what is stored, and sends what is not."""

import asyncio
from collections.abc import Awaitable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

from longreach.calls.budget import Budget, parse_budget
from longreach.calls.client import ModelClient
from longreach.calls.lockstep import Commits
from longreach.calls.sending import UNSENT, Divert, send
from longreach.calls.target import Calibration, OnDemand, Target
from longreach.calls.truncation import TruncationCheck
from longreach.core.calls import Embed, Reply, Request, Role, Steps, Vectors
from longreach.core.errors import InputError, RunStopped
from longreach.core.listener import Listener
from longreach.core.protocols import Embedder, TokenCounter
from longreach.core.seeds import stable_hash
from longreach.models.base import CallError, Model
from longreach.models.batches import BATCH_PROVIDERS
from longreach.models.factory import make_model
from longreach.prompts.build import Builder
from longreach.store.calls import CallKey, shared_key
from longreach.store.run import Store
from longreach.study.definition import Study
from longreach.tokens.estimate import Estimator
from longreach.tokens.index import Meter
from longreach.tokens.tokenizers import load_tokenizer

T = TypeVar("T")

# What a chat template is taken to add until the server has said.
_TYPICAL_OVERHEAD = 12
_PROBES = "calibration"


@dataclass(frozen=True)
class Exchange:
    key: CallKey
    request: Request
    reply: Reply
    #: The same for calls that went out together.
    round: int = 0


class Driver:
    """Holds a study's models and its budget. `study` has been through `resolve_models`; `ready` are made."""

    def __init__(
        self, study: Study, store: Store, listener: Listener, *, dry: bool = False, ready: Mapping[str, Model] = {}
    ) -> None:
        self._ready = ready
        self.study = study
        self.listener = listener
        #: Whether paid calls are forbidden.
        self.dry = dry
        self.clients: dict[str, ModelClient] = {}
        #: Set while calls are being gathered into batches.
        self.divert: Divert | None = None
        self._meters: dict[str | None, Meter] = {}
        self._in_flight: dict[tuple[str, str], asyncio.Task[Reply]] = {}
        self._embedder: Embedder | None = None
        self._embedding = asyncio.Lock()
        self._warned: set[str] = set()
        self._truncation = TruncationCheck(self.probe, self.warn)
        self.use(store)

    def use(self, store: Store) -> None:
        """Go on in this store, with what it has already spent."""
        self.store, self.commits = store, Commits(store)
        limit = None if self.study.budget is None else parse_budget(self.study.budget)
        self.budget = Budget(limit, store.calls.spending()) if limit else None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        unfinished = list(self._in_flight.values())
        for task in unfinished:
            task.cancel()
        await asyncio.gather(*unfinished, return_exceptions=True)
        for client in self.clients.values():
            await client.close()

    def warn(self, message: str) -> None:
        """Tell the user once, and keep it for every later summary of the run."""
        if message not in self._warned:
            self._warned.add(message)
            self.listener.warn(message)
            self.store.set_note("warnings", list(dict.fromkeys([*self.store.note("warnings", []), message])))

    async def open(self, label: str) -> Target:
        """A model of the study, with the count that can be had without a call."""
        if label not in self.clients:
            batched = self._batched(label)
            self.clients[label] = await self._connect(label)
            self.clients[label].batched = batched
            if self.budget and self.budget.limit.money and self.clients[label].ceiling(1, 1) is None:
                raise InputError(
                    f"The price of {label} is unknown, so a budget in money cannot be kept. Give the budget in tokens "
                    "(5M), or set price or priced_as under [models.ALIAS]."
                )
        client = self.clients[label]
        if client.info.tokenizer not in self._meters:
            self._meters[client.info.tokenizer] = Meter(_counter(client))
        return Target(client, Calibration(Builder(self._meters[client.info.tokenizer], _TYPICAL_OVERHEAD), "guessed"))

    async def drive(
        self,
        steps: Steps[T],
        scope: str,
        targets: Mapping[Role, Target | OnDemand],
        *,
        seed: int = 0,
        transcript: list[Exchange] | None = None,
    ) -> T:
        """Run the generator to its end. The same `scope` again replays the calls that it stored."""
        answer: Any = None
        made = 0
        while True:
            try:
                asked = steps.send(answer)
            except StopIteration as done:
                return done.value  # type: ignore[no-any-return]
            if isinstance(asked, Embed):
                answer = await self.embed(asked.texts)
                continue
            calls = [self._call(r, scope, made, made + n, targets[r.role], seed) for n, r in enumerate(asked)]
            exchanges = await _all(calls)
            made += len(exchanges)
            answer = [exchange.reply for exchange in exchanges]
            if transcript is not None:
                transcript.extend(exchanges)

    async def probe(self, request: Request, target: Target, attempt: int = 0) -> Reply:
        """A call made only to learn how the server counts."""
        key = CallKey(_PROBES, attempt, target.client.label)
        return await self._shared(key, replace(request, tokens=target.tokens(request)), target)

    async def embedder(self) -> Embedder:
        from longreach.models.embedders import load_embedder

        self._embedder = self._embedder or await asyncio.to_thread(load_embedder, self.study.embedder)
        return self._embedder

    async def embed(self, texts: Sequence[str]) -> Vectors:
        async with self._embedding:
            return await asyncio.to_thread((await self.embedder()).embed, texts)

    async def _call(
        self, request: Request, scope: str, round: int, step: int, target: Target | OnDemand, seed: int
    ) -> Exchange:
        key = shared_key(target.label) if request.reusable else CallKey(scope, step, target.label)
        if isinstance(target, OnDemand):
            if stored := self.store.calls.find(key, request):
                return Exchange(key, request, stored, round)
            target = await target.open()
        sampling = stable_hash(self.study.seed, 0 if request.reusable else seed, key.step) % 2**31
        request = request.sent_as(tokens=target.tokens(request), seed=sampling)
        if request.reusable:
            reply = await self._shared(key, request, target)
        else:
            reply = self.store.calls.find(key, request) or await self._send(key, request, target)
        if not reply.failure:
            reply = await self._truncation.checked(request, reply, target, self.store)
        return Exchange(key, request, reply, round)

    async def _shared(self, key: CallKey, request: Request, target: Target) -> Reply:
        """A call that others may be making at this moment."""
        if reply := self.store.calls.find(key, request):
            return reply
        twin = (str(key), request.digest)
        if twin not in self._in_flight:
            self._in_flight[twin] = asyncio.create_task(self._send(key, request, target))
            self._in_flight[twin].add_done_callback(lambda _: self._in_flight.pop(twin))
        return await asyncio.shield(self._in_flight[twin])

    async def _send(self, key: CallKey, request: Request, target: Target) -> Reply:
        assert not self.dry, "a dry run makes no paid call"
        divert = None if key.scope == _PROBES else self.divert
        reply = await send(key, request, target, self.commits, self.budget, divert)
        for note in reply.notes:
            if note != UNSENT:
                self.warn(f"{target.client.label}: {note}")
        return reply

    def _batched(self, label: str) -> bool:
        able = [name for name, spec in self.study.models.items() if spec.provider in BATCH_PROVIDERS]
        if self.study.batch and not able:
            raise InputError(
                f"--batch works with the providers {', '.join(BATCH_PROVIDERS)}; leave it out for {label}."
            )
        if self.study.batch and label in able and self.study.models[label].replicas:
            raise InputError(f"--batch sends to one service, and {label} has several addresses; keep one.")
        if self.study.batch and label not in able:
            self.listener.warn(f"{label} has no batch service, so it is asked directly.")
        return self.study.batch and label in able

    async def _connect(self, label: str) -> ModelClient:
        study, spec = self.study, self.study.models[label]
        model = self._ready.get(label) or make_model(spec, None if self.dry else study.ray)
        try:
            return ModelClient(label, model, await model.open(), study.concurrency, study.retries)
        except (InputError, CallError) as error:
            await model.close()
            if not self.dry or spec.provider == "hf":
                raise error if isinstance(error, InputError) else RunStopped(f"{label}: {error}") from None
            self.listener.warn(f"{error} The estimate goes on without the service.")
        client = ModelClient(label, model, model.known(), study.concurrency, study.retries)
        client.connected = False
        return client


def _counter(client: ModelClient) -> TokenCounter:
    try:
        return load_tokenizer(client.info.tokenizer) if client.info.tokenizer else Estimator()
    except InputError:
        if client.spec.tokenizer:  # One that only the provider suggested is not worth stopping for.
            raise
        return Estimator()


async def _all(calls: Sequence[Awaitable[Exchange]]) -> list[Exchange]:
    """Where one call stops the run, the others still finish, since they are paid for."""
    if len(calls) == 1:
        return [await calls[0]]
    exchanges = []
    for result in await asyncio.gather(*calls, return_exceptions=True):
        if isinstance(result, BaseException):
            raise result
        exchanges.append(result)
    return exchanges
