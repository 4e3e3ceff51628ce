"""Chooses the model that judges a trial, and holds that model's exam."""

import asyncio
from functools import partial

from longreach.calls.driver import Driver
from longreach.calls.target import OnDemand, Target
from longreach.core.errors import InputError, RunStopped
from longreach.engine.identity import claim, model_identity
from longreach.scoring.judging.judge import EXAM_FAILED, RULES, sit_exam
from longreach.study.definition import Study


class JudgeGone(Exception):
    """The judging model cannot be opened, so the trial that needs it is `unjudged`."""


async def _missing_judge() -> Target:
    raise JudgeGone(
        "the rules cannot decide, and a pipeline cannot judge; name a model as --judge, or --judge contains"
    )


#: Stands in for the judge of a pipeline's replies where the study names none.
NO_JUDGE = OnDemand("no judge", _missing_judge)


def judging_model(study: Study, model: str) -> str | None:
    """Name the model that judges the replies of `model`: the study's judge, or else `model` itself.

    Returns None where the study names a rule, which needs no model, and for a pipeline, which cannot judge.
    """
    if not study.judge and model in study.models and study.models[model].is_pipeline:
        return None
    return None if study.judge in RULES else study.judge or model


async def hold_exam(driver: Driver, judge: Target) -> None:
    """Examine a judge before any trial is paid for, and warn if it fails. Its answers are stored and replayed."""
    failure = await driver.drive(sit_exam(), "exam", {"judge": judge})
    if failure and failure.startswith(EXAM_FAILED):
        driver.warn(
            f"{judge.label}: {failure}. Until then, replies that the rules cannot decide are `unjudged`; "
            "`longreach rescore --judge` judges them without asking the questions again."
        )


class JudgesOnDemand:
    """Opens each judging model only when a verdict is not in the store, since the model may no longer be served."""

    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self._opening = asyncio.Lock()
        self._opened: dict[str, Target | str] = {}

    def of(self, model: str) -> OnDemand | None:
        label = judging_model(self._driver.study, model)
        return OnDemand(label, partial(self._open, label)) if label else None

    async def _open(self, label: str) -> Target:
        async with self._opening:
            if label not in self._driver.study.models:
                raise JudgeGone(f"{label} is not among this command's models; `longreach rescore` asks it.")
            if label not in self._opened:
                try:
                    target = await self._driver.open(label)
                    claim(self._driver.store, label, model_identity(target.client))
                    self._opened[label] = target
                except (InputError, RunStopped) as error:
                    self._opened[label] = f"{label} cannot be asked for a verdict. {error} Or name a --judge."
                    self._driver.listener.say(str(self._opened[label]))
        if isinstance(found := self._opened[label], str):
            raise JudgeGone(found)
        return found
