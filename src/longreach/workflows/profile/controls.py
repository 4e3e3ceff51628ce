"""Generated tasks at a length where a model fails on the user's material, to show how general the failure is."""

from collections.abc import Sequence
from dataclasses import replace

from longreach.core.lengths import format_tokens
from longreach.store.profiles import Stage
from longreach.workflows.profile.turn import Turn

#: The least and the most problems for each control.
_FEWEST, _MOST = 6, 12
#: Controls are asked where the user's questions lose this much, or else where they lose most.
_PLAIN_LOSS = 0.25


async def run_controls(turn: Turn, stage: Stage, tasks: Sequence[str]) -> None:
    """`tasks` come easiest first, and are asked as far as the budget goes."""
    if not tasks:
        return
    if stage.length is None:
        joint = turn.standing()
        if not joint.limit or not (options := await turn.options(joint.measured[0], joint.limit)):
            return
        stage.length = next((option for option in options if option.loss >= _PLAIN_LOSS), options[-1]).length
    for done, task in enumerate(tasks):
        if not (experiment := turn.experiment("control", task)):
            conditions = [replace(turn.tasks[task][0], length=stage.length, share_context=False)]
            shared = await turn.affordable(conditions, turn.left(stage) / (len(tasks) - done), _MOST)
            if (
                size := shared if shared >= _FEWEST else await turn.affordable(conditions, turn.left(stage), _FEWEST)
            ) < _FEWEST:
                return
            turn.say(f"asking {task} at {format_tokens(stage.length)} tokens")
            experiment = turn.plan("control", conditions, size)
        await turn.run(experiment)
