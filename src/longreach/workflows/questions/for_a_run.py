"""Makes the questions or the evidence that a run lacks, before its trials."""

from pathlib import Path

from longreach.calls.budget import BudgetReached
from longreach.core.errors import InputError
from longreach.core.inputs import Inputs
from longreach.core.listener import Listener, Quiet
from longreach.core.warnings import warn
from longreach.engine.session import Session
from longreach.store.run import Store
from longreach.study.plan import Plan
from longreach.workflows.questions.job import REJECTED, Tally
from longreach.workflows.questions.making import QuestionMaker

_BETTER = "A stronger model given as --judge would write them, or you can bring your own with --questions."
#: The most of a search's budget that making its questions may take.
_SHARE_OF_A_SEARCH = 0.3


async def with_questions(plan: Plan, store: Store, listener: Listener, *, reuse: bool) -> Plan:
    """Return the plan to go on with, once the question set that it lacks is in its folder."""
    order = plan.questions
    assert order
    with store.tried_out() as trial:  # Whatever the run would refuse is refused before a question is paid for.
        async with Session(plan, trial, Quiet(), dry=True, reuse=reuse):
            pass
    share, again = _SHARE_OF_A_SEARCH if plan.job else None, "If stopped, the same command goes on."
    async with QuestionMaker(plan, store, listener, share=share) as maker:
        if order.incomplete:
            listener.say(f"Searching for evidence, in {plan.folder}. {again}")
            await maker.complete()
        else:
            listener.say(f"Writing up to {sum(order.wanted.values()):,} questions in {plan.folder}. {again}")
            for tally in await maker.fill():
                listener.say("\n".join(tally.lines()))
                _check(tally, plan.folder, share)
    complete = plan.on_own_questions()
    if order.incomplete:
        for line in Inputs.joined(grid.setup.task.inputs() for grid in complete.grids).lines():
            listener.say(line)
    return complete


def _check(tally: Tally, folder: Path, share: float | None) -> None:
    if share and isinstance(tally.stopped, BudgetReached):
        raise InputError(f"No question passed the checks within {share:.0%} of --budget. Raise it. {_BETTER}")
    if tally.stopped:
        raise tally.stopped
    if not tally.kept:
        raise InputError(f"No question passed the checks (see {folder / REJECTED}). {_BETTER}")
    if tally.kept < tally.wanted:
        warn(f"Only {tally.kept:,} of the {tally.wanted:,} questions wanted passed the checks.")
