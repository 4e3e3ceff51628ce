"""Generated tasks at the length where a model fails on the user's material, to show how general the failure is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from longreach.analysis.cells import make_cells
from longreach.analysis.effects import effects
from longreach.core.lengths import format_tokens
from longreach.core.results import Condition
from longreach.workflows.profile.stages import Stages, with_baselines

#: The generated tasks that serve as controls, easiest first, with what each asks of a model.
CONTROLS = {"needle": "find one planted fact", "needle-chain": "join several planted facts"}
#: The least and the most problems for each control.
_PROBLEMS = (6, 12)


@dataclass(frozen=True)
class Control:
    """How a model did on a generated task, at a length and with the evidence alone, on the same problems."""

    condition: Condition
    problems: int
    score: float
    baseline: float
    #: Whether the fall from the baseline is beyond luck.
    falls: bool

    def sentence(self) -> str:
        counts = f"{self.score:.0%} of {self.problems} tries, against {self.baseline:.0%} in a short prompt"
        start = f"At {format_tokens(self.condition.length)} tokens, {self.condition.model}"
        ability = CONTROLS[self.condition.task]
        if self.falls:
            return f"{start} also fails to {ability} ({counts}), so the fall is not particular to your questions."
        if self.score >= max(self.baseline, 0.8):
            return f"{start} can still {ability} ({counts}), so such a test would have missed the fall."
        return f"{start} was also asked to {ability}, with no clear result ({counts})."


async def run_controls(stages: Stages, tasks: Sequence[Condition], length: int, allowance: float) -> list[Control]:
    """Ask the generated `tasks` at one length. The hardest are dropped until the allowance holds the rest."""
    conditions, key = [replace(task, length=length) for task in tasks], f"{tasks[0].model} controls"
    while stages.recall(key) is None and conditions[1:]:
        if await stages.size(with_baselines(conditions), allowance, _PROBLEMS):
            break
        conditions.pop()
    cells = make_cells(await stages.run(key, with_baselines(conditions), allowance, _PROBLEMS))
    found = []
    for effect in (effect for effect in effects(cells) if effect.kind == "length"):
        if sample := cells[effect.condition].sample:
            found.append(
                Control(effect.condition, sample.n, sample.mean, sample.mean - effect.difference, effect.is_loss)
            )
    return found
