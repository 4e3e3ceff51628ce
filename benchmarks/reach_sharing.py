"""What an estimate of equal error costs with and without shared contexts, where a cached token costs a tenth.

python benchmarks/reach_sharing.py [--runs 100]

Prints a Markdown table, and exits with status 1 if the guaranteed bounds cover under 92%.
"""

import argparse
import sys

import numpy as np
from reach_estimate import LEAST_COVERAGE, SHAPE_WINDOW, measure
from reach_simulation import UNSHARED, Model, Sharing

from longreach.engine.sharing import group_size

REACH, DOLLARS_PER_TOKEN = 56_000, 3e-6
#: Shapes on which the error goes on shrinking with the budget. On a cliff, the ladder of lengths sets it.
MODELS = [Model(shape, REACH, longest=SHAPE_WINDOW) for shape in ("gentle", "linear", "steep")]
#: Budgets, in multiples of the reach.
UNSHARED_BUDGET, SHARED_BUDGETS = 150, (25, 37, 56, 84, 126, 190)
CORRELATIONS = (0.0, 0.1, 0.3)


def searches(times, sharing, runs, rng):
    """The mean over shapes of the log of the median error, the dollars spent, and how often range and bounds cover."""
    found = np.array([measure(model, times, runs, rng, sharing) for model in MODELS])
    errors, covered, bounded, tokens = (found[..., column] for column in (0, 1, 3, 6))
    return np.log(np.median(errors, axis=1)).mean(), tokens.mean() * DOLLARS_PER_TOKEN, covered.mean(), bounded.mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=100)
    runs, rng = parser.parse_args().runs, np.random.default_rng(0)
    error, dollars, covered, worst = searches(UNSHARED_BUDGET, UNSHARED, 4 * runs, rng)
    print(f"A median error of {np.exp(error):.2f} costs:\n")
    print(f"| contexts | correlation | dollars | share | range covers | bounds cover |\n|{'---|' * 6}")
    print(f"| one each | | {dollars:.2f} | | {covered:.0%} | {worst:.0%} |", flush=True)
    for correlation in CORRELATIONS:
        sharing = Sharing(group_size(1), correlation)
        found = [searches(times, sharing, runs, rng) for times in SHARED_BUDGETS]
        errors, spent, covered, bounded = np.array(found).T
        # The error falls as a power of the spending. A fit over all the budgets is steadier than any two of them.
        slope, intercept = np.polyfit(np.log(spent), np.log(errors), 1)
        equal = np.exp((np.log(error) - intercept) / slope)
        cells = f"{equal:.2f} | {equal / dollars:.0%} | {np.interp(equal, spent, covered):.0%} | {bounded.min():.0%}"
        print(f"| shared by {sharing.size} | {correlation:g} | {cells} |", flush=True)
        worst = min(worst, bounded.min())
    return int(worst < LEAST_COVERAGE)


if __name__ == "__main__":
    sys.exit(main())
