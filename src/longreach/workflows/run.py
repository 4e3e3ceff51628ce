"""Carrying out a plan, be it a grid, a search, a profile, a decision or a verification, and estimating it first."""

from collections.abc import Mapping
from itertools import product
from typing import Any

from longreach.core.errors import InputError, RunStopped
from longreach.core.listener import Listener
from longreach.engine.session import Session
from longreach.engine.trials.rehearsal import CallEstimate
from longreach.store.run import Store
from longreach.store.trials import is_unfinished
from longreach.store.verifications import is_verification
from longreach.study.plan import Plan, is_decision
from longreach.workflows.blocking import block_on
from longreach.workflows.ending import Ending
from longreach.workflows.judge_check import check_judging


def carry_out(plan: Plan, listener: Listener, *, reuse: bool = False) -> Ending:
    """Do what is missing of a plan. With `reuse`, trials may be added to those of earlier commands."""
    return block_on(carry_out_async(plan, listener, reuse=reuse), calls_functions=plan.calls_functions)


async def carry_out_async(plan: Plan, listener: Listener, *, reuse: bool = False) -> Ending:
    with Store.draft(plan.folder) as store:
        return await work_on(store, plan, listener, reuse=reuse)


async def work_on(store: Store, plan: Plan, listener: Listener, *, reuse: bool) -> Ending:
    """Carry out a plan in a run that is open as a draft."""
    if plan.job or is_verification(store.manifest.job.get()):
        _refuse_other_work(plan, store)
    if plan.questions:
        from longreach.workflows.questions.for_a_run import with_questions

        plan = await with_questions(plan, store, listener, reuse=reuse)
    async with Session(plan, store, listener, reuse=reuse) as session:
        listener.started(plan.folder)
        return await (_run_job(session, plan.job) if plan.job else _run_grid(session))


def _refuse_other_work(plan: Plan, store: Store) -> None:
    """A search spends its run's whole budget, so it takes no folder that holds another job or another model."""
    kind, earlier = plan.job["kind"] if plan.job else "run", store.trials.models()
    if earlier and (store.manifest.job.get() or {}).get("kind") != kind:
        raise InputError(f"{plan.folder} holds a run of another command; give `{kind}` a new --out.")
    if not plan.verifies and (missing := sorted(earlier - set(plan.models.subjects))):
        raise InputError(f"{plan.folder} holds the {kind} of {missing[0]}; name that model too, or give a new --out.")


async def _run_job(session: Session, job: Mapping[str, Any]) -> Ending:
    from longreach.workflows.decide import run_decision
    from longreach.workflows.profile.profiling import run_profile
    from longreach.workflows.reach.finding import run_search
    from longreach.workflows.reach.search import Goal
    from longreach.workflows.verify.running import run_verification

    try:
        if session.plan.verifies:
            await run_verification(session)
        elif is_decision(job):
            await run_decision(session, job)
        else:
            await (run_profile if job["kind"] == "profile" else run_search)(session, Goal.of(job))
    except RunStopped as stop:
        return Ending.of(session, session.store.trials.unfinished(), stop)
    return Ending.of(session, session.store.trials.unfinished())


async def _run_grid(session: Session) -> Ending:
    if stop := await check_judging(session):
        done = sum(not is_unfinished(trial) for trial in session.store.trials.all())
        return Ending.of(session, max(sum(session.conditions.values()) - done, 1), stop)
    return Ending.of(session, await session.run(session.grid()), session.stopped)


def estimate_plan(plan: Plan, listener: Listener) -> tuple[list[CallEstimate], list[int]]:
    """Estimate the tokens and cost of a grid's missing trials, with no paid call; also list the sample sizes."""

    async def estimate() -> tuple[list[CallEstimate], list[int]]:
        with Store.scratch(plan.folder) as store:
            making = []
            if plan.questions:
                from longreach.workflows.questions.making import QuestionMaker

                async with QuestionMaker(plan, store, listener, dry=True) as maker:
                    making = maker.estimate()
            async with Session(plan, store, listener, dry=True, reuse=True) as session:
                if is_decision(plan.job):
                    from longreach.workflows.decide import most_questions, options_of

                    most = most_questions(session)
                    return [*making, *await session.estimate(product(options_of(session).values(), range(most)))], [
                        most
                    ]
                return [*making, *await session.estimate(session.grid())], sorted(set(session.conditions.values()))

    return block_on(estimate(), calls_functions=False)
