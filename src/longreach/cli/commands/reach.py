"""`longreach reach`."""

from functools import partial

from longreach.cli.options import TaskOptions
from longreach.cli.searching import SearchOptions, search


def reach(task: str, /, *, options: TaskOptions | None = None, searching: SearchOptions | None = None) -> int:
    """Find a model's reach with as few tokens as possible. The default budget suits its window and price.

    Parameters
    ----------
    task
        A task, a shipped study or a TOML file. A study's own lengths and samples are not used.
    """
    from longreach.workflows.api.planning import plan_search

    searching = searching or SearchOptions()
    study = (options or TaskOptions()).study(task, **searching.flags)
    return search(partial(plan_search, study, "reach"), searching)
