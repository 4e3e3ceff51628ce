"""Writes or checks a question set by itself, as `longreach questions` does."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from longreach.core.errors import InputError
from longreach.core.listener import Listener
from longreach.engine.trials.rehearsal import CallEstimate
from longreach.sources.questions.question import Question
from longreach.sources.questions.sets import WRITABLE
from longreach.store.run import Store
from longreach.study.definition import Study
from longreach.study.grids import DEFAULT_SAMPLES
from longreach.study.plan import Plan, resolve
from longreach.study.questions import QuestionOrder
from longreach.tasks.documents.asking import Asking
from longreach.tasks.documents.evidence import IN_DOCUMENT
from longreach.tasks.documents.qa import DocQA
from longreach.tasks.documents.survey import Item
from longreach.workflows.questions.checks import is_checkable
from longreach.workflows.questions.excerpts import Excerpts
from longreach.workflows.questions.job import Tally
from longreach.workflows.questions.making import QuestionMaker


def plan_set(docs: Any, keys: Mapping[str, Any], file: Path, listener: Listener, *, pairs: bool) -> Plan:
    """Plan a set that is to be written to `file`. Where the keys name a set, that is checked and none is written."""
    study = Study(**{**keys, "task": "doc-qa", "docs": docs})
    if len(study.model) != 1:
        raise InputError("Name one model to write the questions, as in --model openai/NAME.")
    if study.template or "{context}" in (study.system or ""):
        raise InputError(
            "Questions are written with longreach's own prompt, so a template has no use here. To steer the writer, "
            "give --system without {context}."
        )
    if file.suffix.lower() not in WRITABLE or file.is_dir():
        raise InputError(f"Bad --out {str(file)!r}: a question set is a file that ends in .jsonl or .csv.")
    folder = file.with_name(f"{file.name}.calls")
    if file.exists() and not folder.exists():
        raise InputError(f"{file} exists and was not written by this command; choose another --out.")
    plan = resolve(study, listener=listener, purpose="calls")
    task = plan.tasks[0].variants[0]
    assert isinstance(task, DocQA)
    listener.say("\n".join(task.library.inputs().lines()))
    order = _to_check(study, task, file, listener) if study.questions else _to_write(study, task, pairs)
    return replace(plan, models=replace(plan.models, writer=plan.models.subjects[0]), folder=folder, questions=order)


async def make_set(plan: Plan, file: Path, listener: Listener) -> Tally:
    with Store.draft(plan.folder) as store:
        async with QuestionMaker(plan, store, listener, file=file) as maker:
            [tally] = await maker.fill()
    return tally


async def estimate_set(plan: Plan, file: Path, listener: Listener) -> list[CallEstimate]:
    with Store.scratch(plan.folder) as store:
        async with QuestionMaker(plan, store, listener, file=file, dry=True) as maker:
            return maker.estimate()


def _to_write(study: Study, task: DocQA, pairs: bool) -> QuestionOrder:
    if not any(Excerpts(task.library, study.seed).spread()):
        raise InputError(f"The documents of {study.docs} are too short to ask about; give longer ones.")
    if pairs and len(task.library.originals) < 2:
        raise InputError(f"--pairs needs two documents or more, and {study.docs} has one.")
    return QuestionOrder(task, {"two" if pairs else "one": study.samples or DEFAULT_SAMPLES})


def _to_check(study: Study, task: DocQA, file: Path, listener: Listener) -> QuestionOrder:
    if task.questions == str(file.resolve()):
        raise InputError(f"{file} is the set to check, so the questions that pass need another --out.")
    items = task.survey.items[: study.samples]
    brought = [_marked(item, task.asking) for item in items]
    if unchecked := sum(not is_checkable(question) for question in brought):
        listener.say(
            f"{unchecked:,} of the questions have no one passage or short answer to check, and are kept as they are."
        )
    for where, reason in task.survey.set_aside:
        if not brought:
            raise InputError(f"{study.questions} has no question to check. {where}: {reason}.")
        listener.say(f"Left out {where}: {reason}.")
    return QuestionOrder(task, {"brought": len(brought)}, brought)


def _marked(item: Item, asking: Asking) -> Question:
    """Spell out how a question is asked and read, where that is not the usual way."""
    question, evidence, key = item
    if evidence.is_whole and not (evidence.is_open and key.scoring == "any"):
        question = replace(question, text=asking.worded(question, key), found_by=IN_DOCUMENT, is_header=False)
    return question if key.scoring == "any" else replace(question, scoring=key.scoring)
