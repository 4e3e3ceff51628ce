"""How often intervals hold the truth where trials are clustered both by document and by shared context.

python benchmarks/reach_shared_contexts.py [--runs 500]

Prints a Markdown table, and exits with status 1 if any coverage is under 92%.
"""

import argparse
import sys
from statistics import NormalDist

import numpy as np

from longreach.analysis.summary import summarize
from longreach.core.results import Condition, Trial

LEAST_COVERAGE = 0.92
#: Documents, questions on each, and questions in a context.
DESIGNS = ((6, 40, 6), (12, 10, 8), (30, 8, 8), (100, 1, 4))
#: The shares of a trial's difficulty that come from its document and from its context.
SHARES = ((0.98, 0.0), (0.0, 0.98), (0.49, 0.49), (0.2, 0.2))
#: Just under the bar, where a false lower bound is likeliest; and where scores vary most.
SCORES = (0.84, 0.5)
BASELINE, SHARED = Condition("m", "t"), Condition("m", "t", (), "f", "scatter", 16_000, share_context=True)


def simulate(design, shares, score, rng):
    """A perfect baseline and one length, on questions in a random order whose neighbours share a context."""
    count, each, together = design
    size = count * each
    documents, contexts = rng.permutation(size) % count, np.arange(size) // together
    parts = rng.normal(size=count)[documents], rng.normal(size=size)[contexts], rng.normal(size=size)
    right = np.sqrt([*shares, 1 - sum(shares)]) @ parts < NormalDist().inv_cdf(score)
    trials = []
    for n in range(size):
        fields = {"status": "scored", "cluster": f"document {documents[n]}", "set_size": size}
        trials.append(Trial(0, BASELINE, n, score=1.0, **fields))
        trials.append(Trial(0, SHARED, n, score=float(right[n]), shared_context=f"context {contexts[n]}", **fields))
    return trials


def measure(design, shares, score, runs, rng):
    """The coverage of the score, of the effect of length, and of the reach."""
    rows = []
    for _ in range(runs):
        summary = summarize(simulate(design, shares, score, rng))
        row, (effect,), (reach,) = summary.of(SHARED), summary.effects, summary.reach
        rows.append((row.low <= score <= row.high, effect.low <= score - 1 <= effect.high, not reach.low_shown))
    return np.mean(rows, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=500)
    runs, rng, worst = parser.parse_args().runs, np.random.default_rng(0), 1.0
    print("| documents | questions on each | in a context | score | effect | reach |\n|---|---|---|---|---|---|")
    for design in DESIGNS:
        least = np.min([measure(design, shares, score, runs, rng) for shares in SHARES for score in SCORES], axis=0)
        worst = min(worst, *least)
        print("|", " | ".join([*map(str, design), *(f"{share:.1%}" for share in least)]), "|", flush=True)
    return int(worst < LEAST_COVERAGE)


if __name__ == "__main__":
    sys.exit(main())
