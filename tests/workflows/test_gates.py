"""`longreach compare`, `--max-drop` and `--min-reach` against the stand-in."""

import re
import shutil
from pathlib import Path

import pytest

from standin import Reader
from standin.firms import make_firms, save_rows

NEEDLE = ["needle", "--filler", "synthetic"]
GATED = ["run", *NEEDLE, "--lengths", "300", "--samples", "24", "--min-reach", "300"]


def flags_for(server, name):
    return ["--model", server.model(name), "--tokenizer", server.tokenizer]


@pytest.fixture
def ask(cli, standin, tmp_path):
    """Runs doc-qa on some of the questions about the documents in `a/docs`, or in a copy of that folder."""
    server, rows = standin(), [firm.row for firm in make_firms(tmp_path / "a" / "docs")]

    def run(out, questions, *flags, folder="a"):
        save_rows(tmp_path / folder / "set.jsonl", [rows[number] for number in questions])
        files = ["--docs", f"{folder}/docs", "--questions", f"{folder}/set.jsonl"]
        judge = [] if "--judge" in flags else ["--judge", "contains"]
        assert cli("run", "doc-qa", server.flags, files, judge, "--lengths", 700, "--out", out, *flags).status == 0

    return run


def test_two_models_of_one_run_are_compared_and_the_gates_apply_to_the_second(cli, standin):
    server = standin(old=Reader(), new=Reader(max_length=400))
    tables = (f"[models.{n}]\nmodel = {server.model(n)!r}\ntokenizer = {server.tokenizer!r}\n" for n in server.readers)
    Path("longreach.toml").write_text("".join(tables), encoding="utf-8")
    grid = ["run", *NEEDLE, "--lengths", "300,600", "--samples"]
    cli(grid, 24, "--model", "old", "--model", "new", "--out", "both")
    cli(grid, 2, "--model", "old", "--seed", "1", "--out", "other")

    done = cli("compare", "both", "--max-drop", "20%")
    assert done.status == 1
    assert "old scores 50 points above new" in done.out
    assert [line.split()[1] for line in done.out.splitlines() if line.endswith("too close to call")] == ["0", "300"]
    assert "at 600 tokens fell by 100 points" in done.err
    swapped = ["--model", "new", "--model", "old"]
    assert cli("compare", "both", swapped, "--max-drop", "20%", "--min-reach", "600").status == 0
    assert cli("compare", "both", "--min-reach", "600").status == 1

    assert "their seeds differ" in cli("compare", "both", "other", "--model", "old").err
    assert "pick one with --model" in cli("compare", "both", "other").err
    assert "give a second run" in cli("compare", "other").err
    assert "did you mean 'new'" in cli("compare", "both", "--model", "old", "--model", "nwe").err
    assert "another command" in cli("reach", "needle", "--model", "old", "--out", "both").err


def test_a_comparison_gives_one_figure_for_the_samples_needed(cli, standin):
    run = ["run", *NEEDLE, *standin().flags, "--lengths", "300,600", "--samples"]
    cli(run, 17, "--out", "few")
    plain, gated = cli("compare", "few", "few"), cli("compare", "few", "few", "--max-drop", "5%")
    figure = r"(?:About|points takes|needs) ([\d,]+)"
    assert re.findall(figure, plain.out + plain.err) == [
        str(cli("compare", "few", "few", "--json").json["overall"]["samples_needed"])
    ]
    assert re.findall(figure, gated.out + gated.err) == ["72"]
    cli(run, 72, "--out", "few", "--reuse")
    assert cli("compare", "few", "few", "--max-drop", "5%").status == 0


def test_questions_are_paired_by_content_when_their_file_is_replaced(cli, ask):
    ask("before", range(4))
    ask("replaced", range(4, 8))
    ask("edited", [5, 3, 2, 1])
    refused = cli("compare", "before", "replaced")
    assert (refused.status, refused.out) == (2, "")
    assert "share no problem" in refused.err
    assert cli("compare", "before", "replaced", "--max-drop", "50%").status == 1
    assert "the 3 problems that both have" in cli("compare", "before", "edited").out


def test_files_are_known_by_content_and_not_by_path(cli, ask):
    ask("here", range(4))
    shutil.copytree("a", "b")
    ask("there", range(4), "--seed", "1", folder="b")
    assert [row["n"] for row in cli("compare", "here", "there", "--json").json["conditions"]] == [4, 4]

    Path("a/docs/new.txt").write_text("Another document, which changes the text around every answer.", encoding="utf-8")
    ask("more", range(4))
    assert "differ in content" in cli("compare", "here", "more").err


def test_a_set_with_renamed_columns_is_compared(cli, standin, tmp_path):
    server, rows = standin(), [firm.row for firm in make_firms(tmp_path / "docs", count=3)]
    save_rows(tmp_path / "a.jsonl", rows)
    save_rows(tmp_path / "b.jsonl", [{"asked" if k == "question" else k: v for k, v in row.items()} for row in rows])
    run = ["run", "doc-qa", *server.flags, "--docs", "docs", "--judge", "contains", "--lengths", 0]
    cli(run, "--questions", "a.jsonl", "--out", "a")
    cli(run, "--questions", "b.jsonl", "--columns", "question=asked", "--out", "b")
    assert cli("compare", "a", "b", "--json").json["overall"]["n"] == 3


