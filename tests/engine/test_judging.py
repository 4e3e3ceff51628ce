"""Without --judge, the model under test judges what the rules cannot decide, or else the local judge does."""

import re
from collections import Counter
from pathlib import Path

import pytest
from models.batch_services import OpenAIBatching

from longreach.calls.warnings import keep_warning
from longreach.scoring.judging import local
from longreach.scoring.judging.exam import EXAM
from longreach.scoring.judging.judge import EXAM_FAILED
from longreach.store.run import Store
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


def local_judges(folder="run"):
    with Store.read(Path(folder)) as store:
        return store.manifest.local_judges.get()


def weak_reader():
    """Fails the exam, and is right about mills 0 and 1 alone, in words that the rules cannot decide."""

    def reply(prompt):
        return "It was inundated by the river." if re.search("Why did mill [01]", prompt) else "Its owner retired."

    return Reader(script=reply, passes_exam=False)


def test_the_local_judge_decides_for_a_model_that_fails_the_exam_and_for_no_other(cli, standin, questions):
    server = standin(weak=weak_reader(), strong=reader())
    run = cli("run", questions, "--model", server.model("weak"), "--model", server.model("strong"), "--out", "run")
    assert (run.status, "failed its exam" in run.err) == (0, True)
    found = Counter((t["model"], t["score"], local.DECIDED in t["reason"]) for t in cli("export", "run").lines)
    assert found == {("openai/weak", 1, True): 4, ("openai/weak", 0, True): 4, ("openai/strong", 1, False): 8}
    assert local_judges() == {"openai/weak": local.MODEL}
    assert cli("rescore", "run", "--judge", "contains").status == 0
    assert local_judges() == {}


@pytest.mark.parametrize("command", ["rescore", "resume"])
def test_trials_wait_for_a_local_judge_that_cannot_be_had(cli, standin, questions, monkeypatch, tmp_path, command):
    server = standin(weak_reader())
    (tmp_path / "empty").mkdir()
    with monkeypatch.context() as patch:
        patch.setattr(local, "MODEL", str(tmp_path / "empty"))
        run = cli("run", questions, server.flags, "--out", "run")
        assert (run.status, run.err.count("have no judge"), local_judges()) == (3, 1, {})
    [(status, reason)] = {(t["status"], t["reason"]) for t in cli("export", "run").lines}
    assert status == "unjudged" and "could not be downloaded" in reason
    with Store.write(Path("run")) as store:  # As in a run from before the local judge.
        keep_warning(store, f"openai/reader: {EXAM_FAILED}: replies are `unjudged`.", ("exam", "openai/reader"))
    calls = len(server.calls)
    assert {t["length"] for t in cli("export", "run").lines} == {0}
    assert cli(command, "run").status == 0
    assert command == "resume" or len(server.calls) == calls
    assert cli("resume", "run").status == 0
    prompts = [call["prompt"] for call in server.asked]
    assert len(set(prompts)) == len(prompts)
    assert Counter(t["score"] for t in cli("export", "run").lines) == {0: 4, 1: 4}
    assert local_judges() == {"openai/reader": local.MODEL}
    assert not any("exam" in warning for warning in cli("summary", "run", "--json").json["warnings"])

    monkeypatch.setattr(local, "MODEL", str(tmp_path / "empty"))  # Its results are in the run by now.
    assert cli("rescore", "run").status == 0


def test_a_local_judge_that_fails_the_exam_gives_no_verdict(cli, standin, questions, monkeypatch):
    monkeypatch.setattr(local, "_BIAS", 100)
    assert cli("run", questions, standin(weak_reader()).flags, "--out", "run").status == 3
    [(status, reason)] = {(t["status"], t["reason"]) for t in cli("export", "run").lines}
    assert (status, f"{local.MODEL} failed its exam" in reason, local_judges()) == ("unjudged", True, {})


def test_the_local_judge_works_between_batches(cli, questions, monkeypatch):
    monkeypatch.setattr("longreach.engine.scheduling.batch_sender._POLL_SECONDS", (0.01, 0.01))
    with OpenAIBatching(weak_reader()) as service:
        assert cli("run", questions, service.flags, "--batch", "--out", "run").status == 0
        assert service.batched
    assert Counter(t["score"] for t in cli("export", "run").lines) == {0: 4, 1: 4}


def test_the_checks_of_questions_ask_the_local_judge_unless_a_rule_is_named(cli, standin):
    Path("docs").mkdir()
    Path("docs/mill.txt").write_text("Askham Mill closed when the river flooded it. Its wheel is still there.")
    Path("q.csv").write_text("question,answer,document\nWhy did Askham Mill close?,The river flooded it,mill.txt")
    server = standin(Reader(script=lambda p: "It was inundated by the river." if "its wheel" in p.lower() else "Debt."))
    check = ["questions", "docs", *server.flags, "--questions", "q.csv"]
    assert "Kept 1 of 1" in cli(check, "--out", "a.csv").out
    assert "Kept 0 of 1" in cli(check, "--out", "b.csv", "--judge", "contains").out


def test_a_named_judges_failed_exam_is_told_and_paid_for_once(cli, standin, questions):
    server = standin(reader(passes=False))
    run = cli("run", questions, server.flags, "--judge", server.model(), "--out", "run")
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

    with Store.write(Path("unjudged")) as store:  # As in a run from before models judged by default.
        store.manifest.studies.set([study | {"judge": None} for study in store.manifest.studies.get()])
    assert cli("rescore", "unjudged").status == 3
    assert {(t["status"], "--judge" in t["reason"]) for t in cli("export", "unjudged").lines} == {("unjudged", True)}


def test_a_judge_that_cannot_be_asked_leaves_the_run_as_it_was(cli, standin, questions):
    server = standin()
    assert cli("run", questions, server.flags, "--out", "run").status == 0
    before = Path("run/run.db").read_bytes()
    assert cli("rescore", "run", "--judge", f"openai/nope@{server.url}").status == 3
    assert Path("run/run.db").read_bytes() == before
