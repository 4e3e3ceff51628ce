"""`profile --logs` finds weaknesses that were planted, and none in a sound reader."""

import re

import pytest

from longreach.analysis.likely import LikelyReach
from longreach.analysis.reach import Reach
from longreach.analysis.summary import summarize
from longreach.core.results import Condition
from longreach.report.data.conversations import ConversationProfile
from longreach.report.data.results import Results
from longreach.report.prose.verdicts.conversations import conversation_verdict
from longreach.store.conversations import Agent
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


@pytest.mark.parametrize(
    ("agent", "words"),
    [
        (Agent("Claude Code", 1_000, 21_000), ["about 90k tokens", "70k to 120k", "autoCompactWindow to 123000"]),
        (Agent("Codex", 6_000, 16_000), ["about 80k tokens", "model_auto_compact_token_limit = 80000"]),
        (Agent("pi", 1_000, 1_500), ["about 70k tokens", "reserveTokens to 130000"]),
        (Agent("ShareGPT", 1_000, None), ["about 70k tokens", "record no usage"]),
    ],
)
def test_the_threshold_is_in_the_agents_own_tokens(agent, words):
    estimate = LikelyReach(70_000, 50_000, 100_000)
    bounds = {"tokens": 70_000, "low": 40_000, "high": 128_000, "longest": 128_000, "low_shown": True}
    reach = Reach(Condition("m", "chat-rule", ()), "bounded", None, 0.85, estimate=estimate, **bounds)
    results = Results([], summarize([]), windows={"m": 200_000})
    said = " ".join(conversation_verdict(results, "m", ConversationProfile([reach], [], None, [], agent)).sentences())
    assert all(part in said for part in words), said


def test_an_all_clear_names_the_tasks_that_it_covers():
    sound = Reach(Condition("m", "chat-latest", ()), "at_least", None, 0.85, low=8_000, longest=8_000, low_shown=True)
    too_hard = Reach(Condition("m", "chat-rule", ()), "withheld", "It is too hard.", 0.85)
    profile = ConversationProfile([too_hard, sound], [], None, [], None)
    verdict = conversation_verdict(Results([], summarize([])), "m", profile)
    assert verdict.subject == "generated conversations, for changed values only"
