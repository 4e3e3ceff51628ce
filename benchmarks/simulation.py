"""Simulated models behind the product's own search, profile and analysis. Only prompts and calls are left out.

Real question sets are uneven, and the same prompt gets the same reply. So a reply is right where
(question + prompt) / √2 < Φ⁻¹(score), with two standard normal draws that are seeded by the question and by the prompt.
In a shared context, part of the prompt's draw is the context's, and half is the same in each of its beginnings.
"""

import asyncio
import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from hashlib import blake2b
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from longreach.analysis.cells import make_cells
from longreach.analysis.run_records import Records
from longreach.analysis.summary import THRESHOLD, summarize
from longreach.calls.budget import Budget, Limit
from longreach.core.listener import Quiet
from longreach.core.problem import Problem
from longreach.core.results import Condition, Trial
from longreach.engine.building.conditions import DEFAULT_LENGTHS
from longreach.engine.building.dealing import Dealer
from longreach.prompts.layouts import parse_layout
from longreach.store.profiles import read_profiles
from longreach.store.run import Store
from longreach.store.searches import read_searches
from longreach.tasks.base import DocumentPlace, SharedForm, make_task
from longreach.workflows.profile.profiling import profile_model
from longreach.workflows.profile.turn import Turn
from longreach.workflows.reach.finding import find_reaches
from longreach.workflows.reach.runner import CacheTerms, Runner, TrialPrice
from longreach.workflows.reach.search import Goal, Search

#: The default budgets of $12 and $25, at $3 for a million tokens.
REACH_BUDGET, PROFILE_BUDGET = 4_000_000, 8_300_000
ON_LOGS = ("chat-recall", "chat-latest", "chat-rule", "chat-tool")
#: The prompt tokens of a trial under each strategy: a multiple of its length, and a number.
PRICES = {"retrieve": (0, 1_200), "quote": (1.05, 0), "map-reduce": (1.15, 0), "medoid": (3, 0), "summary": (1.35, 0)}
PRICES |= {"tail": (0.35, 0), "clear-results": (0.35, 0), "summary-tail": (1.1, 0), "rolling-summary": (1.7, 0)}
#: How often a judge that errs fails a right reply, and passes a wrong one.
FALSE_FAILS, FALSE_PASSES = 0.08, 0.08
_NORMAL = NormalDist()


def _logistic(slope):
    return lambda x: 1 / (1 + (1 / THRESHOLD - 1) * x**slope)


def _step(after):
    return lambda x: 1.0 if x <= 1 else after


#: The share of the baseline's score that is kept at x times the length where the shape turns.
SHAPES: dict[str, Callable] = {
    "gentle": _logistic(1),
    "steep": _logistic(4),
    "cliff": _step(0.0),
    "ledge": _step(0.6),
    "linear": lambda x: max(1 - (1 - THRESHOLD) * x, 0),
    "flat": _step(1.0),
    "a twentieth": _step(0.95),
    "plateau 82%": _step(0.82),
    "plateau 87%": _step(0.87),
    "87%, then cliff": lambda x: 1.0 if x <= 1 / 8 else 0.87 if x <= 1 else 0.0,
}


class Server(NamedTuple):
    #: What a token costs that is read from the cache, and one that is written there.
    read: float
    write: float = 1.0
    beginnings: bool = True


SERVERS = {"hosted": Server(0.1), "hosted, by marks": Server(0.1, 1.25, beginnings=False), "own": Server(0.0)}
#: As benchmarks/sharing_effect.py found it on documents.
MEASURED_CORRELATION = 0.03
#: The tokens of a question with its wording.
QUESTION = 40


@dataclass(frozen=True)
class Model:
    shape: str = "flat"
    turn: float = 30_000
    baseline: float = 0.75
    #: The size of the question set; None for generated problems.
    questions: int | None = 30
    judge_errs: bool = False
    window: int = 200_000
    baseline_tokens: int = 300
    #: The points that are lost with the evidence at a depth of 30% to 70%, in prompts of `blind_from` tokens or more.
    middle: float = 0.0
    blind_from: int = 4_000
    #: A strategy that wins back up to so many points of what length costs.
    remedy: tuple[str, float] = ("", 0.0)
    #: The tasks that fall; None for all.
    falling: tuple[str, ...] | None = None
    #: The server's cache, where contexts are shared, and the correlation of the scores within one.
    cache: Server | None = None
    correlation: float = MEASURED_CORRELATION

    @property
    def reach(self):
        return self.turn if SHAPES[self.shape](1e9) < THRESHOLD else math.inf

    def kept(self, length):
        return SHAPES[self.shape](length / self.turn)

    def score(self, condition, depth):
        falls = condition.length and (self.falling is None or condition.task in self.falling)
        score = self.baseline * (self.kept(condition.length) if falls else 1)
        if condition.length >= self.blind_from and 0.3 <= depth <= 0.7:
            score -= self.middle
        if condition.strategy == self.remedy[0]:
            score = min(score + self.remedy[1], self.baseline)
        return min(max(score, 1e-9), 1 - 1e-9)


