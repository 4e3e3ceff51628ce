"""Completing a user's question set with the evidence that it lacks. Every call is stored, so the work resumes."""

import asyncio
from collections.abc import Iterator
from pathlib import Path

from longreach.calls.driver import Driver
from longreach.calls.target import Target
from longreach.core.calls import Request
from longreach.core.errors import InputError, RunStopped
from longreach.engine.trials.rehearsal import CallEstimate, Expected
from longreach.sources.questions.sets import SetAside, write_questions
from longreach.study.questions import Incomplete, as_row, with_evidence
from longreach.tasks.documents.evidence import BY_SEARCH
from longreach.tasks.documents.survey import Item
from longreach.workflows.questions.earlier_searches import EarlierSearches
from longreach.workflows.questions.sufficiency import (
    Unconfirmed,
    candidates,
    confirm,
    confirming_request,
    sit_evidence_exam,
)

#: An estimate takes this share of the questions to need each round of the search.
_REACHING = (1.0, 0.6, 0.4)


class Locating:
    def __init__(self, driver: Driver, judge: Target, incomplete: Incomplete) -> None:
        self._driver, self._judge, self._set = driver, judge, incomplete
        #: The outcome for each row so far, in the set's order.
        self._outcomes: list[Item | Unconfirmed] = []
        self._searches = EarlierSearches(incomplete.task.library, judge.client)
        self._can_search = True

    async def run(self) -> None:
        """Go through the rows until the tasks have enough. Raises `RunStopped` where calls fail or the budget ends."""
        items, examined = self._set.items, False
        while (first := len(self._outcomes)) < len(items) and (missing := self._set.missing(self.located)) > 0:
            numbers = range(first, min(first + min(missing, 2 * self._judge.client.capacity), len(items)))
            if not examined and any(self._is_unpaid(items[number]) for number in numbers):
                await self._examine()
                examined = True
            for outcome in await asyncio.gather(*map(self._locate, numbers), return_exceptions=True):
                if isinstance(outcome, BaseException):
                    raise outcome
                self._outcomes.append(outcome)
            self._driver.listener.progress("Confirming evidence", len(self._outcomes), len(items))
        self._driver.listener.progress("Confirming evidence", len(items), len(items))

    async def _examine(self) -> None:
        unfit = await self._driver.drive(sit_evidence_exam(), "evidence", {"judge": self._judge})
        if unfit and unfit.failed:
            raise RunStopped(f"{self._judge.label} failed a short first call; the same command tries again.")
        if not unfit:
            return
        unlocated, models = self._set.task.survey.unlocated, self._driver.models
        cause = (
            f"{self._judge.label} {unfit.reason}, so it cannot search for the evidence of {len(unlocated):,} questions"
        )
        if self._judge.label in (models.judge, models.writer) or not all(item.evidence.is_whole for item in unlocated):
            raise InputError(
                f"{cause}, and no trial was paid for. Name a stronger --judge, or ask each question with its whole "
                "document, which the set must name: --set evidence=document."
            )
        self._driver.listener.say(f"{cause}. Each is asked with its whole document; a stronger --judge would search.")
        self._can_search = False

    def _is_unpaid(self, item: Item) -> bool:
        return self._can_search and item.evidence.is_open and self._searches.find(item) is None

    @property
    def is_complete(self) -> bool:
        """Whether every row so far can be asked."""
        return bool(self._outcomes) and len(self.located) == len(self._outcomes)

    @property
    def located(self) -> list[Item]:
        return [outcome for outcome in self._outcomes if isinstance(outcome, Item)]

    @property
    def confirmed(self) -> int:
        return sum(item.evidence.found_by == BY_SEARCH for item in self.located)

    def save(self, path: Path, *, out_of_budget: bool) -> None:
        """Write the completed set. Rows that were not reached are left for later, unless the budget has ended."""
        outcomes = list(self._outcomes)
        if out_of_budget:
            unpaid = Unconfirmed("the share of --budget for finding evidence was spent before its turn")
            outcomes += [item if item.evidence.found_by else unpaid for item in self._set.items[len(outcomes) :]]
        pairs = zip(self._set.items, outcomes, strict=False)
        set_aside = [SetAside(item.question.where, o.reason) for item, o in pairs if isinstance(o, Unconfirmed)]
        rows = [as_row(outcome, order) for order, outcome in enumerate(outcomes) if isinstance(outcome, Item)]
        write_questions(path, rows, [*self._set.task.survey.set_aside, *set_aside])

    def estimate(self) -> list[CallEstimate]:
        wanted = self._set.items[: self._set.missing([])]
        unlocated = list(filter(self._is_unpaid, wanted))
        estimate, sample = CallEstimate(self._judge.client.label, "judge"), unlocated[:4]
        for share, request in (pair for item in sample for pair in self._requests(item)):
            expected = Expected(self._judge, "judge", self._judge.tokens(request), request.max_tokens)
            estimate.add(expected, share * len(unlocated) / len(sample))
        return [estimate] if sample else []

    def _requests(self, item: Item) -> Iterator[tuple[float, Request]]:
        rounds = candidates(self._set.task.library, item)
        return zip(_REACHING, (confirming_request(item, passages) for passages in rounds), strict=False)

    async def _locate(self, number: int) -> Item | Unconfirmed:
        item = self._set.items[number]
        if not (item.evidence.is_open and self._can_search):
            return item
        if (found := self._searches.find(item)) is None:
            steps = confirm(self._set.task.library, item)
            found = await self._driver.drive(steps, f"evidence:{number}", {"judge": self._judge}, seed=number)
            if isinstance(found, Unconfirmed) and found.failed:
                raise RunStopped(f"{item.question.where}: {found.reason}. The same command tries it again.")
            self._searches.keep(item, found)
        if isinstance(found, Unconfirmed):
            return item if item.evidence.is_whole else found
        return with_evidence(item, found)
