"""Making a question set: on its own, or as the first step of a run that has none."""

import math
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass, replace
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from longreach.calls.budget import BudgetReached, parse_budget
from longreach.calls.driver import Driver
from longreach.calls.target import Target
from longreach.core.calls import Role
from longreach.core.errors import InputError
from longreach.core.listener import Listener, Quiet
from longreach.core.seeds import stable_hash
from longreach.engine.identity import claim, model_identity
from longreach.engine.rehearsal import Estimate
from longreach.engine.session import Session
from longreach.scoring.judge import RULES
from longreach.sources.questions.sets import WRITABLE, Question, read_questions, write_questions
from longreach.store.database import is_run
from longreach.store.run import Store
from longreach.study.definition import Study
from longreach.study.model_names import resolve_models
from longreach.study.plan import DEFAULT_SAMPLES
from longreach.tasks.base import make_task, tasks
from longreach.tasks.documents.library import Library, open_library
from longreach.tasks.documents.qa import DocQA
from longreach.workflows.questions.checks import Checks
from longreach.workflows.questions.excerpts import Excerpts
from longreach.workflows.questions.job import REJECTED, Job, Tally
from longreach.workflows.questions.writer import VERSION

#: The name of a run's own question set.
FILE = "questions.jsonl"
#: The note that holds a study whose questions are still being written.
WRITING = "writing"
_OWN_SET = "question set"
_BETTER = "A stronger model given as --judge would write them, or you can bring your own with --questions."
MAX_QUESTIONS = 10_000


@dataclass(frozen=True)
class Order:
    """What is to be written, and where its calls are kept."""

    study: Study
    library: Library
    #: How many questions of each of `Job`'s kinds.
    wanted: Mapping[str, int]
    folder: Path
    file: Path
    brought: Sequence[Question] = ()

    def __post_init__(self) -> None:
        if not (self.study.model or self.study.writer or self.study.judge not in (None, *RULES)):
            raise InputError("No model is named to write the questions; give --model, as in --model openai/NAME.")
        if max(self.wanted.values()) > MAX_QUESTIONS:
            raise InputError(f"The limit is {MAX_QUESTIONS:,} questions; lower --samples.")


def order_set(study: Study, file: Path, listener: Listener, *, pairs: bool = False) -> Order:
    """For `longreach questions`. Where the study names a question set, that is checked and none is written."""
    if file.suffix.lower() not in WRITABLE or file.is_dir():
        raise InputError(f"Bad --out {str(file)!r}: a question set is a file that ends in .jsonl or .csv.")
    folder = file.with_name(f"{file.name}.calls")
    if file.exists() and not folder.exists():
        raise InputError(f"{file} exists and was not written by this command; choose another --out.")
    library = _library(study, listener)
    if not study.questions:
        if not any(Excerpts(library, study.seed).spread()):
            raise InputError(f"The documents of {study.docs} are too short to ask about; give longer ones.")
        if pairs and len({document.path for document in library.collection.unique}) < 2:
            raise InputError(f"--pairs needs two documents or more, and {study.docs} has one.")
        return Order(study, library, {"two" if pairs else "one": study.samples or DEFAULT_SAMPLES}, folder, file)
    if Path(study.questions).resolve() == file.resolve():
        raise InputError(f"{file} is the set to check, so the questions that pass need another --out.")
    brought = [question for question in read_questions(study.questions) if question.review != "rejected"]
    if not brought:
        raise InputError(f"Every question of {study.questions} is marked as rejected, so there is none to check.")
    for question in brought:
        library.pieces(question)
    return Order(study, library, {"brought": len(brought[: study.samples])}, folder, file, brought[: study.samples])


def order_for_run(study: Study, out: Path | None, listener: Listener) -> Order | None:
    """None where the study needs no questions written. Its documents are read either way, with progress."""
    wanted: dict[str, int] = {}
    names = []
    for part in study.grids():
        for kind in (kind for kind in map(tasks.get, part.task) if issubclass(kind, DocQA)):
            names.append(kind.name)
            if not (study.questions or part.settings.get("questions")):
                key, count = "two" if kind.several else "one", (part.samples or DEFAULT_SAMPLES) / kind.per_question
                wanted[key] = max(wanted.get(key, 0), math.ceil(count))
    if not (names and study.docs):
        return None
    library = _library(study, listener)
    if not study.judge:
        listener.say("Without --judge, a reply must contain the gold answer's words. A model accepts other wordings.")
    if not wanted:
        return None
    facts = (library.collection.name, library.fingerprint(), study.seed, study.title, names)
    folder = out or Path("runs") / f"{names[0]}-{stable_hash(facts) % 16**6:06x}"
    return Order(study, library, wanted, folder, folder.resolve() / FILE)


