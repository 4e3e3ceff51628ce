"""A run that outlives its servers, its judge or its first lengths, and input that could mislead."""

import asyncio
import json
from collections import Counter
from pathlib import Path

import pytest

from longreach.cli.terminal import safe
from longreach.core.errors import InputError
from longreach.tasks.needle import Needle
from standin import Reader
from standin.firms import fair_judge, make_firms, save_rows

GRID = ["--lengths", "600", "--samples", "3", "--out", "run"]


@pytest.fixture
def doc_qa(cli):
    save_rows(Path("q.jsonl"), [firm.row for firm in make_firms(Path("docs"), 12)[:3]])
    return ["run", "doc-qa", "--docs", "docs", "--questions", "q.jsonl", *GRID]


def test_a_variable_that_names_another_server_is_refused(cli, standin, monkeypatch):
    old, new = standin(), standin()
    for server, status in [(old, 0), (new, 2)]:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        done = cli("run", "needle", "--model", "openai/reader", GRID)
        assert done.status == status
    assert ("address" in done.err, new.url in done.err) == (True, False)
    assert cli("resume", "run", "--base-url", new.url).status == 0


def test_a_finished_model_need_not_be_served_to_resume_another(cli, standin):
    first, second = standin(a=Reader()), standin(b=Reader())
    cli("run", "needle", first.flags, GRID)
    first.close()
    assert cli("run", "needle", second.flags, GRID, "--budget", "3500").status == 3
    assert cli("resume", "run", "--budget", "1M").status == 0


def test_a_judge_moves_with_its_server(cli, standin, doc_qa):
    old, new = (standin(a=Reader(), judge=Reader(script=fair_judge)) for _ in range(2))
    assert cli(doc_qa, old.flags, "--judge", old.model("judge"), "--budget", "1500").status == 3
    old.close()
    assert cli("resume", "run", "--base-url", new.url, "--budget", "1M").status == 0


def test_a_larger_window_takes_what_was_left_unsent(cli, standin):
    server = standin(window=500)
    for window, statuses in [(500, {"scored": 3, "overflow": 3}), (2000, {"scored": 6})]:
        server.window = window
        cli("run", "needle", server.flags, GRID)
        assert Counter(trial["status"] for trial in cli("export", "run").lines) == statuses


def test_more_lengths_keep_the_default_filler_that_the_run_has(cli, standin):
    server = standin()
    cli("run", "needle", server.flags, GRID, "--filler", "synthetic")
    cli("run", "needle", server.flags, GRID, "--lengths", "900", "--reuse")
    assert {trial["filler"] for trial in cli("export", "run").lines} == {None, "synthetic"}
    assert len(server.asked) == 9


def test_a_run_resumes_after_its_model_was_made_its_judge(cli, standin, doc_qa):
    server = standin(Reader(script=fair_judge))
    cli(doc_qa, server.flags)
    assert cli("rescore", "run", "--judge", server.model()).status == 0
    assert cli("resume", "run").status == 0


def test_a_judge_of_the_same_name_elsewhere_is_really_asked(cli, standin, doc_qa):
    first, second = (standin(judge=Reader(script=fair_judge)) for _ in range(2))
    cli(doc_qa, standin().flags, "--judge", first.model())
    assert cli("rescore", "run", "--judge", second.model()).status == 0
    assert len(second.calls) == len(first.calls) > 0
    assert cli("resume", "run").status == 0
    assert len(second.calls) == len(first.calls)


def test_a_resume_finishes_an_interrupted_rescore(cli, standin, monkeypatch):
    def fail(*arguments):
        raise InputError("Stopped.")

    cli("run", "needle", standin().flags, GRID)
    monkeypatch.setattr(Needle, "scorer_version", Needle.scorer_version + 1)
    with monkeypatch.context() as patch:
        patch.setattr(Needle, "score", fail)
        assert cli("rescore", "run").status == 2
    assert ["A newer scorer" in cli("resume", "run").err for _ in range(2)] == [True, False]


