"""Only the model's own, whole answer is scored, whatever a service sends in its place."""

import os
import random
from collections import Counter

import pytest

import longreach
from standin import Reader
from standin.faults import FALSE_REPLIES, FAULTS, altered, limit_of

pytestmark = pytest.mark.usefixtures("no_backoff")


def run(server, folder, reuse=False, **keys):
    keys = {"task": "needle", "lengths": "400,1500", "samples": 3, "filler": "synthetic", **server.keys, **keys}
    return longreach.run(longreach.Study(**keys), out=folder, reuse=reuse)


def statuses(run):
    return {(trial["length"], trial["status"]) for trial in run.trials()}


def right(server, call):
    return server.readers["reader"].reply(call["prompt"], 0)


MORE = {
    "an error in another language": lambda server, call: altered(server, call, "请求超时", usage={}),
    "a page of HTML": lambda server, call: altered(server, call, "<html><h1>504 Gateway Time-out</h1></html>"),
    "an error as JSON": lambda server, call: altered(server, call, '{"error": "The model is overloaded"}'),
}


@pytest.mark.parametrize("name", FALSE_REPLIES | MORE)
def test_a_false_reply_to_long_prompts_has_no_score(standin, tmp_path, name):
    fault = (FALSE_REPLIES | MORE)[name]
    server = standin(intercept=lambda call: fault(server, call) if call["tokens"] > 1000 else None)
    status = "cut_off" if name == "limit called stop" else "error"
    assert statuses(run(server, tmp_path)) == {(0, "scored"), (400, "scored"), (1500, status)}
    assert sum(call["tokens"] > 1000 for call in server.calls) <= 3 * 3


def test_an_empty_reply_is_tried_again(standin, tmp_path):
    def empty_at_first(call):
        if [earlier["prompt"] for earlier in server.calls].count(call["prompt"]) == 1 and limit_of(call) > 16:
            return FAULTS["empty"](server, call)
        return None

    server = standin(intercept=empty_at_first)
    done = run(server, tmp_path)
    assert [trial["score"] for trial in done.trials()] == [1] * 9
    assert done.summary()["spending"][0]["prompt_tokens"] == sum(call["tokens"] for call in server.calls)


def test_an_answer_that_quotes_an_error_from_the_text_is_scored(standin, tmp_path):
    answer = "Error: upstream request timed out"
    settings = {"needle": f"The log's last line is {answer}.", "question": "What is the last line?", "answer": answer}
    done = run(standin(Reader(script=lambda prompt: answer if answer in prompt else None)), tmp_path, settings=settings)
    assert {trial["score"] for trial in done.trials()} == {1}


@pytest.mark.parametrize(
    ("short", "long", "pooled"),
    [
        ({"model": "m-2026-01-05"}, {"model": "m-2026-06-01"}, False),
        ({"model": "m", "provider": "Alpha"}, {"model": "m", "provider": "Beta"}, False),
        ({"model": "m"}, {"model": "m-mini"}, False),
        ({"model": "m"}, {"model": "m-2026-06-01"}, True),
        ({"model": "/a/m.gguf"}, {"model": "/b/m.gguf"}, True),
    ],
)
def test_replies_of_another_snapshot_or_host_are_not_pooled(standin, tmp_path, short, long, pooled):
    def intercept(call):
        return altered(server, call, right(server, call), **(long if call["tokens"] > 1000 else short))

    server = standin(intercept=intercept)
    trials = [trial for trial in run(server, tmp_path).trials() if trial["length"] == 1500]
    assert {trial["status"] for trial in trials} == {"scored" if pooled else "error"}
    assert {trial["served_by"] for trial in trials} == {" via ".join(long.values())}


def test_a_later_command_keeps_to_the_snapshot_that_the_run_began_with(standin, tmp_path):
    server = standin()
    for samples, snapshot in [(1, "m-0105"), (2, "m-0601")]:
        server.intercept = lambda call, name=snapshot: altered(server, call, right(server, call), model=name)
        done = run(server, tmp_path, samples=samples, reuse=True)
    assert Counter(trial["status"] for trial in done.trials()) == {"scored": 3, "error": 3}


