"""`profile --logs` finds weaknesses that were planted, and none in a sound reader."""

import re
from dataclasses import asdict

import pytest
from report.made_runs import at, make_run, rate

import longreach
from longreach.store.conversations import Agent
from longreach.store.packing import to_fields
from longreach.store.profiles import Profile
from longreach.store.searches import SearchRecord
from standin import Reader
from standin.solvers import solve


@pytest.fixture
def verdict(cli, standin):
    def profile(reader, *strategies, budget="700k"):
        server = standin(reader)
        flags = [flag for name in strategies for flag in ("--strategy", name)]
        done = cli("profile", "--logs", "generated", server.flags, flags, "--max-length", "3k", "--budget", budget)
        assert done.status == 0, done.err
        return " ".join(done.out.split())

    return profile


def test_a_reader_that_forgets_gets_a_threshold(verdict):
    said = verdict(Reader(max_length=1_700), "tail")
    low, high = (
        float(n.replace(",", "").replace("k", "e3")) for n in re.search(r"likely (\S+) to ([\d.,k]+)", said).groups()
    )
    assert (
        "Compact at about" in said
        and low <= 1_700 <= high
        and " go first." not in said.replace("shown to go first.", "")
    )


def test_rules_that_go_first_and_a_summariser_that_loses_numbers_are_named(verdict):
    def script(prompt):
        if prompt.endswith("Summary:"):
            return re.sub(r"\d{6}", "some number", solve(prompt).reply)
        return solve(prompt).wrong if "Write a one-sentence" in prompt[-99:] and len(prompt) > 3_500 else None

    said = verdict(Reader(script=script), "summary")
    assert "Early rules go first." in said and "mostly loses exact values" in said, said


def test_a_sound_reader_has_no_weakness(verdict):
    said = verdict(Reader(), "summary")
    assert "No need to compact was seen" in said and "keeps 100% of" in said
    assert not any(words in said for words in ("Compact at", "Compact before", " go first", "mostly loses"))


def test_facts_in_tool_results_are_named_where_only_they_fail(verdict):
    def miss_tool_results(prompt):
        solution = solve(prompt)
        speakers = [re.findall("User: |Assistant: |Tool result: ", prompt[:at]) for at in getattr(solution, "used", ())]
        return solution.wrong if len(prompt) > 3_500 and any(s[-1:] == ["Tool result: "] for s in speakers) else None

    said = verdict(Reader(script=miss_tool_results), "tail", budget="1M")
    assert "Facts in tool results go first." in said and "Tool calls go first" not in said, said


def on_logs(folder, outcomes, agent):
    searches = [SearchRecord(c.axes, "precision") for c in outcomes if c.length]
    notes = {
        "job": {"kind": "profile"},
        "profiles": to_fields(list[Profile], [Profile("m")]),
        "searches": to_fields(list[SearchRecord], searches),
        "agents": {"m": agent and asdict(agent)},
        "models": {"m": {"window": 200_000}},
    }
    return " ".join(longreach.load(make_run(folder, outcomes, notes=notes)).summary()["recommendation"])


@pytest.mark.parametrize(
    ("agent", "words"),
    [
        (Agent("Claude Code", 1_000, 21_000), ["about 90k tokens", "80k to 100k", "autoCompactWindow to 123000"]),
        (Agent("Codex", 6_000, 16_000), ["about 80k tokens", "model_auto_compact_token_limit = 80000"]),
        (Agent("pi", 1_000, 1_500), ["about 70k tokens", "reserveTokens to 130000"]),
        (Agent("ShareGPT", 1_000, None), ["about 70k tokens", "record no usage"]),
    ],
)
def test_the_threshold_is_in_the_agents_own_tokens(tmp_path, agent, words):
    rights = {0: 30, 60_000: 30, 80_000: 0}
    said = on_logs(tmp_path, {at(n, task="chat-rule"): rate(right) for n, right in rights.items()}, agent)
    assert all(part in said for part in words), said


def test_an_all_clear_names_the_tasks_that_it_covers(tmp_path):
    rights = {"chat-rule": 1, "chat-latest": 30}
    said = on_logs(tmp_path, {at(n, task=task): rate(right) for task, right in rights.items() for n in (0, 8000)}, None)
    assert "Tested on generated conversations, for changed values only." in said
