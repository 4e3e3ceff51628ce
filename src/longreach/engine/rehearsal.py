"""What a trial will take, found by driving it with made-up replies."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple

from longreach.calls.budget import Limit
from longreach.calls.driver import Driver
from longreach.calls.embedding import embedding_price, is_served
from longreach.calls.steps import Rounds
from longreach.calls.target import Target
from longreach.core.calls import Compute, Embed, Entail, Reply, Role, Steps, Usage
from longreach.core.results import Condition, Trial
from longreach.engine.trial import TrialContext
from longreach.models.base import thinking_room
from longreach.prompts.build import TooLittleFiller, TooShort
from longreach.scoring.judging.judge import by_model, sit_exam
from longreach.store.calls import shared_key
from longreach.store.run import Store, trial_scope

# An estimate rehearses this many problems of each condition.
_REHEARSED = 8
_CHARACTERS_IN_A_TOKEN = 4
# Services cache no shorter prefix, and a question with the rest of its cache block takes about so many tokens.
_SHORTEST_CACHED, _AFTER_THE_CONTEXT = 1024, 128


class Expected(NamedTuple):
    """A call that would be made."""

    target: Target
    role: Role
    tokens: int
    max_tokens: int
    #: Of a shared context, the tokens that the call would read from a prefix cache, and those it would write there.
    cache_read: int = 0
    cache_write: int = 0

    def cost(self, output: int = 0, hit_rate: float = 1.0) -> float | None:
        """Price the call with so many output tokens, where the server's cache holds this share of what it could."""
        usage = Usage(self.tokens, output, int(self.cache_read * hit_rate), self.cache_write)
        listed = self.target.client.cost(usage)
        # A pipeline has no list price, and may report what its calls cost.
        return self.target.client.observed.dearest_call if listed is None else listed


@dataclass
class Estimate:
    """One model in one role. A cost is None where the price is unknown."""

    model: str
    role: str
    calls: float = 0
    prompt_tokens: float = 0
    input_cost: float | None = 0
    #: With every reply as long as it may be.
    most_cost: float | None = 0
    #: What thinking could add to that, for a model whose first call has not yet shown whether it thinks.
    unseen_thinking_cost: float = 0

    def add(self, call: Expected, times: float = 1) -> None:
        client = call.target.client
        reading, most = call.cost(), client.ceiling(call.tokens, call.max_tokens)
        if most and not (client.thinking_room or client.observed.counts_output or client.spec.thinking_tokens == 0):
            room = thinking_room(client.spec.effort, client.info.window)
            with_thinking = client.ceiling(call.tokens, call.max_tokens, thinking=room) or most
            self.unseen_thinking_cost += (with_thinking - most) * times
        self.calls += times
        self.prompt_tokens += call.tokens * times
        self.input_cost = None if reading is None or self.input_cost is None else self.input_cost + reading * times
        self.most_cost = None if most is None or self.most_cost is None else self.most_cost + most * times


def rehearse_trial(context: TrialContext, trial: Trial, embedded: set[str] | None = None) -> list[Expected]:
    """List the calls that a trial would make. The texts that it would embed are added to `embedded`."""
    try:
        prompt = context.prompt(trial)
    except (TooShort, TooLittleFiller):
        return []
    target = replace(context.target, known={prompt.request.digest: prompt.tokens})
    calls = list(
        rehearse(context.strategy.answer(context.inquiry(trial, prompt)), {"subject": target}, embedded=embedded)
    )
    if calls and (shared := context.shared_context(trial)) and len(shared.members) > 1:
        calls = in_shared_context(calls, prompt.tokens, first=shared.members[0][0] == trial.problem)
    if calls and context.judge:  # The rules may decide, but the most that a trial takes includes one verdict.
        problem = context.setup.problem(trial.problem)
        reply = "A reply of the usual length, in about this many words, that a judge would have to read."
        calls.extend(rehearse(by_model(problem.question, problem.golds, reply), {"judge": context.judge}, rounds=1))
    return calls


def in_shared_context(calls: list[Expected], tokens: int, *, first: bool) -> list[Expected]:
    """Mark what a trial's first call writes to a prefix cache, or reads there, if it sends the whole context."""
    prefix = tokens - _AFTER_THE_CONTEXT
    if not calls or prefix < _SHORTEST_CACHED or calls[0].tokens < 0.9 * tokens:
        return calls
    return [calls[0]._replace(cache_read=prefix * (not first), cache_write=prefix * first), *calls[1:]]


