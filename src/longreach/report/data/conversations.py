"""What a profile on conversations found for one model."""

from collections.abc import Sequence
from dataclasses import dataclass

from longreach.analysis.cells import make_cells
from longreach.analysis.compaction import Retention, retentions
from longreach.analysis.effects import Effect, effects
from longreach.analysis.reach import Reach
from longreach.core.results import Trial
from longreach.store.conversations import Agent


@dataclass(frozen=True)
class ConversationProfile:
    #: The model's reach on each task, with the whole history.
    reaches: Sequence[Reach]
    #: The tasks that are shown to fail before all others.
    first: Sequence[str]
    #: The length at which compactions were compared, if they were, and their results with the best first.
    length: int | None
    retentions: Sequence[Retention]
    #: None where the histories were generated.
    agent: Agent | None


def conversation_profile(
    model: str, agent: Agent | None, reaches: Sequence[Reach], stages: Sequence[Sequence[Trial]]
) -> ConversationProfile:
    """`stages` holds the trials of each stage that the profile ran on fresh problems."""
    own = [r for r in reaches if (r.condition.model, r.condition.strategy) == (model, "direct")]
    contest = [t for stage in stages if any(t.condition.strategy != "direct" for t in stage) for t in stage]
    ordering = [t for stage in stages if all(t.condition.strategy == "direct" for t in stage) for t in stage]
    first = failing_first(own, [effect for effect in effects(make_cells(ordering)) if effect.kind == "length"])
    length = contest[0].condition.length if contest else None
    return ConversationProfile(own, first, length, retentions(contest), agent)


def failing_first(reaches: Sequence[Reach], losses: Sequence[Effect]) -> list[str]:
    """Return the tasks that fail before the others: by their reaches, or by their losses at one length."""
    measured = sorted((r for r in reaches if r.state != "withheld"), key=lambda reach: reach.high or float("inf"))
    for count in range(1, len(measured)):
        high = measured[count - 1].high
        if high and all(later.low_shown and (later.low or 0) >= high for later in measured[count:]):
            return [reach.condition.task for reach in measured[:count]]
    ordered = sorted(losses, key=lambda loss: loss.difference)
    for count in range(1, len(ordered)):
        weak, rest = ordered[:count], ordered[count:]
        if all(loss.is_loss for loss in weak) and max(loss.high for loss in weak) < min(loss.low for loss in rest):
            return [loss.condition.task for loss in weak]
    return []
