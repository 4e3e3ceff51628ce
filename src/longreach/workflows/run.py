"""Running a study, and estimating it first."""

import os
from dataclasses import dataclass
from pathlib import Path

from longreach.core.errors import RunStopped, unknown
from longreach.core.listener import Listener, Quiet
from longreach.engine.rehearsal import Estimate
from longreach.engine.reuse import note_on_old_replies
from longreach.engine.session import Session
from longreach.store.database import is_run
from longreach.store.trials import is_unfinished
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
    #: Says when the replies of earlier commands are from, if the results rest on any.
    note: str | None = None

    @classmethod
    def of(cls, session: Session, remaining: int, stopped: RunStopped | None = None) -> "Ending":
        since = session.store.manifest.last_command.get()["last_call"]
        return cls(session.folder, remaining, stopped, note_on_old_replies(session.store, since))


def find_study(name: str) -> Study:
    """A task's name, a shipped study or a study file."""
    if name in tasks:
        return Study(task=name)
    if name in shipped_studies() or name.endswith(".toml") or os.path.isfile(name):  # noqa: PTH113
        return Study.load(name)
    raise unknown("task or study", name, [*tasks.all(), *shipped_studies()])


async def run_study(study: Study, out: Path | None, listener: Listener, *, reuse: bool = False) -> Ending:
    """Do what is missing of a study. With `reuse`, trials may be added to those of earlier commands."""
    if not reuse:
        await _refuse_before_writing(study, out, listener)
    study, out = await questions.with_questions(study, out, listener, resumable=True)
    async with Session(study, out, listener, reuse=reuse) as session:
        if session.store.manifest.study_awaiting_questions.get():
            session.store.manifest.study_awaiting_questions.set(None)
        listener.started(session.folder)
        if stop := await check_judging(session):
            done = sum(not is_unfinished(trial) for trial in session.store.trials.all())
            return Ending.of(session, max(sum(session.conditions.values()) - done, 1), stop)
        return Ending.of(session, await session.run(session.grid()), session.stopped)


async def _refuse_before_writing(study: Study, out: Path | None, listener: Listener) -> None:
    """Pay for no further questions where the run will refuse their trials."""
    order = questions.order_for_run(study, out, listener)
    if order and is_run(order.folder):
        questions.follow_move(order.folder)
        if not order.is_filled():
            with questions.placeholders(order) as complete:
                async with Session(complete, order.folder, Quiet(), dry=True):
                    pass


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
    async with Session(study, out, listener, dry=True, reuse=True) as session:
        return await session.estimate(session.grid()), sorted(set(session.conditions.values()))