def test_scores_of_different_judges_are_not_compared_until_one_is_scored_again(cli, ask):
    ask("lenient", range(3))
    ask("strict", range(3), "--judge", "exact")
    assert "the judge differs (contains against exact)" in cli("compare", "lenient", "strict").err
    cli("rescore", "strict", "--judge", "contains")
    assert cli("compare", "lenient", "strict", "--json").json["overall"]["difference"] == 0


def test_a_filler_is_known_by_its_text_and_a_changed_choice_is_named(cli, standin):
    def run(out, file, word, *flags):
        Path(file).write_text(" ".join(f"The {word} number {n} stands here." for n in range(300)), encoding="utf-8")
        cli("run", "needle", server.flags, "--filler", file, "--lengths", 300, "--samples", 2, "--out", out, *flags)

    server = standin()
    run("first", "one.txt", "tree")
    run("moved", "two.txt", "tree", "--temperature", "0.5")
    run("rewritten", "one.txt", "house")
    moved = cli("compare", "first", "moved")
    assert moved.status == 0
    assert "The temperature of needle differs" in moved.err
    assert "the text of the filler differs" in cli("compare", "first", "rewritten").err


def test_max_drop_fails_on_a_collapse_in_five_samples_and_on_a_missing_length(cli, standin):
    def run(out, server, lengths):
        cli("run", NEEDLE, server.flags, "--lengths", lengths, "--samples", 5, "--out", out)

    run("before", standin(), "300,1k")
    run("collapsed", standin(Reader(max_length=200)), "300,1k")
    run("small-window", standin(window=700), "300,1k")
    run("binary", standin(), "1Ki")
    assert cli("compare", "before", "before", "--max-drop", "60%").status == 0
    assert cli("compare", "before", "collapsed", "--max-drop", "5%").status == 1
    for candidate, words in [("small-window", "no score for needle at 1k"), ("binary", "against 1Ki")]:
        done = cli("compare", "before", candidate, "--max-drop", "60%", "--json")
        assert done.status == 1
        assert words in done.json["failed_gates"][0]


def test_two_searches_are_compared_by_reach_at_the_bar_that_they_aimed_at(cli, standin):
    for out, reach in [("short", 300), ("long", 1100)]:
        server = standin(Reader(max_length=reach), window=2048)
        cli("reach", "needle", server.flags, "--threshold", 0.6, "--precision", 2, "--out", out)
    risen = cli("compare", "short", "long", "--max-drop", "5%")
    assert risen.status == 0
    assert "long has the longer reach" in risen.out
    fallen = cli("compare", "long", "short", "--max-drop", "5%", "--json")
    [pair] = fallen.json["reaches"]
    assert (fallen.status, pair["verdict"], pair["first"]["threshold"]) == (1, "first", 0.6)


@pytest.mark.parametrize(
    "command", [GATED, [*GATED, "--out", "run"], ["reach", "needle", "--max-length", "350", "--min-reach", "250"]]
)
def test_a_gate_passes_on_old_replies_only_when_asked_to(cli, standin, command):
    server = standin()
    assert cli(command, server.flags).status == 0
    server.readers["reader"] = Reader(max_length=100)
    again = cli(command, server.flags)
    assert again.status == 1
    assert "were answered for an earlier command" in again.err
    assert cli(command, server.flags, "--reuse").status == 0


def test_a_few_new_replies_do_not_vouch_for_old_ones_but_enough_do(cli, standin):
    server = standin()
    command = ["run", *NEEDLE, *server.flags, "--lengths", "300", "--min-reach", "300", "--samples"]
    assert [cli(command, samples).status for samples in (24, 26)] == [0, 2]
    for budget, status in [("4k", 0), ("15k", 1)]:
        stopped = [*command, 50, "--out", budget, "--budget"]
        assert [cli(stopped, budget).status, cli(stopped, "1M").status] == [3, status]


def test_a_gate_covers_only_the_models_and_conditions_of_its_own_command(cli, standin):
    server = standin(weak=Reader(max_length=100), blind=Reader(blind=(0.3, 0.7), blind_from=200))
    assert cli(GATED, flags_for(server, "weak"), "--out", "run").status == 1
    assert (
        cli("run", NEEDLE, flags_for(server, "blind"), GATED[4:8], "--layouts", "depth:50%", "--out", "run").status == 0
    )
    done = cli(GATED, flags_for(server, "blind"), "--layouts", "depth:0%", "--out", "run", "--reuse")
    assert done.status == 0
    assert "passes: the reach of openai/blind is at least 300 tokens" in done.err
    assert cli("summary", "run", "--min-reach", "300").status == 1


def test_a_profile_is_gated_on_its_searches_and_not_on_its_small_experiments(cli, standin):
    flags = ["--threshold", 0.5, "--max-length", "700", "--budget", "150k", "--min-reach", "500"]
    done = cli("profile", standin().flags, flags, "--out", "run")
    assert "passes: each of the 2 reaches" in done.err
    assert cli("compare", "run", "run", "--max-drop", "5%").status == 0


def test_an_empty_value_from_an_unset_variable_does_not_switch_a_gate_off(cli, standin):
    cli("run", NEEDLE, standin().flags, "--lengths", 300, "--samples", 1, "--out", "run")
    assert cli("summary", "run", "--min-reach", "").status == 2
    assert [cli("compare", "run", "run", flag, "").status for flag in ("--min-reach", "--max-drop")] == [2, 2]
