"""`longreach rescore`."""

from pathlib import Path


def rescore(run: Path, /, *, judge: str | None = None, budget: str | None = None) -> int:
    """Score a run's stored replies again. Only a judge is called, and earlier verdicts are kept.

    Parameters
    ----------
    run
        The run's folder.
    judge
        Another judge: a model, or exact, contains or f1.
    budget
        A new total for the run, in place of the one that it has.
    """
    from longreach.cli.progress import Display
    from longreach.cli.spending import finish_with_spending
    from longreach.engine.trials import rescoring
    from longreach.workflows.blocking import block_on
    from longreach.workflows.ending import Ending
    from longreach.workflows.results import Run

    served = rescoring.may_call_functions(run, judge)
    with Display() as display:
        changed = block_on(rescoring.rescore(run, display, judge, budget), calls_functions=served)
        display.say(f"Trials whose status or score changed: {changed:,}.")
    return finish_with_spending(Ending(run, Run(run).remaining))
