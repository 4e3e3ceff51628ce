"""A run knows its files by their content and keeps their text, so it goes on wherever they are, or without them."""

import json
import os
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest
from tasks.test_graphwalks import A, B, published_row
from workflows import test_no_secret_leaves as sources

from longreach.sources.documents import readers
from longreach.store.run import Store
from standin import Reader
from standin.firms import careful_writer, make_firms, save_rows
from standin.repositories import make_repository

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
def test_resume_goes_on_from_another_folder_and_takes_no_namesake_for_its_documents(
    cli, server, monkeypatch, tmp_path, name
):
    monkeypatch.chdir(tmp_path)
    Path("project").rename(name)
    make_firms(Path("docs"), 13)
    assert cli("resume", the_run(name), "--budget", "1M").status == 0
    assert_finished_once(cli, server, the_run(name), "project/docs")


def test_resume_is_told_the_new_paths_and_refuses_other_content(cli, server):
    shutil.move("docs", "papers")
    make_firms(Path("others"), 13)
    before = (the_run() / "run.db").read_bytes()
    rows = [json.loads(line) for line in Path("q.jsonl").read_text("utf-8").splitlines()]
    asked = {line["question"] for line in cli("export", the_run()).lines}
    save_rows(Path("other.jsonl"), [row if row["question"] in asked else row | {"answer": "WRONG"} for row in rows])
    for other in (["--docs", "others"], ["--questions", "other.jsonl"]):
        unlike = cli("resume", the_run(), other)
        assert (unlike.status, "differs" in unlike.err) == (2, True)
    assert (the_run() / "run.db").read_bytes() == before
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


def german_filler(plant, server):
    sentences = (f"Am {n}. Tag regnete es in der kleinen Stadt, und niemand ging aus dem Haus." for n in range(900))
    Path("tage.txt").write_text(" ".join(sentences), encoding="utf-8")
    return ["run", "needle", "--filler", "tage.txt", *sources.GRID]


def chain_in_go(plant, server):
    make_repository(Path("shop"), "go")
    return ["run", "needle-chain", "--set", "form=code", "--filler", "shop", *sources.GRID, "--lengths", "900"]


def graphs(plant, server):
    rows = [published_row(seed, f"Find the parents of node {A}.", [B]) for seed in range(6)]
    file = save_rows(Path("graphs.jsonl"), rows)
    return ["run", "graphwalks", "--set", f"graphs={file}", "--set", "operation=parents", *sources.GRID]


def mrcr_rows(plant, server):
    def row(n):
        turns = [("a poem", f"First {n}."), ("a song", "La la. " * 40), ("a poem", f"Second {n}.")]
        messages = [
            m for ask, said in turns for m in ({"role": "user", "content": ask}, {"role": "assistant", "content": said})
        ]
        prompt = json.dumps([*messages, {"role": "user", "content": "Prepend KEY to the 2nd poem."}])
        return {"prompt": prompt, "answer": f"KEYSecond {n}.", "random_string_to_prepend": "KEY"}

    file = save_rows(Path("mrcr.jsonl"), map(row, range(6)))
    return ["run", "mrcr", "--set", f"file={file}", "--set", "as_published=true", "--lengths", "0", "--out", "run"]


GRIDS = [s for s in sources.SOURCES if s not in (sources.repository, sources.retriever, sources.ask)]


@pytest.mark.parametrize("source", [*GRIDS, german_filler, chain_in_go, graphs, mrcr_rows])
def test_a_run_on_any_material_is_finished_elsewhere_without_its_files(cli, standin, monkeypatch, tmp_path, source):
    def trials(run):
        kept = ("problem", "length", "status", "score", "messages")
        return [[line[key] for key in kept] for line in cli("export", run, "--prompts").lines]

    Path("project").mkdir()
    monkeypatch.chdir("project")
    server = standin(Reader(script=careful_writer), window=16_000)
    assert cli(source(sources.Planter(0), server), server.flags).status in (0, 3)
    whole = trials("run")
    with closing(sqlite3.connect("run/run.db", isolation_level=None)) as connection:
        stored = connection.execute("SELECT key FROM conditions UNION ALL SELECT key FROM setups").fetchall()
        assert str(tmp_path) not in str(stored + connection.execute("SELECT key FROM notes").fetchall())
        connection.execute("DELETE FROM calls WHERE scope IN (SELECT id FROM trials WHERE problem > 0)")
        connection.execute(
            "UPDATE trials SET status = 'pending', score = NULL, request = NULL, response = NULL WHERE problem > 0"
        )
    assert trials("run") != whole

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LONGREACH_CACHE", str(tmp_path / "fresh"))
    shutil.move("project/run", "elsewhere")
    shutil.rmtree("project")
    assert cli("resume", "elsewhere").status in (0, 3)
    assert trials("elsewhere") == whole


