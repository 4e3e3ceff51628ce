"""What a trial will take, found by driving it with made-up replies."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from longreach.calls.budget import Limit
from longreach.calls.driver import Driver
from longreach.calls.target import Target
from longreach.core.calls import Embed, Reply, Role, Steps, Usage
from longreach.core.results import Trial
from longreach.engine.trial import TrialContext
from longreach.prompts.build import TooLittleFiller, TooShort
from longreach.scoring.judge import by_model, sit_exam
from longreach.store.calls import shared_key
from longreach.store.run import trial_scope


class Expected(NamedTuple):
    """A call that would be made."""

    target: Target
    role: Role
    tokens: int
    max_tokens: int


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

    def add(self, call: Expected, times: float = 1) -> None:
        client = call.target.client
        reading, most = client.cost(Usage(call.tokens, 0)), client.ceiling(call.tokens, call.max_tokens)
        self.calls += times
        self.prompt_tokens += call.tokens * times
        self.input_cost = None if reading is None or self.input_cost is None else self.input_cost + reading * times
        self.most_cost = None if most is None or self.most_cost is None else self.most_cost + most * times


def rehearse_trial(context: TrialContext, trial: Trial) -> list[Expected]:
    try:
        prompt = context.prompt(trial)
    except (TooShort, TooLittleFiller):
        return []
    target = replace(context.target, known={prompt.request.digest: prompt.tokens})
    calls = list(rehearse(context.strategy.answer(context.inquiry(trial, prompt)), {"subject": target}))
    if calls and context.judge:  # The rules may decide, but the most that a trial takes includes one verdict.
        problem = context.setup.problem(trial.problem)
        reply = "A reply of the usual length, in about this many words, that a judge would have to read."
        calls.extend(rehearse(by_model(problem.question, problem.golds, reply), {"judge": context.judge}, rounds=1))
    return calls


def rehearse(steps: Steps[Any], targets: Mapping[Role, Target], rounds: int = 1000) -> Iterator[Expected]:
    """The replies all differ, so a strategy that may stop early does not."""
    answer: Any = None
    made = 0
    for _ in range(rounds):
        try:
            asked = steps.send(answer)
        except StopIteration:
            return
        if isinstance(asked, Embed):
            import numpy as np

            vectors = np.random.default_rng(made).normal(size=(len(asked.texts), 64)).astype(np.float32)
            answer = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
            continue
        answer = []
        for request in asked:
            target = targets[request.role]
            tokens, room = target.tokens(request), target.client.room(request.max_tokens)
            made += 1
            if room is not None and tokens > room:
                answer.append(Reply(failure="overflow"))
            else:
                answer.append(Reply(f"Answer: {1000 + 37 * made}"))
                yield Expected(target, request.role, tokens, request.max_tokens)


def still_to_pay(driver: Driver, context: TrialContext, trial: Trial) -> float:
    """The most that a trial's calls, without those that are stored, can count for in the budget."""
    assert driver.budget
    calls = rehearse_trial(context, trial)
    return most_of(calls[driver.store.calls.answered(trial_scope(trial.id)) :], driver.budget.limit)


def exam_still_to_pay(driver: Driver, judge: Target) -> list[Expected]:
    """List the calls of a judge's exam that are not in the store."""
    asked = next(sit_exam())
    assert not isinstance(asked, Embed)
    missing = [request for request in asked if not driver.store.calls.find(shared_key(judge.label), request)]
    return [Expected(judge, "judge", judge.tokens(request), request.max_tokens) for request in missing]


def most_of(calls: list[Expected], limit: Limit) -> float:
    return sum(limit.of(*call.target.most(call.tokens, call.max_tokens)) for call in calls)
