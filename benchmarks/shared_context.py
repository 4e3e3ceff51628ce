"""What --share-context saves, against the tests' stand-in server, and whether its intervals keep their coverage.

python benchmarks/shared_context.py [--questions 100] [--length 16k] [--runs 1000]
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np

import longreach
from longreach.analysis.cells import make_cells
from longreach.analysis.conditions import summarize_cell
from longreach.store.run import Store

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from standin import Reader, StandIn
from standin.firms import make_firms, save_rows

DEPTHS = [f"depth:{depth}%" for depth in (0, 25, 50, 75, 100)]


def tokens(work: Path, count: int, length: str) -> None:
    firms = make_firms(work / "docs", count=3 * count, sentences=16)
    questions = save_rows(work / "questions.jsonl", [firm.row for firm in firms[:count]])
    for share in (False, True):
        server = StandIn(Reader(blind=(0.15, 0.37)), caches=True)
        keys = {"docs": work / "docs", "questions": questions, "lengths": length, "layouts": DEPTHS, **server.keys}
        run = longreach.run(longreach.Study(task="doc-qa", share_context=share, **keys), out=work / str(share))
        server.close()
        rows = run.summary()["conditions"]
        total, cached = (sum(row["spending"][key] for row in rows) for key in ("input_tokens", "cached_tokens"))
        scores = ", ".join(f"{row['score']:.0%}" for row in rows[1:])
        print(f"share_context={share}: {total:,} prompt tokens, {total - cached:,} not cached; by depth {scores}")


def coverage(folder: Path, runs: int) -> None:
    """The run's own trials and contexts, with scores drawn anew. `alike` is the correlation within a context."""
    with Store.read(folder) as store:
        trials = [trial for trial in store.trials.all() if trial.condition.layout == "depth:50%"]
    contexts = {name: number for number, name in enumerate(dict.fromkeys(trial.shared_context for trial in trials))}
    rng = np.random.default_rng(0)
    for truth in (0.5, 0.9):
        for alike in (0.001, 0.3, 0.999):
            held = 0
            for _ in range(runs):
                chances = rng.beta(truth * (1 / alike - 1), (1 - truth) * (1 / alike - 1), len(contexts))
                for trial in trials:
                    trial.score = float(rng.random() < chances[contexts[trial.shared_context]])
                row = summarize_cell(*make_cells(trials).values())
                held += row.low <= truth <= row.high
            print(
                f"{len(contexts)} contexts, true score {truth:.0%}, correlation {alike:.1f}: coverage {held / runs:.1%}"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--questions", type=int, default=100)
    parser.add_argument("--length", default="16k")
    parser.add_argument("--runs", type=int, default=1000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        tokens(Path(scratch), options.questions, options.length)
        coverage(Path(scratch) / "True", options.runs)
