"""Thinking is observed, and room is made for it before a long prompt is paid for."""

from collections import Counter

import pytest

from standin import http_error
from standin.faults import HALF_A_SENTENCE, limit_of

GRID = ["--lengths", "1500", "--samples", 5, "--filler", "synthetic", "--out", "run"]


def scores(cli):
    return Counter(
        trial["score"] if trial["status"] == "scored" else trial["status"] for trial in cli("export", "run").lines
    )


def long_calls(server):
    return sum(call["tokens"] > 1000 for call in server.calls)


@pytest.mark.parametrize("thinks", [300, 12_000])
def test_a_model_that_thinks_under_any_name_gets_room_before_long_prompts(cli, standin, thinks):
    server = standin(thinks=thinks)
    done = cli("run", "needle", server.flags, GRID)
    assert (done.status, scores(cli), long_calls(server)) == (0, {1: 10}, 5)
    assert "thinks before it answers" in done.err
    before = len(server.calls)
    cli("run", "needle", server.flags, GRID[:2], "--samples", 6, GRID[4:], "--reuse")
    assert len(server.calls) == before + 2


def test_a_model_that_thinks_only_about_the_task_is_seen_at_its_first_trial(cli, standin):
    server = standin(intercept=lambda call: setattr(server, "thinks", 500 * ("secret" in call["prompt"])))
    assert (cli("run", "needle", server.flags, GRID).status, scores(cli), long_calls(server)) == (0, {1: 10}, 5)


def test_the_users_own_room_is_kept_and_a_run_of_cut_off_trials_stops(cli, standin):
    server = standin(thinks=2000)
    stopped = cli("run", "needle", server.flags, GRID, "--thinking-tokens", 500)
    assert (stopped.status, scores(cli), long_calls(server)) == (3, {"cut_off": 4, "pending": 6}, 0)
    assert "--thinking-tokens" in stopped.err
    assert max(map(limit_of, server.calls)) < 700


def test_a_model_that_never_gets_to_its_answer_stops_the_run(cli, standin):
    server = standin(intercept=lambda call: server.completion(call, HALF_A_SENTENCE, "length"))
    stopped = cli("run", "needle", server.flags, GRID)
    assert (stopped.status, "--max-tokens" in stopped.err, long_calls(server)) == (3, True, 0)


def test_a_number_in_thinking_that_the_template_opened_is_not_scored(cli, standin):
    def intercept(call):
        answer = server.readers["reader"].reply(call["prompt"], 0)
        thinking = f"Zuerst die Zahl. {answer}\n\nStimmt das? Ich lese noch einmal"
        if limit_of(call) < 200 or call["tokens"] > 1000:
            return server.completion(call, thinking, "length")
        return server.completion(call, f"{thinking}.</think>{answer}")

    server = standin(intercept=intercept)
    cli("run", "needle", server.flags, GRID)
    assert scores(cli) == {1: 5, "cut_off": 5}


def test_the_room_shrinks_to_the_output_limit_that_the_service_takes(cli, standin):
    refusal = "Invalid max_tokens value, the valid range of max_tokens is [1, 4096]"
    server = standin(thinks=300, intercept=lambda call: http_error(400, refusal) if limit_of(call) > 4096 else None)
    assert (cli("run", "needle", server.flags, GRID).status, scores(cli)) == (0, {1: 10})


def test_the_whole_window_leaves_room_for_thinking(cli, standin):
    server = standin(thinks=300, window=2000)
    for _ in range(2):
        assert cli("run", "needle", server.flags, GRID[2:], "--lengths", "100%").status == 0
    assert scores(cli) == {1: 10}
    assert all(call["tokens"] + limit_of(call) <= 2000 for call in server.calls)


def test_effort_is_a_flag(cli, standin):
    server = standin()
    cli("run", "needle", server.flags, "--lengths", 0, "--samples", 1, "--effort", "low")
    assert {call["reasoning_effort"] for call in server.calls} == {"low"}
