"""What the trials with the evidence at a random depth say of where a model fails.

The depth is drawn apart from the question and the length. So shuffling the depths among the problems shows how large a
difference luck gives, however many ranges of depth and of length are looked at.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import NormalDist

import numpy as np

from longreach.analysis.effects import ALPHA, Effect
from longreach.analysis.intervals import Flags, Floats, Ints, MeanEstimate, Sample
from longreach.analysis.series import Series
from longreach.core.results import Condition
from longreach.prompts.layouts import parse_layout

#: The ranges of depth in which a model may be weak, each with its prior weight. The middle comes first.
_RANGES = {
    (0.3, 0.7): 6.0,
    (0.2, 0.8): 3.0,
    (0.4, 0.6): 2.0,
    (0.15, 0.4): 1.0,
    (0.6, 0.85): 1.0,
    (0.0, 0.25): 1.0,
    (0.0, 0.5): 1.0,
    (0.0, 0.75): 1.0,
    (0.5, 1.0): 1.0,
    (0.75, 1.0): 1.0,
}
#: A model that reads all depths alike is said not to at most this often.
LEVEL = 0.025
#: A weakness may set in at the lengths below which these shares of the trials lie.
_ONSETS = np.array([0, 0.2, 0.4, 0.6, 0.8])
#: Pieces of evidence that are no further apart than this share of the filler have one depth.
_TOGETHER = 0.15
#: Fewer trials are not read, and of more, the longest are.
_FEWEST, _MOST = 20, 10_000
#: Where no fall marks the lengths that matter, the longest lengths that have this many trials do.
_ENOUGH = 80
_SHUFFLES = 999
#: No range whose loss is under this many standard errors could be clear, so no shuffling is needed.
_HOPELESS = 1.6
#: A loss of this many standard errors is found about four times in five.
_FOUND = 3.3


@dataclass(frozen=True)
class _Placed:
    """The scored trials of one condition whose evidence stands together."""

    condition: Condition
    problems: Ints
    #: Trials with the same number have their evidence at one place of one context, or are of one problem.
    units: Ints
    contexts: Ints
    depths: Floats
    #: The scores less what their questions' ease explains, and less their mean.
    residuals: Floats
    #: That mean less the baseline's score.
    change: float


def depth_effects(series: Sequence[Series], limit: int | None) -> list[Effect]:
    """Find what depth costs in one model's series, and whether its fall beyond `limit` is the same at every depth."""
    placed = _shortest_first(series)
    while sum(len(own.depths) for own in placed[1:]) > _MOST:
        del placed[0]
    if sum(len(own.depths) for own in placed) < _FEWEST:
        return []
    depth = _weakest_range(placed, limit)
    beyond = [own for own in placed if limit and own.condition.length >= limit]
    baseline_error = max(each.fit.tallies.baseline_error for each in series)
    correlation = max(each.context_correlation() for each in series)
    return [depth, *_fall_at_every_depth(beyond, depth.depths if depth.clear else None, baseline_error, correlation)]


def detectable(effect: Effect) -> float:
    """The loss that these trials would have shown four times in five."""
    return _FOUND * (effect.high - effect.low) / 2 / 1.96


def scores_by_depth(
    series: Sequence[Series], effect: Effect, edges: Sequence[float]
) -> tuple[list[Condition], list[MeanEstimate | None]]:
    """Return the conditions that an effect of `depth_effects(series, ...)` takes in, and the scores of its trials.

    There is one score for each range of depths between two `edges`, or None where no trial falls in it.
    """
    rows = {cell.condition: row for each in series for cell, row in zip(each.cells, each.rows, strict=True)}
    placed = _shortest_first(series)
    placed = placed[[own.condition for own in placed].index(effect.condition) :]
    kept = [(rows[own.condition], np.isin(rows[own.condition].problems, own.problems)) for own in placed]
    scores, clusters, contexts = (
        np.concatenate([getattr(row, name)[flags] for row, flags in kept])
        for name in ("scores", "clusters", "contexts")
    )
    ranges = np.digitize(np.concatenate([own.depths for own in placed]), edges[1:-1])
    members = (ranges == number for number in range(len(edges) - 1))
    found = [Sample(scores[own], clusters[own], contexts[own]).estimate() if own.any() else None for own in members]
    return [own.condition for own in placed], found


