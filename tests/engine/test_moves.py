"""A run knows its files by their content, and goes on wherever they are."""

import shutil
from pathlib import Path

import pytest

from standin.firms import make_firms, save_rows

GRID = ["--lengths", 600, "--judge", "contains"]


@pytest.fixture
def server(cli, standin):
    """Leaves a run on documents half done in the default folder of `project`, which becomes the working folder."""
    Path("project").mkdir()
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir("project")
        save_rows(Path("q.jsonl"), [firm.row for firm in make_firms(Path("docs"), 12)[:4]])
        server = standin()
        assert cli(command(server, "docs", "q.jsonl"), "--budget", 2500).status == 3
        assert 0 < len(server.asked) < 8
        yield server


def command(server, docs, questions):
    return ["run", "doc-qa", *server.flags, "--docs", docs, "--questions", questions, *GRID]


def the_run(project="."):
    [run] = Path(project, "runs").iterdir()
    return run


def assert_finished_once(cli, server, run, docs):
    trials = cli("export", run).lines
    assert ([trial["score"] for trial in trials], len(server.asked)) == ([1] * 8, 8)
    assert {trial["settings"]["docs"] for trial in trials} == {str(Path(docs).resolve())}
    assert (cli("resume", run).status, len(server.asked)) == (0, 8)


def test_the_same_command_with_new_paths_finds_its_run(cli, server):
    shutil.move("docs", "docs (2024), old")
    Path("sets").mkdir()
    shutil.move("q.jsonl", "sets")
    assert cli(command(server, "docs (2024), old", "sets/q.jsonl"), "--budget", "1M").status == 0
    assert_finished_once(cli, server, the_run(), "docs (2024), old")


@pytest.mark.parametrize("name", ["project", "moved"])
def test_resume_finds_the_files_from_another_folder(cli, server, monkeypatch, tmp_path, name):
    monkeypatch.chdir(tmp_path)
    Path("project").rename(name)
    assert cli("resume", the_run(name), "--budget", "1M").status == 0
    assert_finished_once(cli, server, the_run(name), f"{name}/docs")


def test_resume_is_told_the_new_paths_and_refuses_other_content(cli, server):
    shutil.move("docs", "papers")
    make_firms(Path("others"), 13)
    lost, unlike = cli("resume", the_run()), cli("resume", the_run(), "--docs", "others")
    assert (lost.status, "new path with --docs" in lost.err) == (2, True)
    assert (unlike.status, "differs" in unlike.err) == (2, True)
    assert cli("resume", the_run(), "--docs", "papers", "--budget", "1M").status == 0
    assert_finished_once(cli, server, the_run(), "papers")


def test_a_filler_is_followed_only_where_its_text_is_the_same(cli, standin):
    server = standin()
    for name, word in [("a.txt", "rain"), ("b.txt", "rain"), ("c.txt", "snow")]:
        Path(name).write_text(" ".join(f"On day {n} there was {word}." for n in range(300)), encoding="utf-8")
        cli(
            "run", "needle", server.flags, "--lengths", 400, "--samples", 2, "--filler", name, "--out", "run", "--reuse"
        )
    assert {Path(t["filler"]).name for t in cli("export", "run").lines if t["length"]} == {"b.txt", "c.txt"}
    assert len(server.asked) == 2 + 2 + 2
