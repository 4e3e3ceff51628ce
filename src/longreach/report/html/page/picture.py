"""The first screen's picture: for each model, the length that it can be trusted with against its claimed window."""

from dataclasses import dataclass
from typing import NamedTuple

from longreach.core.lengths import format_tokens
from longreach.report.data.results import Results
from longreach.report.data.verdict import Verdict

#: The kinds of stretch, with their words in the key.
KEYS = {
    "shown": "shown to hold",
    "likely": "probably holds",
    "worse": "answers get worse",
    "unknown": "not known",
}
#: The least width of a stretch, in hundredths of the scale, so that a tiny reach is still seen.
_LEAST = 0.6


class Stretch(NamedTuple):
    kind: str
    #: Where it ends, in hundredths of the scale. Every stretch starts at 0.
    end: float


@dataclass(frozen=True)
class Bar:
    model: str
    #: The words for the trusted length, and for the bar's far end.
    trusted: str
    whole: str
    stretches: list[Stretch]


def bars(results: Results) -> list[Bar]:
    """All bars share one linear scale, so that their lengths can be compared by eye."""
    drawn = [verdict for verdict in results.verdicts if verdict.reach and verdict.basis]
    scale = max((_whole(results, verdict) for verdict in drawn), default=1)
    return [_bar(results, verdict, scale) for verdict in drawn]


def _whole(results: Results, verdict: Verdict) -> int:
    assert verdict.reach
    return max(results.windows.get(verdict.model, 0), verdict.reach.longest or 0, verdict.tokens or 0)


def _bar(results: Results, verdict: Verdict, scale: int) -> Bar:
    reach, tokens, whole = verdict.reach, verdict.tokens or 0, _whole(results, verdict)
    assert reach
    falls = verdict.basis == "estimate"
    ends = {
        "worse" if falls else "unknown": whole,
        "likely": tokens if falls or reach.dip else reach.longest or 0,
        "shown": (reach.low or 0) * reach.low_shown,
    }
    stretches, covered = [], 0
    for kind, end in reversed(ends.items()):
        if end > covered:
            stretches.append(Stretch(kind, round(max(100 * end / scale, _LEAST), 2)))
            covered = end
    words = {"estimate": "about" if reach.estimate else "under", "shown": "at least", "tried": "no drop up to"}
    trusted = f"{words[str(verdict.basis)]} {format_tokens(tokens)} tokens"
    return Bar(verdict.model, trusted, _far_end(results, verdict, whole), stretches[::-1])


def _far_end(results: Results, verdict: Verdict, whole: int) -> str:
    assert verdict.reach
    if (window := results.windows.get(verdict.model)) != whole:
        claimed = f" (claimed window: {format_tokens(window)})" if window else ""
        return f"longest tested: {format_tokens(verdict.reach.longest or 0)}{claimed}"
    if verdict.basis == "estimate" and results.counts.get(verdict.reach.condition.baseline) != "filler":
        share = float(f"{100 * (verdict.tokens or 0) / whole:.2g}")
        return f"{share:g}% of its claimed window of {format_tokens(whole)}"
    return f"claimed window: {format_tokens(whole)}"