@pytest.mark.parametrize("usage", [False, 2, 1000])
def test_without_usable_counts_an_experiment_shows_which_lengths_arrive(standin, tmp_path, usage):
    server = standin(Reader(max_length=700), usage=usage, keeps=1400)
    done = run(server, tmp_path, lengths="1k,2k", models={}, model=server.model())
    found = {(trial["length"], trial["score"], trial["delivery_unchecked"]) for trial in done.trials()}
    assert found == {(0, 1, False), (1000, 0, False), (2000, 0, True)}
    assert all(800 < trial["prompt_tokens"] < 1200 for trial in done.trials() if trial["length"] == 1000)
    assert max(call["tokens"] for call in server.calls) < 2600
    assert sum("check code" in call["prompt"] for call in server.calls) == 2


def test_a_server_that_drops_the_middle_fails_the_experiment(standin, tmp_path):
    def middle_out(call):
        kept = call["prompt"][:2000] + call["prompt"][-1500:]
        return server.completion(call, kept[:60] + kept[1000:1300]) if call["tokens"] > 1000 else None

    server = standin(usage=False, intercept=middle_out)
    assert {t["delivery_unchecked"] for t in run(server, tmp_path).trials() if t["length"] == 1500} == {True}


@pytest.mark.parametrize("exact", [True, False], ids=["tokenizer", "estimated"])
def test_truncated_trials_are_done_again_as_far_as_the_server_is_mended(standin, tmp_path, exact):
    server = standin(keeps=1024)
    keys = {"lengths": "1500,3k"} | ({} if exact else {"models": {}, "model": server.model()})
    assert statuses(run(server, tmp_path, **keys)) == {(0, "scored"), (1500, "truncated"), (3000, "truncated")}
    before = len(server.calls)
    run(server, tmp_path, **keys)
    assert len(server.calls) == before + 1
    server.keeps = 2048
    assert statuses(run(server, tmp_path, **keys)) == {(0, "scored"), (1500, "scored"), (3000, "truncated")}
    server.keeps = None
    mended = run(server, tmp_path, **keys)
    assert [trial["score"] for trial in mended.trials()] == [1] * 9
    assert not any("drops part" in warning for warning in mended.summary()["warnings"])


def test_trials_past_the_trained_window_are_marked(standin, tmp_path):
    server = standin(window=4000)
    server.trained = 1024
    marks = {(trial["length"], trial["past_trained_window"]) for trial in run(server, tmp_path).trials()}
    assert marks == {(0, False), (400, False), (1500, True)}


def faulty(standin, reader, seed, cliff):
    """Start a server with a seeded mix of faults: some strike at random, and some every prompt above a size."""
    dice = random.Random(seed)
    passing, lasting = dice.sample(sorted(FAULTS), 3), dice.choice([None, *sorted(FAULTS)])
    above = dice.choice([1500, 3000] if cliff else [300, 700, 1500])

    def intercept(call):
        if lasting and call["tokens"] > above:
            return FAULTS[lasting](server, call)
        if limit_of(call) > 16 and dice.random() < 0.06:
            return FAULTS[dice.choice(passing)](server, call)
        return None

    keeps = dice.choice([None, 2048] if cliff else [None, 1024, 2048])
    server = standin(reader, usage=dice.choice([True, True, False, 2]), keeps=keeps, intercept=intercept)
    without_tokenizer = dice.choice([{}, {"models": {}, "model": server.model()}])
    return server, {"lengths": "400,1100,2400", "samples": 25} | without_tokenizer


SEEDS = range(int(os.environ.get("LONGREACH_TEST_SEEDS", 5)))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_perfect_reader_behind_any_faults_gets_no_upper_bound(standin, tmp_path, seed):
    server, keys = faulty(standin, Reader(), seed, cliff=False)
    done = run(server, tmp_path, **keys)
    assert all(trial["score"] != 0 or trial["delivery_unchecked"] for trial in done.trials())
    [reach] = done.summary()["reach"]
    assert (reach["high"], reach["tokens"]) == (None, None)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_real_cliff_behind_the_same_faults_is_found(standin, tmp_path, seed):
    server, keys = faulty(standin, Reader(max_length=750), seed, cliff=True)
    [reach] = run(server, tmp_path, **keys).summary()["reach"]
    assert reach["high"] == 1100
