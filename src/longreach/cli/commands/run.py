"""`longreach run`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from longreach.cli.options import GateOptions, GridOptions


def run(
    task: str,
    /,
    *,
    options: GridOptions | None = None,
    out: Path | None = None,
    dry_run: bool = False,
    yes: bool = False,
    batch: bool = False,
    share_context: bool = False,
    ray: Annotated[list[str] | None, Parameter(consume_multiple=(0, 1))] = None,
    bar: GateOptions | None = None,
) -> int:
    """Run a task or a study. The same command again finishes it; with --reuse, a larger study extends it.

    Parameters
    ----------
    task
        A task, a shipped study or a TOML file; see `longreach list`.
    out
        The run's folder (by default, one under runs/).
    dry_run
        Print the calls, tokens and cost, with no paid call.
    yes
        Do not ask before a run that may cost more than $5.
    batch
        Use the provider's batch API, at half price.
    share_context
        Put the evidence of many problems in one context, which a prefix cache then reads once.
    ray
        Run hf models on a Ray cluster: the one at this address, or without one, on this machine.
    """
    from longreach.cli.estimate import agreed, print_estimate
    from longreach.cli.progress import Display
    from longreach.cli.spending import finish_with_spending
    from longreach.study.plan import resolve
    from longreach.workflows.run import carry_out, estimate_plan

    bar = bar or GateOptions()
    bar.check()
    cluster = None if ray is None else "".join(ray)
    study = (options or GridOptions()).study(
        task, batch=batch or None, share_context=share_context or None, ray=cluster
    )
    with Display() as display:
        plan = resolve(study, out, display)
        if dry_run:
            print_estimate(*estimate_plan(plan, display))
            return 0
        if not yes and not agreed(plan, display):
            return 3
        ending = carry_out(plan, display, reuse=bar.reuse)
    return finish_with_spending(ending, bar)
