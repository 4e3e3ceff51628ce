"""Scores that rise with length. A reach is then that of the first fall."""

import math
from collections.abc import Iterator
from itertools import combinations

from longreach.analysis.betting import CUTOFF, bounds
from longreach.analysis.cells import Cell, pair
from longreach.analysis.series import Series
from longreach.core.lengths import format_tokens

#: A rise with length counts when it is larger than this, at this level over all pairs of lengths.
_RISE, _RISE_ALPHA = 0.02, 0.005


def first_fall(series: Series) -> tuple[Series, str | None]:
    """Cut a series where scores recover from under the bar, and describe any clear rise in a sentence."""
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
        return kept, f"Scores recover after this first fall: {_scores(*troughs[0])}."
    return series, f"Scores rise with length: {_scores(*rises[0])}." if rises else None


def _rises(series: Series) -> Iterator[tuple[Cell, Cell]]:
    # A remedy may well beat the baseline, which is asked directly.
    direct = series.cells[0].condition.strategy == "direct"
    cells = [series.baseline, *series.cells] if series.baseline and direct else series.cells
    alpha = _RISE_ALPHA / max(math.comb(len(cells), 2), 1)
    for shorter, longer in combinations(cells, 2):
        if not shorter.sample or not longer.sample or longer.sample.mean - shorter.sample.mean <= _RISE:
            continue
        paired = pair(longer, [shorter]).sample
        if paired and 2 * paired.n > min(shorter.sample.n, longer.sample.n):
            rises = paired.p_above(_RISE) < alpha
        else:
            rises = longer.sample.estimate(2 * alpha).low > shorter.sample.estimate(2 * alpha).high
        if rises:
            yield shorter, longer


def _scores(*cells: Cell) -> str:
    places = (f"{format_tokens(n)} tokens" if (n := cell.condition.length) else "the baseline" for cell in cells)
    return ", ".join(f"{cell.sample.mean:.0%} at {at}" for cell, at in zip(cells, places, strict=True) if cell.sample)
