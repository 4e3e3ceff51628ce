"""Chooses the model that judges a trial, holds that model's exam, and records where the local judge decided."""

import asyncio
from functools import partial

from longreach.calls.driver import Driver
from longreach.calls.target import OnDemand, Target
from longreach.calls.warnings import keep_warning, withdraw_warnings
from longreach.core.errors import InputError, RunStopped
from longreach.core.results import Trial
from longreach.engine.records.commands import claim_model
from longreach.scoring.judging import local
from longreach.scoring.judging.judge import RULES, sit_exam
from longreach.scoring.judging.judge_calls import FailedExam
from longreach.study.models import ModelPlan


class JudgeGone(Exception):
    """The judging model cannot be opened, so the trial that needs it is `unjudged`."""


async def _missing_judge() -> Target:
    raise JudgeGone(
        "the rules cannot decide, and a pipeline cannot judge; name a model as --judge, or --judge contains"
    )


#: Stands in for the judging model of a pipeline where the study names none, in what the local judge does not decide.
NO_JUDGE = OnDemand("no judge", _missing_judge)


def judging_model(models: ModelPlan, model: str) -> str | None:
    """Name the model that judges the replies of `model`: the study's judge, or else `model` itself.

    Returns None where the study names a rule, which needs no model, and for a pipeline, which cannot judge.
    """
    if not models.judge and model in models.specs and models.specs[model].is_pipeline:
        return None
    return None if models.judge in RULES else models.judge or model


async def hold_exam(driver: Driver, judge: Target) -> None:
    """Examine a judge before any trial is paid for, and warn if it fails. Its answers are stored and replayed."""
    failure = await driver.drive(sit_exam(), "exam", {"judge": judge})
    if not isinstance(failure, FailedExam):
        return
    if driver.models.judge:
        keep_warning(
            driver.store,
            f"{judge.label}: {failure}. Until then, replies that the rules cannot decide are `unjudged`; "
            "`longreach rescore --judge` judges them without asking the questions again.",
            until_mended=("exam", judge.label),
        )
    else:
        driver.listener.say(f"{judge.label}: {failure}. Until then, the local judge takes its place where it can.")


def record_local_judge(driver: Driver, trial: Trial) -> None:
    """Record in the manifest that the local judge decided a trial of this model, if it gave this trial's verdict."""
    if driver.models.judge or not (trial.reason or "").startswith(local.DECIDED):
        return
    entry, model = driver.store.manifest.local_judges, trial.condition.model
    if (judges := entry.get()).get(model) != local.MODEL:
        entry.set(judges | {model: local.MODEL})
        withdraw_warnings(driver.store, "exam", model)  # A stored run may say that such trials stay unjudged.


class JudgesOnDemand:
    """Opens each judging model only when a verdict is not in the store, since the model may no longer be served."""

    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self._opening = asyncio.Lock()
        self._opened: dict[str, Target | str] = {}

    def of(self, model: str) -> OnDemand | None:
        label = judging_model(self._driver.models, model)
        return OnDemand(label, partial(self._open, label)) if label else None

    async def _open(self, label: str) -> Target:
        async with self._opening:
            if label not in self._driver.models.specs:
                raise JudgeGone(f"{label} is not among this command's models; `longreach rescore` asks it.")
            if label not in self._opened:
                try:
                    target = await self._driver.open(label)
                    claim_model(self._driver.store, target.client)
                    self._opened[label] = target
                except (InputError, RunStopped) as error:
                    self._opened[label] = f"{label} cannot be asked for a verdict. {error} Or name a --judge."
                    self._driver.listener.say(str(self._opened[label]))
        if isinstance(found := self._opened[label], str):
            raise JudgeGone(found)
        return found
