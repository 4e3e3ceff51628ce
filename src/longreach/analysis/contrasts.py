"""Which conditions to set against which, so that each comparison changes one thing."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Literal, NamedTuple, TypeAlias, get_args

from longreach.analysis.cells import grouped
from longreach.analysis.task_declarations import declared
from longreach.core.results import Condition, Setting
from longreach.prompts.layouts import parse_layout
from longreach.tasks.base import SettingContrast

EffectKind: TypeAlias = Literal["length", "depth", "distance", "direction", "hops", "strategy", "model"]
#: In the order in which they are told.
KINDS = get_args(EffectKind)

#: Two places count as the same when no more than this share of the filler lies between them.
SAME_PLACE = 0.1


class Contrast(NamedTuple):
    kind: EffectKind
    condition: Condition
    #: Each choice is a set of conditions whose mean is the reference. A loss counts only if it shows against all.
    choices: tuple[tuple[Condition, ...], ...]
    confounded: bool = False


@lru_cache(maxsize=1024)
def places(layout: str | None) -> tuple[float, ...]:
    """The distinct shares of the filler at which a layout puts evidence; none where they vary."""
    return tuple(sorted(set(parse_layout(layout).shares))) if layout else ()


def contrasts(conditions: Collection[Condition]) -> Iterator[Contrast]:
    for members in grouped(conditions, lambda condition: replace(condition, layout=None)).values():
        together = {c: places(c.layout)[0] for c in members if len(places(c.layout)) == 1}
        yield from _depths(together)
        yield from _distances(members, together)
        # Length is told apart from place and distance only where the evidence was also tried, together, at both ends.
        ends = bool(together) and min(together.values()) <= SAME_PLACE and max(together.values()) >= 1 - SAME_PLACE
        for c in members:
            if c.length and c.is_direct and c.baseline in conditions:
                yield Contrast("length", c, ((c.baseline,),), confounded=c.layout is not None and not ends)
    for c in conditions:
        if not c.is_direct and c.directly in conditions:
            yield Contrast("strategy", c, ((c.directly,),))
    for task, own in grouped(conditions, lambda condition: condition.task).items():
        for name, contrast in declared(task).contrasts.items():
            yield from _settings(own, name, contrast)


def _settings(conditions: Collection[Condition], name: str, contrast: SettingContrast) -> Iterator[Contrast]:
    values = {c: value for c in conditions if isinstance(value := dict(c.settings).get(name), int | str)}
    for members in grouped(values, lambda condition: _with(condition, name, None)).values():
        counted = sorted((value, n) for n, c in enumerate(members) if isinstance(value := values[c], int))
        reference = contrast.reference or (counted[0][0] if counted else None)
        for first in (c for c in members if values[c] == reference):
            yield from (Contrast(contrast.cause, c, ((first,),)) for c in members if c != first)


def length_alone(condition: Condition) -> Condition:
    """The condition without the axes that other kinds of effect vary."""
    for name in declared(condition.task).contrasts:
        condition = _with(condition, name, None)
    return replace(condition, layout=None)


def _depths(together: dict[Condition, float]) -> Iterator[Contrast]:
    # Against the mean of the other places, since the best of them was in part only lucky.
    for condition, place in together.items():
        if others := tuple(other for other, elsewhere in together.items() if elsewhere != place):
            yield Contrast("depth", condition, (others,))


def _distances(members: list[Condition], together: dict[Condition, float]) -> Iterator[Contrast]:
    # A reader that is blind at one piece's place also fails with all the evidence there. So the pieces
    # apart must do worse than the pieces together at each of their places.
    for condition in members:
        if together and len(spots := places(condition.layout)) > 1:
            nearest = [min((abs(place - spot), n) for n, place in enumerate(together.values())) for spot in spots]
            references = list(together)
            choices = tuple(dict.fromkeys((references[n],) for _, n in nearest))
            yield Contrast("distance", condition, choices, confounded=max(nearest)[0] > SAME_PLACE)


def _with(condition: Condition, name: str, value: Setting) -> Condition:
    return replace(condition, settings=tuple((k, value if k == name else v) for k, v in condition.settings))
