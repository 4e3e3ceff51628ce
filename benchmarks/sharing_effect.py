"""What sharing a context does to a real model's scores: the same problems in shared contexts and in their own.

python benchmarks/sharing_effect.py TASK --model MODEL --out FOLDER [--length 2000] [--contexts 24] [KEY=VALUE...]

The contexts are those that `reach --share-context` would build, as full as they can be. KEY=VALUE is a study's key or a
task's setting. Intervals are 95%, from resampling the contexts. The same command again goes on where it stopped.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from full_contexts import ask_contexts

from longreach import Study


def scores(study, options):
    """By context: a row for each problem, with its scores at the baseline, in the context and in one of its own."""

    def conditions(shared):
        return [shared.baseline, shared, replace(shared, share_context=False)]

    shared, contexts, records = ask_contexts(study, options.out, options.length, options.contexts, conditions)
    found = {(record.trial.condition, record.trial.problem): record.trial.score for record in records}
    rows = (np.array([[found[c, n] for c in conditions(shared)] for n in own.members], float) for own in contexts)
    return [own[~np.isnan(own).any(axis=1)] for own in rows]


def correlation(groups):
    """The correlation of two scores from one group."""
    every = np.concatenate(groups)
    errors = [group - every.mean() for group in groups]
    products = sum(own.sum() ** 2 - own @ own for own in errors) + sum(own.sum() ** 2 for own in errors) / len(groups)
    return products / max(sum(len(own) * (len(own) - 1) for own in errors), 1) / max(every.var(), 1e-9)


def with_interval(measure, contexts, style):
    picks = np.random.default_rng(0).integers(len(contexts), size=(2000, len(contexts)))
    low, high = np.quantile([measure([contexts[n] for n in pick]) for pick in picks], [0.025, 0.975])
    return f"{measure(contexts):{style}} ({low:{style}} to {high:{style}})"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("task")
    parser.add_argument("keys", nargs="*", metavar="KEY=VALUE")
    parser.add_argument("--model", required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--length", type=int, default=2000)
    parser.add_argument("--contexts", type=int, default=24)
    options = parser.parse_intermixed_args()
    given = dict(pair.split("=", 1) for pair in options.keys)
    keys = {key: given.pop(key) for key in list(given) if key in Study.model_fields}
    study = Study(task=options.task, model=options.model, settings=given, **keys)
    contexts = [own for own in scores(study, options) if len(own)]
    if not contexts:
        raise SystemExit(f"No problem has all three scores; `longreach summary {options.out}` says why.")
    every = np.concatenate(contexts)
    difference = with_interval(lambda drawn: 100 * (np.concatenate(drawn) @ [0, 1, -1]).mean(), contexts, "+.0f")
    alike = with_interval(lambda drawn: correlation([own[:, 1] for own in drawn]), contexts, ".2f")
    print("| task | length | problems | contexts | baseline | shared | separate | difference | correlation |")
    means = " | ".join(f"{mean:.0%}" for mean in every.mean(axis=0))
    print(
        f"| {options.task} | {options.length:,} | {len(every)} | {len(contexts)} | {means} | {difference} | {alike} |"
    )


if __name__ == "__main__":
    main()
