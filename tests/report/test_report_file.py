"""The page as a file: when it is written, what it holds and what it leaves out."""

import html
import json
import random
import re
import shlex
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from report.made_runs import FILLER, at, make_run, rate

import longreach
from longreach.core.problem import Problem
from longreach.core.text import Span, render
from longreach.report.html.page.excerpts import excerpt
from longreach.report.html.page.repeat import to_toml
from longreach.study.definition import Study
from standin import Reader
from standin.firms import make_firms, save_rows
from standin.server import http_error

FALLING = {at(0): rate(30), at(1000): rate(30), at(4000): rate(6)}


def read(path):
    return Path(path).read_text(encoding="utf-8")


def data_of(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', page, re.S)[1])


def test_a_run_ends_with_a_page_whose_recipe_repeats_it(cli, standin):
    server = standin(Reader(max_length=700))
    done = cli("run", "needle", server.flags, "--lengths", "400,900", "--samples", 4, "--seed", 5, "--out", "run")
    assert f"Report: {Path('run/report.html')}" in done.err
    command, study = map(html.unescape, re.findall(r"<pre>(.*?)</pre>", read("run/report.html"), re.S))
    Path("study.toml").write_text(study, encoding="utf-8")
    assert cli(shlex.split(command)[1:]).status == 0
    first, again = ([t["messages"] for t in cli("export", run, "--prompts").lines] for run in ("run", "runs/again"))
    assert first == again


def test_a_page_that_cannot_be_written_does_not_hide_the_results(cli, standin):
    Path("run/report.html").mkdir(parents=True)
    done = cli("run", "needle", standin().flags, "--lengths", "400", "--samples", 2, "--out", "run")
    assert done.status == 0
    assert "4 trials: all scored." in done.out
    assert "no report was written" in done.err
    assert not list(Path("run").glob(".report*"))


def test_out_never_replaces_another_kind_of_file(cli, tmp_path):
    make_run(tmp_path / "run", FALLING)
    done = cli("report", "run", "--out", "run/run.db")
    assert (done.status, done.err.count("\n")) == (2, 1)
    assert cli("report", "run", "--out", "new/page.html").out.strip() == str(Path("new/page.html"))
    assert cli("report", "nowhere").status == 2
    assert cli("report", "run", "--min-reach", "100k").status == 1
    assert longreach.load("run").report(redact=True) == Path("run/report-redacted.html")


@pytest.mark.parametrize(("first_box", "paired"), [(0, True), (100, False)])
def test_several_runs_are_never_mixed_and_are_paired_only_on_the_same_problems(cli, tmp_path, first_box, paired):
    make_run(tmp_path / "old", FALLING)
    make_run(tmp_path / "new", dict.fromkeys(FALLING, rate(30)), first_box=first_box)
    assert cli("report", "old", "new", "old").status == 0
    page = read("report.html")
    data = data_of(page)
    scores = {c["title"]: (c["score"].split()[0], data["texts"][c["run"]]) for c in data["conditions"]}
    assert len(scores) == 6
    assert scores["m [old] on needle at 4k tokens"] == ("20%", "old")
    assert scores["m [new] on needle at 4k tokens"] == ("100%", "new")
    assert ('id="models"' in page) == paired


def test_redacting_leaves_out_all_of_the_users_text(cli, standin, tmp_path):
    firms = make_firms(tmp_path / "quokka-docs", 12)
    save_rows(tmp_path / "quokka.jsonl", [firm.row | {"tags": [f"quokka-{n % 2}"]} for n, firm in enumerate(firms)])
    Path("quokka.txt").write_text(" ".join(f"The quokka number {n} sleeps." for n in range(400)), encoding="utf-8")
    server = standin(intercept=lambda c: http_error(400, "quokka", "content_filter") if c["tokens"] > 700 else None)
    needle = {"needle": "The quokka likes figs.", "question": "What does the quokka like?", "answer": "figs"}
    study = {
        "title": "Quokka title",
        "description": "Quokka description",
        "system": "You are a quokka.",
        "samples": 4,
        "lengths": ["500", "900"],
        "parts": [
            {"task": "needle", "filler": "quokka.txt", "settings": needle},
            {"task": "doc-qa", "settings": {"docs": "quokka-docs", "questions": "quokka.jsonl"}},
        ],
        "published": [{"source": "Quokka notes", "model": "quokka", "values": {"0": 0.5}}],
    }
    Path("quokka.toml").write_text(to_toml(study), encoding="utf-8")
    done = cli("run", "quokka.toml", server.flags, "--out", "quokka-run")
    assert done.status == 0, done.err
    trials = cli("export", "quokka-run").lines
    private = ["quokka", "127.0.0.1", tmp_path.name, *(t[key].lower() for t in trials for key in ("question", "gold"))]
    full = read("quokka-run/report.html").lower()
    assert all(text in full for text in private)
    assert cli("report", "quokka-run", "--redact", "--out", "out.html").status == 0
    redacted = read("out.html")
    assert [text for text in private if text in redacted.lower()] == []
    scores = [[c["score"] for c in data_of(page)["conditions"]] for page in (read("quokka-run/report.html"), redacted)]
    assert scores[0] == scores[1]


def test_redacting_keeps_longreachs_own_words_and_hides_folders_of_models(cli, tmp_path):
    study = Study.load("paper/distance-gap").model_dump(mode="json", exclude_unset=True)
    models = ("hf//home/quokka/tuned", "openai/x@http://quokka:8000/v1", "hf/Qwen/Qwen3-8B")
    outcomes = {
        at(n, "ANB", task="distance", direction="backward", model=model): rate(30)
        for model in models
        for n in (0, 1000)
    }
    notes = {"studies": [study], "job": {"kind": "profile"}, "warnings": ["quokka.pdf is scanned"]}
    page = read(
        cli("report", make_run(tmp_path / "run", outcomes, notes=notes, metrics={"f1": 1}), "--redact").out.strip()
    )
    assert "quokka" not in page
    kept = (
        "hf/Qwen/Qwen3-8B",
        "direction=backward",
        "synthetic filler",
        "<b>model 1</b>",
        "Published figures: Table 2",
    )
    assert [text for text in (*kept, study["title"]) if text not in page] == []


def test_the_page_that_ends_a_run_is_small_and_has_texts_for_every_condition(tmp_path):
    from longreach.cli.commands.summary import print_summary

    outcomes = {at(1000 * n, f"depth:{d}%"): rate(30, 40) for n in range(1, 6) for d in (0, 25, 50, 75, 100)}
    make_run(tmp_path, outcomes, reply=lambda trial: random.Random(trial.id).randbytes(2000).hex())
    print_summary(tmp_path, None, write_report=True)
    assert (tmp_path / "report.html").stat().st_size < 320_000
    for condition in data_of(read(tmp_path / "report.html"))["conditions"]:
        assert len(condition["trials"]) == 40
        assert {trial[3] for trial in condition["trials"] if len(trial) > 4} == {0, 1}


@given(st.lists(st.tuples(st.integers(0, 900), st.integers(1, 1500)), max_size=12), st.integers(0, 2000))
def test_an_excerpt_is_true_to_its_prompt(sizes, tail):
    prompt, pieces = ["Head. "], []
    for number, (filler, evidence) in enumerate(sizes):
        prompt += [Span(FILLER, number * 1000, number * 1000 + filler), chr(0x4E00 + number) * evidence]
        pieces.append(len(prompt) - 1)
    prompt.append(Span(FILLER, 0, tail))
    whole, place, marked = render(prompt), 0, set()
    for kind, part in excerpt(tuple(prompt), Problem("?", (), "gold"), pieces):
        if kind != "gap":
            assert whole.startswith(part, place)
            assert (kind != "text") == (not part.isascii())
            marked |= {part[0]} if kind != "text" else set()
        place += part if kind == "gap" else len(part)
    assert place == len(whole)
    assert len(marked) >= min(len(pieces), 8)


@pytest.mark.parametrize("pieces", [(1,), None], ids=["direct", "searched"])
def test_an_excerpt_marks_each_quotation_and_nothing_else(pieces):
    quotes = ["The fee is ten pounds.", "It is due in May."]
    document = "Opening. " * 500 + quotes[0] + " Middle." * 500 + f" {quotes[1]}" + " Closing." * 500
    stretches = excerpt(("Read.", document, "Ask."), Problem("?", (document,), "10", data={"quotes": quotes}), pieces)
    assert [part for kind, part in stretches if kind == "mark"] == quotes
    assert sum(len(part) for kind, part in stretches if kind != "gap") < 1200


@given(
    st.dictionaries(st.text(), st.text() | st.integers() | st.booleans() | st.lists(st.text(), min_size=1), min_size=1)
)
def test_any_settings_survive_as_toml(settings):
    assert tomllib.loads(to_toml({"settings": settings})) == {"settings": settings}
