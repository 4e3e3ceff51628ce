"""How each vote does on replies that the SWiM authors recorded. No model is called.

    python benchmarks/recorded_votes.py replies-doc-qa.jsonl

A line has `model`, `question`, `depth`, `response` and `judge_correct`. One model's replies to one
question, at five depths, are five votes. They are dealt in every rotation, since order decides ties.
"""

import json
import random
import sys
from collections import defaultdict
from pathlib import Path
from statistics import fmean
from types import SimpleNamespace

import numpy as np

from longreach.analysis.intervals import Sample
from longreach.core.calls import Embed, Reply, Request
from longreach.models.embedders import load_embedder
from longreach.strategies.naming import make_strategy
from longreach.tasks.documents.qa import DocQA

STRATEGIES = [
    "medoid:5",
    "medoid:5:refusals=drop",
    "medoid:5:vote=answer",
    "medoid:5:vote=answer:refusals=drop",
    "medoid:5:stop=early:refusals=drop",
]


def vote(strategy, rows, embedder):
    """Whether the chosen reply was judged right, the calls made, and the confidence."""
    inquiry = SimpleNamespace(
        question=rows[0]["question"],
        passages="abcde",
        rng=random.Random(0),
        request=lambda passages: Request(tuple(passages), 0),
        read=lambda reply: DocQA().read(reply.text, reply.finished),
    )
    replies = [Reply(row["response"]) for row in rows]
    waiting, steps, answer = iter(replies), make_strategy(strategy).answer(inquiry), None
    try:
        while True:
            asked = steps.send(answer)
            answer = embedder.embed(asked.texts) if isinstance(asked, Embed) else [next(waiting) for _ in asked]
    except StopIteration as done:
        outcome = done.value
    chosen = next(row for row, reply in zip(rows, replies, strict=True) if reply is outcome.reply)
    return chosen["judge_correct"], len(outcome.votes), outcome.metrics["confidence"]


def percent(values, questions, least=0.0):
    clusters = np.unique(questions, return_inverse=True)[1]
    estimate = Sample(np.asarray(values), clusters, least=least).estimate()
    return f"{estimate.value * 100:.1f} ({estimate.low * 100:.0f} to {estimate.high * 100:.0f})"


def main(path):
    groups = defaultdict(list)
    for row in map(json.loads, Path(path).read_text(encoding="utf-8").splitlines()):
        groups[row["model"], row["question"]].append(row)
    models, questions = zip(*groups, strict=True)
    embedder = load_embedder()
    single = [fmean(row["judge_correct"] for row in rows) for rows in groups.values()]
    table = {"a single reply": (single, 1)}
    confident = defaultdict(list)
    for strategy in STRATEGIES:
        dealt = [[vote(strategy, rows[n:] + rows[:n], embedder) for n in range(5)] for rows in groups.values()]
        calls = fmean(result[1] for results in dealt for result in results)
        table[strategy] = [fmean(result[0] for result in results) for results in dealt], calls
        if strategy == "medoid:5:refusals=drop":
            for (right, _, confidence), *_ in dealt:
                confident[confidence].append(right)
    table["right if any reply is"] = [float(share > 0) for share in single], 5
    print(f"{len(groups)} votes on {len(set(questions))} questions")
    print("| | " + " | ".join(sorted(set(models))) + " | all | gain | calls |")
    for name, (scores, calls) in table.items():
        each = [fmean(s for s, m in zip(scores, models, strict=True) if m == model) for model in sorted(set(models))]
        gain = percent(np.subtract(scores, single), questions, least=-1.0)
        cells = [name, *(f"{score * 100:.0f}" for score in each), percent(scores, questions), gain, f"{calls:.1f}"]
        print(f"| {' | '.join(cells)} |")
    for confidence, rights in sorted(confident.items()):
        print(f"confidence {confidence:.1f}: {sum(rights)} of {len(rights)} right")


if __name__ == "__main__":
    main(sys.argv[1])
