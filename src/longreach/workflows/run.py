"""Running a study, and estimating it first."""

import os
from dataclasses import dataclass
from pathlib import Path

from longreach.core.errors import RunStopped, unknown
from longreach.core.listener import Listener
from longreach.core.results import UNFINISHED
from longreach.engine.rehearsal import Estimate
from longreach.engine.session import Session
from longreach.study.definition import Study, shipped_studies
from longreach.tasks.base import tasks
from longreach.workflows.questions import orders as questions
from longreach.workflows.questions.making import estimate
from longreach.workflows.scorable import check_judging


@dataclass(frozen=True)
class Ending:
    """How a command's work on a run ended."""

    folder: Path
    #: Trials that it was to do and that are still unfinished.
    remaining: int
    stopped: RunStopped | None = None


def find_study(name: str) -> Study:
    """A task's name, a shipped study or a study file."""
    if name in tasks:
        return Study(task=name)
    if name in shipped_studies() or name.endswith(".toml") or os.path.isfile(name):  # noqa: PTH113
        return Study.load(name)
    raise unknown("task or study", name, [*tasks.all(), *shipped_studies()])


async def run_study(study: Study, out: Path | None, listener: Listener) -> Ending:
    study, out = await questions.with_questions(study, out, listener, resumable=True)
    async with Session(study, out, listener) as session:
        if session.store.manifest.study_awaiting_questions.get():
            session.store.manifest.study_awaiting_questions.set(None)
        listener.started(session.folder)
        if stop := await check_judging(session):
            done = sum(trial.status not in UNFINISHED for trial in session.store.trials.all())
            return Ending(session.folder, max(sum(session.conditions.values()) - done, 1), stop)
        return Ending(session.folder, await session.run(session.grid()), session.stopped)


async def estimate_study(study: Study, out: Path | None, listener: Listener) -> tuple[list[Estimate], list[int]]:
    """Estimate the tokens and cost of the trials still to run, with no paid call; also list the sample sizes."""
    questions.announce(study, listener)
    if not (order := questions.order_for_run(study, out, listener)):
        return await _estimate_trials(study, out, listener)
    questions.follow_move(order.folder)
    making = await estimate(order, listener, in_run=True)
    with questions.placeholders(order) as complete:
        trials, samples = await _estimate_trials(complete, order.folder, listener)
    return [*making, *trials], samples


async def _estimate_trials(study: Study, out: Path | None, listener: Listener) -> tuple[list[Estimate], list[int]]:
    async with Session(study, out, listener, dry=True) as session:
        return await session.estimate(session.grid()), sorted(set(session.conditions.values()))
