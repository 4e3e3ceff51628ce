"""Deciding which question set a command lacks, and telling the user what the command was given."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from longreach.calls.budget import BudgetReached
from longreach.core.errors import InputError
from longreach.core.inputs import Inputs
from longreach.core.listener import Listener, Quiet
from longreach.core.seeds import stable_hash
from longreach.engine.session import Session
from longreach.sources.logs.loading import load_logs
from longreach.sources.questions.sets import WRITABLE, write_questions
from longreach.store.database import is_run
from longreach.store.paths import rename_paths
from longreach.store.run import Store
from longreach.study.definition import Part, Study
from longreach.study.plan import DEFAULT_SAMPLES, sweep
from longreach.tasks.base import Task, tasks
from longreach.tasks.chat.base import GENERATED
from longreach.tasks.documents.qa import DocQA
from longreach.tasks.documents.survey import survey_of
from longreach.workflows.questions.excerpts import Excerpts
from longreach.workflows.questions.job import REJECTED
from longreach.workflows.questions.locating import Incomplete
from longreach.workflows.questions.making import Order, complete, fill

__all__ = ["announce", "follow_move", "order_for_run", "order_set", "placeholders", "with_questions"]

#: The name of a run's own question set.
FILE = "questions.jsonl"
_BETTER = "A stronger model given as --judge would write them, or you can bring your own with --questions."


def order_set(study: Study, file: Path, listener: Listener, *, pairs: bool = False) -> Order:
    """For `longreach questions`. Where the study names a question set, that set is checked and none is written."""
    if file.suffix.lower() not in WRITABLE or file.is_dir():
        raise InputError(f"Bad --out {str(file)!r}: a question set is a file that ends in .jsonl or .csv.")
    folder = file.with_name(f"{file.name}.calls")
    if file.exists() and not folder.exists():
        raise InputError(f"{file} exists and was not written by this command; choose another --out.")
    [(task, _)] = _document_tasks(study, listener)
    library = task.library
    listener.say("\n".join(library.inputs().lines()))
    if not study.questions:
        if not any(Excerpts(library, study.seed).spread()):
            raise InputError(f"The documents of {study.docs} are too short to ask about; give longer ones.")
        if pairs and len(library.originals) < 2:
            raise InputError(f"--pairs needs two documents or more, and {study.docs} has one.")
        return Order(study, library, {"two" if pairs else "one": study.samples or DEFAULT_SAMPLES}, folder, file)
    if Path(study.questions).resolve() == file.resolve():
        raise InputError(f"{file} is the set to check, so the questions that pass need another --out.")
    brought = [item.question for item in task.survey.items][: study.samples]
    for where, reason in task.survey.set_aside:
        if not brought:
            raise InputError(f"{study.questions} has no question to check. {where}: {reason}.")
        listener.say(f"Left out {where}: {reason}.")
    return Order(study, library, {"brought": len(brought)}, folder, file, brought)


def order_for_run(study: Study, out: Path | None, listener: Listener, *, all_rows: bool = False) -> Order | None:
    """The question set that a run must make first, if any. The documents are read either way, with progress.

    With `all_rows`, evidence is sought for every row of the user's set, and not only for the study's samples.
    """
    found = _document_tasks(study, listener)
    wanted: dict[str, int] = {}
    lacking = []
    for task, part in found:
        count = part.samples and math.ceil(part.samples / task.per_question)
        if not task.questions:
            kind = "two" if task.needs == "several" else "one"
            wanted[kind] = max(wanted.get(kind, 0), count or math.ceil(DEFAULT_SAMPLES / task.per_question))
        elif not part.settings.get("questions") and task.survey.unlocated:
            lacking.append((task, None if all_rows else count))
    if not (wanted or lacking):
        return None
    library, names = found[0][0].library, [name for part in study.grids() for name in _document_names(part)]
    facts: tuple[object, ...] = (library.collection.name, library.fingerprint(), study.seed, study.title, names)
    incomplete = Incomplete(lacking, study.seed) if lacking else None
    if incomplete:
        facts, wanted = (*facts, incomplete.digest), {"evidence": incomplete.missing([])}
    folder = out or Path("runs") / f"{names[0]}-{stable_hash(facts) % 16**6:06x}"
    file = folder.resolve() / FILE
    if incomplete and file == Path(study.questions or "").resolve():
        return None
    if incomplete and file.exists() and not is_run(folder):
        raise InputError(f"{file} would be overwritten by the run's own question set; choose another --out.")
    return Order(study, library, wanted, folder, file, incomplete=incomplete)


def announce(study: Study, listener: Listener, *, searching: bool = True) -> None:
    """Say which of the user's files and questions the study can use, and what it masks. No model is asked."""
    found = [task for task, _ in _document_tasks(study, listener)]
    parts = [t.inputs(searching=searching) if t.questions else t.library.inputs() for t in found if t.docs]
    if study.logs and study.logs != GENERATED:
        parts += [load_logs(study.logs, keep_secrets=study.keep_secrets).inputs]
        parts += [t.inputs(searching=searching) for t in found if not t.docs]
    for part in study.grids():
        for task in _tasks(study, part, [name for name in part.task if name not in _document_names(part)]):
            if any(getattr(task, setting) for setting in task.paths):
                task.size()  # It reads the files.
                parts.append(task.inputs())
    inputs = Inputs.joined([*parts, Inputs(study.masked_in_prompts())])
    for line in inputs.lines():
        listener.say(line)


