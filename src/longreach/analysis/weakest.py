"""The weakest of one model's reaches, allowing for its having been picked among several."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from longreach.analysis.betting import CUTOFF, FAILS
from longreach.analysis.posterior import Posterior, weakest_of
from longreach.analysis.reach import Reach, not_withheld
from longreach.analysis.reach_answers import Bounds, LikelyReach, ReachAnswer, answer_of


@dataclass(frozen=True)
class Weakest:
    #: The weakest first, each estimated in the light of the others, and the withheld ones last.
    reaches: Sequence[Reach]
    answer: ReachAnswer = field(default_factory=ReachAnswer)
    #: Every reach holds up to `low`, and one fails at `high`. None where all are withheld.
    bounds: Bounds | None = None

    @property
    def measured(self) -> list[Reach]:
        return not_withheld(self.reaches)

    @property
    def limit(self) -> int | None:
        """The estimate of a likely fall, or else the length at which it was seen."""
        if self.answer.kind != "limit" or not self.bounds:
            return None
        return self.answer.estimate.tokens if self.answer.estimate else self.bounds.high or self.reaches[0].longest

    def fails(self, reach: Reach) -> bool:
        """Whether a limit is given, and this reach is the weakest or has a limit of its own."""
        return bool(self.limit) and (reach.answer.kind == "limit" or reach is self.measured[0])


def weakest(reaches: Sequence[Reach]) -> Weakest:
    measured = not_withheld(reaches)
    withheld = [reach for reach in reaches if reach.state == "withheld"]
    if not measured:
        return Weakest(withheld)
    if len(measured) == 1:
        return Weakest([*measured, *withheld], measured[0].answer, measured[0].bounds)
    series = [reach.grounds.series for reach in measured]
    posterior, each = weakest_of([own.fit for own in series])
    high = min((reach.high for reach in measured if reach.high), default=None)
    bounds = Bounds(min(reach.bounds.low for reach in measured), all(reach.low_shown for reach in measured), high)
    # Among many series, one may be shown to fail by luck.
    sure = any(own.evidence()[FAILS].max() >= CUTOFF + np.log(len(series)) for own in series)
    answer = answer_of(posterior, [own.fit.tallies for own in series], bounds, sure=sure)
    ranked = sorted(zip(measured, each, strict=True), key=lambda pair: _weakness(*pair))
    if not ranked[0][0].is_curve:
        answer = replace(answer, estimate=None)
    return Weakest([*(_beside(answer, *pair) for pair in ranked), *withheld], answer, bounds)


def _weakness(reach: Reach, posterior: Posterior) -> list[float]:
    """Rank by the top of the likely range, so that a thinly sampled reach does not lead by luck."""
    return [*posterior.quantiles([0.9, 0.5, 0.1], reach.bounds.low, reach.high or np.inf), reach.dip or np.inf]


def _beside(whole: ReachAnswer, reach: Reach, posterior: Posterior) -> Reach:
    """Read one reach from its share of a joint posterior. None has a limit that the weakest lacks, or a shorter one."""
    answer = answer_of(posterior, [reach.grounds.series.fit.tallies], reach.bounds, sure=bool(reach.high))
    if answer.kind == "limit" and (whole.kind != "limit" or not (reach.dip or reach.high)):
        answer = replace(answer, kind="unsettled", estimate=None)
    elif not reach.is_curve:
        answer = replace(answer, estimate=None)
    elif (own := answer.estimate) and whole.estimate and own.tokens < whole.estimate.tokens:
        tokens = whole.estimate.tokens
        answer = replace(answer, estimate=LikelyReach(tokens, own.low, own.high and max(own.high, tokens)))
    return replace(reach, answer=answer, grounds=replace(reach.grounds, posterior=posterior))