def _shortest_first(series: Sequence[Series]) -> list[_Placed]:
    return sorted((own for each in series for own in _placed(each)), key=lambda own: own.condition.length)


def _placed(series: Series) -> Iterator[_Placed]:
    first_draws = {trial.question: trial for trial in reversed(series.baseline.trials)} if series.baseline else {}
    # A problem has another depth in each beginning of a shared context, so only the whole context is read.
    longest = {(t.shared_context, t.problem): t.condition.length for cell in series.cells for t in cell.trials}
    for cell, row, adjusted, trusted in zip(series.cells, series.rows, series.adjusted, series.trusted, strict=True):
        condition = cell.condition
        scattered = condition.layout and parse_layout(condition.layout).kind == "scatter"
        if not (scattered and trusted and condition.length >= 2 * series.baseline_tokens):
            continue
        by_problem = {trial.problem: trial for trial in cell.trials}
        depths, units = np.full(len(row.problems), np.nan), row.problems.copy()
        first_at: dict[tuple[str, tuple[int, ...]], int] = {}
        for index, trial in enumerate(map(by_problem.__getitem__, row.problems.tolist())):
            if trial.shared_context:
                units[index] = first_at.setdefault((trial.shared_context, trial.positions), trial.problem)
                if condition.length < longest[trial.shared_context, trial.problem]:
                    continue
            alone = first_draws.get(trial.question)
            filler = (trial.prompt_tokens or 0) - (alone.prompt_tokens or 0) if alone else 0
            if alone and filler > 0 and len(trial.positions) == len(alone.positions) > 0:
                first, last = ((end(trial.positions) - end(alone.positions)) / filler for end in (min, max))
                depths[index] = (first + last) / 2 if last - first <= _TOGETHER else np.nan
        if (kept := ~np.isnan(depths + row.scores)).sum() > 1:
            residuals = adjusted[kept] - adjusted[kept].mean()
            change = float(adjusted[kept].mean()) - series.fit.tallies.baseline
            yield _Placed(
                condition,
                row.problems[kept],
                units[kept],
                row.contexts[kept],
                depths[kept].clip(0, 1),
                residuals,
                change,
            )


def _weakest_range(placed: Sequence[_Placed], limit: int | None) -> Effect:
    """Measure the range of depths with the clearest loss, or the middle where no loss is clear."""
    counts = np.array([len(own.depths) for own in placed])
    left = counts[::-1].cumsum()[::-1]
    if limit and placed[-1].condition.length >= limit:
        usual = next(n for n, own in enumerate(placed) if own.condition.length >= limit)
    else:
        usual = max(int((left >= _ENOUGH).sum()) - 1, 0)
    onsets = np.unique([usual, *np.searchsorted(counts.cumsum(), _ONSETS * counts.sum(), side="right")])

    # A task's problem has the same depth at every length, so it is one unit of the shuffle.
    tasks = list(dict.fromkeys(own.condition.task for own in placed))
    numbers = [own.units * len(tasks) + tasks.index(own.condition.task) for own in placed]
    problems, units = np.unique(np.concatenate(numbers), return_inverse=True)
    depths = np.bincount(units, np.concatenate([own.depths for own in placed])) / np.bincount(units)
    lows, highs = np.array(list(_RANGES)).T
    inside = ((lows <= depths[:, None]) & (depths[:, None] <= highs)).astype(float)
    residuals, starts = np.concatenate([own.residuals for own in placed]), counts.cumsum() - counts
    # By onset and problem, and then by onset and range.
    shortfalls = np.array([np.bincount(units[at:], -residuals[at:], len(problems)) for at in starts[onsets]])
    errors = np.sqrt(np.outer((shortfalls**2).sum(axis=1), inside.var(axis=0)) + 1e-9)
    losses = shortfalls @ inside

    def support(found: Floats) -> Floats:
        """The log of how much better each weakness explains these losses than luck does, with its prior."""
        weighted: Floats = (np.maximum(found, 0) / errors) ** 2 / 2 + np.log(list(_RANGES.values()))
        return weighted

    p = 1.0
    if (losses / errors).max() > _HOPELESS:
        orders = np.random.default_rng(0).permuted(np.tile(np.arange(len(problems)), (_SHUFFLES, 1)), axis=1)
        lucky = support(np.stack([own[orders] @ inside for own in shortfalls], axis=1)).reshape(_SHUFFLES, -1)
        as_large = np.logaddexp.reduce(lucky, axis=1) >= np.logaddexp.reduce(support(losses).ravel()) - 1e-9
        p = float((as_large.sum() + 1) / (_SHUFFLES + 1))
    which = int(support(losses).argmax()) % len(_RANGES) if p <= LEVEL else 0
    # By the first condition that is taken in.
    flags = np.split(inside[units, which], starts[1:])
    spreads = np.cumsum([own.var() * len(own) for own in flags[::-1]])[::-1].clip(0.25)
    lost = np.cumsum([-own.residuals @ each for own, each in zip(placed, flags, strict=True)][::-1])[::-1]
    first = int((lost / np.sqrt(spreads)).argmax()) if p <= LEVEL else usual
    squares = (np.bincount(units[starts[first] :], residuals[starts[first] :]) ** 2).sum() * inside[:, which].var()
    # The half stands for one more trial, so that scores which all agree do not give an interval of no width.
    difference, error = -float(lost[first] / spreads[first]), np.sqrt(squares + 0.5) / spreads[first]
    low, high = (float(np.clip(difference + side * 1.96 * error, -1, 1)) for side in (-1, 1))
    condition = placed[first].condition
    return Effect(
        "depth",
        condition,
        (condition,),
        int(left[first]),
        float(np.clip(difference, -1, 1)),
        low,
        high,
        p,
        clear=p <= LEVEL,
        depths=list(_RANGES)[which],
        longest=placed[-1].condition.length,
    )


