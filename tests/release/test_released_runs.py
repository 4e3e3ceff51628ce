"""Runs made by a released longreach open whole, export the same trials, and resume without paying again."""

import hashlib
import json
import platform
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from release.released_runs import COMMANDS, DROPPED, comparable, restore, service, write_inputs

from longreach.calls.warnings import withdraw_warnings
from longreach.sources.documents import readers
from longreach.sources.documents.cache import Cache
from longreach.store.run import Store
from longreach.tasks.base import make_task
from standin.firms import save_rows

FORMATS = sorted(Path(__file__).parent.glob("format-*"))
FINISHED = [(f, name) for f in FORMATS for name in COMMANDS if name != "batch" and (f / f"{name}.db.gz").exists()]
RECORDED_ON = "3.11.7"


def _name(value):
    return getattr(value, "name", value)


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr("longreach.engine.scheduling.batch_sender._POLL_SECONDS", (0.01, 0.01))
    with service() as batching:
        yield batching


def require_the_recorded_filler():
    """The batch uses `python-manual`, whose text comes with the interpreter, and which its release did not keep."""
    if platform.python_version() != RECORDED_ON:
        pytest.skip(f"the run opens whole, but finishing it needs its filler, the manual of Python {RECORDED_ON}")


def exported(cli, like):
    """The run's trials, with those fields and settings that the release had."""
    found = map(comparable, cli("export", "run", "--prompts").lines)
    return [
        {key: line[key] for key in old}
        | {"settings": {key: (DROPPED | line["settings"])[key] for key in old["settings"]}}
        for line, old in zip(found, like, strict=False)
    ]


def questions_asked(server):
    """The prompts that were sent directly to the model under test, but for calibration."""
    return [
        call.body["messages"] for call in server.calls if server.limit(call.body) != 16 and call.body["model"] == "m"
    ]


@pytest.mark.parametrize(("stored", "name"), FINISHED, ids=_name)
def test_a_finished_run_opens_whole_and_pays_for_nothing_again(cli, tmp_path, server, stored, name):
    recorded = restore(stored, name, tmp_path, server)
    trials, summary = recorded["export"], cli("summary", "run", "--json").json
    assert exported(cli, trials) == trials
    for part, fields in {"conditions": ("n", "score", "statuses"), "spending": ("calls", "prompt_tokens")}.items():
        found, before = (
            [[row[field] for field in fields] for row in of[part]] for of in (summary, recorded["summary"])
        )
        assert found == before
    assert summary["recommendation"]
    if COMMANDS[name].startswith("profile") and "advice" in recorded["summary"]:
        (advice,), (before,) = summary["advice"], recorded["summary"]["advice"]
        assert (advice["task"], advice["basis"] == "estimate") == (before["task"], before["basis"] == "estimate")
        assert {cause["kind"] for cause in recorded["summary"]["causes"]} <= {c["kind"] for c in summary["causes"]}
        assert ("--strategy" in advice["action"]) == ("--strategy" in before["action"])
    assert [row["agreement"] for row in summary.get("review", ())] == [
        row["agreement"] for row in recorded["summary"].get("review", ())
    ]
    assert bool(summary.get("review")) == (name == "reviewed")
    assert cli("report", "run").status == 0

    assert cli("resume", "run").status == 0
    kept = ("problem", "length", "response", "score", "messages")
    assert [[line[key] for key in kept] for line in exported(cli, trials)] == [[t[key] for key in kept] for t in trials]
    assert questions_asked(server) == []


@pytest.mark.parametrize("stored", FORMATS, ids=lambda path: path.name)
def test_an_open_batch_is_collected_and_not_sent_again(cli, tmp_path, server, stored):
    recorded = restore(stored, "batch", tmp_path, server)
    assert exported(cli, recorded["export"]) == recorded["export"]
    assert {line["status"] for line in recorded["export"]} == {"pending"}
    require_the_recorded_filler()
    (batch,) = recorded["batches"]
    server.take(*batch)
    assert cli("resume", "run").status == 0
    assert (len(server.batches), questions_asked(server)) == (1, [])
    scores = [(line["length"], line["score"]) for line in cli("export", "run").lines]
    assert sorted(scores) == [(0, 1)] * 4 + [(500, 1)] * 4 + [(900, 0)] * 4


def reopen_trials(run):
    """Leave a run of a released format as if it had been stopped after its first problems."""
    with closing(sqlite3.connect(run / "run.db", isolation_level=None)) as connection:
        connection.execute("DELETE FROM calls WHERE scope IN (SELECT id FROM trials WHERE problem > 3)")
        connection.execute(
            "UPDATE trials SET status = 'pending', score = NULL, request = NULL, response = NULL WHERE problem > 3"
        )


