"""What a search or a profile needs of the engine: trials run, read back, and priced in the budget's unit."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

from longreach.analysis.cells import Cell, grouped, make_cells
from longreach.analysis.intervals import Ints
from longreach.calls.budget import Budget, BudgetReached
from longreach.core.errors import RunStopped
from longreach.core.listener import Listener
from longreach.core.results import Condition, Trial
from longreach.engine.session import Session
from longreach.engine.trials.rehearsal import Expected, in_shared_context, most_of
from longreach.store.run import Store
from longreach.store.trials import is_unfinished
from longreach.tasks.base import Task

#: Trials to run, each as its condition and its problem's number.
Round: TypeAlias = list[tuple[Condition, int]]

_TRIED = 8
#: A server that caches at all caches a context of this length.
_SURELY_CACHED = 2_000


class TrialPrice(NamedTuple):
    #: For the prompts alone, with replies of the usual length, and at worst.
    reading: float
    usual: float
    most: float


class Runner:
    """The workflows reach the engine through this class alone, so a benchmark can put simulated replies behind it."""

    _exhausted = False

    def __init__(self, session: Session) -> None:
        assert session.driver.budget, "searches always have a budget"
        self._session = session
        self.store: Store = session.store
        self.listener: Listener = session.listener
        self.budget: Budget = session.driver.budget
        #: The trials so far. A round replaces the dictionary.
        self.cells: dict[Condition, Cell] = make_cells(session.store.trials.all())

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

    def context_size(self, condition: Condition) -> int:
        """Count the problems that stand in one context of this condition."""
        if not condition.share_context:
            return 1
        return self._session.prompter(condition).sharing.size(condition.length)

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
        if self._exhausted:
            return 0
        left, stopped = await self._session.run(wanted), self._session.stopped
        if isinstance(stopped, BudgetReached):
            # Prices are estimates, so a last round may not quite fit. Nobody asked for its trials, so none is owed.
            self.store.trials.withdraw_unsent()
            self._exhausted, left = True, 0
        self.cells = make_cells(self.store.trials.all())
        if stopped and (not self._exhausted or any(trial.status == "pending" for trial in self.trials())):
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
        return sum(limit.of(trial.input_tokens, trial.cost) for cell in cells for trial in cell.trials)

    async def price(self, condition: Condition, number: int = 0) -> TrialPrice:
        """Price one trial."""
        return self._price(await self._calls(condition, number), *self._habits(condition))

    async def context_prices(self, sample: Condition, lengths: Ints) -> list[TrialPrice]:
        """Price one context of each length, with all the trials that share it, by scaling the calls of `sample`.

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
            size = self.context_size(replace(sample, length=length))
            each = [in_shared_context(scaled, length, first=not n) for n in range(size)] if size > 1 else [scaled]
            prices.append(TrialPrice(*map(sum, zip(*(self._price(one, *habits) for one in each), strict=True))))
        return prices

    def affordable(self, problems: Sequence[Sequence[TrialPrice]], allowance: float) -> int:
        """Count the problems, each given as the prices of its trials, that can be run whole from the first on."""
        if self._exhausted:
            return 0
        spent = 0.0
        for done, prices in enumerate(problems):
            usual, most = sum(price.usual for price in prices), sum(price.most for price in prices)
            # The engine starts a problem only while the budget holds the most that it could take.
            if usual and (spent + usual > allowance or spent * 1.05 + most > self.budget.left):
                return done
            spent += usual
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
                    key = (condition, number % self.context_size(condition) > 0)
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
        return reply, cache_hit_rate(alike) if condition.share_context else 0

    def _price(self, calls: list[Expected], reply: int, hits: float) -> TrialPrice:
        limit = self.budget.limit
        reading = sum(limit.of(call.tokens, call.cost(0, hits)) for call in calls)
        usual = sum(limit.of(call.tokens, call.cost(reply if call.role == "subject" else 0, hits)) for call in calls)
        return TrialPrice(reading, usual, most_of(calls, limit))


def cache_hit_rate(trials: Sequence[Trial]) -> float:
    """Of the tokens that shared contexts could have had from the server's cache, the share that it reported so."""
    shared = (t for t in trials if t.shared_context and t.condition.length >= _SURELY_CACHED)
    contexts = grouped(shared, lambda trial: (trial.condition, trial.shared_context)).values()
    possible = sum(trial.input_tokens for members in contexts for trial in members[1:])
    cached = sum(trial.cached_tokens for members in contexts for trial in members)
    return min(cached / possible, 1.0) if possible else 1.0
