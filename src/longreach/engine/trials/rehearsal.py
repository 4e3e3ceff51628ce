"""What a trial will take, found by driving it with made-up replies."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Literal, NamedTuple

from longreach.calls.budget import Limit
from longreach.calls.driver import Driver
from longreach.calls.embedding import embedding_price, is_served
from longreach.calls.steps import Rounds
from longreach.calls.target import Target
from longreach.core.calls import MADE_UP, Compute, Embed, Entail, Reply, Request, Role, ScorePassages, Steps, Usage
from longreach.core.results import Condition, Trial
from longreach.core.text import characters, render
from longreach.core.turns import split_turns
from longreach.engine.scheduling.prefixes import context_writer, marked
from longreach.engine.trials.running import TrialContext
from longreach.models.base import thinking_room
from longreach.prompts.build import TooLittleFiller, TooShort
from longreach.scoring.judging.judge import by_model, sit_exam
from longreach.store.calls import shared_key
from longreach.store.run import Store, trial_scope

# An estimate rehearses this many problems of each condition.
_REHEARSED = 8
# So many problems show how many share a context.
_LOOKED_AT = 480
_CHARACTERS_IN_A_TOKEN = 4
# About the tokens that a chat template puts around a question, and before the reply.
_AROUND_A_QUESTION = 8


class Expected(NamedTuple):
    """A call that would be made."""

    target: Target
    role: Role
    tokens: int
    max_tokens: int
    #: The tokens at the end of the prompt that a prefix cache would not keep; None where it would keep nothing.
    uncached: int | None = None
    #: The tokens that the call would read from a prefix cache, and those that it would write there.
    cache_read: int = 0
    cache_write: int = 0
    #: The request, where it is known in advance and every trial that makes it gets the one reply.
    shared: Request | None = None

    def cost(self, output: int = 0, hit_rate: float = 1.0) -> float | None:
        """Price the call with so many output tokens, where the server's cache holds this share of what it could."""
        usage = Usage(self.tokens, output, int(self.cache_read * hit_rate), self.cache_write)
        listed = self.target.client.cost(usage)
        # A pipeline has no list price, and may report what its calls cost.
        return self.target.client.observed.dearest_call if listed is None else listed

    def counted(self, limit: Limit, output: int = 0, hit_rate: float = 1.0) -> float:
        """Return what the call takes from a budget."""
        saved = self.target.client.saved_tokens(self.cache_read * hit_rate)
        return limit.of(self.tokens - saved, self.cost(output, hit_rate))

    def cached(self, *, writes: bool) -> "Expected":
        """Return the call as one that writes its shared start to the cache, or reads it there."""
        client = self.target.client
        caching = client.model.caching()
        if self.uncached is None or caching is None or (start := self.tokens - self.uncached) < caching.shortest:
            return self
        # The calls of a batch run in any order and at once, so none can count on another's entry.
        return self._replace(cache_write=start) if writes or client.batched else self._replace(cache_read=start)


@dataclass
class CallEstimate:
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


def rehearse_trial(
    context: TrialContext, trial: Trial, embedded: set[str] | None = None, *, writes: bool = True
) -> list[Expected]:
    """List the calls that a trial would make. The texts that it would embed are added to `embedded`.

    `writes` is false where the trials of another condition send the same shared contexts first.
    """
    try:
        prompt = context.prompt(trial)
    except (TooShort, TooLittleFiller):
        return []
    target = replace(context.target, known={prompt.request.digest: prompt.tokens})
    steps = context.strategy.answer(context.inquiry(trial, prompt))
    # Where a context is the trial's own, the calls are still told apart, for a search to scale to other lengths.
    steps = marked(steps, prompt.request, trial.condition.share_context)
    calls = list(rehearse(steps, {"subject": target}, embedded=embedded))
    turn = _turn_in_context(context, trial)
    if turn != "alone" or sum(call.uncached is not None for call in calls) > 1:
        calls = in_shared_context(calls, prompt.tokens, first=turn == "alone" or (turn == "first" and writes))
    if calls and context.judge:  # The rules may decide, but the most that a trial takes includes its verdicts.
        problem = context.setup.problem(trial.problem)
        reply = "A reply of the usual length, in about this many words, that a judge would have to read."
        verdict = list(rehearse(by_model(problem.question, problem.golds, reply), {"judge": context.judge}, rounds=1))
        calls += verdict * context.setup.task.most_verdicts(problem)
    return calls


