"""Effects that allow for a person's reviews of the judge's verdicts, as a reach does."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from longreach.analysis.cells import Cell, grouped
from longreach.analysis.effects import Effect
from longreach.analysis.reviewed import overturned, with_expected_reviews, with_reviews
from longreach.core.results import Condition


def after_reviews(
    measure: Callable[[Mapping[Condition, Cell]], list[Effect]], cells: Mapping[Condition, Cell]
) -> list[Effect]:
    """Measure effects as if the judge's errors recur among the verdicts that nobody has reviewed.

    That is only likely, so an effect is no surer than it is with those verdicts as they are.
    """
    tasks = grouped(cells.values(), lambda cell: cell.condition.baseline).values()
    reviewed = [own for own in tasks if overturned(own)]
    if not reviewed:
        return measure(cells)
    known = {**cells, **{cell.condition: with_reviews(cell) for own in reviewed for cell in own}}
    expected = {**cells, **{cell.condition: cell for own in reviewed for cell in with_expected_reviews(own)}}
    as_they_are = {(effect.kind, effect.condition): effect for effect in measure(known)}
    return [_no_surer(effect, as_they_are[effect.kind, effect.condition]) for effect in measure(expected)]


def _no_surer(effect: Effect, other: Effect) -> Effect:
    if (effect.difference < 0) != (other.difference < 0):
        other = replace(other, clear=False, p=1.0)
    return replace(
        effect,
        low=min(effect.low, other.low),
        high=max(effect.high, other.high),
        p=max(effect.p, other.p),
        clear=effect.clear and other.clear,
    )
