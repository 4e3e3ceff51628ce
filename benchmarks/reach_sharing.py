"""What an estimate of equal error costs with and without shared contexts, on simulated uneven question sets.

python benchmarks/reach_sharing.py [--runs 100] [--correlation 0.03]

A hosted cache serves a token at a tenth of the price, and one that goes by marks also charges a quarter more to write
it. On one's own server, only uncached tokens count. Prints Markdown tables, and exits with status 1 if the guaranteed
bounds cover under 92%.
"""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from reach_coverage import LEAST_COVERAGE
from simulation import MEASURED_CORRELATION, SERVERS, Model
from verdicts import Bench, heading, row, share

REACH, QUESTIONS = 20_000, 60
#: Budgets, in multiples of the reach.
UNSHARED_BUDGET, SHARED_BUDGETS, OWN_BUDGETS = 200, (35, 60, 100), (10, 18, 32)
#: A run that gives no limit counts as out by this factor.
WORST = 4


def error_and_cost(found):
    """The mean of the log of the error, and the mean cost in multiples of the reach."""
    return np.mean([np.log(min(o.error, WORST)) for o in found]), np.mean([o.spent for o in found]) / REACH


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--correlation", type=float, default=MEASURED_CORRELATION)
    parser.add_argument("--processes", type=int)
    options, every = parser.parse_args(), []
    with ProcessPoolExecutor(options.processes) as pool:

        def searches(shape, server, times, command="reach --precision 2"):
            model = Model(shape, REACH, questions=QUESTIONS, correlation=options.correlation)
            found = Bench(pool, options.runs, 2_000_000 + len(every), SERVERS.get(server))(
                command, model, times * REACH
            )
            every.extend(found)
            return found

        heading("fall", "server", "mean error", "cost, in reaches", "share", "range covers")
        for shape in ("steep", "gentle"):
            error, cost = error_and_cost(apart := searches(shape, None, UNSHARED_BUDGET))
            row(shape, "a context each", f"{np.exp(error):.2f}", f"{cost:.0f}", "", share(apart, lambda o: o.covers))
            for server, cache in SERVERS.items():
                found = [searches(shape, server, times) for times in (SHARED_BUDGETS if cache.read else OWN_BUDGETS)]
                errors, costs = np.array(list(map(error_and_cost, found))).T
                # The error falls as a power of the cost. A fit over all the budgets is steadier than any two of them.
                slope, intercept = np.polyfit(np.log(costs), np.log(errors), 1)
                equal = np.exp(np.clip((np.log(error) - intercept) / slope, 0, 9))
                covers = share(found[int(np.abs(np.log(costs / equal)).argmin())], lambda o: o.covers)
                row(shape, server, "the same", f"{equal:.0f}", f"{equal / cost:.0%}", covers)
        heading("a steep fall, by default", "budget, in reaches", "mean cost", "within 1.5×", "range covers")
        found = searches("steep", "own", 25, "reach")
        tests = (lambda o: o.error <= 1.5, lambda o: o.covers)
        row("own", 25, f"{error_and_cost(found)[1]:.0f}", *(share(found, test) for test in tests))
    return int(np.mean([outcome.bounds_cover for outcome in every]) < LEAST_COVERAGE)


if __name__ == "__main__":
    sys.exit(main())
