"""What a server's cache saves, as a run's own trials show it."""

import math
from collections.abc import Sequence
from statistics import median

from longreach.analysis.cells import grouped
from longreach.core.results import Trial

#: A server that caches at all caches a context of this length.
_SURELY_CACHED = 2_000
#: The time of a further question as a share of its context's, until contexts have taken this many seconds to read.
_USUAL_TIME, _LONG_ENOUGH = 1 / 64, 1.0


def cache_hit_rate(trials: Sequence[Trial]) -> float:
    """Of the tokens that shared contexts could have had from the server's cache, the share that it reported so."""
    contexts = _by_context([t for t in trials if t.condition.length >= _SURELY_CACHED])
    possible = sum(trial.input_tokens for members in contexts for trial in members[1:])
    cached = sum(trial.cached_tokens for members in contexts for trial in members)
    return min(cached / possible, 1.0) if possible else 1.0


def cached_time(trials: Sequence[Trial], at_once: int) -> float:
    """The seconds that a further question takes, as a share of those of reading its context.

    Up to `at_once` questions are answered together. The result is a power of 2, so that noise seldom changes a plan.
    """
    shares = []
    for members in _by_context(trials):
        *further, first = sorted(members, key=lambda trial: trial.input_tokens - trial.cached_tokens)
        if further and first.seconds >= _LONG_ENOUGH and first.cached_tokens < first.input_tokens / 2:
            each = sum(trial.seconds for trial in further) / len(further) / min(at_once, len(further))
            shares.append(max(each / first.seconds, 1e-3))
    return min(2.0 ** round(math.log2(median(shares))), 1.0) if shares else _USUAL_TIME


def _by_context(trials: Sequence[Trial]) -> list[list[Trial]]:
    shared = (trial for trial in trials if trial.shared_context and trial.condition.is_direct)
    return list(grouped(shared, lambda trial: (trial.condition, trial.shared_context)).values())
