"""One search for a reach: the next round, chosen from the stored trials alone, so that it resumes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Literal, TypeAlias

import numpy as np

from longreach.analysis.cells import Cell, make_cells
from longreach.analysis.draws import baseline_wanted, next_problems
from longreach.analysis.intervals import Flags, Ints
from longreach.analysis.reach import fewest_problems, reach_of, why_no_bar
from longreach.analysis.recovery import first_fall
from longreach.analysis.search import (
    BASELINE_ROUND,
    FINEST,
    SHORTEST,
    Offer,
    Planner,
    Standing,
    ladder,
    shortest_length,
)
from longreach.analysis.series import Series
from longreach.analysis.summary import THRESHOLD, check_bar
from longreach.core.errors import InputError
from longreach.core.lengths import format_tokens
from longreach.core.results import MISPLACED, Condition, Trial
from longreach.engine.session import Session
from longreach.strategies.base import make_strategy
from longreach.workflows.reach.prices import (
    Price,
    affordable_in_order,
    budget_of,
    context_prices,
    context_size,
    price_of,
    spent_on,
)

Round: TypeAlias = list[tuple[Condition, int]]
#: Why a search ended.
Reason: TypeAlias = Literal["precision", "ends", "budget", "problems", "unscored", "withheld"]

#: The longest length to try where the window is unknown.
_LONGEST = 1_000_000
#: What a search may use where the budget is money and the model costs none.
_FREE_TOKENS = 5_000_000
#: An unclear baseline gets this many problems before the search gives up.
_MOST_BASELINES = 4 * BASELINE_ROUND
#: A length is given up where this share of its trials gets no score.
_MOSTLY = 0.3


@dataclass(frozen=True)
class Goal:
    threshold: float = THRESHOLD
    absolute: float | None = None
    #: The factor between the bounds at which the search stops.
    precision: float = 2.0
    max_length: int | None = None

    def __post_init__(self) -> None:
        check_bar(self.threshold, self.absolute)
        if not FINEST <= self.precision <= 1000:
            raise InputError(f"Bad precision {self.precision:g}: give the factor between the bounds, {FINEST} or more.")
        if self.max_length is not None and self.max_length < SHORTEST:
            raise InputError(f"Bad --max-length {self.max_length}: a search starts at {SHORTEST} tokens.")


class Search:
    """`axes` is the condition to search along; its length is 0. Problems before `first` are not fresh."""

    def __init__(self, session: Session, axes: Condition, goal: Goal, first: int = 0) -> None:
        self._first = max(first, BASELINE_ROUND)
        self.session = session
        self.axes = axes
        self.goal = goal
        self.ending: Reason | None = None
        #: Where the budget ended the search, what a larger one would buy.
        self.more = ""

    def own(self, trials: Sequence[Trial]) -> list[Trial]:
        """The trials at this search's lengths, and their baseline's."""
        conditions = {trial.condition for trial in trials}
        mine = {c for c in conditions if c == self.axes.baseline or replace(c, length=0) == self.axes}
        return [trial for trial in trials if trial.condition in mine]

    def spent(self, trials: Sequence[Trial]) -> float:
        return spent_on(self.session, self.own(trials))

    def series(self, trials: Sequence[Trial]) -> Series:
        cells = make_cells(self.own(trials))
        baseline = cells.pop(self.axes.baseline, None)
        return Series(baseline, list(cells.values()), self.goal.threshold, self.goal.absolute)

    async def next_round(self, trials: Sequence[Trial], allowance: float) -> Round:
        """Trials that fit `allowance`. With none, `ending` says why."""
        trials, self.ending = self.own(trials), None
        series = self.series(trials)
        tried = [trial for trial in trials if trial.condition.length]
        done = len(series.baseline.trials) if series.baseline else 0
        hopeless = why_no_bar(series)
        if done < BASELINE_ROUND or (hopeless and done < _MOST_BASELINES and _promising(series)):
            opening = range(done, done - done % BASELINE_ROUND + BASELINE_ROUND)
            return await self._fit([[(self.axes.baseline, number)] for number in opening], trials, allowance)

        # The first problems decided whether to search at all, so the bets are on later ones.
        first = max([self._first, *(trial.problem + 1 for trial in tried)])
        lengths = self._lengths(series, trials)
        if hopeless or not len(lengths):
            if tried:
                return self._end("withheld")
            # One trial puts the condition, and so the reason why it has no reach, into the summary.
            probe = replace(self.axes, length=int(lengths[0]) if len(lengths) else self.longest())
            return await self._fit([[(probe, 0)]], trials, allowance)

        # Past a recovery, or a length whose replies are mostly lost, more trials would teach nothing.
        kept = first_fall(series)[0]
        cells = {condition.length: cell for condition, cell in make_cells(tried).items()}
        unfit = [length for length, cell in cells.items() if _unfit(cell)]
        losing = [length for length, cell in cells.items() if _mostly_lost(cell) and length not in unfit]
        end = min([*losing, *series.lengths[len(kept.lengths) :].tolist()], default=np.inf)
        closed = np.array([n >= end or n in unfit or (n in cells and _used_up(cells[n])) for n in lengths.tolist()])

        offer, rate = await self._offer(kept, lengths, trials)
        spent = self.spent(trials) / rate if rate else sum(trial.input_tokens for trial in trials)
        left = allowance / rate if rate else _FREE_TOKENS - spent
        standing = _standing(kept, lengths, closed, spent, max(left, 0))
        planner = Planner(offer, series.bar, series.chance, self.goal.precision)
        if planner.settled(standing)[0]:
            return self._end("precision" if standing.shown[0].any(axis=1).all() else "ends")
        sizes = planner.choose(standing)[0]
        if not sizes.any():
            return self._end("unscored" if losing else "problems" if closed[lengths < end].any() else "budget")

        wanted, problems = baseline_wanted(series.baseline), []
        for length, contexts in zip(lengths[sizes > 0].tolist(), sizes[sizes > 0].tolist(), strict=True):
            condition = replace(self.axes, length=length)
            asked = [trial.problem for trial in tried if trial.condition == condition]
            together = context_size(self.session, condition)
            first += -first % together
            numbers = next_problems(asked, first, contexts * together, series.questions)
            problems += [[(self.axes.baseline, n)] * wanted(n) + [(condition, n)] for n in numbers]
            first = numbers[-1] + 1
        return await self._fit(problems, trials, allowance)

    async def _offer(self, series: Series, lengths: Ints, trials: Sequence[Trial]) -> tuple[Offer, float]:
        """Price the lengths in tokens, and give what one token counts for in the budget: 0 if the model is free."""
        usual = max([int(lengths[0]), *(int(n) for n in series.lengths if n <= lengths[-1])])
        sample = replace(self.axes, length=usual)
        rate = (await price_of(self.session, sample, trials)).reading / usual
        by_size = sorted(series.baseline_sizes, key=series.baseline_sizes.__getitem__)
        base = await price_of(self.session, self.axes.baseline, trials, by_size[len(by_size) // 2])
        sizes = np.array([context_size(self.session, replace(self.axes, length=n)) for n in lengths.tolist()])
        if rate:
            contexts = np.array([price.usual for price in await context_prices(self.session, sample, lengths, trials)])
            prices = (contexts + sizes * base.usual) / rate
        else:
            prices = sizes * (lengths + float(series.baseline_tokens))
        worth = sizes / (1 + (sizes - 1) * series.context_correlation())
        at_once = max(self.session.driver.clients[self.axes.model].capacity // 2, Offer.at_once)
        return Offer(lengths, prices, worth, at_once), rate

    async def price_of_more(self) -> str:
        """Say what a larger budget would buy, for a search that the budget ended."""
        trials = self.own(self.session.store.trials.all())
        series, limit = self.series(trials), budget_of(self.session).limit
        reach, lengths = reach_of(self.axes, series), self._lengths(series, trials)
        if reach.state == "withheld" or not len(lengths):
            return ""
        if reach.estimate:
            more = limit.format(_rounded(3 * self.spent(trials)))
            return f"About {more} more would halve the likely range and narrow the bounds."
        offer, rate = await self._offer(series, lengths, trials)
        more = limit.format(_rounded(1.5 * fewest_problems(series.bar) * offer.prices[-1] * rate))
        return f"About {more} more would test lengths up to {format_tokens(int(lengths[-1]))} tokens." if rate else ""

    def longest(self) -> int:
        room, wanted = self.session.room(self.axes), self.goal.max_length
        if room is None or (wanted and make_strategy(self.axes.strategy).beyond_window):
            return wanted or _LONGEST
        # A little under the window, since a length may be an estimate.
        step = 10 ** max(len(str(room)) - 2, 0)
        return min(int(room * 0.97) // step * step, wanted or room)

    def _lengths(self, series: Series, trials: Sequence[Trial]) -> Ints:
        """The ladder, from what the evidence needs up to what the server and the filler have proved to allow."""
        shortest = shortest_length([size for n, size in series.baseline_sizes.items() if n < BASELINE_ROUND])
        refused = [t.condition.length for t in trials if t.condition.length and series.is_limit(t)]
        lengths = np.union1d(ladder(shortest, self.longest(), self.goal.precision), series.lengths)
        least = min(series.baseline_sizes.values(), default=0)
        return lengths[(least <= lengths) & (lengths < min(refused, default=np.inf)) & (lengths <= self.longest())]

    async def _fit(self, problems: Sequence[Round], trials: Sequence[Trial], left: float) -> Round:
        """Keep as many of the problems, each given as its trials, as `left` pays for."""
        # Prompts of one length cost alike, whereas a user's evidence, and so a baseline, may have any size.
        varied = self.session.setup(self.axes).set_size
        known: dict[tuple[Condition, int], Price] = {}
        prices: list[list[Price]] = []
        for problem in problems:
            prices.append([])
            for condition, number in problem:
                key = (condition, number if varied and not condition.length else 0)
                if condition.share_context:  # Only a context's first trial pays in full.
                    key = (condition, number % context_size(self.session, condition) > 0)
                if key not in known:
                    known[key] = await price_of(self.session, condition, trials, number)
                prices[-1].append(known[key])
        size = affordable_in_order(self.session, prices, left)
        return [trial for problem in problems[:size] for trial in problem] or self._end("budget")

    def _end(self, ending: Reason) -> Round:
        self.ending = ending
        return []


def _promising(series: Series) -> bool:
    sample = series.baseline.sample if series.baseline else None
    return sample is not None and sample.mean > series.chance + 0.2 * (1 - series.chance)


def _standing(series: Series, lengths: Ints, closed: Flags, spent: float, left: float) -> Standing:
    own, baselines = series.tallies()
    tallies, evidence = np.zeros((len(lengths), own.shape[1])), np.zeros((2, len(lengths)))
    tried, offered = np.isin(lengths, series.lengths), np.isin(series.lengths, lengths)
    tallies[tried], evidence[:, tried] = own[offered], series.evidence()[:, offered]
    return Standing(tallies[None], baselines[None], evidence[None], closed[None], np.array([spent]), np.array([left]))


def _rounded(amount: float) -> float:
    return float(f"{amount:.2g}")


def _mostly_lost(cell: Cell) -> bool:
    """Whether so many trials are unscored, or unchecked misses, that more of the same could show nothing."""
    unscored = int((np.isnan(cell.scores) | cell.unchecked).sum())
    return unscored >= max(3, len(cell.trials) * _MOSTLY)


def _unfit(cell: Cell) -> bool:
    """Whether the evidence does not fit a length, or cannot stand at its depth there. A greater length may do.

    Such trials cost nothing, so no budget would end a search that went on asking for them.
    """
    all_skipped = len(cell.trials) >= BASELINE_ROUND and all(trial.status == "skipped" for trial in cell.trials)
    return all_skipped or fmean(trial.reason == MISPLACED for trial in cell.trials) >= _MOSTLY


def _used_up(cell: Cell) -> bool:
    """Whether new trials mostly repeat a benchmark's problems. A user's own questions are never used up."""
    return not cell.population and len(cell.clusters) >= max(BASELINE_ROUND, 3 * len(np.unique(cell.clusters)))
