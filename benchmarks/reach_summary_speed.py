"""How long a summary of a million trials takes: python benchmarks/reach_summary_speed.py [SAMPLES]"""

import random
import sys
import time
from itertools import product

from longreach.analysis.summary import summarize
from longreach.core.results import Condition, Trial


def main(samples=2_500):
    rng = random.Random(0)
    trials = []
    for model in range(10):
        baseline = Condition(f"model-{model}", "needle", (("keys", 1),))
        longer = [
            Condition(baseline.model, baseline.task, baseline.settings, "synthetic", f"depth:{depth}%", 1000 << step)
            for depth, step in product(range(0, 101, 25), range(8))
        ]
        for condition, problem in product([baseline, *longer], range(samples)):
            right = rng.random() < 0.98 / (1 + condition.length / 100_000)
            metrics = {"exact_match": float(right), "f1": max(rng.random(), right)}
            used = {"prompt_tokens": condition.length or 80, "calls": 1, "input_tokens": condition.length, "cost": 0.01}
            trials.append(Trial(len(trials), condition, problem, "scored", None, float(right), metrics, **used))
    start = time.process_time()
    summary = summarize(trials)
    seconds = time.process_time() - start
    print(
        f"{len(trials):,} trials, {len(summary.conditions)} conditions, {len(summary.effects)} effects: {seconds:.1f} s"
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
