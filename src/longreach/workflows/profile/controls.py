"""Generated tasks at the length where a model fails on the user's material, to show how general the failure is."""

from collections.abc import Sequence
from dataclasses import replace

from longreach.core.results import Condition
from longreach.workflows.profile.stages import Stages, with_baselines

#: The generated tasks that serve as controls, easiest first.
CONTROLS = ("needle", "needle-chain")
#: The least and the most problems for each control.
_PROBLEMS = (6, 12)


async def run_controls(stages: Stages, tasks: Sequence[Condition], length: int, allowance: float) -> None:
    """Ask the generated `tasks` at one length. The hardest are dropped until the allowance holds the rest."""
    conditions, key = (
        [replace(task, length=length, share_context=False) for task in tasks],
        f"{tasks[0].model} controls",
    )
    while stages.recall(key) is None and conditions[1:]:
        if await stages.size(with_baselines(conditions), allowance, _PROBLEMS):
            break
        conditions.pop()
    await stages.run(key, with_baselines(conditions), allowance, _PROBLEMS)