def rehearse(
    steps: Steps[Any], targets: Mapping[Role, Target], rounds: int = 1000, embedded: set[str] | None = None
) -> Iterator[Expected]:
    """Yield the calls of a generator. The made-up replies all differ, so a strategy that may stop early does not."""
    asking, made = Rounds(steps), 0
    for asked in islice(asking, rounds):
        if isinstance(asked, Compute):
            asking.answer = asked.guess
            continue
        if isinstance(asked, Entail):
            asking.answer = "the local judge is not asked in a rehearsal"
            continue
        if isinstance(asked, Embed):
            import numpy as np

            if embedded is not None:
                embedded.update(asked.texts)
            vectors = np.random.default_rng(made).normal(size=(len(asked.texts), 64)).astype(np.float32)
            asking.answer = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
            continue
        asking.answer = []
        for request in asked:
            target = targets[request.role]
            tokens, room = target.tokens(request), target.client.room(request.max_tokens)
            made += 1
            if room is not None and tokens > room:
                asking.answer.append(Reply(failure="overflow"))
            else:
                asking.answer.append(Reply(f"Answer: {1000 + 37 * made}"))
                yield Expected(target, request.role, tokens, request.max_tokens)


def calls_still_to_pay(store: Store, context: TrialContext, trial: Trial) -> list[Expected]:
    """List the calls of a trial, without as many as are stored."""
    return rehearse_trial(context, trial)[store.calls.answered(trial_scope(trial.id)) :]


def estimate_trials(
    driver: Driver, contexts: Mapping[Condition, TrialContext], counts: Mapping[Condition, int]
) -> list[Estimate]:
    """Estimate so many trials of each condition, with their judges' exams, for each model and role."""
    estimates: dict[tuple[str, str], Estimate] = {}
    embedded_characters = 0.0

    def add(calls: Iterable[Expected], times: float) -> None:
        for call in calls:
            key = (call.target.label, call.role)
            estimates.setdefault(key, Estimate(*key)).add(call, times)

    for condition, count in counts.items():
        # The evidence alone varies in size, and is quick to rehearse.
        tried = min(count, _REHEARSED if condition.length else 25 * _REHEARSED)
        embedded: set[str] = set()
        for number in range(tried):
            add(rehearse_trial(contexts[condition], Trial(0, condition, number), embedded), count / tried)
        embedded_characters += sum(map(len, embedded)) * count / tried
    for judge in judges_of(contexts[condition] for condition in counts):
        add(_exam_still_to_pay(driver, judge), 1)
    return [*estimates.values(), *_embedding_estimate(driver.study.embedder, embedded_characters)]


def _embedding_estimate(embedder: str | None, characters: float) -> list[Estimate]:
    """Estimate what an embeddings endpoint would bill. An embedder in this process is left out."""
    if not (embedder and characters and is_served(embedder)):
        return []
    tokens = round(characters / _CHARACTERS_IN_A_TOKEN)
    dollars = embedding_price(embedder, tokens)
    return [Estimate(embedder, "embedder", 0, tokens, dollars, dollars)]


def judges_of(contexts: Iterable[TrialContext]) -> list[Target]:
    return list({context.judge.label: context.judge for context in contexts if context.judge}.values())


def _exam_still_to_pay(driver: Driver, judge: Target) -> list[Expected]:
    """List the calls of a judge's exam that are not in the store."""
    asked = next(sit_exam())
    assert not isinstance(asked, Embed | Entail | Compute)
    missing = [request for request in asked if not driver.store.calls.find(shared_key(judge.label), request)]
    return [Expected(judge, "judge", judge.tokens(request), request.max_tokens) for request in missing]


def most_of(calls: list[Expected], limit: Limit) -> float:
    """Return how much of a budget must be left for these calls to be finished.

    The room for thinking is far larger than most thinking. So each call is taken to think twice as long as the model
    ever has, and only one to use its whole room. The budget itself still holds every call at its worst.
    """
    total = spare = 0.0
    for call in calls:
        client = call.target.client
        likely = worst = limit.of(*call.target.most(call.tokens, call.max_tokens))
        if client.thinking_room and client.observed.billing_seen and not client.batched:
            thinking = min(client.thinking_room, 2 * client.observed.longest_output)
            likely = limit.of(*call.target.most(call.tokens, call.max_tokens, thinking=thinking))
        total, spare = total + likely, max(spare, worst - likely)
    return total + spare