def _turn_in_context(context: TrialContext, trial: Trial) -> Literal["alone", "first", "later"]:
    shared = context.shared_context(trial)
    if shared is None or len(shared.members) == 1:
        return "alone"
    return "first" if (shared.members[0], shared.length) == (trial.problem, trial.condition.length) else "later"


def in_shared_context(calls: list[Expected], tokens: int, *, first: bool) -> list[Expected]:
    """Set what a trial's calls write to a prefix cache or read there, where they send its whole prompt of `tokens`."""
    priced = []
    for call in calls:
        if call.uncached is not None and call.tokens >= 0.9 * tokens:
            priced.append(call.cached(writes=first))
            first = False
        else:
            priced.append(call)
    return priced


def _uncached(request: Request, target: Target) -> int | None:
    """Estimate the tokens of a request that follow what its service would keep."""
    caching = target.client.model.caching()
    if not (caching and request.shared_prefix):
        return None
    if request.shared_prefix == characters(request.prompt):
        return caching.remainder
    rest = request.prompt[-1:]
    if request.is_conversation and not caching.last_reply:
        rest = tuple(segment for turn in split_turns(request.prompt)[-2:] for segment in turn)
    return round(target.calibration.builder.meter.count(render(rest))) + _AROUND_A_QUESTION + caching.remainder


def rehearse(
    steps: Steps[Any], targets: Mapping[Role, Target], rounds: int = 1000, embedded: set[str] | None = None
) -> Iterator[Expected]:
    """Yield the calls of a generator. The made-up replies all differ, so a strategy that may stop early does not."""
    asking, made = Rounds(steps), 0
    for asked in islice(asking, rounds):
        if isinstance(asked, Compute):
            asking.answer = asked.guess, 0.0
            continue
        if isinstance(asked, Entail):
            asking.answer = "the local judge is not asked in a rehearsal"
            continue
        if isinstance(asked, ScorePassages):
            asking.answer = [0.0] * len(asked.passages), 0.0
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
                asking.answer.append(Reply(f"Answer: {1000 + 37 * made}", notes=(MADE_UP,)))
                # What a judge is asked depends on the reply, which is made up here.
                shared = request if request.reusable and request.role == "subject" else None
                uncached = _uncached(request, target)
                yield Expected(target, request.role, tokens, request.max_tokens, uncached, shared=shared)


def calls_still_to_pay(
    store: Store, contexts: Mapping[Condition, TrialContext], trials: Sequence[Trial]
) -> list[Expected]:
    """List the calls of these trials, without as many as are stored, and with each shared call once."""
    calls: list[Expected] = []
    counted: set[tuple[str, str]] = set()
    for trial in trials:
        for call in rehearse_trial(contexts[trial.condition], trial)[store.calls.answered(trial_scope(trial.id)) :]:
            if call.shared:
                name = call.target.label, call.shared.digest
                if name in counted or store.calls.find(shared_key(call.target.label), call.shared):
                    continue
                counted.add(name)
            calls.append(call)
    return calls


