"""`longreach resume`."""

from pathlib import Path


def resume(
    run: Path, /, *, budget: str | None = None, concurrency: int | None = None, base_url: str | None = None
) -> int:
    """Do the trials of a run that are pending, or ended in error or unjudged.

    Parameters
    ----------
    run
        The run's folder.
    budget
        A new total for the run, in place of the one that it has.
    concurrency
        Calls at once to each model.
    base_url
        The new address of a lone model's server.
    """
    import asyncio

    from longreach.cli.progress import Display
    from longreach.cli.spending import finish_with_spending
    from longreach.workflows import resume as workflow

    changes = {key: value for key, value in {"budget": budget, "concurrency": concurrency}.items() if value is not None}
    with Display() as display:
        ending = asyncio.run(workflow.resume(run, display, changes, base_url))
    return finish_with_spending(ending)
