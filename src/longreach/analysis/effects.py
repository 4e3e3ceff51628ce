"""What length, depth, distance, direction, hops and strategies do to the score, as paired differences."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from longreach.analysis.cells import Cell, Pairs, grouped, pair
from longreach.analysis.contrasts import Contrast, EffectKind, contrasts
from longreach.analysis.intervals import Sample
from longreach.core.results import Condition

ALPHA = 0.05


@dataclass(frozen=True)
class Effect:
    """The score of `condition` less the mean score of `references`, on the `n` problems scored under all."""

    kind: EffectKind
    condition: Condition
    references: tuple[Condition, ...]
    n: int
    difference: float
    #: The 95% interval of this difference taken alone.
    low: float
    high: float
    #: Two-sided.
    p: float
    #: Whether it stands after allowing for all the comparisons made for this model.
    clear: bool = False
    #: The difference with trials that got no score counted against `condition`, and for it. None without any.
    worst: float | None = None
    best: float | None = None
    #: Whether those trials could change the conclusion.
    doubtful: bool = False
    #: Whether something other than `kind` differs too, such as where the evidence stands.
    confounded: bool = False
    #: The smallest `p` that the problems on which the conditions differ could have given.
    least_p: float = 0.0
    #: The size of the user's question set, where the figures are for those questions; None where they are general.
    questions: int | None = None
    #: With `questions`, the 95% interval for other questions and documents like these.
    general: tuple[float, float] | None = None
    #: Whether it comes from the trials in which a profile looked for suspects. Such an effect is never `clear`.
    exploratory: bool = False
    #: Where it is read from trials with the evidence at random depths: the range of depths that it is about, and the
    #: longest length that it takes in. The condition has the shortest.
    depths: tuple[float, float] | None = None
    longest: int | None = None

    @property
    def is_loss(self) -> bool:
        """Whether the score is lower, beyond both luck and the trials that got no score."""
        return self.clear and self.difference < 0 and not self.doubtful

    @property
    def is_gain(self) -> bool:
        return self.clear and self.difference > 0 and not self.doubtful

    @property
    def is_probable(self) -> bool:
        """Whether an effect that is not clear would be, one-sided and taken alone."""
        return not self.clear and self.p / 2 <= ALPHA

    def as_json(self) -> dict[str, Any]:
        references = [reference.as_json() for reference in self.references]
        values = {**vars(self), "condition": self.condition.as_json(), "references": references}
        del values["least_p"]
        return values | {"general": self.general and {"low": self.general[0], "high": self.general[1]}}


def effects(cells: Mapping[Condition, Cell]) -> list[Effect]:
    scored = {condition: cell for condition, cell in cells.items() if cell.sample}
    found = filter(None, (_measure(contrast, scored) for contrast in contrasts(scored)))
    families = grouped(found, lambda effect: effect.condition.model)
    return [effect for family in families.values() for effect in mark_clear(family)]


def _measure(contrast: Contrast, cells: Mapping[Condition, Cell]) -> Effect | None:
    kind, condition, choices, confounded = contrast
    measured = [_against(kind, cells[condition], [cells[r] for r in choice]) for choice in choices]
    known = [effect for effect in measured if effect]
    if not known:
        return None
    mildest = max(known, key=lambda effect: effect.high)
    return replace(
        mildest,
        p=max(effect.p for effect in known),
        least_p=max(effect.least_p for effect in known),
        doubtful=any(effect.doubtful for effect in known),
        confounded=confounded or len(known) < len(measured),
    )


def _against(kind: EffectKind, cell: Cell, others: Sequence[Cell]) -> Effect | None:
    effect = paired_effect(kind, cell, others)
    if effect and effect.questions and (sample := pair(cell, others).sample):
        general = sample.estimate(ALPHA)
        return replace(effect, general=(general.low, general.high))
    return effect


def paired_effect(kind: EffectKind, cell: Cell, others: Sequence[Cell]) -> Effect | None:
    """Measure a cell against the mean of others. On a user's question set, the effect is for those questions."""
    pairs = pair(cell.within_set if cell.set_size else cell, others)
    effect = effect_of(kind, cell.condition, tuple(other.condition for other in others), pairs)
    return effect and replace(effect, questions=cell.set_size)


def effect_of(kind: EffectKind, condition: Condition, references: tuple[Condition, ...], pairs: Pairs) -> Effect | None:
    """The effect taken alone, or None where no problem was scored on both sides."""
    if not (sample := pairs.sample):
        return None
    estimate = sample.estimate(ALPHA)
    effect = Effect(
        kind,
        condition,
        references,
        estimate.n,
        estimate.value,
        estimate.low,
        estimate.high,
        p=min(1.0, 2 * sample.p_below(), 2 * sample.p_above()),
        least_p=2 * 0.5**sample.nonzero,
    )
    if not pairs.lost:
        return effect
    worst, best = pairs.extremes()
    return replace(effect, worst=worst.mean, best=best.mean, doubtful=not _sign(worst) == _sign(sample) == _sign(best))


def _sign(sample: Sample) -> int:
    if sample.p_above() < ALPHA / 2:
        return 1
    return -1 if sample.p_below() < ALPHA / 2 else 0


def mark_clear(family: Sequence[Effect]) -> list[Effect]:
    """Mark effects so that the chance of marking any that is really nothing is at most 5%.

    This is Holm's method with Tarone's saving: a comparison with too few differing problems ever to pass
    costs the others nothing.
    """
    level, waiting = 0.0, sorted(family, key=lambda effect: effect.least_p)
    while waiting:
        size = next((k for k in range(1, len(waiting)) if waiting[k].least_p > ALPHA / k), len(waiting))
        level = ALPHA / size
        rest = [effect for effect in waiting if effect.p > level]
        if len(rest) == len(waiting):
            break
        waiting = rest
    return [replace(effect, clear=effect.p <= level) for effect in family]