def estimate_trials(
    driver: Driver, contexts: Mapping[Condition, TrialContext], counts: Mapping[Condition, int]
) -> list[CallEstimate]:
    """Estimate so many trials of each condition, with their judges' exams, for each model and role."""
    estimates: dict[tuple[str, str], CallEstimate] = {}
    embedded_characters = 0.0
    #: For each shared call, the most trials of one condition that it has stood for.
    counted: dict[tuple[str, str], float] = defaultdict(float)

    def add(calls: Iterable[Expected], times: float) -> None:
        for call in calls:
            key, further = (call.target.label, call.role), times
            if call.shared:
                name = call.target.label, call.shared.digest
                further = max(times - counted[name], 0)
                counted[name] += further
            estimates.setdefault(key, CallEstimate(*key)).add(call, further)

    for condition, count in counts.items():
        context = contexts[condition]
        embedded: set[str] = set()
        sample = _sample(context, condition, count)
        for trial, times in sample:
            add(rehearse_trial(context, trial, embedded, writes=context_writer(condition, counts) == condition), times)
        embedded_characters += sum(map(len, embedded)) * count / len(sample)
    for judge in judges_of(contexts[condition] for condition in counts):
        add(_exam_still_to_pay(driver, judge), 1)
    return [*estimates.values(), *_embedding_estimate(driver.models.embedder, embedded_characters)]


def _sample(context: TrialContext, condition: Condition, count: int) -> list[tuple[Trial, float]]:
    """Choose the trials to rehearse, each with the number of trials that it stands for.

    A trial that reads a shared context costs a fraction of one that writes it, so each kind is sampled by itself.
    """
    trials = [Trial(0, condition, number) for number in range(min(count, _LOOKED_AT))]
    # The evidence alone varies in size, and so does a question's own document.
    most = _REHEARSED if condition.length and not condition.is_as_asked else 25 * _REHEARSED
    kinds: dict[str, list[Trial]] = defaultdict(list)
    for trial in trials:
        kinds[_turn_in_context(context, trial)].append(trial)
    return [
        (trial, count * len(kind) / len(trials) / min(len(kind), most))
        for kind in kinds.values()
        for trial in kind[:most]
    ]


def _embedding_estimate(embedder: str | None, characters: float) -> list[CallEstimate]:
    """Estimate what an embeddings endpoint would bill. An embedder in this process is left out."""
    if not (embedder and characters and is_served(embedder)):
        return []
    tokens = round(characters / _CHARACTERS_IN_A_TOKEN)
    dollars = embedding_price(embedder, tokens)
    return [CallEstimate(embedder, "embedder", 0, tokens, dollars, dollars)]


def judges_of(contexts: Iterable[TrialContext]) -> list[Target]:
    return list({context.judge.label: context.judge for context in contexts if context.judge}.values())


def _exam_still_to_pay(driver: Driver, judge: Target) -> list[Expected]:
    """List the calls of a judge's exam that are not in the store."""
    asked = next(sit_exam())
    assert isinstance(asked, Sequence)
    missing = [request for request in asked if not driver.store.calls.find(shared_key(judge.label), request)]
    return [Expected(judge, "judge", judge.tokens(request), request.max_tokens) for request in missing]


def most_of(calls: list[Expected], limit: Limit) -> float:
    """Return how much of a budget must be left for these calls to be finished.

    The room for thinking is far larger than most thinking. So each call is taken to think twice as long as the model
    ever has, and only one to use its whole room. Likewise only one is taken to miss a cache that has been seen to work.
    The budget itself still holds every call at its worst.
    """
    total = spare = 0.0
    for call in calls:
        client = call.target.client
        likely = worst = limit.of(*call.target.most(call.tokens, call.max_tokens))
        if client.thinking_room and client.observed.billing_seen and not client.batched:
            thinking = min(client.thinking_room, 2 * client.observed.longest_output)
            likely = limit.of(*call.target.most(call.tokens, call.max_tokens, thinking=thinking))
        if client.observed.caches:  # What is allowed for a count that falls short would be cached like the rest.
            margin = call.target.most(call.tokens, call.max_tokens)[0] / max(call.tokens, 1)
            likely -= (call.counted(limit, hit_rate=0) - call.counted(limit)) * margin
        total, spare = total + likely, max(spare, worst - likely)
    return total + spare