def _fall_at_every_depth(
    placed: Sequence[_Placed], weak: tuple[float, float] | None, baseline_error: float, correlation: float
) -> Iterator[Effect]:
    """Yield the loss against the baseline, if it shows in the first, the middle and the last third of the filler."""
    if not placed:
        return
    depths = np.concatenate([own.depths for own in placed])
    changes = np.concatenate([own.residuals + own.change for own in placed])
    ways = [np.concatenate([getattr(own, name) for own in placed]) for name in ("problems", "contexts")]

    def measured(rows: Flags) -> NormalDist:
        mean, clusters = float(changes[rows].mean()), [np.unique(way[rows], return_inverse=True)[1] for way in ways]
        by_problem, by_context = ((np.bincount(units, changes[rows] - mean) ** 2).sum() for units in clusters)
        # A few contexts may agree by luck, so they count as no less alike than the estimate of the reach takes them.
        pairs_by_problem, pairs_by_context = ((np.bincount(units) ** 2).sum() for units in clusters)
        expected = by_problem + correlation * changes[rows].var() * max(pairs_by_context - pairs_by_problem, 0)
        squares = max(expected, by_context) + 1
        return NormalDist(mean, np.hypot(np.sqrt(squares) / rows.sum(), baseline_error))

    thirds = [(start <= depths) & (depths < end) for start, end in pairwise([0, 1 / 3, 2 / 3, 1.01])]
    if weak:
        # A weak range that reaches into a third would, with enough trials, pass for a fall of that whole third.
        elsewhere = (depths < weak[0]) | (weak[1] < depths)
        thirds += [rows & elsewhere for rows in thirds if (rows & elsewhere).sum() > rows.sum() / 2]
    # The claim is false if any third does not fall, so each is tested alone, with no correction for their number.
    if all(rows.any() and measured(rows).cdf(0) > 1 - ALPHA for rows in thirds):
        whole, condition = measured(np.ones(len(depths), bool)), placed[0].condition
        ends = max(whole.inv_cdf(ALPHA / 2), -1), whole.inv_cdf(1 - ALPHA / 2)
        sizes = (len(depths), max(whole.mean, -1), *ends, 2 * (1 - whole.cdf(0)))
        longest = placed[-1].condition.length
        yield Effect("length", condition, (condition.baseline,), *sizes, clear=True, depths=(0, 1), longest=longest)
