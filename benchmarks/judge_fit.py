"""Fit the local judge's weights, for `scoring/judging/local.py`. Only the `develop` half of each file is read.

python benchmarks/judge_fit.py REPLIES SQUAD [--sample 1200] [--questions 100] [--calls FOLDER]

REPLIES has people's verdicts. Replies constructed from SQUAD add the ways to score that its models seldom tried.
"""

import argparse
import asyncio
import random
from pathlib import Path

import numpy as np
from constructed_replies import construct
from judge_agreement import drive_locally
from labelled_replies import read_rows
from sklearn.linear_model import LogisticRegression

from longreach.scoring.judging.judge import decide_by_rules
from longreach.scoring.judging.local import signals_or_verdict
from longreach.scoring.judging.signals import Signals


def fit(signals, labels, counts):
    """A reply is as right as its best gold makes it, so choosing that gold and fitting take turns."""
    weights = np.array([name in ("entailment", "recall") for name in Signals._fields], dtype=float)
    for _ in range(5):
        best = [max(golds, key=lambda each: weights @ each) for golds in signals]
        model = LogisticRegression(C=3, max_iter=1000).fit(best, labels, counts)
        weights = model.coef_[0]
    return model.intercept_[0], weights


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("replies", type=Path)
    parser.add_argument("squad", type=Path)
    parser.add_argument("--sample", type=int, default=1200, help="of the replies that the rules leave")
    parser.add_argument("--questions", type=int, default=100, help="of SQUAD's questions")
    parser.add_argument("--calls", type=Path, help="a folder that keeps the model's results, to resume from")
    options = parser.parse_args()
    labelled = [row for row in read_rows(options.replies, "develop") if not decide_by_rules(*row[:3])]
    random.Random(0).shuffle(labelled)
    counted = [(row, 1) for row in labelled[: options.sample]]
    for kind in construct(options.squad, "develop", options.questions).values():  # Each kind counts the same.
        counted += [(row, options.questions / len(kind)) for row in kind if not decide_by_rules(*row[:3])]
    asking = [signals_or_verdict(*row[:3], row.evidence) for row, _ in counted]
    found = zip(asyncio.run(drive_locally(asking, options.calls)), counted, strict=True)
    usable = [(signals, row.right, count) for signals, (row, count) in found if isinstance(signals, list)]
    bias, weights = fit(*zip(*usable, strict=True))
    print(f"# Fitted on {len(usable)} replies.\n_BIAS = {bias:.2f}")
    print(f"_WEIGHTS = {Signals(*weights.round(2).tolist())}")


if __name__ == "__main__":
    main()
