"""Measure how often the default judge agrees with recorded verdicts: its rules alone, and then with its second step.

python benchmarks/judge_agreement.py REPLIES [--half report|develop] [--judge MODEL] [--sample 100] [--calls FOLDER]
python benchmarks/judge_agreement.py SQUAD --constructed QUESTIONS

REPLIES is JSONL, plain or gzipped. A row has `question`, `answers`, `reply` and `right`, or SWiM's names for them.
Without --judge, the second step is the local judge. With --constructed, replies are made from a file in SQuAD's format.
"""

import argparse
import asyncio
import random
import time
from pathlib import Path

import numpy as np
from constructed_replies import construct
from labelled_replies import HALVES, read_rows

from longreach.analysis.intervals import Sample
from longreach.calls.driver import Driver
from longreach.core.listener import Listener
from longreach.scoring.judging.judge import Verdict, by_model, by_rule, decide_by_rules, sit_exam
from longreach.scoring.judging.local import by_local_judge, sit_local_exam
from longreach.store.run import Store
from longreach.study.definition import Study
from longreach.study.models import plan_models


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
    models = plan_models(Study(task="doc-qa", judge=model, concurrency=16))
    with Store.write(calls) if calls else Store.scratch() as store:
        async with Driver(models, store, Listener()) as driver:
            targets = {"judge": await driver.open(models.judge)}
            print(await driver.drive(sit_exam(), "exam", targets) or "the model passed its exam", flush=True)
            return await asyncio.gather(*(driver.drive(by_model(*row[:3]), "judge", targets) for row in rows))


async def drive_locally(generators, calls):
    """Run generators that ask for nothing but the entailment model, one after another."""
    with Store.write(calls) if calls else Store.scratch() as store:
        async with Driver(plan_models(Study(task="doc-qa")), store, Listener()) as driver:
            return [await driver.drive(steps, "judge", {}) for steps in generators]


def ask_local_judge(rows, calls):
    return asyncio.run(drive_locally([by_local_judge(*row[:3], row.evidence) for row in rows], calls))


def report_by_length(rows, verdicts):
    """Errors that grew with the reply's length would look like a fall with the prompt's."""
    for low, high in ((0, 50), (50, 150), (150, 300), (300, 1000)):
        within = [(row, v) for row, v in zip(rows, verdicts, strict=True) if low <= len(row.reply) < high]
        if within:
            report(f"  replies of {low} to {high} characters", *zip(*within, strict=True))


def report_constructed(kinds, calls):
    for kind, rows in kinds.items():
        ruled = [decide_by_rules(*row[:3]) for row in rows]
        asked = ask_local_judge([row for row, verdict in zip(rows, ruled, strict=True) if verdict is None], calls)
        judged = [verdict for verdict in asked if isinstance(verdict, Verdict)]
        print(
            f"{kind} ({'right' if rows[0].right else 'wrong'}): {len(rows)} replies; "
            f"the rules pass {sum(v.score == 1 for v in ruled if v)} of {len(rows) - len(asked)}; "
            f"the local judge passes {sum(v.score == 1 for v in judged)} of {len(judged)}; "
            f"{len(asked) - len(judged)} unjudged",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("replies", type=Path)
    parser.add_argument("--half", choices=HALVES, default="report", help="look at errors only in 'develop'")
    parser.add_argument("--judge")
    parser.add_argument("--sample", type=int, help="replies drawn at random; all by default")
    parser.add_argument("--calls", type=Path, help="a folder that keeps the judge's calls, to resume from")
    parser.add_argument("--constructed", type=int, metavar="QUESTIONS", help="how many questions to make replies to")
    options = parser.parse_args()
    if not options.judge:
        print(asyncio.run(drive_locally([sit_local_exam()], options.calls))[0] or "the local judge passed its exam")
    if options.constructed:
        report_constructed(construct(options.replies, options.half, options.constructed), options.calls)
        return
    rows = read_rows(options.replies, options.half)
    rows = random.Random(0).sample(rows, len(rows))[: options.sample]
    report("contains", rows, [by_rule(row.golds, row.reply, "contains") for row in rows])
    ruled = [decide_by_rules(*row[:3]) for row in rows]
    report("the rules", rows, ruled)
    left = [row for row, verdict in zip(rows, ruled, strict=True) if verdict is None]
    started = time.process_time()
    if options.judge:
        asked = asyncio.run(ask_model(options.judge, left, options.calls))
    else:
        asked = ask_local_judge(left, options.calls)
        print(f"the local judge took {(time.process_time() - started) / len(left):.3f} s of CPU a reply")
    report("the second step, on the rest", left, asked)
    remaining = iter(asked)
    whole = [verdict or next(remaining) for verdict in ruled]
    report("the whole judge", rows, whole)
    report_by_length(rows, whole)


if __name__ == "__main__":
    main()
