"""One model's advice: the one length to go by, how sure it is, why the model fails, and what helps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Literal, NamedTuple

from longreach.analysis.causes import probable_causes
from longreach.analysis.cells import Cell, grouped
from longreach.analysis.compaction import Retention, latest_contest
from longreach.analysis.contrasts import places
from longreach.analysis.depths import detectable
from longreach.analysis.effects import Effect
from longreach.analysis.first_failures import FirstFailure, first_failures
from longreach.analysis.obstacles import Cost, Obstacle, Settling, obstacle, settling
from longreach.analysis.reach import Reach, not_withheld
from longreach.analysis.reach_answers import Bounds, LikelyReach, ReachAnswer, two_figures
from longreach.analysis.run_records import Records
from longreach.analysis.sample_sizes import difference_shown_by
from longreach.analysis.weakest import Weakest
from longreach.core.results import Condition
from longreach.store.conversations import Agent
from longreach.store.profiles import StageKind

#: A difference in the system prompt and tools that is smaller than this share of the advised length is within rounding.
_NEGLIGIBLE = 0.03


@dataclass(frozen=True)
class Conversations:
    """What a profile on conversations adds."""

    #: None where the histories were generated.
    agent: Agent | None
    #: The tokens of system prompt and tools that the agent sends beyond those sent here.
    shift: int
    first_failures: Sequence[FirstFailure]
    #: The length at which ways to compact were compared, if they were, and their results with the best first.
    length: int | None
    retentions: Sequence[Retention]


class Remedy(NamedTuple):
    #: Its clearest gain, with the evidence at random depths if it was tried so.
    effect: Effect
    #: Its mean gain over so many layouts at that length. A gain in a blind spot alone would flatter it.
    gain: float
    layouts: int


@dataclass(frozen=True)
class Advice:
    """Its own lengths are in the tokens that the user counts. Those of its reaches and effects are as sent."""

    model: str
    answer: ReachAnswer
    #: The one length to go by: the limit, or else the longest length that probably holds.
    tokens: int | None
    #: That length as it was sent.
    sent_tokens: int | None
    bounds: Bounds | None
    #: The longest length that has a score.
    longest: int | None
    #: Those that it rests on, the weakest first and the withheld ones last.
    reaches: Sequence[Reach]
    #: Of a user's question set, how many questions have a score beyond the baseline, and how many the set holds.
    questions: tuple[int, int] | None
    obstacle: Obstacle | None
    #: Where more trials would settle a length that is open.
    settling: Settling | None
    #: Those on the weakest task first. Without `confirmed`, they are only probable.
    causes: Sequence[Effect]
    confirmed: bool
    #: What the middle costs where that is not clear, and the least loss that the search for causes would have found.
    depth: Effect | None
    detectable: float | None
    #: The remedy to advise, and the gain of each that was tried.
    remedy: Remedy | None
    tried: Sequence[Effect]
    #: The loss of each generated task that was asked beside the user's own.
    controls: Sequence[Effect]
    #: A profile's stages that its budget could not pay for, with the further budget that each would take.
    unaffordable: Mapping[StageKind, Cost]
    conversations: Conversations | None

    @property
    def reach(self) -> Reach | None:
        return self.reaches[0] if self.reaches else None

    @property
    def measured(self) -> list[Reach]:
        return not_withheld(self.reaches)

    @property
    def basis(self) -> Literal["estimate", "shown", "tried"] | None:
        """What `tokens` is: where a fall is likely, a length shown to hold, or one tried that probably holds."""
        if not self.tokens or not self.bounds:
            return None
        if self.answer.kind == "limit":
            return "estimate"
        return "shown" if self.bounds.low_shown and self.bounds.low == self.tokens else "tried"


def advise(
    model: str,
    cells: Mapping[Condition, Cell],
    joint: Weakest,
    effects: Sequence[Effect],
    causes: Sequence[Effect],
    records: Records,
) -> Advice:
    """`cells`, `effects` and `causes` are the model's own."""
    tasks = [reach.condition.task for reach in joint.reaches]
    own = any(records.is_own(reach.condition) for reach in joint.reaches)

    def on_the_tasks(found: Sequence[Effect]) -> list[Effect]:
        kept = (effect for effect in found if effect.condition.task in tasks or records.is_own(effect.condition) == own)
        return sorted(kept, key=lambda effect: [effect.condition.task] != tasks[:1])

    confirmed = on_the_tasks(
        sorted(causes, key=lambda cause: (cause.kind == "length" and bool(cause.depths), cause.high))
    )
    probable = on_the_tasks(probable_causes(effects)) if joint.limit else []
    remedies = on_the_tasks(sorted((e for e in effects if e.kind == "strategy"), key=lambda effect: -effect.low))
    controls = {c for experiment in records.experiments(model, "control") for c in experiment.conditions}
    depth = next((e for e in effects if e.kind == "depth" and e.depths and not e.clear), None)
    screened = [difference_shown_by(e.end - e.first) for e in records.experiments(model, "screening")]
    stages = next((profile.stages for profile in reversed(records.profiles) if profile.model == model), [])
    needs = {kind: min(s.unaffordable or 0 for s in own) for kind, own in grouped(stages, lambda s: s.kind).items()}
    held_back = obstacle(joint, cells, records)
    advice = Advice(
        model=model,
        answer=joint.answer,
        tokens=joint.limit or joint.answer.holds,
        sent_tokens=joint.limit or joint.answer.holds,
        bounds=joint.bounds,
        longest=max((reach.longest or 0 for reach in joint.measured), default=None),
        reaches=joint.reaches,
        questions=_questions(joint),
        obstacle=held_back,
        settling=settling(joint, cells, records) if held_back in ("budget", "samples") else None,
        causes=confirmed or probable,
        confirmed=bool(confirmed),
        depth=depth,
        detectable=detectable(depth) if depth else min(screened, default=None),
        remedy=_remedy(remedies),
        tried=remedies,
        controls=[effect for effect in effects if effect.kind == "length" and effect.condition in controls],
        unaffordable={kind: Cost.of(tokens, cells) for kind, tokens in needs.items() if tokens},
        conversations=None,
    )
    return _for_agent(advice, records.agents[model], joint, cells) if model in records.agents else advice


