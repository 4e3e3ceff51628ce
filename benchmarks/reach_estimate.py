"""How near the search's best estimate comes to the truth, on real curves and on made-up shapes.

python benchmarks/reach_estimate.py [CURVES.jsonl] [--runs 200] [--times 50 150] [--each]

A line of the file has `lengths` and `scores`; the shortest length is the baseline. Prints a Markdown table, and exits
with status 1 if the guaranteed bounds of any shape cover under 92%.
"""

import argparse
import json
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from reach_simulation import BASELINE_TOKENS, SHAPES, THRESHOLD, UNSHARED, Model, run_searches

TURNS = (3_000, 10_000, 56_000)
SHAPE_WINDOW = 400_000
LEAST_COVERAGE = 0.92
#: The estimate is tuned for tasks that a model can do. Curves with a lower baseline are reported apart.
LEAST_BASELINE = 0.7


@dataclass(frozen=True)
class Recorded(Model):
    """A measured curve, joined by straight lines in log length. `turn` is where it first falls under the bar."""

    points: tuple = ()

    @property
    def reach(self):
        return self.turn

    def kept(self, lengths):
        return np.interp(np.log(lengths), *np.array(self.points)) / self.baseline


def recorded_curves(path):
    """The curves that cross the bar between two measured lengths, so that their reach is known."""
    for line in map(json.loads, path.read_text("utf-8").splitlines()):
        logs, scores = np.log(np.maximum(line["lengths"], BASELINE_TOKENS)), np.array(line["scores"])
        bar = THRESHOLD * scores[0]
        under = int(np.argmax(scores < bar))
        if under and line["lengths"][under - 1]:
            reach = np.exp(np.interp(bar, scores[[under, under - 1]], logs[[under, under - 1]]))
            name = f"{line['model']} on {line['task']}"
            yield Recorded(name, reach, scores[0], longest=line["lengths"][-1], points=(logs, scores))


def measure(model, times, runs, rng, sharing=UNSHARED):
    """By run: the estimate's error as a factor, whether the range covers, its width, whether the bounds cover,
    whether there is a lower one, rounds, and the spending in tokens at the full price.

    A run that sees no fall has an infinite error and a range that does not cover, unless the curve has no fall.
    """
    found = run_searches(model, times * model.turn, runs, rng, sharing=sharing)
    rows = []
    for likely, low, high, rounds in zip(found.likely, found.low, found.high, found.rounds, strict=True):
        if likely:
            error = max(likely.tokens / model.reach, model.reach / likely.tokens)
            estimate = error, likely.low <= model.reach <= likely.high, likely.high / likely.low
        else:
            estimate = (1, True, np.nan) if np.isinf(model.reach) else (np.inf, False, np.nan)
        rows.append((*estimate, low <= model.reach <= high, low > 0, rounds))
    return np.column_stack([rows, found.tokens])


def row(name, times, found):
    errors, covered, widths, bounded, has_low, rounds, _ = found.T
    width = f"{np.nanmedian(widths):.1f}" if not np.isnan(widths).all() else "–"
    shares = (f"{values.mean():.0%}" for values in (errors <= 2, covered, bounded, has_low))
    error = f"{np.quantile(errors, 0.5, method='higher'):.2f}"
    return f"| {name} | {times} | {' | '.join([error, *shares, width, f'{np.median(rounds):.0f}'])} |"


def sets_of_models(path):
    for shape in SHAPES:
        yield shape, [Model(shape, turn, longest=SHAPE_WINDOW) for turn in TURNS]
    curves = list(recorded_curves(path)) if path else []
    able = [curve for curve in curves if curve.baseline >= LEAST_BASELINE]
    others = [curve for curve in curves if curve.baseline < LEAST_BASELINE]
    for name, own in {"tuning half": able[::2], "held-out half": able[1::2], "low baselines": others}.items():
        if own:
            yield f"real, {name} ({len(own)})", own


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("curves", type=Path, nargs="?")
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--times", type=int, nargs="+", default=[50, 150])
    parser.add_argument("--each", action="store_true", help="also print a row for each real curve")
    options, rng, worst = parser.parse_args(), np.random.default_rng(0), 1.0
    columns = "median error | within 2× | range covers | bounds cover | has a lower bound | range's width | rounds"
    print(f"| curves | budget, in reaches | {columns} |\n|{'---|' * 9}")
    for times in options.times:
        with_a_fall = []
        for name, models in sets_of_models(options.curves):
            found = [measure(model, times, options.runs, rng) for model in models]
            print(row(name, times, np.concatenate(found)), flush=True)
            if name in SHAPES:
                worst = min(worst, *(own[:, 3].mean() for own in found))
                with_a_fall += found * bool(np.isfinite(models[0].reach))
            elif options.each:
                print(*(row(model.shape, times, own) for model, own in zip(models, found, strict=True)), sep="\n")
        print(row("the seven shapes with a fall", times, np.concatenate(with_a_fall)), flush=True)
    print(f"\nLeast coverage of the bounds on a shape: {worst:.1%}.")
    return int(worst < LEAST_COVERAGE)


if __name__ == "__main__":
    sys.exit(main())
