"""`longreach reach` and `longreach compare` against the stand-in."""

from pathlib import Path

import pytest

from standin import Reader, http_error
from standin.firms import make_firms, save_rows


def reach_of(cli, run="run"):
    (reach,) = cli("summary", run, "--json").json["reach"]
    return reach


def search(cli, server, *flags, out="run"):
    return cli("reach", "needle", server.flags, "--out", out, *flags)


def test_a_cliff_is_bracketed_with_fresh_problems_and_nothing_is_paid_for_twice(cli, standin):
    server = standin(Reader(max_length=900), window=4096)
    done = search(cli, server, "--precision", "1.5")
    reach = reach_of(cli)
    assert (done.status, reach["state"]) == (0, "bounded")
    assert reach["low"] <= 900 < reach["high"] <= reach["low"] * 1.5
    assert "(asked: 1.5)" in done.err
    problems = [line["problem"] for line in cli("export", "run").lines if line["length"]]
    assert len(problems) == len(set(problems))

    calls = len(server.calls)
    assert search(cli, server, "--precision", "1.5", "--min-reach", "1k").status == 1
    assert cli("resume", "run").status == 0
    assert len(server.calls) == calls


def test_a_search_shows_its_estimate_and_stops_when_that_will_do(cli, standin):
    server = standin(Reader(max_length=900), window=4096)
    done = search(cli, server)
    reach, calls = reach_of(cli), len(server.calls)
    assert reach["estimate"]["low"] <= 900 <= reach["estimate"]["high"] <= 2.1 * reach["estimate"]["low"]
    assert "falls at about" in done.err
    assert "an answer to plan by" in done.err
    assert search(cli, server, "--precision", 2, "--reuse").status == 0
    assert (reach_of(cli)["low_shown"], len(server.calls) > calls) == (True, True)


def test_a_gate_gets_the_bound_that_it_needs(cli, standin):
    assert search(cli, standin(window=2048), "--min-reach", 1500).status == 0


def test_a_stopped_search_resumes_to_the_same_trials(cli, standin):
    def trials(run):
        return sorted((line["length"], line["problem"], line["score"]) for line in cli("export", run).lines)

    server = standin(Reader(max_length=600), window=2048)
    search(cli, server, out="whole")
    stop_at = len(server.calls) + 45
    server.intercept = lambda call: http_error(401, "bad key") if len(server.calls) > stop_at else None
    assert search(cli, server).status == 3
    server.intercept = None
    assert cli("resume", "run").status == 0
    assert trials("run") == trials("whole")


@pytest.mark.parametrize("budget", ["12k", "0.012usd"])
def test_the_budget_ends_a_search_cleanly_and_a_larger_one_goes_on(cli, standin, budget):
    server = standin(Reader(max_length=1200), window=2048)
    spec = f"model = {server.model()!r}\ntokenizer = {server.tokenizer!r}\nprice = {{input = 1, output = 1}}"
    Path("longreach.toml").write_text(f"[models.m]\n{spec}", encoding="utf-8")
    done = cli("reach", "needle", "--model", "m", "--out", "run", "--budget", budget, "--precision", 2)
    assert done.status == 0
    assert "The budget ended the search" in done.err
    assert 5000 < sum(call["tokens"] for call in server.calls) <= 12_000
    assert cli("resume", "run", "--budget", "200k").status == 0
    assert reach_of(cli)["high"] <= 2 * reach_of(cli)["low"]


def test_a_server_that_drops_text_is_a_limit_and_no_reach(cli, standin):
    done = search(cli, standin(keeps=600), "--max-length", "4k", "--precision", 2)
    reach = reach_of(cli)
    assert (done.status, reach["state"], reach["low"], reach["high"]) == (0, "at_least", 500, None)
    assert reach["limit"] > 600


def test_a_task_that_the_model_cannot_do_is_given_up_at_once(cli, standin):
    server = standin(Reader(max_length=1), window=4096)
    assert search(cli, server).status == 0
    assert "too near chance" in reach_of(cli)["reason"]
    assert len(server.asked) <= 25


def test_a_model_that_is_cut_off_gets_no_reach_for_it(cli, standin):
    server = standin(window=2048)
    server.intercept = lambda call: server.completion(call, "Let me see", "length") if call["tokens"] > 900 else None
    search(cli, server, "--budget", "200k")
    assert (reach_of(cli)["low"], reach_of(cli)["high"]) == (700, None)
    assert sum(call["tokens"] for call in server.calls) < 100_000


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--precision", "1"], "1.25 or more"),
        (["--max-length", "10"], "starts at 250"),
        (["--threshold", "85"], "0.85"),
    ],
)
def test_bad_goals_are_refused_before_any_call(cli, standin, flags, words):
    server = standin()
    done = search(cli, server, flags)
    assert (done.status, server.calls) == (2, [])
    assert words in done.err


def test_a_dry_run_names_the_default_budget(cli, standin):
    server = standin()
    assert "5,000,000 prompt tokens" in search(cli, server, "--dry-run").out
    assert not server.calls


def test_a_few_questions_are_asked_again_until_a_length_is_shown_to_hold_for_them(cli, standin, tmp_path):
    firms = make_firms(tmp_path / "docs")
    save_rows(tmp_path / "few.jsonl", [firm.row for firm in firms[:3]])
    server = standin(Reader(max_length=600), window=2048)
    flags = ["--docs", "docs", "--questions", "few.jsonl", "--judge", "contains", "--precision", 2]
    done = cli("reach", "doc-qa", server.flags, flags, "--out", "run")
    reach = reach_of(cli)
    assert (done.status, reach["questions"], reach["low_shown"], reach["general"]["low_shown"]) == (0, 3, True, False)
    assert reach["low"] <= 600 < reach["high"] <= 2 * reach["low"]
    assert "independent problems" not in done.err
    assert "for these 3 questions, scores fall under the bar at about" in " ".join(done.out.split())
    assert "For other questions and documents like these" in Path("run/report.html").read_text("utf-8")
    baselines = [line for line in cli("export", "run", "--prompts").lines if not line["length"]]
    prompts = [line["messages"][-1]["content"] for line in baselines]
    assert len(set(prompts)) > 0.95 * len(prompts) > 24
    assert max(line["prompt_tokens"] for line in baselines) < 40 + max(line["prompt_tokens"] for line in baselines[:3])


def test_a_gate_keeps_the_threshold_of_the_search(cli, standin):
    cli("reach", "needle", standin().flags, "--threshold", 0.6, "--max-length", 500, "--budget", "30k", "--out", "run")
    for flags, threshold in [(["--min-reach", "300"], 0.6), (["--threshold", "0.85"], 0.85)]:
        assert [row["threshold"] for row in cli("summary", "run", "--json", flags).json["reach"]] == [threshold]


def test_each_model_that_is_searched_alone_has_its_own_run_and_budget(cli, standin):
    server = standin(near=Reader(max_length=400), far=Reader(max_length=900), window=4096)

    def alone(name, *flags):
        return cli("reach", "needle", "--model", server.model(name), "--tokenizer", server.tokenizer, *flags)

    assert alone("near", "--budget", "9k").status == alone("far", "--budget", "9k").status == 0
    runs = sorted(Path("runs").iterdir())
    assert [{line["model"] for line in cli("export", run).lines} for run in runs] == [{"openai/far"}, {"openai/near"}]
    assert "name that model too" in alone("near", "--out", runs[0]).err
