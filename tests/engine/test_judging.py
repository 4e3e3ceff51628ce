"""Without --judge, the model under test judges what the rules cannot decide."""

from collections import Counter
from pathlib import Path

import pytest

from longreach.scoring.judging.exam import EXAM
from standin import Reader
from standin.judge import graded, in_exam, verdict

PARAPHRASE = "Because its cellar was under water."


@pytest.fixture
def questions(cli):
    Path("docs").mkdir()
    rows = ["question,answer,document"]
    for n in range(4):
        Path(f"docs/{n}.txt").write_text(f"Mill {n} closed when the river flooded it. " + f"Bin {n} is full. " * 9)
        rows.append(f"Why did mill {n} close?,The river flooded it,{n}.txt")
    Path("q.csv").write_text("\n".join(rows))
    return ["doc-qa", "--docs", "docs", "--questions", "q.csv", "--filler", "synthetic", "--lengths", "900"]


def reader(passes=True, right=True):
    return Reader(script=lambda prompt: verdict(right) if graded(prompt) else PARAPHRASE, passes_exam=passes)


def test_each_model_judges_its_own_replies_after_an_exam_that_comes_first(cli, standin, questions):
    server = standin(kind=reader(), harsh=reader(right=False))
    models = ["--model", server.model("kind"), "--model", server.model("harsh")]
    quote = cli("run", questions, models, "--out", "run", "--dry-run").out
    assert [line.split()[2] for line in quote.splitlines() if " judge " in line] == [str(len(EXAM) + 8)] * 2
    assert cli("run", questions, models, "--out", "run").status == 0
    assert {(t["model"], t["score"]) for t in cli("export", "run").lines} == {("openai/kind", 1), ("openai/harsh", 0)}
    assert all(in_exam(call["prompt"]) for call in server.asked[: 2 * len(EXAM)])


def test_a_failed_exam_is_told_and_paid_for_once(cli, standin, questions):
    server = standin(reader(passes=False))
    run = cli("run", questions, server.flags, "--out", "run")
    assert (run.status, "failed its exam" in run.err, "--judge" in run.err) == (3, True, True)
    calls = len(server.calls)
    assert (cli("resume", "run").status, cli("rescore", "run").status, len(server.calls)) == (3, 3, calls)
    assert cli("rescore", "run", "--judge", standin(good=reader()).model()).status == 0
    assert not any("exam" in warning for warning in cli("summary", "run", "--json").json["warnings"])


def test_rescoring_needs_the_model_only_for_verdicts_that_are_not_stored(cli, standin, questions):
    server = standin(reader())
    cli("run", questions, server.flags, "--out", "judged")
    cli("run", questions, server.flags, "--out", "unjudged", "--judge", "contains")
    server.close()
    assert cli("rescore", "judged").status == 0
    assert Counter(t["score"] for t in cli("export", "judged").lines) == {1: 8}

    from longreach.store.run import Store

    with Store.write(Path("unjudged")) as store:  # As in a run from before models judged by default.
        store.manifest.studies.set([study | {"judge": None} for study in store.manifest.studies.get()])
    assert cli("rescore", "unjudged").status == 3
    assert {(t["status"], "--judge" in t["reason"]) for t in cli("export", "unjudged").lines} == {("unjudged", True)}
