"""Making a question set with a model: writing its questions, checking them, or finding their evidence."""

from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path
from typing import Self

from longreach.calls.budget import BudgetReached, parse_budget
from longreach.calls.driver import Driver
from longreach.calls.target import Target
from longreach.core.calls import Role
from longreach.core.errors import InputError
from longreach.core.listener import Listener
from longreach.core.seeds import stable_hash
from longreach.engine.records.commands import claim_model
from longreach.engine.trials.rehearsal import CallEstimate
from longreach.languages.language import find_language
from longreach.scoring.judging.judge import RULES
from longreach.sources.questions.question import Question
from longreach.sources.questions.sets import write_questions
from longreach.store.digests import task_digests
from longreach.store.identity import claim
from longreach.store.run import Store
from longreach.study.definition import Part
from longreach.study.plan import Plan
from longreach.workflows.questions.checks import Checks
from longreach.workflows.questions.excerpts import Excerpts
from longreach.workflows.questions.job import REJECTED, QuestionWriting, Tally
from longreach.workflows.questions.locating import Locating
from longreach.workflows.questions.writer import VERSION


class QuestionMaker:
    """The writer and the judge of a plan's order, at work in its folder. Use as an asynchronous context manager.

    The set is the run's own, unless it is to be written to another `file`. With a `share` of the budget, the
    questions are those that the share buys. A `dry` maker only estimates.
    """

    def __init__(
        self,
        plan: Plan,
        store: Store,
        listener: Listener,
        *,
        file: Path | None = None,
        share: float | None = None,
        dry: bool = False,
    ) -> None:
        assert plan.questions
        self._plan, self._order, self._store, self._share = plan, plan.questions, store, share
        self._in_run, self._file = file is None, file or plan.own_questions
        models = plan.models
        if share and models.budget is not None:
            models = replace(models, budget=parse_budget(models.budget).part(share))
        self._judge = None if models.judge in RULES else models.judge
        self._writer = models.writer or self._judge or models.subjects[0]
        if not models.can_write:
            instead = (
                "a document or a quotation for each question" if self._order.incomplete else "your own with --questions"
            )
            raise InputError(f"A pipeline cannot {self._order.work}. Name a model as --judge, or give {instead}.")
        self._driver = Driver(models, store, listener, dry=dry)
        self._targets: dict[Role, Target] = {}

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            driver = await stack.enter_async_context(self._driver)
            self._targets["writer"] = await driver.open(self._writer)
            if self._judge:
                self._targets["judge"] = await driver.open(self._judge)
            for model in driver.models.subjects:  # A wrong name is refused before a question is paid for.
                await driver.open(model)
            self._record()
            stack.pop_all()
        return self

    async def __aexit__(self, *error: object) -> None:
        await self._driver.__aexit__(*error)

    async def fill(self) -> list[Tally]:
        """Write or check what is missing. What was kept is in the file also when the budget or a server stops it."""
        order, jobs, tallies = self._order, self._jobs(), []
        for kind, job in jobs.items():
            try:
                tallies.append(tally := await job.run(order.wanted[kind], order.brought))
            finally:
                job.save(self._file)
                write_questions(self._plan.folder / REJECTED, [q for each in jobs.values() for q in each.rejected()])
            if self._share and tally.kept and isinstance(tally.stopped, BudgetReached):
                self._driver.listener.say(f"Writing questions has had its {self._share:.0%} of the budget.")
                tally.stopped = None
            if tally.stopped:
                break
            if tally.kept:
                self._store.manifest.questions_filled(kind).set(order.wanted[kind])
        return tallies

    async def complete(self) -> None:
        """Find the evidence that a user's set lacks, and write the completed set."""
        assert self._order.incomplete
        locating, out_of_budget = self._locating(), False
        try:
            await locating.run()
        except BudgetReached:
            if not self._share:
                raise
            out_of_budget = True
        locating.save(self._file, out_of_budget=out_of_budget)
        # Where nothing came of the search, another judge or a larger budget is to try again.
        if locating.confirmed or locating.is_complete:
            self._store.manifest.completed_set.set(self._order.incomplete.digest)
            self._store.manifest.questions_filled("evidence").set(self._order.wanted["evidence"])

    def estimate(self) -> list[CallEstimate]:
        order = self._order
        if order.incomplete:
            return self._locating().estimate()
        return [
            found
            for kind, job in self._jobs().items()
            for found in job.estimate(order.wanted[kind], order.brought or list(order.made_up(kind)))
        ]

    def _record(self) -> None:
        plan, order, store = self._plan, self._order, self._store
        files = order.task.named_files()
        digests = task_digests(files, order.task.fingerprint(), order.incomplete.digest if order.incomplete else "")
        store.materials.recognise({path: [digest] for path, digest in digests.items()})
        facts = {"content of the files": order.library.fingerprint(), "seed": plan.study.seed, "version": VERSION}
        if order.incomplete:
            facts |= {"question set": order.incomplete.digest}
        if not self._in_run:
            facts |= {"writer": self._writer, "judging model": self._judge, "set to check": _digest(order.brought)}
        claim(store, "the questions", facts)
        store.manifest.question_documents.set(order.task.docs or order.library.collection.name)
        for target in self._targets.values():
            if target.client.connected:
                claim_model(store, target.client)
        if self._driver.dry:
            return
        if resumable := self._in_run and not plan.job:
            store.manifest.study_awaiting_questions.set(plan.as_study())
        store.database.accept()
        if self._in_run:
            store.materials.keep(plan.materials.to_keep(only=files.values()))
        if resumable:
            self._driver.listener.started(plan.folder)

    def _locating(self) -> Locating:
        assert self._order.incomplete
        return Locating(self._driver, self._targets.get("judge", self._targets["writer"]), self._order.incomplete)

    def _jobs(self) -> dict[str, QuestionWriting]:
        study, order = self._plan.study, self._order
        # In a run, these settings are for the model under test.
        own = Part() if self._in_run else self._plan.tasks[0].part
        language = find_language(study.language[0] if len(study.language) == 1 else order.library.language())
        excerpts = Excerpts(order.library, study.seed)
        checks = Checks(order.library, excerpts, self._plan.models.judge, own.max_tokens, not order.brought, language)
        return {
            kind: QuestionWriting(self._driver, self._targets, checks, kind, own.temperature or 0, own.system or "")
            for kind in order.wanted
        }


def _digest(questions: Sequence[Question]) -> str:
    rows = [replace(question, where="", others={}) for question in questions]
    return f"{stable_hash(rows):x}"
