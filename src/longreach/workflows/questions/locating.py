"""Completing a user's question set with the evidence that it lacks. Every call is stored, so the work resumes."""

import asyncio
from collections.abc import Iterator
from pathlib import Path

from longreach.calls.driver import Driver
from longreach.calls.target import Target
from longreach.core.calls import Request
from longreach.core.errors import RunStopped
from longreach.engine.trials.rehearsal import CallEstimate, Expected
from longreach.sources.questions.sets import SetAside, write_questions
from longreach.study.questions import Incomplete, as_row, with_evidence
from longreach.tasks.documents.evidence import BY_SEARCH
from longreach.tasks.documents.survey import Item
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

    async def run(self) -> None:
        """Go through the rows until the tasks have enough. Raises `RunStopped` where calls fail or the budget ends."""
        items, unfit = (
            self._set.items,
            await self._driver.drive(sit_evidence_exam(), "evidence", {"judge": self._judge}),
        )
        if unfit and unfit.failed:
            raise RunStopped(f"{self._judge.client.label} failed a short first call; the same command tries again.")
        while (first := len(self._outcomes)) < len(items) and (missing := self._set.missing(self.located)) > 0:
            numbers = range(first, min(first + min(missing, 2 * self._judge.client.capacity), len(items)))
            found = await asyncio.gather(*(self._locate(n, unfit) for n in numbers), return_exceptions=True)
            for outcome in found:
                if isinstance(outcome, BaseException):
                    raise outcome
                self._outcomes.append(outcome)
            self._driver.listener.progress("Confirming evidence", len(self._outcomes), len(items))
        self._driver.listener.progress("Confirming evidence", len(items), len(items))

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
        unlocated = [item for item in wanted if not item.evidence.found_by]
        estimate, sample = CallEstimate(self._judge.client.label, "judge"), unlocated[:4]
        for share, request in (pair for item in sample for pair in self._requests(item)):
            expected = Expected(self._judge, "judge", self._judge.tokens(request), request.max_tokens)
            estimate.add(expected, share * len(unlocated) / len(sample))
        return [estimate] if sample else []

    def _requests(self, item: Item) -> Iterator[tuple[float, Request]]:
        rounds = candidates(self._set.task.library, item)
        return zip(_REACHING, (confirming_request(item, passages) for passages in rounds), strict=False)

    async def _locate(self, number: int, unfit: Unconfirmed | None) -> Item | Unconfirmed:
        item = self._set.items[number]
        if item.evidence.found_by or unfit:
            return item if item.evidence.found_by or not unfit else unfit
        steps = confirm(self._set.task.library, item)
        found = await self._driver.drive(steps, f"evidence:{number}", {"judge": self._judge}, seed=number)
        if isinstance(found, Unconfirmed) and found.failed:
            raise RunStopped(f"{item.question.where}: {found.reason}. The same command tries it again.")
        return found if isinstance(found, Unconfirmed) else with_evidence(item, found)
