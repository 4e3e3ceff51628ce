"""How often each judge agrees with the GPT-4 verdicts that SWiM's authors recorded.

python benchmarks/judge_agreement.py replies-doc-qa.jsonl [--judge MODEL --sample 40 --calls FOLDER]
"""

import argparse
import asyncio
import json
import random
from pathlib import Path

import numpy as np

from longreach.analysis.intervals import Sample
from longreach.calls.driver import Driver
from longreach.core.listener import Listener
from longreach.scoring.judge import RULES, Verdict, by_model, by_rule
from longreach.store.run import Store
from longreach.study.definition import Study
from longreach.study.model_names import resolve_models


def report(name, rows, verdicts):
    pairs = [
        (r["judge_correct"], v.score >= 0.5) for r, v in zip(rows, verdicts, strict=True) if isinstance(v, Verdict)
    ]
    if not pairs:
        print(f"{name}: no usable verdict on {len(rows)} replies")
        return
    theirs, ours = np.array(pairs).T
    agreement = Sample((theirs == ours).astype(float)).estimate()
    print(
        f"{name}: agrees on {agreement.value:.1%} ({agreement.low:.0%} to {agreement.high:.0%}) of {len(pairs)}; "
        f"passes {(ours & ~theirs).sum()} of {(~theirs).sum()} that GPT-4 failed; "
        f"fails {(~ours & theirs).sum()} of {theirs.sum()} that it passed; unjudged {len(rows) - len(pairs)}"
    )


async def by_judge(model, rows, calls):
    study = resolve_models(Study(task="doc-qa", judge=model, concurrency=8))
    with Store.write(calls) if calls else Store.scratch() as store:
        async with Driver(study, store, Listener()) as driver:
            targets = {"judge": await driver.open(study.judge)}
            steps = [by_model(row["question"], [row["gold"]], row["response"]) for row in rows]
            return await asyncio.gather(*(driver.drive(each, "judge", targets) for each in steps))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("replies", type=Path)
    parser.add_argument("--judge")
    parser.add_argument("--sample", type=int, help="replies drawn at random; all by default")
    parser.add_argument("--calls", type=Path, help="a folder that keeps the judge's calls, to resume from")
    options = parser.parse_args()
    rows = [json.loads(line) for line in options.replies.read_text(encoding="utf-8").splitlines()]
    rows = random.Random(0).sample(rows, len(rows))[: options.sample]
    for rule in RULES:
        report(rule, rows, [by_rule([row["gold"]], row["response"], rule) for row in rows])
    if options.judge:
        report(options.judge, rows, asyncio.run(by_judge(options.judge, rows, options.calls)))


if __name__ == "__main__":
    main()
