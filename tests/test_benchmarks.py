"""Every script in benchmarks/ runs to its end at a tiny size, and prints its figures. No figure is judged."""

import json
import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import pytest

from standin.firms import make_firms, save_rows
from standin.repositories import make_repository
from standin.server import TOKENIZER

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"
SCRIPTS = sorted(path.name for path in BENCHMARKS.glob("*.py"))


class Tiny(NamedTuple):
    script: str
    #: Files are those that `inputs` makes.
    arguments: str
    #: A pattern for the last of the figures.
    ending: str
    #: The modules and programs without which it is skipped.
    needs: tuple[str, ...] = ()
    #: Whether it exits with status 1 on a low coverage, which one run may show by chance.
    gates: bool = False


SMOL = "--model hf/HuggingFaceTB/SmolLM2-135M-Instruct"
TINY = [
    Tiny("calibration.py", f"synthetic --tokenizers {TOKENIZER} --lengths 1000 --samples 2", r"\d% \| 0"),
    Tiny("code_shortcuts.py", "repository", r"the shortest: \d+% and \d+%"),
    Tiny("decisions.py", "--seeds 1 --asked-seeds 1 --questions 24", r"a bar of 75% \| \d of 1 \| \d+% \| \d of 1 \|"),
    Tiny(
        "whole_documents.py", "questions.jsonl --docs docs --samples 4 --budget 20k --judge exact", r"(?s:no_fall:.+)"
    ),
    Tiny("warm_ask.py", "docs --times 1", r"in Python \| [\d.]+ \| 1 \|"),
    Tiny("documents.py", "--scales 0.01", r"one_docx, 2\n.*peak \d+ MB.\n.*peak \d+ MB."),
    Tiny("evidence.py", "docs questions.jsonl", r"\| \d+% \| \d+% \| [\d,]+ \|"),
    Tiny("growth.py", "--scale 0.0004", r"once that is indexed: [\d.]+ CPU s"),
    Tiny("gpu.py", "--tiny", r"the same first token: \d+ of \d+.*", ("torch",)),
    Tiny("harness.py", "--prompts 2 --repeats 1", r"longreach +[\d.]+ .*\n.*seconds\": [\d.]+}"),
    Tiny("judge_agreement.py", "replies.jsonl --sample 4", r"the whole judge: decides \d+ of 4 (?s:.*)"),
    Tiny("judge_agreement.py", "squad.json --constructed 1", r"narrowly misses .* \d+ unjudged"),
    Tiny("judge_coverage.py", "2", r"150 reviewed: .* \d+ points wide"),
    Tiny("judge_fit.py", "replies.jsonl squad.json --sample 4 --questions 1", r"_WEIGHTS = .*\d\)", ("sklearn",)),
    Tiny("local.py", "grid --length 120 --max-tokens 1 --every 6", r"generate loop +[\d.]+ .* of 1", ("torch",)),
    Tiny("local.py", "grid --length 120 --max-tokens 1 --every 6 --lm-eval", r"lm-eval hf .* of 1", ("lm_eval",)),
    Tiny("logs.py", "1", r"1 MB: [\d.]+ CPU s, \d+ MiB at the peak"),
    Tiny("masking.py", "repository", r"characters in [\d.]+ s; masked 0, 0 different."),
    Tiny("reach_coverage.py", "--runs 1", r"(?: \d+% \|){4}", gates=True),
    Tiny("reach_shared_contexts.py", "--runs 1", r"\| 100 \| 1 \| 4 \|(?: [\d.]+% \|){3}", gates=True),
    Tiny("reach_sharing.py", "--runs 1 --processes 1", r"\| own \| 25 \|.*% \|", gates=True),
    Tiny("reach_summary_speed.py", "4", r"1,640 trials, 410 conditions, \d+ effects: [\d.]+ s"),
    Tiny("reach_time.py", "--seconds 0 --seeds 1 --reach 300 --samples 1", r"the grid: \d+ s, \d+ calls, estimate \w+"),
    Tiny("recorded_votes.py", "votes.jsonl", r"confidence [\d.]+: \d+ of \d+ right"),
    Tiny("report_size.py", "--shape 1x2x2x4", r"Chromium: [\d.]+ s", ("playwright", "chromium")),
    Tiny("shared_context.py", "--questions 8 --length 2k --runs 2", r"correlation 1.0: coverage [\d.]+%"),
    Tiny(
        "sharing_effect.py",
        f"needle {SMOL} --length 200 --contexts 1 --out run prefill=true",
        r"\| needle \| 200 .*\) \|",
        ("torch",),
    ),
    Tiny("verdicts.py", "--runs 1 --processes 1 --curves curves.jsonl", r"held-out half \(1\) \| 50 .*% \|"),
    Tiny("verify_servers.py", "--help", r"(?s:.*)--out OUT.*"),  # It has no tiny size: it takes real servers.
    Tiny("verify_simulation.py", "--runs 1 --window 2200", r"\| 10 points lost .*% \| \d+ \|"),
]
#: What the scripts import, or start as their server and their clients.
PARTS = {
    "constructed_replies.py",
    "full_contexts.py",
    "labelled_replies.py",
    "measuring.py",
    "peers.py",
    "simulation.py",
}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """A folder of made-up files, in the formats that the scripts take."""
    folder = tmp_path_factory.mktemp("inputs")
    make_repository(folder / "repository", "python")
    firms = make_firms(folder / "docs", sentences=2)
    save_rows(folder / "questions.jsonl", [firm.row for firm in firms[:4]])
    replies, votes, paragraphs = [], [], []
    for number, firm in enumerate(firms):
        question, right = firm.row["question"], number % 2 == 0
        reply = f"I believe that {(firm if right else firms[number - 1]).auditor.split()[1]} checks the books there."
        replies.append({"question": question, "answers": [firm.auditor], "reply": reply, "right": right})
        votes += [{"model": "m", "question": question, "response": reply, "judge_correct": right}] * 5
        answer = {"text": firm.auditor, "answer_start": firm.text.index(firm.auditor)}
        paragraphs.append({"context": firm.text, "qas": [{"question": question, "answers": [answer]}]})
    save_rows(folder / "replies.jsonl", replies)
    save_rows(folder / "votes.jsonl", votes[:15])
    (folder / "squad.json").write_text(json.dumps({"data": [{"paragraphs": paragraphs}]}))
    curve = {"model": "m", "lengths": [0, 2000, 8000, 32_000], "scores": [0.98, 0.95, 0.6, 0.3]}
    save_rows(folder / "curves.jsonl", [curve, curve])
    return folder


def test_every_script_has_a_tiny_size():
    assert set(SCRIPTS) == {tiny.script for tiny in TINY} | PARTS, "give a new script its arguments in TINY"


@pytest.mark.parametrize("tiny", TINY, ids=lambda tiny: tiny.script)
def test_a_script_prints_its_figures(tiny, inputs):
    for need in tiny.needs:
        if not (find_spec(need) or shutil.which(need)):
            pytest.skip(f"needs {need}")
    command = [sys.executable, BENCHMARKS / tiny.script, *tiny.arguments.split()]
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(command, cwd=inputs, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0 or (tiny.gates and done.returncode == 1 and not done.stderr), done.stderr
    assert re.search(rf"{tiny.ending}\n\Z", done.stdout), done.stdout
