"""Scores a run's stored responses again. Only a judge is called."""

import asyncio
from collections.abc import Mapping
from pathlib import Path
from typing import TypeAlias

from longreach.calls.budget import stored_cap
from longreach.calls.driver import Driver
from longreach.core.errors import InputError, RunStopped
from longreach.core.listener import Listener
from longreach.core.results import Setting
from longreach.engine.identity import claim, describe, model_identity
from longreach.engine.judging import JudgesOnDemand, hold_exam
from longreach.engine.trial import score_record
from longreach.models.spec import ModelSpec
from longreach.scoring.judging.judge import EXAM_FAILED, RULES
from longreach.scoring.thinking import split_thinking
from longreach.store.run import Store
from longreach.study.definition import Study
from longreach.study.model_names import resolve_models
from longreach.tasks.base import Task, make_task

_AT_ONCE = 8

Settings: TypeAlias = tuple[tuple[str, Setting], ...]


async def rescore(folder: Path, listener: Listener, judge: str | None = None, budget: str | None = None) -> int:
    """Returns how many trials changed their status or score."""
    with Store.read(folder):  # Writing would make a run where there is none.
        pass
    with Store.write(folder) as store:
        studies = [Study(**values) for values in store.manifest.studies.get()]
        if not studies:
            raise InputError(f"{folder} holds no trials to score.")
        tasks = {(c.task, c.settings): make_task(c.task, dict(c.settings)) for c in store.trials.conditions()}
        if judge and not any(task.judged for task in tasks.values()):
            raise InputError("--judge is for tasks with free-form answers, such as doc-qa; this run scores itself.")
        known = {label: spec for study in studies for label, spec in study.models.items()}
        study = studies[-1].with_(budget=budget or stored_cap(store), models=known, batch=False)
        if judge:
            study = _with_judge(study, judge, known)
        async with Driver(study, store, listener) as driver:
            # A judge that the user has just named must work before the old verdicts are withdrawn.
            named = await driver.open(study.judge) if judge and study.judge and study.judge not in RULES else None
            with store.database.transaction():
                for label, client in driver.clients.items():
                    claim(store, label, model_identity(client))
                if judge:
                    _change_judge(driver, studies)
                if budget:
                    *earlier, last = store.manifest.studies.get()
                    store.manifest.studies.set([*earlier, last | {"budget": budget}])
                for (name, settings), task in tasks.items():
                    if task.judged:
                        claim(store, describe(name, dict(settings)), {"judge": study.judge}, overwrite=True)
            if named:
                await hold_exam(driver, named)
            return await score_again(driver, tasks)


async def score_again(driver: Driver, tasks: Mapping[tuple[str, Settings], Task]) -> int:
    """Score the stored responses to these tasks, and return how many trials changed their status or score."""
    store, judges = driver.store, JudgesOnDemand(driver)
    total, done, changed = store.trials.responses(), 0, 0
    records = (record for record in store.trials.records() if record.response is not None)
    stops: list[RunStopped] = []

    async def work() -> None:
        nonlocal done, changed
        try:
            while not stops and (record := next(records, None)):
                trial, condition = record.trial, record.trial.condition
                if task := tasks.get((condition.task, condition.settings)):
                    before = (trial.status, trial.score)
                    record.response = split_thinking(record.response or "")[0]
                    await score_record(driver, task, record, judges.of(condition.model))
                    store.trials.save(record)
                    changed += before != (trial.status, trial.score)
                done += 1
                driver.listener.progress("Scoring", done, total)
        except RunStopped as stop:
            stops.append(stop)

    await asyncio.gather(*(work() for _ in range(driver.study.concurrency or _AT_ONCE)))
    if stops:
        raise stops[0]
    # Only now, or a run could go on from scores of two versions.
    for (name, settings), task in tasks.items():
        claim(store, describe(name, dict(settings)), {"scorer version": task.scorer_version}, overwrite=True)
    return changed


def _with_judge(study: Study, judge: str, known: Mapping[str, ModelSpec]) -> Study:
    """A model of the run keeps its description. One of the same name elsewhere is told apart by its URL."""
    judged = resolve_models(study.with_(judge=judge, model=[], writer=None))
    label = judged.judge or judge
    if label not in judged.models:
        return study.with_(judge=label)
    spec = judged.models[label]
    if label in known and (known[label].model, known[label].base_url) != (spec.model, spec.base_url):
        label = judge
    return study.with_(judge=label, models=study.models | {label: known.get(label, spec)})


def _change_judge(driver: Driver, studies: list[Study]) -> None:
    """Withdraw the old verdicts at once, so that an interruption leaves no mixture of two judges."""
    store, new = driver.store, driver.study
    if new.judge == studies[-1].judge:
        return
    with store.database.transaction():
        store.trials.withdraw_verdicts(f"waiting for the judge {new.judge}")
        store.manifest.local_judges.set({})
        driver.warnings.withdraw(EXAM_FAILED)
        changed = [study.with_(judge=new.judge, models=study.models | new.models) for study in studies]
        store.manifest.studies.set([study.model_dump(mode="json", exclude_unset=True) for study in changed])