async def with_questions(
    study: Study, out: Path | None, listener: Listener, *, resumable: bool = False, share: float | None = None
) -> tuple[Study, Path | None]:
    """The study and the folder to go on with, once any questions or evidence that it lacks are written there.

    With `resumable`, `longreach resume` takes up the work if it stops, and then runs the study's grid.
    With a `share` of the budget, the questions are those that the share buys.
    """
    announce(study, listener)
    if not (order := order_for_run(study, out, listener, all_rows=share is not None)):
        return study, out
    follow_move(order.folder)
    if not order.is_filled():
        with placeholders(order) as trial:  # A bad length or layout is refused before a question is paid for.
            async with Session(trial, None, Quiet(), dry=True):
                pass
        if order.incomplete:
            listener.say(f"Searching for evidence, in {order.folder}. If stopped, the same command goes on.")
            await complete(order, listener, resumable=resumable, share=share)
            announce(_on(study, order.file), listener, searching=False)
        else:
            await _write(order, listener, resumable, share)
    return _on(study, order.file), order.folder


def follow_move(folder: Path) -> None:
    """A run's conditions name its own question set by its whole path, which changes when the run is moved or copied."""
    if not is_run(folder):
        return
    with Store.read(folder) as store:
        old, new = store.manifest.question_set.get(), str(folder.resolve() / FILE)
    if old not in (None, new):
        with Store.write(folder) as store:
            rename_paths(store.database, {old: new})


@contextmanager
def placeholders(order: Order) -> Iterator[Study]:
    """The study with its own questions if they are made, or else with made-up ones, to be checked or estimated."""
    if order.is_filled():
        yield _on(order.study, order.file)
        return
    with TemporaryDirectory() as folder:
        write_questions(Path(folder, FILE), order.placeholders())
        yield _on(order.study, Path(folder, FILE))


async def _write(order: Order, listener: Listener, resumable: bool, share: float | None) -> None:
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


def _on(study: Study, file: Path) -> Study:
    """The study on a set that longreach wrote, whose columns have the usual names."""
    changes = {"columns": None} if study.columns else {}
    settings = {"columns": None} if any(part.settings.get("columns") for part in study.grids()) else {}
    return study.with_(questions=str(file), settings=settings, **changes)


def _document_names(part: Part) -> list[str]:
    return [name for name in part.task if issubclass(tasks.get(name), DocQA)]


def _document_tasks(study: Study, listener: Listener) -> list[tuple[DocQA, Part]]:
    """The study's tasks on documents, with their documents and question sets read."""
    found = []
    for part in study.grids() if study.docs or study.logs else ():
        for task in _tasks(study, part, _document_names(part)):
            assert isinstance(task, DocQA)
            if task.docs:  # Read here, so that progress is shown.
                task.open_documents(listener.progress)
            library = task.library
            if task.questions:
                survey_of(library, task.questions, task.columns, listener.progress)
            found.append((task, part))
    return found


def _tasks(study: Study, part: Part, names: list[str]) -> Iterator[Task]:
    """Yield these tasks of a part under each of their settings, before the study can be planned."""
    given = study.model_dump(include={"docs", "logs", "rules", "questions", "keep_secrets"}, exclude_none=True)
    given |= {key.replace("-", "_"): value for key, value in part.settings.items()}
    for name in names:
        yield from sweep(name, {key: value for key, value in given.items() if key in tasks.get(name).model_fields})
