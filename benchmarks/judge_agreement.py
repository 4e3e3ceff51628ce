"""Measure how often the default judge agrees with recorded verdicts: its rules alone, and then with a model.

python benchmarks/judge_agreement.py REPLIES [--half report|develop] [--judge MODEL --sample 100 --calls FOLDER]

REPLIES is JSONL, plain or gzipped. A row has `question`, `answers`, `reply` and `right`, or SWiM's names for them.
"""

import argparse
import asyncio
import gzip
import json
import random
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from longreach.analysis.intervals import Sample
from longreach.calls.driver import Driver
from longreach.core.listener import Listener
from longreach.scoring.judging.judge import Verdict, by_model, by_rule, decide_by_rules, sit_exam
from longreach.scoring.words import normalize
from longreach.store.run import Store
from longreach.study.definition import Study
from longreach.study.model_names import resolve_models

HALVES = ("develop", "report")


class Row(NamedTuple):
    question: str
    golds: list[str]
    reply: str
    right: bool


def read_rows(path, half):
    """Read the replies to one half of the questions. A question falls in the same half in every file."""
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        rows = [
            Row(r["question"], r["answers"], r["reply"], r["right"])
            if "answers" in r
            else Row(r["question"], [r["gold"]], r["response"], r["judge_correct"])
            for r in map(json.loads, lines)
        ]
    return [row for row in rows if HALVES[zlib.crc32(normalize(row.question).encode()) % 2] == half]


def report(name, rows, verdicts):
    judged = [(row, v.score >= 0.5) for row, v in zip(rows, verdicts, strict=True) if isinstance(v, Verdict)]
    if not judged:
        print(f"{name}: no verdict on {len(rows)} replies")
        return
    theirs, ours = np.array([(row.right, passed) for row, passed in judged]).T
    questions = np.unique([row.question for row, _ in judged], return_inverse=True)[1]
    agreement = Sample((theirs == ours).astype(float), questions).estimate()
    print(
        f"{name}: decides {len(judged)} of {len(rows)} ({len(judged) / len(rows):.1%}); "
        f"agrees on {agreement.value:.1%} ({agreement.low:.1%} to {agreement.high:.1%}); "
        f"passes {(ours & ~theirs).sum()} of {(~theirs).sum()} labelled wrong; "
        f"fails {(~ours & theirs).sum()} of {theirs.sum()} labelled right"
    )


async def ask_model(model, rows, calls):
    """Hold the exam, and then ask for a verdict on each row even if the model failed it."""
    study = resolve_models(Study(task="doc-qa", judge=model, concurrency=16))
    with Store.write(calls) if calls else Store.scratch() as store:
        async with Driver(study, store, Listener()) as driver:
            targets = {"judge": await driver.open(study.judge)}
            print(await driver.drive(sit_exam(), "exam", targets) or "the model passed its exam", flush=True)
            return await asyncio.gather(*(driver.drive(by_model(*row[:3]), "judge", targets) for row in rows))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("replies", type=Path)
    parser.add_argument("--half", choices=HALVES, default="report", help="look at errors only in 'develop'")
    parser.add_argument("--judge")
    parser.add_argument("--sample", type=int, help="replies drawn at random; all by default")
    parser.add_argument("--calls", type=Path, help="a folder that keeps the judge's calls, to resume from")
    options = parser.parse_args()
    rows = read_rows(options.replies, options.half)
    rows = random.Random(0).sample(rows, len(rows))[: options.sample]
    report("contains", rows, [by_rule(row.golds, row.reply, "contains") for row in rows])
    ruled = [decide_by_rules(*row[:3]) for row in rows]
    report("the rules", rows, ruled)
    if options.judge:
        left = [row for row, verdict in zip(rows, ruled, strict=True) if verdict is None]
        asked = asyncio.run(ask_model(options.judge, left, options.calls))
        report("the model, on the rest", left, asked)
        remaining = iter(asked)
        report("the whole judge", rows, [verdict or next(remaining) for verdict in ruled])


if __name__ == "__main__":
    main()
