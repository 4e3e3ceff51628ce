"""Completing a user's question set with the evidence that it lacks. Every call is stored, so the work resumes."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from longreach.calls.driver import Driver
from longreach.calls.target import Target
from longreach.core.calls import Request
from longreach.core.errors import RunStopped
from longreach.core.seeds import seeded, stable_hash
from longreach.engine.rehearsal import Estimate, Expected
from longreach.sources.questions.sets import Question, SetAside, write_questions
from longreach.tasks.documents.evidence import BY_SEARCH
from longreach.tasks.documents.passages import Passage
from longreach.tasks.documents.qa import DocQA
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


@dataclass(frozen=True)
class Incomplete:
    """A question set of which some rows have no evidence yet."""

    #: The tasks that read the set, each with the number of questions that it needs, or None for all.
    tasks: Sequence[tuple[DocQA, int | None]]
    seed: int

    @property
    def task(self) -> DocQA:
        return self.tasks[0][0]

    @cached_property
    def items(self) -> list[Item]:
        """The rows in the order in which they are asked, so that those done at any point are a random sample."""
        items = list(self.task.survey.items)
        if all(item.question.order is not None for item in items):
            return sorted(items, key=lambda item: item.question.order or 0)
        return seeded(self.seed, "questions").sample(items, len(items))

    @property
    def digest(self) -> str:
        rows = [(q.text, q.answers, q.documents, q.quotes, q.pages, q.tags) for q, _ in self.items]
        return f"{stable_hash(rows):x}"

    def missing(self, done: Sequence[Item]) -> int:
        """How many more questions the tasks need at least, beyond those that are done."""
        return max((count or len(self.items)) - sum(map(task.asks, done)) for task, count in self.tasks)

    def guessed(self) -> list[Question]:
        """The set with unconfirmed passages in place of its missing evidence, for checks and estimates only."""
        found = (i if i.evidence.found_by else _with_evidence(i, self._guess(i)) for i in self.items)
        return [_row(item, order) for order, item in enumerate(found) if item.evidence.passages]

    def _guess(self, item: Item) -> list[Passage]:
        # Searching all files would take long, and an estimate needs only passages of the usual size.
        files = [file for scope in item.evidence.scopes for file in scope[: 2 if self.task.needs == "several" else 1]]
        return [Passage(file, file.offsets[-1] // 2, file.offsets[-1] // 2 + 3_000).widened() for file in files]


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
        rows = [_row(outcome, order) for order, outcome in enumerate(outcomes) if isinstance(outcome, Item)]
        write_questions(path, rows, [*self._set.task.survey.set_aside, *set_aside])

    def estimate(self) -> list[Estimate]:
        wanted = self._set.items[: self._set.missing([])]
        unlocated = [item for item in wanted if not item.evidence.found_by]
        estimate, sample = Estimate(self._judge.client.label, "judge"), unlocated[:4]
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
        return found if isinstance(found, Unconfirmed) else _with_evidence(item, found)


def _with_evidence(item: Item, passages: Sequence[Passage]) -> Item:
    return Item(item.question, replace(item.evidence, passages=tuple(passages), found_by=BY_SEARCH))


def _row(item: Item, order: int) -> Question:
    """The question with its evidence spelt out, where the evidence took a search or a guess at how pages count."""
    question, evidence = item
    if evidence.found_by == BY_SEARCH or question.pages:
        paths, quotes = zip(*((passage.file.path, passage.text) for passage in evidence.passages), strict=True)
        question = replace(question, documents=paths, quotes=quotes, pages=(), found_by=evidence.found_by or "")
    return replace(question, order=order, others={})