@cache
def _task(name):
    return make_task(name, {"docs": ".", "questions": "."} if name == "doc-qa" else {})


class SimulatedRunner(Runner):
    def __init__(self, model, budget, seed):
        self.model, self.seed, self.rounds = model, seed, 0
        self.store, self.listener, self.budget = Store.scratch(), Quiet(), Budget(Limit(budget, money=False))
        self.cells, self._trials, self._dealers = {}, {}, {}

    def task(self, condition):
        return _task(condition.task)

    def problem_count(self, condition):
        return None

    def set_size(self, condition):
        return self.model.questions if condition.task == "doc-qa" else None

    def room(self, condition):
        return self.model.window

    async def beyond_text(self, wanted):
        return None

    def capacity(self, model):
        return 64

    async def dealer(self, axes):
        """Each question has a short document of its own."""
        if axes not in self._dealers:
            size = self.model.baseline_tokens - QUESTION
            form = SharedForm(self.task(axes), places=lambda problem: [DocumentPlace(problem.question, 0, size, size)])

            def problem(number):
                return Problem(str(number), (f"{number:<{size}}",), "")

            self._dealers[axes] = Dealer(
                form, problem, len, QUESTION, set_size=self.set_size(axes), scattered=True, seed=self.seed
            )
        return self._dealers[axes]

    def cache(self, axes):
        return CacheTerms(0 if self.model.cache.read else 1 / 64, self.model.cache.beginnings)

    async def in_beginning(self, condition, shared):
        return [number for number in shared.members if self._depth(condition, number) <= 1]

    def _saved_tokens(self, trial):
        return 0

    async def price(self, condition, number=0):
        return TrialPrice(*[self._tokens(condition, self._turn(condition, number))] * 3)

    async def context_prices(self, sample, lengths):
        turns = ("first", "later") if sample.share_context else ("alone", "alone")
        return np.array([[self._tokens(replace(sample, length=n), turn) for n in lengths.tolist()] for turn in turns])

    def _shared(self, condition, number):
        shared = self.store.shared_contexts.find(condition, number) if condition.share_context else None
        return shared if shared and shared.members[1:] else None

    def _turn(self, condition, number):
        if not (shared := self._shared(condition, number)) or not condition.is_direct:
            return "alone"
        return "first" if (shared.members[0], shared.length) == (number, condition.length) else "later"

    def _tokens(self, condition, turn):
        times, more = PRICES.get(condition.strategy.partition(":")[0], (1, 0))
        tokens = times * (condition.length or self.model.baseline_tokens) + more
        if turn == "alone":
            return round(tokens)
        return round(
            (tokens - QUESTION) * (self.model.cache.write if turn == "first" else self.model.cache.read) + QUESTION
        )

    def _depth(self, condition, number):
        """Over 1 where the evidence lies beyond a shared context's beginning."""
        shares = parse_layout(condition.layout).shares if condition.layout else (0,)
        depth = shares[0] if shares else self._uniform(condition.task, "depth", number)
        if shared := self._shared(condition, number):
            depth *= (shared.length - self.model.baseline_tokens) / (condition.length - self.model.baseline_tokens)
        return depth

    async def _run(self, wanted):
        changed = set()
        for condition, number in wanted:
            if number not in (own := self._trials.setdefault(condition, {})):
                own[number] = self._trial(condition, number)
                self.budget.spent += own[number].input_tokens
                changed.add(condition)
        self.rounds += bool(changed)
        self.cells = self.cells | make_cells(t for c in self._trials if c in changed for t in self._trials[c].values())
        return 0

    def _uniform(self, *keys):
        return (int.from_bytes(blake2b(repr((self.seed, *keys)).encode(), digest_size=6).digest()) + 0.5) / 2**48

    def _draw(self, *keys):
        return _NORMAL.inv_cdf(self._uniform(*keys))

    def _trial(self, condition, number):
        model, size, length = self.model, self.set_size(condition), condition.length
        # The product gives each draw of a question a baseline prompt of its own.
        prompt = (condition.task, length, condition.layout, condition.strategy, number)
        luck, context = self._draw(*prompt), None
        if shared := self._shared(condition, number):
            # Outcomes that correlate at r come from normal draws that correlate at about sin(πr/2).
            context, share = shared.name, 2 * math.sin(math.pi * model.correlation / 2)
            draws = (
                self._draw(condition.task, context),
                self._draw(condition.task, condition.strategy, "place", number),
                luck,
            )
            luck = np.sqrt([share, (1 - share) / 2, (1 - share) / 2]) @ draws
        depth = self._depth(condition, number)
        hardness = self._draw(condition.task, number % size if size else number)
        right = (hardness + luck) / math.sqrt(2) < _NORMAL.inv_cdf(model.score(condition, depth))
        if model.judge_errs and self._uniform("judge", *prompt) < (FALSE_FAILS if right else FALSE_PASSES):
            right = not right
        tokens = length or model.baseline_tokens
        return Trial(
            0,
            condition,
            number,
            "scored",
            score=float(right),
            cluster=str(number % size) if size else None,
            prompt_tokens=tokens,
            positions=(40 + round(depth * (tokens - model.baseline_tokens)),),
            calls=1,
            input_tokens=self._tokens(condition, self._turn(condition, number)),
            shared_context=context,
            set_size=size,
        )

    def summary(self, *, on_logs=False):
        own = [condition for condition in self.cells if self.set_size(condition)]
        records = Records(read_searches(self.store), read_profiles(self.store), {"m": None} if on_logs else {}, own)
        return summarize(self.trials(), records=records)

    def axes(self, task):
        layout = _task(task).default_layout()
        shared = bool(self.model.cache) and task == _own_task(self.model)
        return Condition("m", task, filler="f", layout=layout, share_context=shared)


