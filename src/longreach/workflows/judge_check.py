"""Stops a grid whose replies cannot be judged, before its long prompts are paid for."""

from longreach.analysis.cells import make_cells
from longreach.analysis.obstacles import UNSCORABLE
from longreach.core.errors import RunStopped
from longreach.engine.session import Session
from longreach.scoring.judging.judge import RULES

#: So many problems are first asked with no filler. They are part of the grid, and so cost nothing more.
_FIRST_PROBLEMS = 24
_FEWEST_UNJUDGED = 3


async def check_judging(session: Session) -> RunStopped | None:
    """Ask the first baselines of the tasks that need a judge. Returns why the run must stop, if it must."""
    models, conditions = session.plan.models, session.conditions
    # A batch may take a day, which a check must not double.
    if models.judge in RULES or models.batch:
        return None
    baselines = dict.fromkeys(c.baseline for c in conditions if c.length and session.setup(c).task.judged)
    first = [(c, number) for number in range(_FIRST_PROBLEMS) for c in baselines if number < conditions[c]]
    if not first:
        return None
    await session.run(first)
    if session.stopped:
        return session.stopped
    for condition, cell in make_cells(t for t in session.store.trials.all() if t.condition in baselines).items():
        unjudged = [trial for trial in cell.trials if trial.status == "unjudged"]
        if len(unjudged) >= max(_FEWEST_UNJUDGED, UNSCORABLE * len(cell.scores)):
            return RunStopped(
                f"{len(unjudged)} of {len(cell.scores)} short replies of {condition.model} got no verdict, so no long "
                f"prompt was sent. After `longreach rescore --judge`, `longreach resume` goes on from here. "
                f"Cause: {unjudged[0].reason}"
            )
    return None
