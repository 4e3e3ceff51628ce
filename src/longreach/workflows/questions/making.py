"""Making a question set with a model: writing its questions, checking them, or finding their evidence."""

from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from itertools import cycle, islice
from pathlib import Path

from longreach.calls.budget import BudgetReached, parse_budget
from longreach.calls.driver import Driver
from longreach.calls.target import Target
from longreach.core.calls import Role
from longreach.core.errors import InputError
from longreach.core.listener import Listener
from longreach.core.seeds import stable_hash
from longreach.engine.identity import claim, model_identity
from longreach.engine.rehearsal import Estimate
from longreach.languages.language import find_language
from longreach.scoring.judging.judge import RULES
from longreach.sources.questions.sets import Question, write_questions
from longreach.store.database import is_run
from longreach.store.run import Store
from longreach.study.definition import Part, Study
from longreach.study.model_names import resolve_models
from longreach.tasks.documents.library import Library
from longreach.workflows.questions.checks import Checks
from longreach.workflows.questions.excerpts import Excerpts
from longreach.workflows.questions.job import REJECTED, Job, Tally
from longreach.workflows.questions.locating import Incomplete, Locating
from longreach.workflows.questions.writer import VERSION

MAX_QUESTIONS = 10_000


@dataclass(frozen=True)
class Order:
    """A question set that is to be made, and the folder in which the calls for it are kept."""

    study: Study
    library: Library
    #: How many questions of each of `Job`'s kinds, or under "evidence", how many of `incomplete`.
    wanted: Mapping[str, int]
    folder: Path
    file: Path
    #: The user's questions, where they are to be checked.
    brought: Sequence[Question] = ()
    #: The user's set, where its missing evidence is to be found.
    incomplete: Incomplete | None = None

    def __post_init__(self) -> None:
        if not (self.study.model or self.study.writer or self.study.judge not in (None, *RULES)):
            work = "confirm the questions' evidence" if self.incomplete else "write the questions"
            raise InputError(f"No model is named to {work}; give --model, as in --model openai/NAME.")
        if max(self.wanted.values()) > MAX_QUESTIONS:
            raise InputError(f"The limit is {MAX_QUESTIONS:,} questions; lower --samples.")

    def is_filled(self) -> bool:
        if not (self.file.exists() and is_run(self.folder)):
            return False
        with Store.read(self.folder) as store:
            if self.incomplete and store.manifest.completed_set.get() != self.incomplete.digest:
                return False
            return all(store.manifest.questions_filled(kind).get() >= count for kind, count in self.wanted.items())

    def placeholders(self) -> list[Question]:
        """Questions of the right shape, to check or to estimate a study before its own are made."""
        if self.incomplete:
            return self.incomplete.guessed()
        return [question for kind in self.wanted for question in _made_up(self, kind)]


async def fill(
    order: Order, listener: Listener, *, in_run: bool = False, resumable: bool = False, share: float | None = None
) -> list[Tally]:
    """Write or check what is missing. What was kept is in the file also when the budget or a server stops the work."""
    async with _opened(order, listener, in_run=in_run, resumable=resumable, share=share) as (driver, targets):
        store, jobs, tallies = driver.store, _jobs(order, driver, targets, in_run), []
        for kind, job in jobs.items():
            try:
                tallies.append(await job.run(order.wanted[kind], order.brought))
            finally:
                job.save(order.file)
                write_questions(order.folder / REJECTED, [q for each in jobs.values() for q in each.rejected()])
            if share and tallies[-1].kept and isinstance(tallies[-1].stopped, BudgetReached):
                listener.say(f"Writing questions has had its {share:.0%} of the budget.")
                tallies[-1].stopped = None
            if tallies[-1].stopped:
                break
            if tallies[-1].kept:
                store.manifest.questions_filled(kind).set(order.wanted[kind])
        return tallies


async def complete(order: Order, listener: Listener, *, resumable: bool = False, share: float | None = None) -> None:
    """Find the evidence that a user's set lacks, within a `share` of the budget, and write the completed set."""
    assert order.incomplete
    async with _opened(order, listener, in_run=True, resumable=resumable, share=share) as (driver, targets):
        locating, out_of_budget = Locating(driver, targets.get("judge", targets["writer"]), order.incomplete), False
        try:
            await locating.run()
        except BudgetReached:
            if not share:
                raise
            out_of_budget = True
        locating.save(order.file, out_of_budget=out_of_budget)
        # Where nothing came of the search, another judge or a larger budget is to try again.
        if locating.confirmed:
            driver.store.manifest.completed_set.set(order.incomplete.digest)
            driver.store.manifest.questions_filled("evidence").set(order.wanted["evidence"])


