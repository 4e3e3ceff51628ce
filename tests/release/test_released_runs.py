"""Runs made by a released longreach open whole, export the same trials, and resume without paying again."""

import platform
from pathlib import Path

import pytest
from release.released_runs import COMMANDS, comparable, restore, service

FORMATS = sorted(Path(__file__).parent.glob("format-*"))
FINISHED = [(f, name) for f in FORMATS for name in COMMANDS if name != "batch" and (f / f"{name}.db.gz").exists()]
RECORDED_ON = "3.11.7"


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr("longreach.engine.batch_sender._POLL_SECONDS", (0.01, 0.01))
    with service() as batching:
        yield batching


def require_the_recorded_filler():
    """The grid and the batch use `python-manual`, whose text comes with the interpreter."""
    if platform.python_version() != RECORDED_ON:
        pytest.skip(f"the run opens whole, but resuming needs its filler, the manual of Python {RECORDED_ON}")


def exported(cli, like):
    """The run's trials, with those fields and settings that the release had."""
    found = map(comparable, cli("export", "run", "--prompts").lines)
    return [
        {key: line[key] for key in old} | {"settings": {key: line["settings"][key] for key in old["settings"]}}
        for line, old in zip(found, like, strict=False)
    ]


def questions_asked(server):
    """The prompts that were sent directly to the model under test, but for calibration."""
    return [
        call.body["messages"] for call in server.calls if server.limit(call.body) != 16 and call.body["model"] == "m"
    ]


@pytest.mark.parametrize(("stored", "name"), FINISHED, ids=lambda value: getattr(value, "name", value))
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

    if name == "grid":
        require_the_recorded_filler()
    assert cli("resume", "run").status == 0
    kept = ("problem", "length", "response", "score", "messages")
    assert [[line[key] for key in kept] for line in exported(cli, trials)] == [[t[key] for key in kept] for t in trials]
    paid_for = {line["messages"] for line in trials}
    assert not [
        prompt for prompt in questions_asked(server) if comparable({"messages": prompt})["messages"] in paid_for
    ]
    if not COMMANDS[name].startswith("profile"):  # A profile may spend what its budget has left.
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
