"""A model gets one length as an instruction, and every output gives that one."""

import html
import json
import re
from pathlib import Path

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

import longreach
from longreach.core.lengths import parse_tokens
from standin import Reader
from standin.firms import make_firms, save_rows

#: Any sentence that tells the reader to do something at a length.
INSTRUCTION = re.compile(
    r"(?:keep (?:\w+ ){0,3}(?:under|below|to)|compact (?:at|before|well before)|stay (?:under|below|within)|advised:?)"
    r"(?: about| well)? ([\d,.]+[kM]?)\b",
    re.IGNORECASE,
)
OWN = ["--questions", "questions.jsonl", "--judge", "contains"]
MATERIALS = {"generated": [], "documents": ["docs", *OWN], "logs": ["--logs", "generated", "--strategy", "tail"]}


@pytest.fixture
def firms(tmp_path):
    save_rows(tmp_path / "questions.jsonl", [firm.row for firm in make_firms(tmp_path / "docs", 40)])


def plain(text):
    return " ".join(text.replace("\\", "").split())


def outputs(cli, run, ending):
    page = (Path(run) / "report.html").read_text("utf-8")
    loaded = longreach.load(run)
    return {
        "the end of the command": ending.out + ending.err,
        "the summary": cli("summary", run).out,
        "Markdown": cli("summary", run, "--markdown").out,
        "JSON": json.dumps(loaded.summary()),
        "the page": html.unescape(re.sub(r"<[^>]+>", " ", page)),
        "Python": loaded.verdict,
        "a notebook": html.unescape(re.sub(r"<[^>]+>", " ", loaded._repr_html_())),
    }


@settings(max_examples=4, suppress_health_check=[HealthCheck.function_scoped_fixture])
@example(material="generated", cliff=1800, accuracy=1.0, budgets=[150, 300])
@example(material="logs", cliff=1300, accuracy=0.9, budgets=[150, 150, 300])
@example(material="documents", cliff=None, accuracy=0.7, budgets=[20, 60])
@given(
    material=st.sampled_from(list(MATERIALS)),
    cliff=st.none() | st.integers(900, 2200),
    accuracy=st.sampled_from([0.7, 0.85, 1.0]),
    budgets=st.lists(st.integers(30, 150), min_size=2, max_size=2),
)
def test_every_instruction_is_the_advices(cli, standin, firms, tmp_path_factory, material, cliff, accuracy, budgets):
    server = standin(Reader(max_length=cliff, accuracy=lambda tokens: accuracy, uneven=True), window=3200)
    run = tmp_path_factory.mktemp("profile") / "run"
    for number, budget in enumerate(budgets):
        command = ["resume", run] if number else ["profile", MATERIALS[material], server.flags, "--out", run]
        ending = cli(*command, "--budget", f"{budget}k")
        assert ending.status == 0, ending.err
        summary = longreach.load(run).summary()
        (advice,) = summary["advice"]
        limit = advice["kind"] == "limit"
        for name, text in outputs(cli, run, ending).items():
            assert advice["answer"] in plain(text), name
            told = {parse_tokens(length.replace(",", "")) for length in INSTRUCTION.findall(plain(text))}
            assert told == ({advice["tokens"]} if limit else set()), name
        estimates = [reach["estimate"]["tokens"] for reach in summary["reach"] if reach["estimate"]]
        assert all(limit and tokens >= advice["tokens"] for tokens in estimates)
        # Each task has the one reach of its search, whatever was probed under either budget.
        assert len({reach["task"] for reach in summary["reach"]}) == len(summary["reach"])
    if cliff and accuracy == 1 and budgets[-1] >= 300:
        assert cliff / 1.3 <= advice["tokens"] <= cliff * 1.3


def test_a_model_that_is_flat_at_68_percent_is_given_no_limit(cli, standin, firms):
    server = standin(Reader(accuracy=lambda tokens: 0.68, uneven=True), window=3200)
    for seed in range(4):
        flags = ["--seed", seed, "--budget", "150k", "--out", f"run{seed}"]
        said = plain(cli("reach", "doc-qa", "--docs", "docs", OWN, server.flags, flags).out)
        assert "Keep prompts" not in said and re.search("No drop in quality|Not settled", said)
        assert "says little about work that needs the whole text" in said


@pytest.mark.parametrize("material", MATERIALS)
def test_a_bar_above_the_baseline_is_not_blamed_on_length(cli, standin, firms, material):
    server = standin(Reader(accuracy=lambda tokens: 0.7), window=3200)
    done = cli("profile", MATERIALS[material], server.flags, "--absolute", 0.99, "--budget", "120k")
    assert done.status == 0 and not INSTRUCTION.search(plain(done.out))
    assert "under the bar of 99%. - What to do: A shorter prompt would not help" in plain(done.out)