async def estimate(order: Order, listener: Listener, *, in_run: bool = False) -> list[Estimate]:
    async with _opened(order, listener, in_run=in_run, dry=True) as (driver, targets):
        if order.incomplete:
            judge = targets.get("judge", targets["writer"])
            return [] if order.is_filled() else Locating(driver, judge, order.incomplete).estimate()
        return [
            found
            for kind, job in _jobs(order, driver, targets, in_run).items()
            for found in job.estimate(order.wanted[kind], order.brought or list(_made_up(order, kind)))
        ]


@asynccontextmanager
async def _opened(
    order: Order,
    listener: Listener,
    *,
    in_run: bool,
    dry: bool = False,
    resumable: bool = False,
    share: float | None = None,
) -> AsyncIterator[tuple[Driver, dict[Role, Target]]]:
    """The writer and the judge, at work in the order's folder."""
    whole = study = resolve_models(order.study)
    if share and study.budget is not None:
        study = study.with_(budget=parse_budget(study.budget).part(share))
    judge = None if study.judge in RULES else study.judge
    writer = study.writer or judge or study.model[0]
    if not (study.writer or judge) and study.models[writer].is_pipeline:
        work = "find the evidence of your questions" if order.incomplete else "write the questions"
        instead = "a quotation for each question" if order.incomplete else "your own with --questions"
        raise InputError(f"A pipeline cannot {work}. Name a model as --judge, or give {instead}.")
    # The models are opened first, so that a wrong name leaves no folder behind.
    async with (
        AsyncExitStack() as stores,
        Driver(study, stores.enter_context(Store.scratch()), listener, dry=dry) as driver,
    ):
        targets: dict[Role, Target] = {"writer": await driver.open(writer)}
        targets |= {"judge": await driver.open(judge)} if judge else {}
        for model in study.model:
            await driver.open(model)
        store = stores.enter_context(Store.scratch(order.folder) if dry else Store.write(order.folder))
        driver.use(store)
        facts = {"content of the files": order.library.fingerprint(), "seed": study.seed, "version": VERSION}
        if order.incomplete:
            facts |= {"question set": order.incomplete.digest}
        if not in_run:
            facts |= {"writer": writer, "judging model": judge, "set to check": _digest(order.brought)}
        claim(store, "the questions", facts)
        store.manifest.question_documents.set(order.library.collection.name)
        for target in (target for target in targets.values() if target.client.connected):
            claim(store, target.client.label, model_identity(target.client))
        if in_run:
            store.manifest.question_set.set(str(order.file))
        if resumable:
            questions = {"questions": order.incomplete.task.questions} if order.incomplete else {}
            anywhere = whole.with_(docs=order.library.collection.name, **questions)
            store.manifest.study_awaiting_questions.set(anywhere.model_dump(mode="json", exclude_unset=True))
            listener.started(order.folder)
        yield driver, targets


def _jobs(order: Order, driver: Driver, targets: Mapping[Role, Target], in_run: bool) -> dict[str, Job]:
    study = driver.study
    # In a run, these settings are for the model under test.
    own = Part() if in_run else next(study.grids())
    language = find_language(study.language[0] if len(study.language) == 1 else order.library.language())
    excerpts = Excerpts(order.library, study.seed)
    checks = Checks(order.library, excerpts, study.judge, own.max_tokens, not order.brought, language)
    return {kind: Job(driver, targets, checks, kind, own.temperature or 0, own.system or "") for kind in order.wanted}


def _digest(questions: Sequence[Question]) -> str:
    rows = [replace(question, where="", others={}) for question in questions]
    return f"{stable_hash(rows):x}"


def _made_up(order: Order, kind: str) -> Iterator[Question]:
    documents = cycle(order.library.shuffled(0))
    for number in range(order.wanted[kind]):
        chosen = list(islice(documents, 2 if kind == "two" else 1))
        text = f"What does number {number} say about {chosen[0].text[:60]}?"
        quotes = tuple(document.text[len(document.text) // 2 :][:300].partition(" ")[2] for document in chosen)
        yield Question(text, ("a few words",), tuple(document.path for document in chosen), quotes)
