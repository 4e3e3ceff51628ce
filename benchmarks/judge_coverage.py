"""How often the corrected interval holds the true score, with a simulated judge that errs in one direction.

python benchmarks/judge_coverage.py [RUNS]
"""

import random
import sys
from itertools import product
from statistics import fmean

from longreach.analysis.corrected_scores import corrected_scores, review_order
from longreach.core.results import Condition, Trial

TRUTH, WRONG, TRIALS = 0.6, 0.15, 300


def simulate(rng, lenient, reviewed):
    truth = [rng.random() < TRUTH for _ in range(TRIALS)]
    chance = WRONG / (1 - TRUTH if lenient else TRUTH)
    scores = [float(lenient if rng.random() < chance else right) for right in truth]
    trials = [Trial(n, Condition("model", "doc-qa"), n, "scored", score=score) for n, score in enumerate(scores)]
    return corrected_scores(trials, {trial.id: truth[trial.id] for trial in review_order(trials)[:reviewed]})[0]


def main(runs=1000):
    rng = random.Random(0)
    for lenient, reviewed in product((True, False), (20, 50, 150)):
        found = [simulate(rng, lenient, reviewed) for _ in range(runs)]
        own = fmean(f.judged.low <= TRUTH <= f.judged.high for f in found)
        covered = fmean(f.corrected.low <= TRUTH <= f.corrected.high for f in found)
        width = fmean(f.corrected.high - f.corrected.low for f in found)
        print(
            f"{'lenient' if lenient else 'harsh'} judge, {reviewed} reviewed: its own interval covers {own:.1%}; "
            f"the corrected one {covered:.1%}, and is {100 * width:.0f} points wide"
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
