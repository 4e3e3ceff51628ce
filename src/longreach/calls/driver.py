"""Drives a generator of requests to its end, through the parts that send, charge and check each call."""

import asyncio
import inspect
from collections.abc import Awaitable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self, TypeVar

from longreach.calls.budget import Budget
from longreach.calls.client import ModelClient
from longreach.calls.connections import Connections
from longreach.calls.delivery import DeliveryCheck
from longreach.calls.embedding import Embeddings
from longreach.calls.entailment import Entailments
from longreach.calls.ledger import Ledger
from longreach.calls.reranking import Reranking
from longreach.calls.sending import Sender
from longreach.calls.steps import Rounds
from longreach.calls.target import OnDemand, Target
from longreach.calls.truncation import TruncationCheck
from longreach.calls.warnings import keep_warning
from longreach.core.calls import Compute, Embed, Entail, Reply, Request, Role, ScorePassages, Steps
from longreach.core.errors import InputError
from longreach.core.listener import Listener
from longreach.core.results import Trial
from longreach.core.seeds import stable_hash
from longreach.models.base import Model
from longreach.store.calls import CallKey, shared_key
from longreach.store.run import Store
from longreach.strategies.base import Strategy
from longreach.study.models import ModelPlan

T = TypeVar("T")


@dataclass(frozen=True)
class Exchange:
    key: CallKey
    request: Request
    reply: Reply
    #: The same for calls that went out together.
    round: int = 0


class Driver:
    """A `dry` driver makes no paid call. `ready` models are already made."""

    def __init__(
        self, models: ModelPlan, store: Store, listener: Listener, *, dry: bool = False, ready: Mapping[str, Model] = {}
    ) -> None:
        self.models, self.store, self.listener, self.dry = models, store, listener, dry
        self.ledger = Ledger(store, models.budget)
        self.sender = Sender(self.ledger, self.warn, dry=dry)
        self.truncation = TruncationCheck(self.sender, store)
        self.delivery = DeliveryCheck(self.sender, self.warn)
        self.embeddings = Embeddings(models, self.ledger)
        self.reranking = Reranking()
        self._connections = Connections(models, store, listener, dry=dry, ready=ready)
        self._entailments = Entailments(listener)
        self._credited: set[str] = set()

    @property
    def budget(self) -> Budget | None:
        return self.ledger.budget

    @property
    def clients(self) -> Mapping[str, ModelClient]:
        return self._connections.clients

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.sender.close()
        await self._connections.close()

    def warn(self, message: str) -> None:
        """Tell the user, and keep the message for every later summary of the run."""
        keep_warning(self.store, message)

    async def open(self, label: str) -> Target:
        """Return a model of the study, with the token count that can be had without a call."""
        target = await self._connections.open(label)
        self._require_price(target.client)
        if self.budget and label not in self._credited:
            self._credited.add(label)
            self.ledger.credit(target.client, self.store.calls.cached_tokens(label))
        return target

    async def load_for(self, strategy: Strategy) -> None:
        """Load the models in this process that a strategy needs, before any call is paid for."""
        if strategy.embeds:
            await self.embeddings.load()
        if strategy.cross_encoder:
            await self.reranking.load(strategy.cross_encoder)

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
        rounds, made = Rounds(steps), 0
        for asked in rounds:
            if isinstance(asked, Embed):
                rounds.answer = await self.embeddings.embed(asked.texts)
                continue
            if isinstance(asked, Entail):
                rounds.answer = await self._entailments.classify(asked.pairs, self.store)
                continue
            if isinstance(asked, ScorePassages):
                rounds.answer = await self.reranking.scores(asked, self.store)
                continue
            if isinstance(asked, Compute):
                rounds.answer = await self._computed(asked, f"computed:{scope}:{made}")
                continue
            calls = [self._call(r, scope, made, made + n, targets[r.role], seed) for n, r in enumerate(asked)]
            exchanges = await all_finished(calls)
            made += len(exchanges)
            rounds.answer = [exchange.reply for exchange in exchanges]
            if transcript is not None:
                transcript.extend(exchanges)
        return rounds.result

    async def _computed(self, asked: Compute, key: str) -> object:
        value, seconds = self.store.manifest.computed(key), self.store.manifest.computed(f"seconds of {key}")
        if (stored := value.get()) is not None:
            return stored, seconds.get() or 0.0
        result = await (asked.work() if inspect.iscoroutinefunction(asked.work) else asyncio.to_thread(asked.work))
        if not isinstance(result, Reply):
            with self.store.database.transaction():
                value.set(result[0])
                seconds.set(result[1])
        return result

    async def _call(
        self, request: Request, scope: str, round: int, step: int, target: Target | OnDemand, seed: int
    ) -> Exchange:
        key = shared_key(target.label) if request.reusable else CallKey(scope, step, target.label)
        if isinstance(target, OnDemand):
            if stored := self.store.calls.find(key, request):
                return Exchange(key, request, stored, round)
            target = await target.open()
        sampling = stable_hash(self.models.seed, 0 if request.reusable else seed, key.step) % 2**31
        request = request.sent_as(tokens=target.tokens(request), seed=sampling, top_tokens=target.top_tokens)
        reply = await (self.sender.shared_reply if request.reusable else self.sender.reply)(key, request, target)
        if request.reusable and request.role == "subject":
            self.store.calls.note_shared(scope, step, target.label, request)
        if not reply.failure and not target.client.info.pipeline:
            reply = await self.truncation.checked(request, reply, target)
        return Exchange(key, request, reply, round)

    def _require_price(self, client: ModelClient) -> None:
        # A pipeline may report its own cost, which its first call shows.
        if self.budget and self.budget.limit.money and client.ceiling(1, 1) is None and not client.info.pipeline:
            raise InputError(
                f"The price of {client.label} is unknown, so a budget in money cannot be kept. Give the budget in "
                "tokens (5M), or set price or priced_as under [models.ALIAS]."
            )


async def all_finished(calls: Sequence[Awaitable[T]]) -> list[T]:
    """Await calls together. Where one stops the run, the others still finish, since they are paid for."""
    if len(calls) == 1:
        return [await calls[0]]
    results = []
    for result in await asyncio.gather(*calls, return_exceptions=True):
        if isinstance(result, BaseException):
            raise result
        results.append(result)
    return results


def tally(trial: Trial, exchanges: Sequence[Exchange]) -> None:
    """Set what the trial's calls took."""
    replies = [exchange.reply for exchange in exchanges]
    costs = [reply.cost for reply in replies if reply.cost is not None]
    trial.calls = len(replies)
    trial.input_tokens = sum(e.reply.usage.prompt or (0 if e.reply.failure else e.request.tokens) for e in exchanges)
    trial.output_tokens = sum(reply.usage.output or 0 for reply in replies)
    trial.cached_tokens = sum(reply.usage.cache_read for reply in replies)
    trial.cost = sum(costs) if len(costs) == len(replies) else None
    # The calls of a round go out together, so a user waits only for its slowest.
    rounds: dict[int, float] = {}
    for exchange in exchanges:
        rounds[exchange.round] = max(rounds.get(exchange.round, 0), exchange.reply.seconds)
    trial.seconds = sum(rounds.values())
