"""The first screen's picture: for each model, the length that it can be trusted with against its claimed window."""

from dataclasses import dataclass
from typing import NamedTuple

from longreach.analysis.advice import Advice
from longreach.core.lengths import format_tokens
from longreach.report.data.results import Results

#: The kinds of stretch, with their words in the key.
KEYS = {
    "shown": "shown to hold",
    "likely": "probably holds",
    "worse": "answers get worse",
    "unknown": "not known",
}
#: The least width of a stretch, in hundredths of the scale, so that a tiny reach is still seen.
_LEAST = 0.6


class BarStretch(NamedTuple):
    kind: str
    #: Where it ends, in hundredths of the scale. Every stretch starts at 0.
    end: float


@dataclass(frozen=True)
class LengthBar:
    model: str
    #: The words for the trusted length, and for the bar's far end.
    trusted: str
    whole: str
    stretches: list[BarStretch]


def bars(results: Results) -> list[LengthBar]:
    """All bars share one linear scale, so that their lengths can be compared by eye."""
    drawn = [advice for advice in results.summary.advice if advice.tokens]
    scale = max((_whole(results, advice) for advice in drawn), default=1)
    return [_bar(results, advice, scale) for advice in drawn]


def _whole(results: Results, advice: Advice) -> int:
    return max(results.windows.get(advice.model, 0), advice.longest or 0, advice.tokens or 0)


def _bar(results: Results, advice: Advice, scale: int) -> LengthBar:
    assert advice.bounds and advice.tokens
    whole, falls, estimated = _whole(results, advice), advice.answer.kind == "limit", advice.answer.estimate
    ends = {
        "shown": advice.bounds.low if advice.bounds.low_shown else 0,
        "unknown" if falls and not estimated else "likely": advice.tokens,
        "worse" if falls else "unknown": whole,
    }
    stretches, covered = [], 0
    for kind, end in ends.items():
        if end > covered:
            stretches.append(BarStretch(kind, round(max(100 * end / scale, _LEAST), 2)))
            covered = end
    words = {"estimate": "about" if estimated else "under", "shown": "at least", "tried": "probably at least"}
    trusted = f"{words[str(advice.basis)]} {format_tokens(advice.tokens)} tokens"
    return LengthBar(advice.model, trusted, _far_end(results, advice, whole), stretches[::-1])


def _far_end(results: Results, advice: Advice, whole: int) -> str:
    assert advice.reach
    if (window := results.windows.get(advice.model)) != whole:
        claimed = f" (claimed window: {format_tokens(window)})" if window else ""
        return f"longest tested: {format_tokens(advice.longest or 0)}{claimed}"
    if advice.answer.estimate and results.counts.get(advice.reach.condition.baseline) != "filler":
        share = float(f"{100 * (advice.tokens or 0) / whole:.2g}")
        return f"{share:g}% of its claimed window of {format_tokens(whole)}"
    return f"claimed window: {format_tokens(whole)}"
