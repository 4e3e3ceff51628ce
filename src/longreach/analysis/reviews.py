"""Cells and effects that allow for a person's reviews of the judge's verdicts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import takewhile

import numpy as np

from longreach.analysis.cells import Cell, grouped
from longreach.analysis.corrected_scores import review_order
from longreach.analysis.effects import Effect
from longreach.analysis.intervals import Flags, Floats
from longreach.core.results import Condition

#: In a cell's rate of wrong verdicts, the rate over all the cells counts as this many reviews.
_POOLED_WEIGHT = 2


def overturned(cells: Sequence[Cell]) -> int:
    """Count the reviews that disagree with their trial's score."""
    reviewed = (trial for cell in cells for trial in cell.trials if trial.review is not None)
    return sum(trial.score is not None and trial.review != (trial.score >= 0.5) for trial in reviewed)


def with_reviews(cell: Cell) -> Cell:
    """Put each review in place of its trial's score."""
    reviews = _reviews(cell)
    scores = np.where(np.isnan(reviews), cell.scores, reviews)
    return replace(cell, scores=scores, unchecked=cell.unchecked & (scores < 1))


def with_expected_reviews(cells: Sequence[Cell]) -> list[Cell]:
    """Also move each score that has no review by the mean correction that a random sample made to like verdicts."""
    corrections = [_reviews(cell) - cell.scores for cell in cells]
    samples = [_random_sample(cell) for cell in cells]
    expected = [with_reviews(cell) for cell in cells]
    for passed in (False, True):
        alike = [(cell.scores >= 0.5) == passed for cell in cells]
        seen = [found[rows & sample] for found, rows, sample in zip(corrections, alike, samples, strict=True)]
        pooled = sum(map(np.sum, seen)) / max(sum(map(len, seen)), 1)
        for cell, found, rows, own in zip(expected, corrections, alike, seen, strict=True):
            cell.scores[rows & np.isnan(found)] += (own.sum() + _POOLED_WEIGHT * pooled) / (len(own) + _POOLED_WEIGHT)
    return [replace(cell, scores=cell.scores.clip(0, 1)) for cell in expected]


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


def _random_sample(cell: Cell) -> Flags:
    """Flag the rows reviewed in the random order of review. Verdicts that a person picked out are no sample."""
    scored = review_order([trial for trial in cell.trials if trial.status == "scored"])
    return np.isin(cell.problems, [trial.problem for trial in takewhile(lambda t: t.review is not None, scored)])


def _reviews(cell: Cell) -> Floats:
    """By row of the cell: 1 or 0 for a scored trial's review, and otherwise NaN."""
    reviews = {trial.problem: trial.review for trial in cell.trials if trial.status == "scored"}
    return np.array([reviews.get(problem) for problem in cell.problems.tolist()], dtype=np.float64)
