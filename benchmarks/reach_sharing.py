"""What an estimate of equal error costs with and without shared contexts, where a cached token costs a tenth.

python benchmarks/reach_sharing.py [--runs 100]

Prints a Markdown table, and exits with status 1 if the guaranteed bounds cover under 92%.
"""

import argparse
import sys
from dataclasses import replace

import numpy as np
from reach_coverage import LEAST_COVERAGE
from simulation import Model
from verdicts import run_once

from longreach.engine.building.shared_contexts import group_size

REACH, DOLLARS_PER_TOKEN, CACHED_PRICE = 56_000, 3e-6, 0.1
#: Shapes on which the error goes on shrinking with the budget. On a cliff, the ladder of lengths sets it.
MODELS = [
    Model(shape, REACH, 1.0, None, window=400_000, baseline_tokens=100) for shape in ("gentle", "linear", "steep")
]
#: Budgets, in multiples of the reach.
UNSHARED_BUDGET, SHARED_BUDGETS = 150, (25, 50, 100, 200)
#: The share of a prompt's luck that comes from its context.
CONTEXT_SHARES = (0.0, 0.4)


def searches(times, sharing, runs):
    """The mean over shapes of the log of the median error, the dollars spent, and how often range and bounds cover."""
    models = [replace(model, sharing=sharing) for model in MODELS]
    found = [[run_once("reach", model, times * REACH, False, seed) for seed in range(runs)] for model in models]
    errors, spent, covered, bounded = np.moveaxis(
        [[(o.error, o.spent, o.covers, o.bounds_cover) for o in own] for own in found], 2, 0
    )
    return np.log(np.median(errors, axis=1)).mean(), spent.mean() * DOLLARS_PER_TOKEN, covered.mean(), bounded.mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=100)
    runs = parser.parse_args().runs
    error, dollars, covered, worst = searches(UNSHARED_BUDGET, (1, 0, 1), 2 * runs)
    print(f"A median error of {np.exp(error):.2f} costs:\n")
    print(f"| contexts | luck shared | dollars | share | range covers | bounds cover |\n|{'---|' * 6}")
    print(f"| one each | | {dollars:.2f} | | {covered:.0%} | {worst:.0%} |", flush=True)
    for shared in CONTEXT_SHARES:
        found = [searches(times, (group_size(1), shared, CACHED_PRICE), runs) for times in SHARED_BUDGETS]
        errors, spent, covered, bounded = np.array(found).T
        # The error falls as a power of the spending. A fit over all the budgets is steadier than any two of them.
        slope, intercept = np.polyfit(np.log(spent), np.log(errors), 1)
        equal = np.exp((np.log(error) - intercept) / slope)
        cells = f"{equal:.2f} | {equal / dollars:.0%} | {np.interp(equal, spent, covered):.0%} | {bounded.min():.0%}"
        print(f"| shared by {group_size(1)} | {shared:.0%} | {cells} |", flush=True)
        worst = min(worst, bounded.min())
    return int(worst < LEAST_COVERAGE)


if __name__ == "__main__":
    sys.exit(main())