def change_the_readers(monkeypatch, cache):
    def changed(*file):
        parsed = parse(*file)
        return parsed._replace(texts=[(row, f"{text}\n\nTHE END") for row, text in parsed.texts])

    parse = readers.parse
    monkeypatch.setattr(readers, "parse", changed)
    monkeypatch.setenv("LONGREACH_CACHE", str(cache))


@pytest.mark.parametrize(("stored", "name"), [run for run in FINISHED if run[1] in ("grid", "reviewed")], ids=_name)
def test_without_its_text_a_finished_run_pays_nothing_and_an_unfinished_one_is_left_as_it_was(
    cli, tmp_path, server, monkeypatch, stored, name
):
    recorded = restore(stored, name, tmp_path, server)
    change_the_readers(monkeypatch, tmp_path / "fresh")
    monkeypatch.setattr("pydoc_data.topics.topics", {"all": "Python 4 has no syntax. " * 999})
    assert (cli("resume", "run").status, server.calls) == (0, [])
    assert exported(cli, recorded["export"]) == recorded["export"]

    reopen_trials(tmp_path / "run")
    before = (tmp_path / "run" / "run.db").read_bytes()
    refused = cli("resume", "run")
    assert (refused.status, "differs from this run's" in refused.err, server.calls) == (2, True, [])
    assert (tmp_path / "run" / "run.db").read_bytes() == before


@pytest.mark.parametrize(("stored", "version"), [(FORMATS[0], 3), (FORMATS[1], 8)], ids=["format-1", "format-2"])
def test_an_unfinished_run_resumes_from_another_folder_with_the_text_in_its_release_s_cache(
    cli, tmp_path, server, monkeypatch, stored, version
):
    recorded = restore(stored, "reviewed", tmp_path, server)
    reopen_trials(tmp_path / "run")
    files = {file: readers.parse(file.read_bytes(), file.name, file.suffix) for file in Path("docs").rglob("*.*")}
    change_the_readers(monkeypatch, tmp_path / "cache")
    for file, parsed in files.items():
        Cache("documents").put(f"{version} {file.suffix} {hashlib.sha256(file.read_bytes()).hexdigest()}", parsed)
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert cli("resume", tmp_path / "run").status == 0
    monkeypatch.chdir(tmp_path)
    found = exported(cli, recorded["export"])
    assert [(t["score"], t["messages"]) for t in found] == [(t["score"], t["messages"]) for t in recorded["export"]]


def test_the_same_command_finds_the_default_folder_of_the_release(cli, tmp_path, server):
    write_inputs(tmp_path)
    command = "run doc-qa --docs docs --questions questions.jsonl --judge contains --lengths 500 --samples 2"
    assert cli(command.split(), server.flags, "--out", "runs/doc-qa-m-d145bd").status == 0
    calls = len(server.calls)
    assert (cli(command.split(), server.flags).status, len(server.calls)) == (0, calls)


@pytest.mark.parametrize("budget", ["120k", "200k"])
def test_a_profile_of_format_1_has_the_same_verdict_once_it_is_resumed(cli, tmp_path, server, budget):
    restore(FORMATS[0], "profile", tmp_path, server)
    assert cli("resume", "run", "--budget", budget).status == 0
    assert bool(questions_asked(server)) == (budget == "200k")
    summary = cli("summary", "run", "--json").json
    [advice] = summary["advice"]
    assert "can still" not in " ".join(summary["recommendation"])
    assert 500 <= advice["estimate"]["tokens"] <= 1_000  # The stand-in fails beyond 700 tokens.


def test_a_warning_of_a_released_run_is_withdrawn_once_its_cause_is_mended(tmp_path, server):
    restore(FORMATS[1], "grid", tmp_path, server)
    cut, exam = "openai/m drops part of long prompts without saying so.", "openai/j: the judging model failed its exam"
    with closing(sqlite3.connect(tmp_path / "run" / "run.db", isolation_level=None)) as connection:
        connection.execute("REPLACE INTO notes VALUES ('warnings', ?)", (json.dumps([cut, exam, "Another."]),))
    with Store.write(tmp_path / "run") as store:
        withdraw_warnings(store, "truncation", "openai/other")
        withdraw_warnings(store, "exam")
        assert store.manifest.warnings.get() == [cut, "Another."]
        withdraw_warnings(store, "truncation", "openai/m")
        assert store.manifest.warnings.get() == ["Another."]


def test_fingerprints_of_tables_are_those_that_the_release_stored(tmp_path):
    rows = [
        {"text": f"Text {n}", "label": f"kind {n % 2}", "name": f"Ann{n}", "description": f"cook {n}"} for n in range(9)
    ]
    file = str(save_rows(tmp_path / "rows.jsonl", rows))
    found = [
        make_task(name, {key: file}).fingerprint() for name, key in [("classify", "examples"), ("distance", "source")]
    ]
    assert found == ["f5ba343c0e6ae67b", "6e36342353e55080"]
