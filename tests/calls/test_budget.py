from collections import Counter

import pytest

import longreach


def test_a_token_budget_holds_across_resumes_with_equal_samples(cli, standin):
    server = standin()
    command = ("run", "needle", server.flags, "--lengths", "500,2k", "--samples", 20, "--out", "run")
    for budget, again in [(12_000, command), (30_000, ("resume", "run")), (30_000, command)]:
        assert cli(*again, "--budget", budget).status == 3
        assert budget - 2700 < sum(call["tokens"] for call in server.calls) <= budget
        assert len({row["n"] for row in cli("summary", "run", "--json").json["conditions"]}) == 1
    assert cli("resume", "run").status == 3


def test_a_money_budget_holds_with_calls_in_flight(standin, tmp_path):
    server = standin()
    keys = server.keys
    keys["models"]["reader"]["price"] = {"input": 100, "output": 400}
    study = longreach.Study(task="needle", lengths="1k", samples=50, budget="2usd", concurrency=32, **keys)
    run = longreach.run(study, out=tmp_path)
    [spending] = run.summary()["spending"]
    assert 1.7 < spending["cost"] <= 2
    assert spending["prompt_tokens"] == sum(call["tokens"] for call in server.calls)
    assert run.remaining
    assert len(set(Counter(t["length"] for t in run.trials() if t["status"] == "scored").values())) == 1


def test_a_money_budget_needs_a_price(cli, standin):
    server = standin()
    refused = cli("run", "needle", server.flags, "--budget", "1usd")
    assert (refused.status, server.calls) == (2, [])
    assert "price" in refused.err


def test_a_dry_run_counts_what_is_missing_and_sends_nothing(cli, standin, tmp_path):
    server = standin()
    command = ("run", "needle", server.flags, "--lengths", "2k", "--out", "run")
    _, _, calls, tokens, cost, _ = cli(*command, "--samples", 10, "--dry-run").out.splitlines()[1].split()
    assert (calls, cost, server.calls, list(tmp_path.iterdir())) == ("20", "unknown", [], [])
    cli(*command, "--samples", 10)
    assert int(tokens.replace(",", "")) == pytest.approx(sum(call["tokens"] for call in server.asked), rel=0.01)
    assert cli(*command, "--samples", 12, "--dry-run").out.splitlines()[1].split()[2] == "4"


def test_earlier_calls_of_unknown_cost_count_in_a_money_budget(standin, tmp_path):
    server = standin(usage=False)
    keys = server.keys
    keys["models"]["reader"]["price"] = {"input": 100, "output": 100}
    study = longreach.Study(task="needle", lengths="1k", samples=10, **keys)
    longreach.run(study, out=tmp_path)
    longreach.run(study.with_(samples=50, budget="2usd"), out=tmp_path, reuse=True)
    assert 1.1 < sum(call["tokens"] for call in server.calls) * 100 / 1e6 <= 2
