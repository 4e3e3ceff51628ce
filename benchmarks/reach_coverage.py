"""How often the guaranteed bounds of a reach hold the truth, in grids and in searches with a large budget.

python benchmarks/reach_coverage.py [--runs 100]

Prints a Markdown table, and exits with status 1 if any coverage is under 92%.
"""

import argparse
import math
import sys
from functools import partial

import numpy as np
from simulation import SHAPES, Model, SimulatedRunner, grid, search

#: Three places within a doubling, so that a grid is neither lucky nor unlucky in where its lengths fall.
TURNS = (3_000, 10_000, 56_000)
GRID = 1000 * 2 ** np.arange(8)
#: At 24, a perfect score first shows that a length holds: the hardest size for a plateau just under the bar.
GRID_SAMPLES = (10, 24, 100)
#: A search's budget, in multiples of the reach.
TIMES = 1_000
LEAST_COVERAGE = 0.92


def coverage(shape, runs, workflow):
    covered = []
    for seed in range(runs):
        model = Model(shape, TURNS[seed % len(TURNS)], (1.0, 0.8)[seed % 2], None, baseline_tokens=100)
        [reach] = workflow(SimulatedRunner(model, TIMES * model.turn, seed)).reach
        covered.append((reach.low if reach.low_shown else 0) <= model.reach <= (reach.high or math.inf))
    return np.mean(covered)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=100)
    runs, worst = parser.parse_args().runs, 1.0
    print(f"| shape | search | {' | '.join(f'grid of {samples}' for samples in GRID_SAMPLES)} |\n|{'---|' * 5}")
    for shape in SHAPES:
        grids = [lambda runner, samples=samples: grid(runner, GRID, samples) for samples in GRID_SAMPLES]
        found = [coverage(shape, runs, workflow) for workflow in (partial(search, precision=2), *grids)]
        worst = min(worst, *found)
        print(f"| {shape} | {' | '.join(f'{each:.0%}' for each in found)} |", flush=True)
    return int(worst < LEAST_COVERAGE)


if __name__ == "__main__":
    sys.exit(main())