def test_a_profiles_summary_is_a_screen_or_two(cli, standin, firms):
    server = standin(Reader(max_length=1500, accuracy=lambda tokens: 0.85, uneven=True), window=3200)
    assert cli("profile", "docs", OWN, server.flags, "--budget", "400k", "--out", "run").status == 0
    summary = cli("summary", "run").out
    assert len(summary.splitlines()) < 100 and "withheld" not in summary
    assert "Length itself hurts" in summary and "(--strategy retrieve)" in plain(summary)


def test_a_blind_middle_is_named_and_its_remedy_gets_the_gain_where_the_evidence_falls(cli, standin, firms):
    server = standin(Reader(blind=(0.35, 0.65), blind_from=900), window=3200)
    cli("profile", "docs", OWN, server.flags, "--strategy", "edges", "--budget", "400k", "--out", "run")
    (advice,) = cli("summary", "run", "--json").json["advice"]
    assert (advice["causes"], advice["remedy"]) == (["depth"], "edges")
    assert 15 <= int(re.search(r"gained (\d+) points", advice["action"])[1]) <= 50
    assert {line["layout"] for line in cli("export", "run").lines} == {None, "scatter"}


def test_a_grids_verdict_counts_the_questions_asked_and_is_saved_as_markdown(cli, standin, firms):
    flags = ["--docs", "docs", OWN[0], OWN[1], "--judge", "contains", "--lengths", "500,1k", "--samples", 24]
    cli("run", "doc-qa", flags, standin(Reader(max_length=700)).flags, "--out", "run")
    saved = re.search(r'id="markdown">(.*?)</script>', Path("run/report.html").read_text("utf-8"), re.S)[1]
    assert re.search(r"Keep prompts under about \d+ tokens\..*Tested on 24 of your 40 questions", json.loads(saved))


def test_a_retrievers_fall_is_put_down_to_retrieval_and_is_no_limit_on_prompts(cli, standin, tmp_path):
    rows = [firm.row for firm in make_firms(tmp_path / "docs", 40)]
    save_rows(tmp_path / "questions.jsonl", rows)
    Path("app.py").write_text("def first(question, chunks, k):\n    return chunks[:k]\n", encoding="utf-8")
    flags = [
        "--docs",
        "docs",
        *OWN,
        "--lengths",
        "300,1500,3k",
        "--strategy",
        "retrieve:2",
        "--retriever",
        "app.py:first",
    ]
    done = cli("run", "doc-qa", flags, standin().flags, "--out", "run")
    said = plain(done.out)
    assert done.status == 0 and not INSTRUCTION.search(said), done.err
    assert re.search(r"its own prompts never pass \d+ tokens, and (\d+) of its \1 wrong answers are misses of", said)


@pytest.mark.parametrize("command", [["reach"], ["run", "--lengths", "2k"]], ids=["a search", "a grid"])
def test_a_run_that_cannot_score_its_trials_sends_no_long_prompt(cli, standin, firms, command):
    def hedge(prompt):
        """The rules cannot decide a third of its replies."""
        asked = re.search(r"Who is the auditor of (\w+)", prompt)
        return "It may be one of the firms that the text names." if asked and asked[1][0] in "BDFGH" else None

    server = standin(subject=Reader(script=hedge), judge=Reader(passes_exam=False), window=3200)
    models = ["--model", server.model("subject"), "--judge", server.model("judge"), "--tokenizer", server.tokenizer]
    done = cli(command[0], "doc-qa", command[1:], "--docs", "docs", OWN[:2], models, "--out", "run")
    assert done.status == 3
    assert max(call["tokens"] for call in server.calls) < 1000
    assert re.search("no long prompt was sent|stopped before any long prompt", plain(done.err))


def test_the_verdict_names_the_local_judge(tmp_path):
    from report.made_runs import at, make_run, rate

    make_run(tmp_path, {at(0): rate(30), at(1000): rate(30)}, notes={"local_judges": {"m": "maker/entailment"}})
    assert "a small local judge, maker/entailment," in longreach.load(tmp_path).verdict


def test_a_dry_run_promises_less_for_a_lower_baseline(cli, standin):
    said = cli("reach", "needle", standin(window=200_000).flags, "--budget", "4M", "--dry-run").out
    good, usual = (parse_tokens(length) for length in re.findall(r"no fall up to (\S+),", said))
    assert 200_000 > good > 2 * usual
