import asyncio
import csv
import io

import pytest

import longreach
from longreach.study.definition import shipped_studies
from standin import Reader

FIELDS = (
    "trial problem model task settings filler layout length strategy prompt_tokens characters positions question gold "
    "response answer status reason score metrics"
)
HOSTILE = '=cmd|"/c calc"!A1 \x1b[2J\x9b [bold]नमस्ते[/bold]\u2028'


@pytest.fixture
def hostile_run(cli, standin):
    server = standin(Reader(script=lambda prompt: HOSTILE))
    assert cli("run", "needle-chain", server.flags, "--lengths", 600, "--samples", 2, "--out", "run").status == 0


def test_export_has_the_fixed_fields_and_the_very_reply(cli, hostile_run):
    trials = cli("export", "run").lines
    assert len(trials) == 4
    assert all(set(FIELDS.split()) <= trial.keys() and trial["response"] == HOSTILE for trial in trials)


def test_csv_keeps_a_formula_as_text(cli, hostile_run):
    rows = list(csv.DictReader(io.StringIO(cli("export", "run", "--format", "csv").out)))
    assert [row["response"][:5] for row in rows] == ["'=cmd"] * 4
    assert [row["gold"] for row in rows] == [trial["gold"] for trial in cli("export", "run").lines]


def test_show_marks_the_evidence_and_sends_no_escape_code(cli, hostile_run):
    shown = cli("show", "run", 2).out
    assert shown.count("⟦The value of Needle") == 4
    assert "[bold]नमस्ते[/bold]" in shown
    assert not {"\x1b", "\x9b"} & set(shown)
    assert "1 to 4" in cli("show", "run", 5).err


@pytest.mark.parametrize(
    ("what", "name"),
    [
        ("tasks", "form=numeric|code"),
        ("fillers", "whitehead"),
        ("strategies", "direct"),
        ("studies", "paper/progressive-needles"),
    ],
)
def test_list(cli, what, name):
    assert name in cli("list", what).out


def test_a_study_file_gives_its_own_words(cli, standin, tmp_path):
    server = standin()
    server.software = "sglang"
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub" / "text.txt").write_text(" ".join(f"Crate {n} is sealed." for n in range(300)))
    study = 'task = "needle"\nfiller = "text.txt"\nprefill = true\n'
    study += 'system = "Be brief."\ntemplate = "{{x}} <{context}> {question}"'
    (tmp_path / "sub" / "study.toml").write_text(study, encoding="utf-16")
    assert cli("run", "sub/study.toml", server.flags, "--lengths", 500, "--samples", 1).status == 0
    call = max(server.asked, key=lambda call: call["tokens"])
    system, user, opening = (message["content"] for message in call["messages"])
    assert (system, user[:5], opening[:17]) == ("Be brief.", "{x} <", "The secret number")
    assert "is sealed" in user
    assert 468 <= call["tokens"] <= 500


def test_the_default_filler_changes_for_the_whole_study_and_says_so(cli, standin):
    done = cli("run", "needle", standin().flags, "--lengths", "1k,150k", "--samples", 1, "--out", "run")
    assert "synthetic" in done.err
    assert {trial["filler"] for trial in cli("export", "run").lines} == {None, "synthetic"}


def test_python_runs_inside_an_event_loop_too(standin, tmp_path):
    study = longreach.Study(task="needle", lengths=["1k"], samples=2, **standin().keys)

    async def notebook():
        longreach.run(study, out=tmp_path / "a")
        await longreach.run_async(study, out=tmp_path / "b")

    asyncio.run(notebook())
    for name in "ab":
        assert [row["score"] for row in longreach.load(tmp_path / name).summary()["conditions"]] == [1, 1]


@pytest.mark.parametrize("name", [name for name in shipped_studies() if "progressive-needles" in name])
def test_the_papers_studies_count_filler_from_its_start(cli, standin, data, name):
    data("whitehead.txt")
    done = cli("run", name, standin().flags, "--samples", 1, "--out", "run")
    assert done.status == 0, done.err
    assert "GPT-" in done.out
    trials = cli("export", "run").lines
    alone = {str(t["settings"]): t["prompt_tokens"] for t in trials if not t["length"]}
    for trial in trials:
        assert trial["score"] == 1
        assert trial["prompt_tokens"] - alone[str(trial["settings"])] == pytest.approx(
            trial["length"], rel=0.012, abs=40
        )


@pytest.mark.real_model
def test_the_demo_study_runs_on_the_real_model(cli):
    pytest.importorskip("torch")
    assert cli("run", "demo", "--lengths", 200, "--samples", 3, "--out", "run").status == 0
    baseline, longer = cli("summary", "run", "--json").json["conditions"]
    assert (baseline["score"], longer["n"]) == (1, 3)
    assert all(168 <= t["prompt_tokens"] <= 200 for t in cli("export", "run").lines if t["length"])


def test_a_server_on_this_machine_is_found_as_people_name_it(cli, standin, monkeypatch):
    server = standin()
    address = server.url.removeprefix("http://")
    monkeypatch.setattr(
        "longreach.models.providers.llamacpp.NEWER_PORT", int(address.split(":")[1].removesuffix("/v1"))
    )
    for number, model in enumerate([f"openai/reader@{address}", "llamacpp/reader"]):
        assert cli("run", "needle", "--model", model, "--lengths", 300, "--samples", 1, "--out", number).status == 0
