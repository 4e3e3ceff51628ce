"""What a search or a profile needs of the engine: trials run, read back, and priced in the budget's unit."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from longreach.analysis.cells import Cell, make_cells
from longreach.analysis.intervals import Floats, Ints
from longreach.calls.budget import Budget, BudgetReached
from longreach.core.errors import RunStopped
from longreach.core.listener import Listener
from longreach.core.results import Condition, Trial
from longreach.engine.building.dealing import Dealer
from longreach.engine.session import Session
from longreach.engine.trials.rehearsal import Expected, in_shared_context, most_of
from longreach.store.run import Store
from longreach.store.shared_contexts import SharedContext
from longreach.store.trials import is_unfinished
from longreach.tasks.base import Task
from longreach.workflows.reach.cache_prices import cache_hit_rate, cached_time

#: Trials to run, each as its condition and its problem's number.
Round: TypeAlias = list[tuple[Condition, int]]

_TRIED = 8
#: Where the price is unknown, a budget counts cached tokens in full, and contexts are sized for this share.
USUAL_CACHED_PRICE = 0.1


class TrialPrice(NamedTuple):
    #: For the prompts alone, with replies of the usual length, and at worst.
    reading: float
    usual: float
    most: float
    #: What the engine sets aside for each trial of a shared context, all of which it starts together.
    promised: float = 0


class CacheTerms(NamedTuple):
    #: What a cached token really costs beyond what it takes from the budget, as a share of a token that is read.
    unpaid: float
    #: Whether the beginning of a context is served from the cache too.
    beginnings: bool


class Runner:
    """The workflows reach the engine through this class alone, so a benchmark can put simulated replies behind it."""

    #: Whether the budget has ended a round.
    exhausted = False

    def __init__(self, session: Session) -> None:
        assert session.driver.budget, "searches always have a budget"
        self._session = session
        self.store: Store = session.store
        self.listener: Listener = session.listener
        self.budget: Budget = session.driver.budget
        #: The trials so far. A round replaces the dictionary.
        self.cells: dict[Condition, Cell] = make_cells(session.store.trials.all())
        self._dealers: dict[Condition, Dealer] = {}

    def task(self, condition: Condition) -> Task:
        return self._session.setup(condition).task

    def problem_count(self, condition: Condition) -> int | None:
        """How many problems there are, where they run out. A user's questions are drawn again, and so do not."""
        setup = self._session.setup(condition)
        return None if setup.set_size else setup.task.size()

    def set_size(self, condition: Condition) -> int | None:
        return self._session.setup(condition).set_size

    def room(self, condition: Condition) -> int | None:
        return self._session.room(condition)

    async def beyond_text(self, wanted: Round) -> int | None:
        """Return the shortest length at which the filler is too short for one of these trials."""
        for condition, number in sorted(wanted, key=lambda trial: trial[0].length):
            if condition.length and await self._session.lacks_text(condition, number):
                return condition.length
        return None

    def capacity(self, model: str) -> int:
        """How many calls the model's server takes at once."""
        return self._session.driver.clients[model].capacity

    async def dealer(self, axes: Condition) -> Dealer:
        """Return what groups the problems of a search that shares its contexts."""
        if axes not in self._dealers:
            context = await self._session.context(axes)
            self._dealers[axes] = context.prompter.dealer(axes, context.target.calibration.builder)
        return self._dealers[axes]

    def cache(self, axes: Condition) -> CacheTerms:
        client = self._session.driver.clients[axes.model]
        caching, alike = client.model.caching(), self._trials_on_task(axes)
        if client.batched:
            return CacheTerms(0, beginnings=False)
        listed, seen, hits = client.cached_price, client.observed.caches, cache_hit_rate(alike)
        real = USUAL_CACHED_PRICE if listed is None else listed or cached_time(alike, client.capacity)
        # A server that reports no cached tokens is charged for them, and is still trusted to cache where the user does.
        unpaid = (real - (1 if listed is None else listed)) * hits if seen else real - 1
        cuts = self._session.setup(axes).count != "filler" and axes.is_direct
        return CacheTerms(unpaid, bool(cuts and caching and caching.beginnings and seen and hits > 0.5))

    async def in_beginning(self, condition: Condition, shared: SharedContext) -> list[int]:
        """Return the problems of a planned context whose evidence lies within the condition's length."""
        context = await self._session.context(condition)
        if context.correction:
            context.correction.start(min(shared.members))
        scale, builder = context.scale(Trial(0, condition, shared.members[0])), context.target.calibration.builder
        return [n for n in shared.members if context.prompter.in_shared_context(shared, condition, n, builder, scale)]

    async def retry_unfinished(self) -> None:
        """Finish the round that was under way, and try again what ended in an error."""
        await self._run([(t.condition, t.problem) for t in self.trials() if is_unfinished(t)])

    async def run(self, wanted: Round) -> None:
        """Errors are left for a later resume, but a round of nothing else ends the work."""
        asked = dict.fromkeys(wanted)
        if await self._run(asked) == len(asked) > 2:
            failed = next(t for t in self.trials() if (t.condition, t.problem) in asked)
            raise RunStopped(f"All {len(asked)} trials of a round ended as {failed.status}: {failed.reason}")

    async def _run(self, wanted: Iterable[tuple[Condition, int]]) -> int:
        if self.exhausted:
            return 0
        left, stopped = await self._session.run(wanted), self._session.stopped
        if isinstance(stopped, BudgetReached):
            # Prices are estimates, so a last round may not quite fit. Nobody asked for its trials, so none is owed.
            self.store.trials.withdraw_unsent()
            self.exhausted, left = True, 0
        self.cells = make_cells(self.store.trials.all())
        if stopped and (not self.exhausted or any(trial.status == "pending" for trial in self.trials())):
            raise stopped
        return left

    def trials(self) -> list[Trial]:
        return [trial for cell in self.cells.values() for trial in cell.trials]

    def next_problem(self, condition: Condition) -> int:
        """The first problem number that the condition's model has not met on its task."""
        return max((trial.problem + 1 for trial in self._trials_on_task(condition)), default=0)

    def _trials_on_task(self, condition: Condition) -> list[Trial]:
        own = (cell for c, cell in self.cells.items() if (c.model, c.task) == (condition.model, condition.task))
        return [trial for cell in own for trial in cell.trials]

    def spent_on(self, cells: Iterable[Cell]) -> float:
        limit = self.budget.limit
        trials = [trial for cell in cells for trial in cell.trials]
        return sum(limit.of(t.input_tokens - self._saved_tokens(t), t.cost) for t in trials)

    def _saved_tokens(self, trial: Trial) -> float:
        return self._session.driver.clients[trial.condition.model].saved_tokens(trial.cached_tokens)

    async def price(self, condition: Condition, number: int = 0) -> TrialPrice:
        """Price one trial."""
        return self._price(await self._calls(condition, number), *self._habits(condition))

    async def context_prices(self, sample: Condition, lengths: Ints) -> tuple[Floats, Floats]:
        """Price a context's first trial at each length, and a further one, by scaling the calls of `sample`.

        Each length is priced at its own rate, since many services charge more for every token of a long prompt.
        """
        calls, habits, prices = await self._calls(sample, 0), self._habits(sample), []
        for length in lengths.tolist():
            scaled = [
                call._replace(tokens=call.tokens * length // sample.length, cache_read=0, cache_write=0)
                if call.role == "subject"
                else call
                for call in calls
            ]
            turns = [in_shared_context(scaled, length, first=first) for first in (True, False)]
            prices.append([self._price(own if sample.share_context else scaled, *habits).usual for own in turns])
        first, further = np.array(prices).T
        return first, further

    def affordable(self, problems: Sequence[Sequence[TrialPrice]], allowance: float) -> int:
        """Count the problems, each given as the prices of its trials, that can be run whole from the first on."""
        if self.exhausted:
            return 0
        spent = promised = 0.0
        for done, prices in enumerate(problems):
            usual, most = sum(price.usual for price in prices), sum(price.most for price in prices)
            # The engine starts a problem only while the budget holds the most that it could take.
            if usual and (spent + usual > allowance or promised + most > self.budget.left):
                return done
            spent += usual
            promised += max(1.05 * usual, sum(price.promised for price in prices))
        return len(problems)

    async def fit(self, problems: Sequence[Round], allowance: float) -> Round:
        """Keep as many of the problems, each given as its trials, as `allowance` pays for."""
        known: dict[tuple[Condition, int], TrialPrice] = {}
        prices: list[list[TrialPrice]] = []
        for problem in problems:
            prices.append([])
            for condition, number in problem:
                # Prompts of one length cost alike, whereas a user's evidence, and so a baseline, may have any size.
                size = None if condition.length else self.set_size(condition)
                key = (condition, number % size if size else 0)
                if condition.share_context:  # Only a context's first trial pays in full.
                    shared = self.store.shared_contexts.find(condition, number)
                    key = (condition, bool(shared and (shared.members[0], shared.length) != (number, condition.length)))
                if key not in known:
                    known[key] = await self.price(condition, number)
                prices[-1].append(known[key])
        return [trial for problem in problems[: self.affordable(prices, allowance)] for trial in problem]

    async def _calls(self, condition: Condition, number: int) -> list[Expected]:
        # A problem whose evidence does not fit the length makes no call, and says nothing of the others' price.
        for other in range(number, number + _TRIED):
            if calls := await self._session.rehearse(condition, other):
                break
        return calls

    def _habits(self, condition: Condition) -> tuple[int, float]:
        """The usual tokens of the model's replies on a task, and how much of a shared context its server caches."""
        alike = self._trials_on_task(condition)
        reply = sum(t.output_tokens for t in alike) // max(sum(t.calls for t in alike), 1)
        seen = condition.share_context and self._session.driver.clients[condition.model].observed.caches
        return reply, cache_hit_rate(alike) if seen else 0

    def _price(self, calls: list[Expected], reply: int, hits: float) -> TrialPrice:
        limit = self.budget.limit
        reading = sum(call.counted(limit, 0, hits) for call in calls)
        usual = sum(call.counted(limit, reply if call.role == "subject" else 0, hits) for call in calls)
        most = most_of(calls, limit)
        cached = any(call.cache_read or call.cache_write for call in calls)
        return TrialPrice(reading, usual, most, most_of(calls * 2, limit) - most if cached else 0)
