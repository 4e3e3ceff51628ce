"""`longreach reach`."""

from longreach.cli.options import TaskOptions
from longreach.cli.searching import SearchOptions, search


def reach(task: str, /, *, options: TaskOptions | None = None, searching: SearchOptions | None = None) -> int:
    """Find a model's reach with as few tokens as possible. The default budget is 5M prompt tokens a model.

    Parameters
    ----------
    task
        A task, a shipped study or a TOML file. A study's own lengths and samples are not used.
    """
    from longreach.workflows.reach.finding import DEFAULT_BUDGET, run_search, with_budget

    study = with_budget((options or TaskOptions()).study(task), DEFAULT_BUDGET)
    return search(run_search, study, searching or SearchOptions())
