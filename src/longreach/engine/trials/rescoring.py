"""Scores a run's stored responses again. Only a judge is called."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from longreach.calls.driver import Driver
from longreach.calls.warnings import withdraw_warnings
from longreach.core.errors import InputError, RunStopped
from longreach.core.listener import Listener
from longreach.core.results import Condition
from longreach.engine.records.commands import claim_model
from longreach.engine.trials.judging import JudgesOnDemand, hold_exam
from longreach.engine.trials.running import score_record
from longreach.functions.naming import AS_MODEL
from longreach.scoring.judging.judge import RULES, sit_exam
from longreach.scoring.judging.judge_calls import FailedCall
from longreach.scoring.thinking import split_thinking
from longreach.sources.materials import Materials
from longreach.store.identity import claim, setup_subject
from longreach.store.run import Store
from longreach.study.definition import Study
from longreach.study.models import ModelPlan, plan_models
from longreach.tasks.base import Task, make_task

_AT_ONCE = 8


async def rescore(folder: Path, listener: Listener, judge: str | None = None, budget: str | None = None) -> int:
    """Returns how many trials changed their status or score."""
    with Store.existing(folder) as store:
        if not (studies := store.manifest.studies.get()):
            raise InputError(f"{folder} holds no trials to score.")
        kept, keep_secrets = store.materials.kept(), bool(studies[-1].get("keep_secrets"))
        setups = dict.fromkeys(Condition("", c.task, c.settings) for c in store.trials.conditions())
        tasks = {setup: _scorer(store, setup, Materials(keep_secrets, kept=kept)) for setup in setups}
        if judge and not any(task.judged for task in tasks.values()):
            raise InputError("--judge is for tasks with free-form answers, such as doc-qa; this run scores itself.")
        models = _models(studies, judge)
        async with Driver(replace(models, budget=budget or store.cap(), batch=False), store, listener) as driver:
            # A judge that the user has just named must work before the old verdicts are withdrawn.
            named = await driver.open(models.judge) if judge and models.judge and models.judge not in RULES else None
            if named:
                claim_model(store, named.client)
                with store.keeping_what_is_paid():
                    if isinstance(failure := await driver.drive(sit_exam(), "exam", {"judge": named}), FailedCall):
                        raise RunStopped(f"{named.label}: {failure}")
            with store.database.transaction():
                if judge and models.judge != studies[-1].get("judge"):
                    _change_judge(store, models)
                if budget:
                    *earlier, last = store.manifest.studies.get()
                    store.manifest.studies.set([*earlier, last | {"budget": budget}])
                for setup, task in tasks.items():
                    if task.judged:
                        claim(store, setup_subject(store, setup), {"judge": models.judge}, overwrite=True)
            store.database.accept()
            if named:
                await hold_exam(driver, named)
            return await score_again(driver, tasks)


def _scorer(store: Store, setup: Condition, materials: Materials) -> Task:
    """Make a stored task. One that scores by its files, whose text the run has not kept, must find them unchanged."""
    task = make_task(setup.task, dict(setup.settings), materials)
    if task.named_files() and (problem := store.problems.get(setup, 0)):
        task.score(problem, None, "")
        if materials.has_read_files:
            claim(store, setup_subject(store, setup), {"content of the files": task.fingerprint()})
    return task


def may_call_functions(folder: Path, judge: str | None) -> bool:
    """Tell whether a function of the user's may have to judge: the one named, or a model of the run."""
    with Store.read(folder) as store:
        names = [spec["model"] for study in store.manifest.studies.get() for spec in study.get("models", {}).values()]
    return any(name.startswith(AS_MODEL) for name in [judge or "", *names])


async def score_again(driver: Driver, tasks: Mapping[Condition, Task]) -> int:
    """Score the stored responses to these tasks, each under its baseline without a model's name.

    Returns how many trials changed their status or score.
    """
    store, judges = driver.store, JudgesOnDemand(driver)
    total, done, changed = store.trials.responses(), 0, 0
    records = (record for record in store.trials.records() if record.response is not None)
    stops: list[RunStopped] = []

    async def work() -> None:
        nonlocal done, changed
        try:
            while not stops and (record := next(records, None)):
                trial, condition = record.trial, record.trial.condition
                if task := tasks.get(Condition("", condition.task, condition.settings)):
                    before = (trial.status, trial.score)
                    record.response = split_thinking(record.response or "")[0]
                    await score_record(driver, task, record, judges.of(condition.model))
                    store.trials.save(record)
                    changed += before != (trial.status, trial.score)
                done += 1
                driver.listener.progress("Scoring", done, total)
        except RunStopped as stop:
            stops.append(stop)

    await asyncio.gather(*(work() for _ in range(driver.models.concurrency or _AT_ONCE)))
    if stops:
        raise stops[0]
    # Only now, or a run could go on from scores of two versions.
    for setup, task in tasks.items():
        claim(store, setup_subject(store, setup), {"scorer version": task.scorer_version}, overwrite=True)
    return changed


def _models(studies: Sequence[Mapping[str, Any]], judge: str | None) -> ModelPlan:
    """Plan the calls of the run's last study, with every model that the run knows, and with `judge` if one is named.

    A model of the run keeps its description. One of the same name elsewhere is told apart by its URL.
    """
    plans = [plan_models(Study(**study)) for study in studies]
    known = {label: spec for plan in plans for label, spec in plan.specs.items()}
    last = replace(plans[-1], specs=known)
    if not judge:
        return last
    named = plan_models(Study(**{**studies[-1], "models": known, "judge": judge, "model": [], "writer": None}))
    label = named.judge or judge
    if not (spec := named.specs.get(label)):
        return replace(last, judge=label)
    if label in known and (known[label].model, known[label].base_url) != (spec.model, spec.base_url):
        label = judge
    return replace(last, judge=label, specs={label: spec} | known)


def _change_judge(store: Store, models: ModelPlan) -> None:
    """Withdraw the old verdicts at once, so that an interruption leaves no mixture of two judges."""
    store.trials.withdraw_verdicts(f"waiting for the judge {models.judge}")
    store.manifest.local_judges.set({})
    withdraw_warnings(store, "exam")
    changes = {"judge": models.judge, "models": models.stored_specs()}
    store.manifest.studies.set([study | changes for study in store.manifest.studies.get()])