def _own_task(model):
    return "doc-qa" if model.questions else "needle"


def search(runner, budget=None, precision=None):
    """`longreach reach`. With a `budget`, the run is resumed under that one."""
    runner.budget.limit = Limit(budget or runner.budget.limit.amount, money=False)
    searches = [Search(runner, runner.axes(_own_task(runner.model)), Goal(precision=precision))]
    asyncio.run(find_reaches(searches, runner.budget.limit.amount))
    return runner.summary()


def profile(runner, budget=None, *, on_logs=False):
    """`longreach profile`, on documents or on logs."""
    runner.budget.limit = Limit(budget or runner.budget.limit.amount, money=False)
    axes = [runner.axes(task) for task in (ON_LOGS if on_logs else ("doc-qa", "needle", "needle-chain"))]
    asyncio.run(profile_model(Turn(runner, axes, Goal(), int(runner.budget.limit.amount), 1), []))
    return runner.summary(on_logs=on_logs)


def grid(runner, lengths=DEFAULT_LENGTHS, samples=None):
    """`longreach run`."""
    axes = runner.axes(_own_task(runner.model))
    conditions = [axes.baseline, *(replace(axes, length=int(length)) for length in lengths)]
    asyncio.run(runner.run([(c, number) for number in range(samples or runner.model.questions) for c in conditions]))
    return runner.summary()


def true_reach(runner):
    """The reach for the very questions that a run drew, as its judge scores them; infinite where there is none."""
    model = runner.model
    if (not model.questions and not model.judge_errs) or model.shape == "flat":
        return model.reach
    count = model.questions or 2_000
    hardness = [runner._draw("doc-qa", number) for number in range(count)]

    def mean(length):
        cut = math.sqrt(2) * _NORMAL.inv_cdf(model.score(Condition("m", "doc-qa", length=int(length)), 0))
        score = sum(_NORMAL.cdf(cut - each) for each in hardness) / count
        return score * (1 - FALSE_FAILS) + (1 - score) * FALSE_PASSES if model.judge_errs else score

    bar, lengths = THRESHOLD * mean(0), np.geomspace(model.turn / 8, model.turn * 8, 601)
    first = bisect_left(lengths, True, key=lambda length: mean(length) < bar)
    return float(lengths[first]) if first < len(lengths) else math.inf