def test_a_run_goes_on_with_its_own_text_after_a_reader_has_changed(cli, server, monkeypatch, tmp_path):
    def shouted(*file):
        parsed = parse(*file)
        return parsed._replace(texts=[(row, f"{text}\n\nTHE END") for row, text in parsed.texts])

    parse, run = readers.parse, the_run()
    monkeypatch.setattr(readers, "parse", shouted)
    monkeypatch.setenv("LONGREACH_CACHE", str(tmp_path / "fresh"))
    before = (run / "run.db").read_bytes()
    again = cli(command(server, "docs", "q.jsonl"), "--budget", "1M", "--out", run)
    assert (again.status, "longreach resume" in again.err, (run / "run.db").read_bytes() == before) == (2, True, True)
    assert cli("resume", run, "--budget", "1M").status == 0
    assert_finished_once(cli, server, run, "docs")
    assert "THE END" not in json.dumps(server.calls)


def test_a_run_goes_on_under_a_python_with_another_manual(cli, standin, monkeypatch):
    server = standin()
    assert (
        cli("run", "needle", server.flags, "--lengths", 600, "--samples", 6, "--budget", 2000, "--out", "run").status
        == 3
    )
    monkeypatch.setattr("pydoc_data.topics.topics", {"all": "Python 4 has no syntax. " * 999})
    assert cli("resume", "run", "--budget", "1M").status == 0
    assert (len(server.asked), "Python 4" in json.dumps(server.calls)) == (12, False)


@pytest.mark.parametrize("gone", ["docs", "one file"])
def test_a_retriever_is_refused_where_the_secrets_of_the_documents_can_no_longer_be_known(cli, standin, gone):
    server = standin(Reader(script=careful_writer))
    assert cli(sources.retriever(sources.Planter(0), server), server.flags, "--budget", 9000).status == 3
    shutil.move("docs" if gone == "docs" else next(Path("docs").rglob("*.txt")), "papers")
    refused = cli("--plugin", "index.py", "resume", "run", "--budget", "1M")
    assert (refused.status, "new path with --docs" in refused.err) == (2, True)


def test_another_task_cannot_put_another_text_in_place_of_the_kept_one(cli, server):
    run, another = the_run(), ["run", "doc-cite", *command(server, "docs", "q.jsonl")[2:], "--budget", "1M"]
    Path("docs/later.txt").write_text("The firms met in spring.", encoding="utf-8")
    refused = cli(another, "--out", run)
    assert (refused.status, "differs" in refused.err) == (2, True)
    assert cli("resume", run, "--budget", "1M").status == 0
    assert_finished_once(cli, server, run, "docs")
    Path("docs/later.txt").unlink()
    assert cli(another, "--out", run).status == 0


def test_rescoring_rests_on_the_kept_text(cli, standin):
    command = sources.examples(sources.Planter(0), server := standin())
    assert cli(command, server.flags, "--set", "labels=names").status == 0
    scores = [line["score"] for line in cli("export", "run").lines]
    Path("tickets.csv").write_text("text,label\n" + "".join(f"Text {n},kind {n % 2}\n" for n in range(9)), "utf-8")
    assert (cli("rescore", "run").status, [line["score"] for line in cli("export", "run").lines]) == (0, scores)
    assert 1 in scores
    with closing(sqlite3.connect("run/run.db", isolation_level=None)) as connection:
        connection.execute("DELETE FROM readings")  # As in a run of an earlier format.
    assert (cli("rescore", "run").status, [line["score"] for line in cli("export", "run").lines]) == (2, scores)


@pytest.mark.parametrize("source", [sources.code_filler, sources.rules, sources.written_questions])
def test_the_same_command_finds_its_run_after_the_project_has_moved(cli, standin, monkeypatch, tmp_path, source):
    Path("project").mkdir()
    monkeypatch.chdir("project")
    server = standin(Reader(script=careful_writer), window=16_000)
    same = source(sources.Planter(0), server)[:-2]  # Without --out.
    status, calls = cli(same, server.flags).status, len(server.asked)
    monkeypatch.chdir(tmp_path)
    monkeypatch.chdir(Path("project").rename("moved"))
    assert (cli(same, server.flags).status, len(server.asked), the_run().is_dir()) == (status, calls, True)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_path_that_is_not_utf_8_is_stored(cli):
    folder = Path(os.fsdecode(b"caf\xe9"))
    folder.mkdir()
    (folder / "a.txt").write_text(" ".join(f"On day {n} there was rain." for n in range(300)), encoding="utf-8")
    assert cli("build", "needle", "--filler", folder, "--lengths", 400, "--samples", 1).status == 0
    with Store.draft(Path("run")) as store:
        store.materials.recognise({str(folder.resolve()): ["content:0"]})
        assert store.materials.paths() == {"content:0": str(folder.resolve())}