def _remedy(tried: Sequence[Effect]) -> Remedy | None:
    """Choose the first clear gain that is still a gain over all the places at which the evidence stood."""
    for best in (effect for effect in tried if effect.is_gain):
        alike = [e for e in tried if replace(e.condition, layout=None) == replace(best.condition, layout=None)]
        natural = [effect for effect in alike if not places(effect.condition.layout)] or alike
        if (gain := fmean(effect.difference for effect in natural)) > 0:
            return Remedy(best if best in natural else natural[0], gain, len(natural))
    return None


def _questions(joint: Weakest) -> tuple[int, int] | None:
    cells = [cell for reach in joint.measured for cell in reach.grounds.series.cells if cell.set_size]
    if not cells or not (size := cells[0].set_size):
        return None
    trials = (
        trial for cell in cells if cell.condition.baseline == cells[0].condition.baseline for trial in cell.trials
    )
    return len({trial.question for trial in trials if trial.score is not None}), size


def _for_agent(advice: Advice, agent: Agent | None, joint: Weakest, cells: Mapping[Condition, Cell]) -> Advice:
    """Add what goes first and the ways to compact, and count the lengths as the user's agent does."""
    shift = agent.recorded - agent.sent if agent and agent.recorded is not None else 0
    shift = shift if abs(shift) > _NEGLIGIBLE * (advice.tokens or advice.longest or 0) else 0
    first = first_failures([reach.grounds.series for reach in joint.measured], joint.limit) if joint.limit else []
    conversations = Conversations(agent, shift, first, *latest_contest(cells))
    advice = replace(advice, conversations=conversations, remedy=None, tried=[])
    if not shift or not advice.bounds:
        return advice

    def moved(tokens: int) -> int:
        return two_figures(tokens + shift)

    answer, likely, bounds = advice.answer, advice.answer.estimate, advice.bounds
    likely = likely and LikelyReach(moved(likely.tokens), moved(likely.low), likely.high and moved(likely.high))
    return replace(
        advice,
        answer=replace(answer, estimate=likely, holds=answer.holds and moved(answer.holds)),
        tokens=advice.tokens and moved(advice.tokens),
        bounds=replace(bounds, low=moved(bounds.low), high=bounds.high and moved(bounds.high)),
        longest=advice.longest and moved(advice.longest),
    )
