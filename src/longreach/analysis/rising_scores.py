"""Scores that rise with length. A reach is then that of the first fall."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

from longreach.analysis.betting import CUTOFF, bounds
from longreach.analysis.cells import Cell, pair
from longreach.analysis.series import Series

#: A rise with length counts when it is larger than this, at this level over all pairs of lengths.
_RISE, _RISE_ALPHA = 0.02, 0.005


@dataclass(frozen=True)
class Rise:
    """The mean scores at a shorter and a longer length. The baseline's length is 0."""

    scores: dict[int, float]
    #: Whether it starts under the bar.
    after_fall: bool

    @classmethod
    def of(cls, cells: tuple[Cell, Cell], *, after_fall: bool) -> "Rise":
        return cls({cell.condition.length: cell.mean for cell in cells}, after_fall)


def first_fall(series: Series) -> tuple[Series, Rise | None]:
    """Cut a series where scores recover from under the bar, and return it with any clear rise."""
    if not series.cells:
        return series, None
    rises = list(_rises(series))
    under = {cell for cell, (total, _) in zip(series.cells, series.totals(), strict=True) if total < 0}
    troughs = [(shorter, longer) for shorter, longer in rises if shorter in under]
    kept = series.up_to(troughs[0][0].condition.length) if troughs else series
    low, high = map(int, bounds(kept.evidence() >= CUTOFF))
    while low >= high:  # A length fails, and one that is no shorter holds.
        means = [total / count for total, count in kept.totals()]
        trough = min(range(high + 1), key=means.__getitem__)
        troughs.insert(0, (kept.cells[trough], kept.cells[max(range(low, len(means)), key=means.__getitem__)]))
        kept = kept.up_to(int(kept.lengths[min(high, len(means) - 2)]))
        low, high = map(int, bounds(kept.evidence() >= CUTOFF))
    if troughs:
        return kept, Rise.of(troughs[0], after_fall=True)
    return series, Rise.of(rises[0], after_fall=False) if rises else None


def _rises(series: Series) -> Iterator[tuple[Cell, Cell]]:
    # A remedy may well beat the baseline, which is asked directly.
    direct = series.cells[0].condition.is_direct
    cells = [series.baseline, *series.cells] if series.baseline and direct else series.cells
    alpha = _RISE_ALPHA / max(math.comb(len(cells), 2), 1)
    for shorter, longer in combinations(cells, 2):
        if not longer.mean - shorter.mean > _RISE:
            continue
        fewer = min(len(shorter.problems), len(longer.problems))
        paired = pair(longer, [shorter]).sample if 2 * shorter.holds(longer.problems).sum() > fewer else None
        if paired:
            rises = paired.p_above(_RISE) < alpha
        elif _far_apart(shorter, longer) and shorter.sample and longer.sample:
            rises = longer.sample.estimate(2 * alpha).low > shorter.sample.estimate(2 * alpha).high
        else:
            rises = False
        if rises:
            yield shorter, longer


def _far_apart(shorter: Cell, longer: Cell) -> bool:
    """A quick test that all cells pass whose intervals do not overlap."""
    return longer.mean - shorter.mean > sum(1 / len(cell.scores) + 2 * cell.error for cell in (shorter, longer))
