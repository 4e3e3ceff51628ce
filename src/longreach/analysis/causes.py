"""Which losses have one cause alone."""

from collections.abc import Iterable, Sequence

from longreach.analysis.cells import grouped
from longreach.analysis.contrasts import EffectKind, length_alone
from longreach.analysis.effects import ALPHA, Effect


def causes(found: Iterable[Effect]) -> list[Effect]:
    """Pick the losses that have one cause alone: for each model, task and kind, the plainest."""
    direct = [e for e in found if e.condition.is_direct]
    losses = [e for e in direct if e.kind != "length" and e.is_loss and not e.confounded]
    lengths = (effect for effect in direct if effect.kind == "length")
    for members in grouped(lengths, lambda effect: length_alone(effect.condition).axes).values():
        losses += _length_losses(members)
    groups = grouped(losses, lambda effect: (effect.condition.model, effect.condition.task, effect.kind))
    return [min(members, key=lambda effect: (effect.high, effect.condition.length)) for members in groups.values()]


def _length_losses(found: Sequence[Effect]) -> list[Effect]:
    """Find the lengths at which the score falls wherever the evidence stands, and however it is asked for.

    One of a length's losses must be clear. The claim that all the others fall too is false if any one does not, so
    each is tested alone, with no correction for their number. Simes's test allows for the number of lengths.
    """
    candidates = []
    for members in grouped(found, lambda effect: effect.condition.length).values():
        if clear := [effect for effect in members if effect.is_loss and not effect.confounded]:
            one_sided = max(e.p / 2 if e.difference < 0 and not e.doubtful else 1 for e in members)
            candidates.append((one_sided, max(clear, key=lambda effect: effect.high)))
    candidates.sort(key=lambda candidate: candidate[0])
    passing = [rank for rank, (p, _) in enumerate(candidates, 1) if p <= ALPHA * rank / len(candidates)]
    return [effect for _, effect in candidates[: max(passing, default=0)]]


def by_subject(found: Iterable[Effect]) -> dict[tuple[str, str, EffectKind, str], list[Effect]]:
    """Group effects by model, task, kind and strategy. Of a remedy, only its gain over asking directly is kept."""
    relevant = (effect for effect in found if effect.kind == "strategy" or effect.condition.is_direct)
    return grouped(relevant, lambda e: (e.condition.model, e.condition.task, e.kind, e.condition.strategy))


def probable_causes(found: Iterable[Effect]) -> list[Effect]:
    """List the losses that point to a cause without confirming it. For each task, length explains away the others."""
    causes: dict[tuple[str, str], list[Effect]] = {}
    for (model, task, kind, _), members in sorted(by_subject(found).items(), key=lambda item: item[0][2] != "length"):
        effect, own = telling(members), causes.setdefault((model, task), [])
        if kind == "strategy" or effect.difference >= 0 or effect.doubtful or any(e.kind == "length" for e in own):
            continue
        if kind == "length":
            if (effect.is_loss or effect.is_probable) and even_falls(effect, members):
                own.append(effect)
        elif effect.is_probable and not (effect.confounded or effect.exploratory or effect.depths):
            own.append(effect)
    return [effect for own in causes.values() for effect in own]


def even_falls(effect: Effect, members: Sequence[Effect]) -> list[Effect]:
    """Return the falls in all conditions of the effect's length, if there are several and they are much alike."""
    alike = [e for e in members if length_alone(e.condition) == length_alone(effect.condition) and not e.depths]
    falls = [-e.difference for e in alike]
    even = len(alike) > 1 and min(falls) >= max(falls) / 2 and not any(e.doubtful for e in alike)
    return alike if even and effect.condition.layout else []


def telling(members: Sequence[Effect]) -> Effect:
    """The effect that speaks for its group: the plainest if any is clear, else the longest that is well sampled."""
    members = [effect for effect in members if not effect.exploratory] or members
    side = 1 if members[0].kind == "strategy" else -1
    clear = [e for e in members if e.clear and (e.kind != "depth" or e.difference < 0)]
    if clear:
        return max(clear, key=lambda e: (not e.doubtful, side * (e.low if side > 0 else e.high), -e.condition.length))
    most = max(effect.n for effect in members)
    return max(members, key=lambda e: (2 * e.n >= most, not e.confounded, e.condition.length, side * e.difference))