async def with_questions(
    study: Study, out: Path | None, listener: Listener, *, resumable: bool = False, share: float | None = None
) -> tuple[Study, Path | None]:
    """The study and the folder to go on with, once any questions that it lacks are written there.

    With `resumable`, `longreach resume` takes up a stopped writing, and then runs the study's grid.
    With a `share` of the budget, the questions are those that it buys.
    """
    if not (order := order_for_run(study, out, listener)):
        return study, out
    follow_move(order.folder)
    if not _is_filled(order):
        with placeholders(order) as trial:  # A bad length or layout is refused before a question is paid for.
            async with Session(trial, None, Quiet(), dry=True):
                pass
        wanted = sum(order.wanted.values())
        listener.say(f"Writing up to {wanted:,} questions in {order.folder}. If stopped, the same command goes on.")
        for tally in await fill(order, listener, in_run=True, resumable=resumable, share=share):
            listener.say("\n".join(tally.lines()))
            if share and isinstance(tally.stopped, BudgetReached):
                raise InputError(f"No question passed the checks within {share:.0%} of --budget. Raise it. {_BETTER}")
            if tally.stopped:
                raise tally.stopped
            if not tally.kept:
                raise InputError(f"No question passed the checks (see {order.folder / REJECTED}). {_BETTER}")
            if tally.kept < tally.wanted:
                listener.warn(f"Only {tally.kept:,} of the {tally.wanted:,} questions wanted passed the checks.")
    return study.with_(questions=str(order.file)), order.folder


def follow_move(folder: Path) -> None:
    """A run's conditions name its own question set by its whole path, which changes when the run is moved or copied."""
    if not is_run(folder):
        return
    with Store.read(folder) as store:
        old, new = store.note(_OWN_SET), str(folder.resolve() / FILE)
    if old not in (None, new):
        with Store.write(folder) as store:
            store.rename_path(old, new)


async def fill(
    order: Order, listener: Listener, *, in_run: bool = False, resumable: bool = False, share: float | None = None
) -> list[Tally]:
    """Write what is missing. What was kept is in the file also when the budget or a server stops it."""
    if share and order.study.budget is not None:
        order = replace(order, study=order.study.with_(budget=parse_budget(order.study.budget).part(share)))
    async with _jobs(order, listener, in_run=in_run) as (store, jobs):
        if in_run:
            store.set_note(_OWN_SET, str(order.file))
        if resumable:
            study = resolve_models(order.study).with_(docs=order.library.collection.name)
            store.set_note(WRITING, study.model_dump(mode="json", exclude_unset=True))
            listener.started(order.folder)
        tallies = []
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
                store.set_note(f"questions filled:{kind}", order.wanted[kind])
        return tallies


async def estimate(order: Order, listener: Listener, *, in_run: bool = False) -> list[Estimate]:
    async with _jobs(order, listener, in_run=in_run, dry=True) as (_, jobs):
        samples = {kind: order.brought or list(_made_up(order, kind)) for kind in jobs}
        return [found for kind, job in jobs.items() for found in job.estimate(order.wanted[kind], samples[kind])]


@contextmanager
def placeholders(order: Order) -> Iterator[Study]:
    """The study with its own questions if they are written, or else with made-up ones, to be checked or estimated."""
    if _is_filled(order):
        yield order.study.with_(questions=str(order.file))
        return
    with TemporaryDirectory() as folder:
        write_questions(Path(folder, FILE), [question for kind in order.wanted for question in _made_up(order, kind)])
        yield order.study.with_(questions=str(Path(folder, FILE)))


@asynccontextmanager
async def _jobs(
    order: Order, listener: Listener, *, in_run: bool, dry: bool = False
) -> AsyncIterator[tuple[Store, dict[str, Job]]]:
    study = resolve_models(order.study)
    judge = None if study.judge in RULES else study.judge
    writer = study.writer or judge or study.model[0]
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
        if not in_run:
            rows = [replace(question, where="", others={}) for question in order.brought]
            facts |= {"writer": writer, "judging model": judge, "set to check": f"{stable_hash(rows):x}"}
        claim(store, "the questions", facts)
        store.set_note("questions from", order.library.collection.name)
        for target in (target for target in targets.values() if target.client.connected):
            claim(store, target.client.label, model_identity(target.client))
        # In a run, these two are the subject's.
        max_tokens, temperature = (None, None) if in_run else (study.max_tokens, study.temperature)
        checks = Checks(order.library, Excerpts(order.library, study.seed), judge, max_tokens)
        yield store, {kind: Job(driver, targets, checks, kind, temperature or 0) for kind in order.wanted}


def _is_filled(order: Order) -> bool:
    if not (order.file.exists() and is_run(order.folder)):
        return False
    with Store.read(order.folder) as store:
        return all(store.note(f"questions filled:{kind}", 0) >= count for kind, count in order.wanted.items())


def _library(study: Study, listener: Listener) -> Library:
    sizes = {key.replace("-", "_"): value for key, value in study.settings.items()}.get("part_size")
    first = sizes[0] if isinstance(sizes, list) and sizes else str(sizes).split(",")[0]
    task = make_task(DocQA.name, {} if sizes is None else {"part_size": first})
    assert isinstance(task, DocQA) and study.docs is not None
    library = open_library(study.docs, task.part_size, listener.progress)
    listener.say(library.collection.notes()[0])
    return library


def _made_up(order: Order, kind: str) -> Iterator[Question]:
    documents = cycle(order.library.shuffled(0))
    for number in range(order.wanted[kind]):
        chosen = list(islice(documents, 2 if kind == "two" else 1))
        text = f"What does number {number} say about {chosen[0].text[:60]}?"
        yield Question(text, ("a few words",), tuple(document.id for document in chosen))
