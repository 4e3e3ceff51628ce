"""`longreach reach`."""

from longreach.cli.options import TaskOptions
from longreach.cli.searching import SearchOptions, search


def reach(task: str, /, *, options: TaskOptions | None = None, searching: SearchOptions | None = None) -> int:
    """Find a model's reach with as few tokens as possible. The default budget suits its window and price.

    Parameters
    ----------
    task
        A task, a shipped study or a TOML file. A study's own lengths and samples are not used.
    """
    from longreach.workflows.reach.finding import run_search

    study = (options or TaskOptions()).study(task)
    return search(run_search, study, searching or SearchOptions(), "reach")
