"""One search for a reach: the next round, chosen from the stored trials alone, so that it resumes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from statistics import fmean
from typing import Any

import numpy as np

from longreach.analysis.cells import Cell
from longreach.analysis.intervals import Flags, Floats, Ints
from longreach.analysis.obstacles import UNSCORABLE
from longreach.analysis.offer import Offer, Sharing
from longreach.analysis.reach import Reach, reach_of, why_no_bar
from longreach.analysis.rising_scores import first_fall
from longreach.analysis.search import (
    BASELINE_ROUND,
    FINEST,
    SHORTEST,
    USUAL_PRECISION,
    Order,
    Planner,
    ladder,
    next_problems,
    shortest_length,
)
from longreach.analysis.series import Series
from longreach.analysis.summary import THRESHOLD, check_bar
from longreach.core.errors import InputError
from longreach.core.results import MISPLACED, Condition
from longreach.store.searches import SearchEnding, SearchRecord, read_searches, save_searches
from longreach.strategies.naming import make_strategy
from longreach.workflows.reach.runner import Round, Runner

#: The longest length to try where the window is unknown.
_LONGEST = 1_000_000
#: What a search may use where the budget is money and the model costs none.
_FREE_TOKENS = 5_000_000
#: An unclear baseline gets this many problems before the search gives up.
_MOST_BASELINES = 4 * BASELINE_ROUND
#: A length is given up where this share of its trials gets no score.
_MOSTLY = 0.3
#: Every length is set against the baseline, so while that is short of perfect, it gets this many trials for each longer
#: one, up to a number, and up to a share of the search's spending.
_BASELINES_A_TRIAL, _ENOUGH_BASELINES, _BASELINE_SHARE, _NEARLY_PERFECT = 2, 300, 0.05, 0.98
#: A likely range that spans this factor is narrow enough to choose a length at which to look for causes.
_ROUGHLY = 4
#: Trials that are to be compared with others stand in this many contexts at least, where there are so many trials.
_FEWEST_CONTEXTS = 12
#: A search with less than this share of its budget left was ended by the budget.
_USED_UP = 0.1


@dataclass(frozen=True)
class Goal:
    threshold: float = THRESHOLD
    absolute: float | None = None
    #: The factor between the guaranteed bounds at which the search stops. Without one, a good estimate ends it.
    precision: float | None = None
    max_length: int | None = None

    def __post_init__(self) -> None:
        check_bar(self.threshold, self.absolute)
        if self.precision is not None and not FINEST <= self.precision <= 1000:
            raise InputError(f"Bad precision {self.precision:g}: give the factor between the bounds, {FINEST} or more.")
        if self.max_length is not None and self.max_length < SHORTEST:
            raise InputError(f"Bad --max-length {self.max_length}: a search starts at {SHORTEST} tokens.")

    @classmethod
    def of(cls, job: Mapping[str, Any]) -> "Goal":
        """Return the goal of a plan's or a run's job."""
        return cls(**{key: value for key, value in job.items() if key != "kind"})


class Search:
    """`axes` is the condition to search along; its length is 0."""

    def __init__(self, runner: Runner, axes: Condition, goal: Goal) -> None:
        self.runner = runner
        self.axes = axes
        self.goal = goal
        self.ending: SearchEnding | None = None
        #: The probability of a fall within its lengths, as of the last round that it planned.
        self.fall = 0.5
        stored = (record for record in read_searches(runner.store) if record.axes == axes)
        self._text_limit = next((record.text_limit for record in stored), None)
        self._read: tuple[object, dict[int, Cell], Series] | None = None

    def _trials(self) -> tuple[dict[int, Cell], Series]:
        if not self._read or self._read[0] is not self.runner.cells:
            every = self.runner.cells
            cells = {c.length: cell for c, cell in every.items() if c.length and c.axes == self.axes}
            series = Series(every.get(self.axes.baseline), [*cells.values()], self.goal.threshold, self.goal.absolute)
            self._read = every, cells, series
        return self._read[1:]

    @property
    def cells(self) -> dict[int, Cell]:
        """By length, the trials beyond the baseline."""
        return self._trials()[0]

    @property
    def series(self) -> Series:
        return self._trials()[1]

    @property
    def spent(self) -> float:
        return self.runner.spent_on(filter(None, [self.series.baseline, *self.cells.values()]))

    @property
    def record(self) -> SearchRecord:
        lengths = self.lengths()
        return SearchRecord(self.axes, self.ending, int(lengths[-1]) if len(lengths) else None, self._text_limit)

    def reach(self) -> Reach:
        return reach_of(self.axes, self.series, general=False)

    def at(self, length: int) -> Condition:
        return replace(self.axes, length=length)

    async def next_round(self, allowance: float, *, bounds: bool = True) -> Round:
        """Trials that fit `allowance`. With none, `ending` says why. Without `bounds`, a rough estimate ends it."""
        series, self.ending = self.series, None
        done = len(series.baseline.trials) if series.baseline else 0
        unscored = series.baseline.unscored if series.baseline else 0
        hopeless = why_no_bar(series)
        in_doubt = (hopeless and _promising(series)) or UNSCORABLE <= unscored < 2 * UNSCORABLE
        if done < BASELINE_ROUND or (in_doubt and done < _MOST_BASELINES and not self.cells):
            opening = range(done, done - done % BASELINE_ROUND + BASELINE_ROUND)
            return await self._fit([[(self.axes.baseline, number)] for number in opening], allowance)
        if unscored >= UNSCORABLE:
            return self._end("unscored")
        if hopeless or (not len(lengths := self.lengths()) and self.cells):
            return self._end("withheld")
        if not len(lengths):
            # One trial puts the reason why no length can be tried into the summary.
            return await self._fit([[(self.at(self.longest()), 0)]], allowance)

        kept = first_fall(series)[0]
        closed, why_closed = self._closed(kept, lengths)
        offer, rate = await self._offer(kept, lengths, closed)
        tokens = (
            sum(t.input_tokens - t.cached_tokens for cell in self.cells.values() for t in cell.trials)
            + done * series.baseline_tokens
        )
        spent = self.spent / rate if rate else tokens
        left = max(allowance / rate if rate else _FREE_TOKENS - spent, 0)
        planner = Planner(kept, offer, self.goal.precision, spent, left)
        self.fall = planner.fall
        if planner.bracketed or planner.at_an_end:
            return self._end("precision" if planner.bracketed else "ends")
        if not bounds and self.cells and planner.decided and planner.width <= _ROUGHLY:
            return self._end("estimate")
        if self.cells and planner.good_enough:
            return self._end("good_enough")
        if not (orders := planner.choose()):
            return self._end(why_closed or ("estimate" if left > _USED_UP * (spent + left) else "budget"))

        problems = await self._problems(orders)
        planned = sum(order.contexts * offer.prices[lengths == order.length][0] for order in orders)
        more = self._more_baselines(len(problems), (spent + planned) / series.baseline_tokens)
        if await self.passes_text([trial for problem in problems for trial in problem]):
            return await self.next_round(allowance, bounds=bounds)
        await self._add_beginnings(problems, orders)
        asked = series.baseline.problems.tolist() if series.baseline else []
        asked += [problem[0][1] for problem in problems]
        numbers = next_problems(asked, max(asked) + 1, more, series.questions)
        return await self._fit([*problems, *([(self.axes.baseline, number)] for number in numbers)], allowance)

    async def passes_text(self, wanted: Round) -> bool:
        """Tell whether the text is too short for any of these trials. The ladder then ends below that length."""
        if (limit := await self.runner.beyond_text(wanted)) is None:
            return False
        self._text_limit = limit
        save_searches(self.runner.store, [self.record])
        return True

    async def problems(self, length: int, count: int) -> list[Round]:
        """Draw so many fresh problems for a length, each as its baseline's trial and its own."""
        size = min(await self._size(length), math.ceil(count / _FEWEST_CONTEXTS)) if count else 1
        return (await self._problems([Order(length, math.ceil(count / size), math.ceil(size))]))[:count]

    async def trial_prices(self, lengths: Ints) -> tuple[Floats, Floats]:
        """By length, the price of a trial with its baseline: as `problems` draws them, and in a context of its own."""
        offer, rate = await self._offer(self.series, lengths, np.zeros(len(lengths), bool))
        return offer.price(offer.sizes) / offer.sizes * rate, offer.prices * rate

    async def _size(self, length: int) -> float:
        if not self.axes.share_context:
            return 1
        return float((await self._offer(self.series, np.array([length]), np.zeros(1, bool)))[0].sizes[0])

    async def _problems(self, orders: Sequence[Order]) -> list[Round]:
        start = first = self.runner.next_problem(self.axes)
        problems, contexts = [], []
        for length, count, size, _ in orders:
            asked = [trial.problem for trial in self.cells[length].trials] if length in self.cells else []
            if self.axes.share_context:
                dealt = list(islice((await self.runner.dealer(self.axes)).deal(length, size, asked, first), count))
                numbers = [number for context in dealt for number in context.members]
                contexts += dealt
            else:
                numbers = next_problems(asked, first, count, self.series.questions)
            problems += [[(self.axes.baseline, number), (self.at(length), number)] for number in numbers]
            first = max([first - 1, *numbers]) + 1
        if contexts:
            self.runner.store.shared_contexts.plan(self.axes, contexts, start)
        return problems

    async def _add_beginnings(self, problems: Sequence[Round], orders: Sequence[Order]) -> None:
        """Ask each problem also at the shorter lengths whose part of its context holds its evidence."""
        by_number = {problem[0][1]: problem for problem in problems}
        beginnings = {order.length: order.beginnings for order in orders}
        for shared in dict.fromkeys(self.runner.store.shared_contexts.find(self.axes, number) for number in by_number):
            for length in reversed(beginnings[shared.length]) if shared and shared.members[1:] else ():
                assert shared
                for number in await self.runner.in_beginning(self.at(length), shared):
                    by_number[number].append((self.at(length), number))

    def _more_baselines(self, paired: int, affordable: float) -> int:
        """Count the baselines to ask beside a round's `paired` ones, where the search's spending is worth so many."""
        baseline = self.series.baseline
        if (
            not baseline
            or self.goal.absolute
            or baseline.mean >= _NEARLY_PERFECT
            or self.runner.problem_count(self.axes)
        ):
            return 0
        longer = paired + sum(len(cell.trials) for cell in self.cells.values())
        wanted = min(_BASELINES_A_TRIAL * longer + _MOST_BASELINES, _ENOUGH_BASELINES, _BASELINE_SHARE * affordable)
        return max(int(wanted) - paired - len(baseline.trials), 0)

    def _closed(self, kept: Series, lengths: Ints) -> tuple[Flags, SearchEnding | None]:
        """Flag the lengths at which more trials would teach nothing, as past a recovery or where replies are lost."""
        cells = self.cells
        unfit = [length for length, cell in cells.items() if _unfit(cell)]
        losing = [length for length, cell in cells.items() if _mostly_lost(cell) and length not in unfit]
        end = min([*losing, *self.series.lengths[len(kept.lengths) :].tolist()], default=np.inf)
        closed = np.array([n >= end or n in unfit or (n in cells and _used_up(cells[n])) for n in lengths.tolist()])
        return closed, "unscored" if losing else "problems" if closed[lengths < end].any() else None

    async def _offer(self, series: Series, lengths: Ints, closed: Flags) -> tuple[Offer, float]:
        """Price the lengths in tokens, and give what one token counts for in the budget: 0 if the model is free."""
        runner = self.runner
        sample = self.at(max([int(lengths[0]), *(int(n) for n in series.lengths if n <= lengths[-1])]))
        rate = (await runner.price(replace(sample, share_context=False))).reading / sample.length
        by_size = sorted(series.baseline_sizes, key=series.baseline_sizes.__getitem__)
        base = await runner.price(self.axes.baseline, by_size[len(by_size) // 2])
        if rate:
            first, further = (prices / rate for prices in await runner.context_prices(sample, lengths))
            baseline = base.usual / rate
        else:
            first, further, baseline = lengths.astype(float), np.zeros(len(lengths)), float(series.baseline_tokens)
        sharing = None
        if self.axes.share_context:
            dealer, cache = await runner.dealer(self.axes), runner.cache(self.axes)
            sharing = Sharing(
                further,
                baseline,
                (further + cache.unpaid * lengths + baseline) / (first + baseline),
                np.array([dealer.capacity(length) for length in lengths.tolist()]),
                series.context_correlation(),
                (lengths >= dealer.shortest_beginning) & cache.beginnings,
                dealer.pieces,
            )
        at_once = max(runner.capacity(self.axes.model) // 2, Offer.at_once)
        return Offer(lengths, first + baseline, closed, at_once, sharing), rate

    def longest(self) -> int:
        room, wanted = self.runner.room(self.axes), self.goal.max_length
        if room is None or (wanted and make_strategy(self.axes.strategy).beyond_window):
            return wanted or _LONGEST
        # A little under the window, since a length may be an estimate.
        step = 10 ** max(len(str(room)) - 2, 0)
        return min(int(room * 0.97) // step * step, wanted or room)

    def lengths(self) -> Ints:
        """The ladder, from what the evidence needs up to what the server and the filler have proved to allow."""
        series, longest = self.series, self.longest()
        shortest = shortest_length([size for n, size in series.baseline_sizes.items() if n < BASELINE_ROUND])
        lengths = np.union1d(ladder(shortest, longest, self.goal.precision or USUAL_PRECISION), series.lengths)
        least = min(series.baseline_sizes.values(), default=0)
        refused = min([*series.refused, self._text_limit or np.inf])
        return lengths[(least <= lengths) & (lengths < refused) & (lengths <= longest)]

    async def _fit(self, problems: list[Round], allowance: float) -> Round:
        return await self.runner.fit(problems, allowance) or self._end("budget")

    def _end(self, ending: SearchEnding) -> Round:
        self.ending = ending
        return []


def _promising(series: Series) -> bool:
    return series.baseline is not None and series.baseline.mean > series.chance + 0.2 * (1 - series.chance)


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
    return not cell.set_size and len(cell.clusters) >= max(BASELINE_ROUND, 3 * len(np.unique(cell.clusters)))
