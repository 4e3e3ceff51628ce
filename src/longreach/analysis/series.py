"""The trials of conditions that differ only in length, as bets on the reach."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from longreach.analysis.betting import FAILS, HOLDS, POOLS, STAKES, Bar, evidence, pools
from longreach.analysis.cells import LIMITS, Cell, at_best, filled
from longreach.analysis.curves import BASELINES, SCORES
from longreach.analysis.intervals import Flags, Floats, Ints
from longreach.analysis.reviewed import overturned, with_expected_reviews, with_reviews
from longreach.core.results import MISPLACED, Trial

#: A length at which this share of the trials got no score says little of the curve.
_MOSTLY_LOST = 0.3
#: The correlation within a cluster that is assumed until trials show it, and how many clusters that counts as.
_ASSUMED_CORRELATION, _ASSUMED_CLUSTERS = 0.15, 4


@dataclass(frozen=True)
class _Row:
    """One length's trials whose question has a score at the baseline."""

    scores: Floats
    baselines: Floats
    unchecked: Flags
    clusters: Ints
    contexts: Ints


class Series:
    """On a user's question set the bets are about those questions, unless `general` asks about questions at large."""

    def __init__(
        self,
        baseline: Cell | None,
        cells: Sequence[Cell],
        threshold: float,
        absolute: float | None,
        *,
        general: bool = False,
    ) -> None:
        self._given = (baseline, cells)
        self.threshold = threshold
        self.absolute = absolute
        every = [*sorted(cells, key=lambda cell: cell.condition.length), *filter(None, [baseline])]
        #: How many questions the bets are about; None where they are about problems in general.
        self.questions = every[0].population if every and not general else None
        if self.questions:
            every = [cell.within_set for cell in every]
        #: The size of the baseline's prompt, by question.
        self.baseline_sizes = {t.question: t.prompt_tokens or 0 for t in (baseline.trials if baseline else ())}
        unfit = self.unfit(max((cell.condition.length for cell in cells), default=0))
        sizes = [size for question, size in self.baseline_sizes.items() if size and question not in unfit]
        #: The mean size of the baseline's prompts, without the questions that are too long for every length.
        self.baseline_tokens = round(sum(sizes) / len(sizes)) if sizes else 1
        chances = np.concatenate([cell.chances for cell in every] or [np.zeros(0)])
        self.chance = float(chances.mean()) if len(chances) else 0.0
        self.bar = Bar.of(threshold, absolute, self.chance)

        #: How many of the judge's verdicts a person reversed.
        self.overturned = overturned(every)
        # A claim must stand whether or not the judge's errors recur among the verdicts that nobody has reviewed.
        readings = [list(map(with_reviews, every)), with_expected_reviews(every)] if self.overturned else [every]
        self.baseline = readings[0][-1] if baseline else None
        rows = [[self._row(cell, own[-1] if baseline else None) for cell in own[: len(cells)]] for own in readings]
        kept = [n for n, row in enumerate(rows[0]) if not np.isnan(row.scores).all()]
        self._readings = [[own[n] for n in kept] for own in rows]
        #: The cells with a scored trial whose baseline is scored too, shortest first.
        self.cells = [readings[0][n] for n in kept]
        self.lengths: Ints = np.array([cell.condition.length for cell in self.cells], dtype=np.int64)
        self.lost = sum(int(np.isnan(row.scores).sum()) for row in self._readings[0])
        #: How many misses may be due to a prompt that did not arrive whole.
        self.unchecked = sum(int(row.unchecked.sum()) for row in self._readings[0])

        limited = {cell.condition.length for cell in cells if any(map(self.is_limit, cell.trials))}
        taken = [cell.condition.length for cell in cells if cell.sample and cell.condition.length not in limited]
        #: The shortest length from which the server or the filler gave out.
        self.limit = min((n for n in limited if n > max(taken, default=self.baseline_tokens * 2)), default=None)

    def in_general(self) -> "Series":
        return Series(*self._given, self.threshold, self.absolute, general=True)

    def up_to(self, length: int) -> "Series":
        """The series without its longer lengths."""
        baseline, cells = self._given
        kept = [cell for cell in cells if cell.condition.length <= length]
        return Series(baseline, kept, self.threshold, self.absolute, general=not self.questions)

    def too_short(self, trial: Trial) -> bool:
        """Whether the trial was skipped because its length cannot hold its own evidence."""
        # The margin is for estimated counts, and for what a task puts around evidence that stands in filler.
        needed = self.baseline_sizes.get(trial.question, 0) * 1.25 + 32
        return trial.status == "skipped" and trial.reason != MISPLACED and trial.condition.length <= needed

    def unfit(self, length: int | None) -> set[int]:
        """Return the questions that were not asked at a length, because their evidence alone is longer."""
        trials = (trial for cell in self._given[1] if cell.condition.length == length for trial in cell.trials)
        return {trial.question for trial in trials if self.too_short(trial)}

    def is_limit(self, trial: Trial) -> bool:
        """Whether the trial shows that the server or the filler does not allow its length."""
        return trial.status in LIMITS and trial.reason != MISPLACED and not self.too_short(trial)

    def _row(self, cell: Cell, baseline: Cell | None) -> _Row:
        if self.absolute is not None:
            baselines = np.zeros(len(cell.scores))
        else:
            baselines = baseline.as_baseline_of(cell)[1] if baseline else np.full(len(cell.scores), np.nan)
        kept, contexts = ~np.isnan(baselines), cell.problems if cell.contexts is None else cell.contexts
        return _Row(cell.scores[kept], baselines[kept], cell.unchecked[kept], cell.clusters[kept], contexts[kept])

    def totals(self) -> list[tuple[float, int]]:
        """For each length, the sum of its scored trials' margins, and their number."""
        margins = [self.bar.margins(row.scores, row.baselines) for row in self._readings[-1]]
        return [(float(np.nansum(values)), int((~np.isnan(values)).sum())) for values in margins]

    def tallies(self) -> tuple[Floats, Floats]:
        """Count each length's outcomes, and the right and wrong answers to problems that had the baseline alone.

        Clustered trials count for as many independent ones as they are worth. A length counts for nothing where its
        misses may be the server's, or where many of its trials got no score.
        """
        rows = self._readings[-1]
        tallies = np.zeros((len(rows), len(SCORES)))
        for index, row in enumerate(rows):
            scored = ~np.isnan(row.scores)
            if not row.unchecked.any() and 1 - scored.mean() < _MOSTLY_LOST:
                scores, baselines = row.scores[scored, None], row.baselines[scored, None]
                tallies[index] = (abs(1 - SCORES - scores) * abs(1 - BASELINES - baselines)).sum(axis=0)
        worth = np.minimum(*(self._worth([getattr(row, way) for row in rows]) for way in ("clusters", "contexts")))
        alone = np.zeros(0)
        if self.baseline:
            paired = np.concatenate([np.zeros(0, np.int64), *(cell.questions for cell in self.cells)])
            alone = self.baseline.scores[~np.isin(self.baseline.questions, paired) | (self.absolute is not None)]
        return tallies * worth[:, None], np.array([np.nansum(alone), np.nansum(1 - alone)])

    def context_correlation(self) -> float:
        """Estimate how alike the scores of trials that share a context are."""
        return self._correlation([row.contexts for row in self._readings[-1]])

    def _worth(self, units: Sequence[Ints]) -> Floats:
        """By length, the share of an independent trial that one trial is worth: the inverse of the design effect."""
        counts = (np.unique(own, return_counts=True)[1] for own in units)
        sizes = np.array([each @ each / each.sum() for each in counts])
        worth: Floats = 1 / (1 + (sizes - 1) * self._correlation(units))
        return worth

    def _correlation(self, units: Sequence[Ints]) -> float:
        """Estimate the correlation of margins within a cluster, over all the lengths."""
        products, pairs, squares, count, clusters = 0.0, 0.0, 0.0, 0, 0
        for row, own in zip(self._readings[-1], units, strict=True):
            scored = ~np.isnan(row.scores)
            margins = self.bar.margins(row.scores[scored], row.baselines[scored])
            _, members, each = np.unique(own[scored], return_inverse=True, return_counts=True)
            if 1 < len(each) < len(margins) and margins.std() > 1e-9:
                errors = margins - margins.mean()
                sums = np.bincount(members, errors)
                products += float(sums @ sums * len(each) / (len(each) - 1) - errors @ errors)
                pairs += float(each @ (each - 1))
                squares += float(errors @ errors)
                count += len(errors)
                clusters += len(each) - 1
        seen = products / pairs / (squares / count) if pairs else 0
        correlation = (seen * clusters + _ASSUMED_CORRELATION * _ASSUMED_CLUSTERS) / (clusters + _ASSUMED_CLUSTERS)
        return min(max(correlation, 0.0), 1.0)

    def evidence(self, *, skip_lost: bool = False, trust_delivery: bool = False) -> Floats:
        """By side and length: the least evidence over the ways to cluster the trials and to read the reviews.

        A trial that got no score counts against each bet, unless `skip_lost`. An unchecked miss counts against
        each bet too, unless `trust_delivery`.
        """
        shared = any(cell.contexts is not None for cell in self.cells)
        found = [
            self._bet(rows, [row.contexts if by_context else row.clusters for row in rows], skip_lost, trust_delivery)
            for rows in self._readings
            for by_context in {False, shared}
        ]
        least: Floats = np.min(found, axis=0)
        return least

    def _bet(self, rows: Sequence[_Row], units: Sequence[Ints], skip_lost: bool, trust_delivery: bool) -> Floats:
        count = len(rows)
        wealth = np.zeros((2, count, len(POOLS), len(STAKES)))
        if not count:
            return evidence(wealth)
        clusters = np.unique(np.concatenate(units))
        places = [np.searchsorted(clusters, own) for own in units]
        for side, members in zip((HOLDS, FAILS), pools(self.lengths), strict=True):
            sums, sizes = np.zeros((2, count, len(clusters)))
            for index, row in enumerate(rows):
                counted = ~np.isnan(row.scores) | (not skip_lost)
                unchecked = row.unchecked & (not trust_delivery)
                scores = at_best(row.scores, unchecked) if side == FAILS else filled(row.scores, 0)
                margins = self.bar.margins(scores, row.baselines)
                sums[index] = np.bincount(places[index], margins * counted, len(clusters))
                sizes[index] = np.bincount(places[index], counted, len(clusters))
            for index, pool in np.ndindex(count, len(POOLS)):
                # One bet for each cluster, in proportion to its trials: a problem that was run at
                # several lengths is still one problem.
                drawn = members[index, pool]
                margins = sums[drawn].sum(axis=0) / max(sizes[drawn].sum(axis=0).max(), 1)
                values, repeats = np.unique(margins, return_counts=True)
                wealth[side, index, pool] = repeats @ self.bar.gains(values, side)
        return evidence(wealth)
