"""Shared prefixes, shared contexts and fleets."""

import asyncio
import random
from collections import Counter

import pytest

import longreach
from standin import Reader

DEPTHS = [f"depth:{depth}%" for depth in (0, 25, 50, 75, 100)]


def uncached(run):
    spent = [row["spending"] for row in run.summary()["conditions"] if row["length"]]
    return sum(row["input_tokens"] - row["cached_tokens"] for row in spent)


def write_documents(folder, count):
    """Each holds one fact, in a sentence that the stand-in's `needle` solver can read."""
    from longreach.fillers.vocabulary import ADJECTIVES, NOUNS

    rng = random.Random(0)
    (folder / "docs").mkdir()
    rows = ["question,answer,document"]
    for n in range(count):
        key = f"{ADJECTIVES[n]} {NOUNS[n]}"
        sentences = [f"A {rng.choice(ADJECTIVES)} {rng.choice(NOUNS)} met a {rng.choice(NOUNS)}." for _ in range(8)]
        sentences.insert(rng.randrange(8), f"The secret number of the {key} is {7000 + n}.")
        (folder / "docs" / f"{n}.txt").write_text(" ".join(sentences))
        rows.append(f"What is the secret number of the {key}?,{7000 + n},{n}.txt")
    (folder / "questions.csv").write_text("\n".join(rows[:41]))
    return {"task": "doc-qa", "docs": folder / "docs", "questions": folder / "questions.csv", "judge": "contains"}


@pytest.mark.parametrize("task", ["needle", "doc-qa"])
def test_a_shared_context_finds_the_same_blind_spot_for_a_tenth_of_the_tokens(standin, tmp_path, task):
    server = standin(Reader(blind=(0.15, 0.37)), caches=True)
    keys = write_documents(tmp_path, 150) if task == "doc-qa" else {"task": task}
    study = longreach.Study(lengths="4k", layouts=DEPTHS, samples=40, share_context=True, **keys, **server.keys)
    run = longreach.run(study, out=tmp_path / "run")
    rows = run.summary()["conditions"]
    assert {row["layout"]: row["score"] for row in rows} == {None: 1} | {d: int(d != "depth:25%") for d in DEPTHS}
    assert [row["share_context"] for row in rows] == [False] + [True] * 5
    assert uncached(run) < 200 * 4000 / 10
    for trial in run.trials(prompts=True):
        if trial["length"]:
            prompt = trial["messages"][0]["content"]
            assert 3960 <= trial["prompt_tokens"] <= 4000
            assert prompt.count(f" is {trial['gold']}.") == 1
            assert trial["positions"][0] / 4000 == pytest.approx(int(trial["layout"][6:-1]) / 100, abs=0.11)


def test_trials_in_one_context_count_as_one_cluster(standin, tmp_path):
    widths = {}
    for share in (False, True):
        # Whether it answers depends on the start of the context alone.
        reader = Reader(script=lambda prompt: "No idea." if random.Random(prompt[:90]).random() < 0.5 else None)
        study = longreach.Study(task="needle", lengths="2k", layouts="depth:50%", samples=64, **standin(reader).keys)
        row = longreach.run(study.with_(share_context=share), out=tmp_path / str(share)).summary()["conditions"][1]
        widths[share] = row["high"] - row["low"]
    assert widths[True] > 2 * widths[False]


@pytest.mark.parametrize("task", ["needle-chain", "distance", "chat-recall", "chat-latest", "chat-tool"])
def test_problems_in_one_context_keep_their_answers_and_are_read_from_the_cache(standin, tmp_path, task):
    server = standin(caches=True)
    study = longreach.Study(task=task, lengths="20k", samples=16, share_context=True, **server.keys)
    run = longreach.run(study, out=tmp_path)
    assert {row["score"] for row in run.summary()["conditions"]} == {1}
    assert uncached(run) < 16 * 20_000 / 3


def test_problems_that_cannot_coexist_are_refused(cli, standin):
    refused = cli("run", "hard-chain", standin().flags, "--share-context")
    assert (refused.status, "cannot stand in one context" in refused.err) == (2, True)


@pytest.mark.parametrize(("keys", "share"), [({"layouts": DEPTHS}, 0.25), ({"strategy": "resample:3"}, 0.45)])
def test_the_first_of_prompts_that_start_alike_is_answered_before_the_rest(standin, tmp_path, keys, share):
    async def slowly(call):
        await asyncio.sleep(0.05)

    server = standin(caches=True, intercept=slowly)
    study = longreach.Study(task="needle", lengths="6k", samples=3, concurrency=32, **keys, **server.keys)
    assert uncached(longreach.run(study, out=tmp_path)) < (1 - share) * 6000 * (len(server.asked) - 3)


def fleet(servers, **keys):
    model = "openai/reader@" + ",".join(server.url for server in servers)
    return longreach.Study(task="needle", lengths="2k", model=model, tokenizer=servers[0].tokenizer, **keys)


def test_a_fleet_sends_each_context_to_one_server(standin, tmp_path):
    servers = [standin() for _ in range(3)]
    longreach.run(fleet(servers, samples=96, share_context=True, layouts="depth:50%"), out=tmp_path)
    starts = [{call["prompt"][:300] for call in server.asked if call["tokens"] > 1000} for server in servers]
    assert all(starts)
    assert set(Counter(start for found in starts for start in found).values()) == {1}


def test_a_dead_servers_work_moves_to_the_others(standin, tmp_path):
    gone, steady = standin(), standin()
    gone.close()
    dying = standin(intercept=lambda call: dying.drop() if len(dying.asked) > 3 else None)
    run = longreach.run(fleet([gone, dying, steady], samples=40), out=tmp_path)
    assert Counter(trial["score"] for trial in run.trials()) == {1: 80}
    assert len(steady.asked) >= 77
