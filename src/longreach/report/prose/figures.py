"""Numbers as tables and charts write them."""

from collections.abc import Iterable, Sequence

from longreach.analysis.conditions import ConditionSummary
from longreach.analysis.effects import Effect
from longreach.analysis.intervals import MeanEstimate

NONE = "–"
#: Metrics that are shares. Any other is shown as a plain number, unless it has an interval.
SHARES = frozenset(
    {"score", "gain", "exact_match", "refusal", "f1", "precision", "recall", "right_pair", "wrong_pair"}
    | {"called_tool", "call_as_text", "valid_call", "recalled", "prefix", "kept", "dropped_turns", "summary_cut_off"}
    | {"from_filler", "retrieved", "confidence", "easy", "hard", "no_choice", "strict", "stale"}
    | {"right_answer", "right_source", "real_quote", "hallucination", "wrongly_declined", "valid_label"}
    | {"gold_probability", "gold_against_rival", "missed_yes", "missed_no", "valid", "all_fields", "read_all"}
)


def hundredths(share: float, digits: int = 0) -> str:
    """Out of 100, with more decimals where rounding would make it look like none or all."""
    while digits < 3 and round(abs(share) * 100, digits) in (0, 100) and 1e-9 < abs(share) < 1 - 1e-9:
        digits += 1
    return f"{round(share * 100, digits) + 0.0:.{digits}f}"


def percent(share: float | None, digits: int = 0) -> str:
    return NONE if share is None else f"{hundredths(share, digits)}%"


def span(low: float | None, high: float | None, digits: int = 0) -> str:
    return NONE if low is None or high is None else f"{low * 100:.{digits}f}–{high * 100:.{digits}f}"


def with_interval(estimate: MeanEstimate, digits: int = 0) -> str:
    return f"{percent(estimate.value, digits)} ({span(estimate.low, estimate.high, digits)})"


def signed(share: float, digits: int = 0) -> str:
    text = hundredths(share, digits)
    return f"+{text}" if float(text) > 0 else text


def signed_span(low: float, high: float, digits: int = 0) -> str:
    ends = (end if abs(end) < 0.5 else round(end, 2 + digits) for end in (low, high))
    return " to ".join(signed(end, digits) for end in ends)


def decimals(n: int) -> int:
    """The decimals that a sample of this size can bear."""
    return int(n >= 500)


def number(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value:.3g}"


def rounded(tokens: float) -> str:
    """Three figures at most, as in 12.3k."""
    value = float(f"{tokens:.3g}")
    size, unit = next((pair for pair in ((1e9, "B"), (1e6, "M"), (1e3, "k")) if value >= pair[0]), (1, ""))
    return f"{value / size:.3g}{unit}"


def tokens_range(sizes: Sequence[int], joint: str = " to ") -> str:
    return joint.join(dict.fromkeys(map(rounded, (min(sizes), max(sizes)))))


def money(dollars: float | None) -> str:
    if dollars is None:
        return "unknown"
    places = next((n for n in range(2, 8) if dollars >= 10 ** (1 - n)), 8) if dollars else 2
    return f"${dollars:,.{places}f}"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or f'{noun}s'}"


def estimate_of(row: ConditionSummary, metric: str = "score") -> MeanEstimate | None:
    """The score, or a metric that has an interval."""
    if metric in row.metric_intervals:
        return row.metric_intervals[metric]
    matches_score = abs(row.metrics.get(metric, -1) - (row.score or 0)) < 1e-12
    return row.estimate if metric == "score" or (metric == "exact_match" and matches_score) else None


def metric_text(row: ConditionSummary, metric: str, digits: int = 0) -> str:
    if metric not in row.metrics:
        return ""
    value = row.metrics[metric]
    return percent(value, digits) if metric in SHARES or metric in row.metric_intervals else number(value)


def unscored_counts(row: ConditionSummary) -> str:
    return ", ".join(f"{count:,} {status}" for status, count in row.statuses.items() if status != "scored")


def score_phrase(row: ConditionSummary) -> str:
    unscored = unscored_counts(row)
    if row.score is None:
        return f"no score ({unscored})"
    digits = decimals(row.n)
    text = f"{percent(row.score, digits)} (95% interval {span(row.low, row.high, digits)}, n = {row.n:,})"
    bounds = f", which leave it open from {percent(row.worst)} to {percent(row.best)}" if row.doubtful else ""
    return f"{text}; {unscored}{bounds}" if unscored else text


def short_score(row: ConditionSummary) -> str:
    return f"{percent(row.score)}{'?' if row.doubtful else ''} ({span(row.low, row.high)}), n = {row.n:,}"


def short_gain(effect: Effect) -> str:
    sizes = f"{signed(effect.difference)}{'?' if effect.doubtful else ''} ({signed_span(effect.low, effect.high)})"
    return f"{sizes}, n = {effect.n:,}"


def sample_sizes(sizes: Iterable[int]) -> str:
    least, *others = sorted(set(filter(None, sizes))) or [0]
    return f"n = {least:,}" + (f" to {others[-1]:,}" if others else "")
