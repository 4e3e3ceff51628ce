"""Replies with recorded verdicts, split by question into a half to develop on and a half to report."""

import gzip
import json
import zlib
from typing import NamedTuple

from longreach.scoring.words import normalize

HALVES = ("develop", "report")


class Row(NamedTuple):
    question: str
    golds: list[str]
    reply: str
    right: bool
    evidence: tuple[str, ...] = ()


def half_of(question):
    """A question falls in the same half in every file."""
    return HALVES[zlib.crc32(normalize(question).encode()) % 2]


def read_rows(path, half):
    """Read JSONL, plain or gzipped. A row has `question`, `answers`, `reply` and `right`, or SWiM's names for them."""
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        rows = [
            Row(r["question"], r["answers"], r["reply"], r["right"])
            if "answers" in r
            else Row(r["question"], [r["gold"]], r["response"], r["judge_correct"])
            for r in map(json.loads, lines)
        ]
    return [row for row in rows if half_of(row.question) == half]