def test_a_trial_that_raises_does_not_lose_the_calls_in_flight(cli, standin, monkeypatch):
    def fail(*arguments):
        raise InputError("Stopped.")

    async def one_is_early(call):
        await asyncio.sleep(0.3 * (len(server.asked) > 1))

    server = standin(intercept=one_is_early)
    with monkeypatch.context() as patch:
        patch.setattr(Needle, "score", fail)
        assert cli("run", "needle", server.flags, GRID).status == 2
    assert (cli("resume", "run").status, len(server.asked)) == (0, 6)


def test_evidence_far_from_its_depth_is_not_scored_under_that_depth(cli, standin):
    server = standin()
    Path("table.py").write_text("table = [\n" + "".join(f"    {n},\n" for n in range(900)) + "]\n", encoding="utf-8")
    Path("lines.py").write_text("".join(f"row_{n} = {n}\n" for n in range(1000)), encoding="utf-8")
    for name, status in [("table.py", "skipped"), ("lines.py", "scored")]:
        grid = ["--filler", name, "--layouts", "depth:50%", "--lengths", "3k", "--samples", 1, "--out", status]
        assert ("too long for the evidence" in cli("run", "needle", server.flags, grid).out) == (status == "skipped")
        assert [trial["status"] for trial in cli("export", status).lines if trial["length"]] == [status]


def test_a_search_goes_past_lengths_at_which_evidence_cannot_stand_at_its_depth(cli, standin):
    tables = (f"table_{t} = [\n" + "".join(f"    {n},\n" for n in range(300)) + "]\n" for t in range(30))
    Path("tables.py").write_text("".join(tables), encoding="utf-8")
    flags = ["--filler", "tables.py", "--layouts", "depth:50%", "--max-length", "20k", "--budget", "1M", "--out", "run"]
    cli("reach", "needle", standin(Reader(max_length=5_000)).flags, flags)
    assert "skipped" in {trial["status"] for trial in cli("export", "run").lines}
    [reach] = json.loads(cli("summary", "run", "--json").out)["reach"]
    assert 3_300 < reach["estimate"]["tokens"] < 6_700 and reach["limit"] is None


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--lengths", "128,000"], "128,000"),
        (["--lengths", "2k,131,072"], "131,072"),
        (["--set", "needle=caf\udce9"], "UTF-8"),
    ],
)
def test_input_that_would_be_misread_is_refused(cli, standin, flags, cause):
    refused = cli("run", "needle", standin().flags, flags)
    assert (refused.status, cause in refused.err) == (2, True)


@pytest.mark.parametrize(
    ("task", "asked", "refused"),
    [
        ("needle", "{Question}", True),
        ("needle", "Reply briefly.", True),
        ("needle", "{question}", False),
        ("needle-chain", "{QUESTION}", True),
        ("needle-chain", "Work out Needle 0.", False),
    ],
)
def test_a_template_that_never_asks_the_question_is_refused(cli, standin, task, asked, refused):
    Path("study.toml").write_text(f'task = "{task}"\ntemplate = "{{context}} {asked}"', encoding="utf-8")
    server = standin()
    done = cli("run", "study.toml", server.flags, GRID)
    assert (done.status == 2, "has no {question}" in done.err, not server.calls) == (refused,) * 3


@pytest.mark.parametrize(("line", "cause"), [("self = 1", "Unknown study key"), (r'docs = "C:\Users"', "backslashes")])
def test_an_odd_study_file_gets_its_cause(cli, line, cause):
    Path("study.toml").write_text(f'task = "needle"\n{line}', encoding="utf-8")
    refused = cli("run", "study.toml")
    assert (refused.status, cause in refused.err) == (2, True)


def test_a_name_that_the_locale_could_not_decode_is_shown_as_typed():
    assert safe("ผล 1".encode().decode("ascii", "surrogateescape")) == "ผล 1"
