"""Every registered task passes the conformance suite."""

import json
import os
import subprocess
import sys

import pytest

from longreach.conformance import check_task
from longreach.tasks.base import tasks
from standin import qa_files
from standin.firms import make_firms, pair_row, save_rows
from standin.logs import log_questions, write_firm_logs
from standin.repositories import make_repository
from standin.server import tokenizer_file
from standin.solvers import solve

BUILT_IN = [name for name, kind in tasks.all().items() if kind.__module__.startswith("longreach.")]
VARIANTS = [
    ("chat-latest", {"history": "chat", "changes": 4}, None),
    ("chat-recall", {"source": "tool", "fact": "file"}, None),
    ("count", {"ask": "sum"}, "python-manual"),
    ("distance", {"relation": "cause-effect", "direction": "backward"}, None),
    ("graphwalks", {"operation": "parents"}, None),
    ("hard-chain", {"form": "code", "needles": 12, "decoys": 2}, None),
    ("hard-chain", {"shape": "chain", "labels": "ordered", "operations": "plus-minus"}, None),
    ("latest-state", {}, "synthetic"),
    ("mrcr", {"needles": 4}, None),
    ("natural", {"form": "contract", "needles": 4}, None),
    ("natural", {"form": "story", "needles": 3, "decoys": 0}, None),
    ("needle", {"keys": 3}, "look-alikes"),
    ("needle-chain", {"form": "code"}, None),
    ("ruler/cwe", {"example": "long"}, None),
    ("ruler/niah-multiquery", {}, "look-alikes"),
    ("ruler/vt", {"chains": 3, "hops": 6}, "python-manual"),
]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """For each setting that names a file, or each task that needs its own, a made-up one."""
    folder = tmp_path_factory.mktemp("files")
    firms = make_firms(folder / "docs", count=90)
    rows = [firm.row for firm in firms] + [pair_row(firms, number) for number in range(30)]
    articles = [
        {
            "article": firm.text,
            "questions": [
                {
                    "question": firm.row["question"],
                    "options": [other.auditor for other in firms[number - number % 4 :][:4]],
                    "gold_label": number % 4 + 1,
                }
            ],
        }
        for number, firm in enumerate(firms[:24])
    ]
    (folder / "quality.jsonl").write_text("\n".join(map(json.dumps, articles)), encoding="utf-8")
    examples = [{"text": f"about thing{n} case{n}x{k}", "label": f"topic{n}"} for n in range(50) for k in range(8)]
    return {
        "examples": save_rows(folder / "examples.jsonl", examples),
        "docs": folder / "docs",
        "questions": save_rows(folder / "questions.jsonl", rows),
        "squad": qa_files.write_squad(folder / "squad.json"),
        "hotpotqa": qa_files.write_hotpotqa(folder / "hotpotqa.json"),
        ("call-chain", "docs"): make_repository(folder / "code"),
        ("find-function", "docs"): folder / "code",
        ("quality", "questions"): folder / "quality.jsonl",
        ("chat-qa", "docs"): None,
        ("chat-qa", "logs"): write_firm_logs(folder / "logs.jsonl", firms),
        ("chat-qa", "questions"): save_rows(folder / "log-questions.jsonl", log_questions(firms)),
    }


def file_settings(name, files):
    fields = tasks.get(name).model_fields
    return {key: str(path) for key in fields if (path := files.get((name, key), files.get(key)))}


def reply(prompt):
    solution = solve(prompt)
    return solution.reply if solution else "No solver in tests/standin/solvers knows this prompt."


def check(name, **options):
    check_task(name, reply, tokenizer=tokenizer_file(), lengths=[2500], samples=8, second_process=False, **options)


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_task_conforms(name, files):
    # The default filler of classify has more examples of the right label, on purpose.
    check(name, settings=file_settings(name, files), filler="other-labels" if name == "classify" else None)


@pytest.mark.parametrize(("name", "settings", "filler"), VARIANTS, ids=str)
def test_other_settings_and_fillers_conform(name, settings, filler):
    check(name, settings=settings, filler=filler)


def test_another_process_builds_the_same_prompts(files, cli, tmp_path):
    parts = [
        f"[[parts]]\ntask = {name!r}\n[parts.settings]\n"
        + "".join(f"{key} = {json.dumps(path)}\n" for key, path in file_settings(name, files).items())
        for name in BUILT_IN
    ]
    (tmp_path / "all.toml").write_text("\n".join(["lengths = 2000\nsamples = 2", *parts]), encoding="utf-8")
    command = ["build", "all.toml", "--tokenizer", tokenizer_file()]
    environment = os.environ | {"PYTHONHASHSEED": "random"}
    there = subprocess.run([sys.executable, "-m", "longreach", *command], env=environment, capture_output=True)
    here = cli(*command)
    assert {line["metadata"]["task"] for line in here.lines} == set(BUILT_IN), here.err
    assert here.lines == [json.loads(line) for line in there.stdout.splitlines()]
