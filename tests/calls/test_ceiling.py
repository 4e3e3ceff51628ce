"""The budget is a ceiling on all that a service may bill."""

import asyncio
import json
import os
import random
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest
from aiohttp import web
from models.billing import AnthropicBilling, OpenAIBilling
from models.loopback import Answer, Loopback

import longreach
from standin import Reader, http_error

pytestmark = pytest.mark.usefixtures("no_backoff")

GRID = ["--lengths", "1500", "--samples", 30, "--filler", "synthetic"]


def sent(server, model=None):
    return sum(call["tokens"] for call in server.calls if model in (None, call["model"]))


def priced(server, extra=""):
    spec = f"model = {server.model()!r}\ntokenizer = {server.tokenizer!r}\nprice = {{input = 1, output = 10}}\n{extra}"
    Path("longreach.toml").write_text(f"[models.m]\n{spec}", encoding="utf-8")
    return ["--model", "m"]


def dollars(server):
    return sum(call["tokens"] + 10 * call.get("output", 0) for call in server.calls) / 1e6


@pytest.mark.parametrize("status", [500, 504, 524])
def test_a_prompt_that_a_gateway_read_before_failing_counts(cli, standin, status):
    server = standin(intercept=lambda call: http_error(status) if call["tokens"] > 1000 else None)
    stopped = cli("run", "needle", server.flags, GRID, "--budget", "20k", "--out", "run")
    assert (stopped.status, 15_000 < sent(server) <= 20_000) == (3, True)
    last = stopped.err.splitlines()[-1]
    assert last.startswith(f"The run has spent {sent(server):,} prompt tokens, of a budget of 20,000")
    assert "unanswered requests" in last


def test_a_cap_stays_until_it_is_raised(cli, standin):
    server = standin(a=Reader(), b=Reader())
    a, b = (["run", "needle", "--model", server.model(name), *GRID, "--out", "run"] for name in "ab")
    assert cli(a, "--budget", "12k").status == 3
    assert [cli(*command).status for command in (b, a, ["resume", "run"])] == [3, 3, 3]
    assert sent(server) <= 12_000
    assert cli("resume", "run", "--budget", "1M").status == 0


def test_models_do_not_share_a_default_folder(cli, standin):
    server = standin(a=Reader(), b=Reader())
    a, b = (["--model", server.model(name)] for name in "ab")
    small = ["--lengths", 1500, "--samples", 8, "--filler", "synthetic"]
    assert cli("run", "needle", a, small, "--budget", "9k").status == 3
    assert (cli("run", "needle", b, small).status, cli("run", "needle", a, small).status) == (0, 3)
    assert (sent(server, "a") <= 9000, len(list(Path("runs").iterdir()))) == (True, 2)


def test_the_default_folder_of_an_earlier_version_is_found(cli, standin):
    server = standin(a=Reader(), b=Reader())
    command = ["run", "needle", "--lengths", 0, "--samples", 2]
    cli(command, server.flags, "--out", "runs/needle-773186")
    calls = len(server.calls)
    assert (cli(command, server.flags).status, len(server.calls)) == (0, calls)
    cli(command, "--model", server.model("b"))
    assert len(list(Path("runs").iterdir())) == 2


def test_a_search_keeps_its_cap_in_place_of_the_default(cli, standin):
    server = standin()
    cli("reach", "needle", server.flags, "--budget", "12k")
    cli("reach", "needle", server.flags)
    assert sent(server) <= 12_000


@pytest.mark.parametrize("limit", [None, 16_000], ids=["billed outside the limit", "raised in params"])
def test_output_beyond_max_tokens_counts(cli, standin, limit):
    def long_winded(call):
        body = json.loads(server.completion(call, server.readers["reader"].reply(call["prompt"], 0)).text)
        call["output"] = body["usage"]["completion_tokens"] = 3000
        return web.json_response(body)

    server = standin(intercept=long_winded)
    model = priced(server, f"params = {{max_completion_tokens = {limit}}}" if limit else "")
    assert cli("run", "needle", model, GRID, "--budget", "0.80usd", "--concurrency", 32).status == 3
    assert 0.3 < dollars(server) <= 0.8


def test_a_search_is_quoted_in_dollars_that_cover_thinking(cli, standin):
    server = standin(thinks=8000, window=64_000)
    command = ["reach", "needle", *priced(server), "--max-length", "600", "--precision", "1.25"]
    quote = float(re.search(r"at most \$([\d.]+)", cli(command, "--dry-run").out)[1])
    done = cli(command)
    assert 1 < dollars(server) <= quote < 7
    assert f"spent ${dollars(server):.2f}" in done.err.splitlines()[-1]


@pytest.mark.parametrize("thinks", [0, 300])
def test_the_question_before_a_dear_run_covers_thinking(cli, standin, monkeypatch, thinks):
    questions = []
    monkeypatch.setattr("longreach.cli.estimate.can_ask", lambda: True)
    monkeypatch.setattr("longreach.cli.estimate.confirmed", lambda question: questions.append(question))
    server = standin(thinks=thinks)
    command = ["run", "needle", *priced(server), "--lengths", 0, "--samples", 70]
    assert "may add up to $5.73" in cli(command, "--dry-run").out
    assert (cli(command).status, len(questions), len(server.asked)) == ((3, 1, 0) if thinks else (0, 0, 70))


class Embeddings(Loopback):
    tokens = 0

    def answer(self, seen):
        texts = seen.body["input"]
        self.tokens += (tokens := sum(len(text) // 4 + 1 for text in texts))
        data = [{"index": n, "embedding": [1.0, len(text)]} for n, text in enumerate(texts)]
        return Answer({"data": data, "usage": {"prompt_tokens": tokens, "total_tokens": tokens}})


def test_an_embeddings_endpoint_counts(cli, standin):
    server = standin()
    with Embeddings() as endpoint:
        command = ["run", "needle", *server.flags, *GRID, "--strategy", "retrieve:by=embeddings", "--out", "run"]
        command += ["--embedder", f"openai/e@{endpoint.url}"]
        assert (" embedder " in cli(command, "--dry-run").out, endpoint.tokens) == (True, 0)
        assert cli(command, "--budget", "30k").status == 3
    assert endpoint.tokens > 3000
    assert endpoint.tokens + sent(server) <= 30_000
    spending = {row["role"]: row["prompt_tokens"] for row in cli("summary", "run", "--json").json["spending"]}
    assert spending == {"subject": sent(server), "embedder": endpoint.tokens}


def test_a_run_far_beyond_its_budget_is_refused_or_only_partly_planned(cli, standin):
    server = standin()
    refused = cli("run", "needle", server.flags, "--lengths", "100M", "--budget", "1M")
    assert (refused.status, "--budget" in refused.err, server.calls) == (2, True, [])
    stopped = cli("run", "needle", server.flags, GRID[:2], "--samples", 1_000_000, "--budget", "8k", "--out", "run")
    assert (stopped.status, "1,999,99" in stopped.err) == (3, True)
    assert 0 < longreach.load("run").remaining < 10_000


class Unruly:
    """Bills by seeded rules that no price list tells, and fails at random."""

    def __init__(self, dice):
        super().__init__()
        self.dice, self.on_bill = dice, lambda: None
        self.hidden_prompt, self.outside = dice.choice([0, 0, 700]), dice.choice([0, 0, 1500])
        self.trouble = dice.choice([0, 0.15, 0.3])

    def respond(self, body, rate):
        dice = self.dice
        fault = dice.choice(["504", "429", "lost", "empty"]) if dice.random() < self.trouble else None
        if fault == "429":
            return self.error(429, "Slow down.")
        if fault in ("504", "lost") and rate < 1:  # A request of a batch that ends in an error is not billed.
            return self.error(504, "Timeout.")
        said = self.read(body)
        output = 8 + round(self.outside * dice.uniform(0.6, 1)) * (fault not in ("504", "lost"))
        said = replace(said, prompt_tokens=said.prompt_tokens + self.hidden_prompt, output=output)
        self.charge(said, rate)
        self.on_bill()
        if fault in ("504", "lost"):
            return Answer(hang_up="before") if fault == "lost" else self.error(504, "Timeout.")
        return Answer(self.reply(body, replace(said, text="") if fault else said))


class UnrulyOpenAI(Unruly, OpenAIBilling):
    pass


class UnrulyAnthropic(Unruly, AnthropicBilling):
    pass


NEEDLES = {"task": "needle", "lengths": "400,900", "filler": "synthetic"}
SHARED_CHATS = {"task": "chat-recall", "lengths": "3k", "share_context": True}
#: A service, its model, the study, and how many times the needles' budget it gets.
SCENES = {
    "needles": (UnrulyOpenAI, "m", NEEDLES, 1),
    "shared conversations at OpenAI": (UnrulyOpenAI, "gpt-6-luna", SHARED_CHATS, 4),
    "shared conversations at Anthropic": (UnrulyAnthropic, "claude-sonnet-5-5", SHARED_CHATS, 4),
}
SEEDS = range(int(os.environ.get("LONGREACH_TEST_SEEDS", 8)))


@pytest.fixture
def quick_batches(monkeypatch):
    monkeypatch.setattr("longreach.engine.scheduling.batch_sender._POLL_SECONDS", (0.01, 0.01))
    monkeypatch.setattr("longreach.engine.scheduling.batch_sender._LISTING_SECONDS", 0)


@pytest.mark.parametrize(
    ("scene", "seed"),
    [(scene, seed) for scene in SCENES for seed in (SEEDS if scene == "needles" else SEEDS[: len(SEEDS) // 2])],
)
def test_no_mix_of_faults_kills_batches_and_billing_rules_passes_the_budget(tmp_path, quick_batches, scene, seed):
    kind, name, keys, scale = SCENES[scene]
    dice = random.Random(seed)
    money = dice.random() < 0.6

    async def command(study, service, kill_at):
        task, loop = asyncio.create_task(longreach.run_async(study, out=tmp_path)), asyncio.get_running_loop()
        service.on_bill = lambda: len(service.bills) == kill_at and loop.call_soon_threadsafe(task.cancel)
        with suppress(asyncio.CancelledError, longreach.RunStopped):
            await task
        service.on_bill = lambda: None

    with kind(dice) as service:
        budget = scale * ((0.3 if service.outside else 0.03) if money else 25_000)
        study = longreach.Study(samples=30 * (1 + scale), model="m", models={"m": service.model_table(name)}, **keys)
        study = study.with_(budget=f"{budget}usd" if money else budget)
        for kill_at in (dice.randrange(4, 10), dice.randrange(12, 20) * scale, None):
            changes = {"concurrency": dice.choice([1, 8, 32]), "batch": dice.random() < 0.4}
            asyncio.run(command(study.with_(**changes), service, kill_at))
    bills = [bill[money] for bill in service.bills]
    told = sum(row["cost" if money else "prompt_tokens"] for row in longreach.load(tmp_path).summary()["spending"])
    # Only requests that fail before any reply has shown the billing rules can cost more than was reserved.
    surprise = max(bills) if service.outside or service.hidden_prompt else 0
    assert budget * 0.15 < sum(bills) <= budget + surprise
    assert told >= sum(bills) - surprise * bool(service.trouble) - 1e-9


THREE_DEPTHS = ["--layouts", "depth:10%,depth:50%,depth:90%"]
IN_THE_SYSTEM_PROMPT = ["needle", "--filler", "synthetic", "--system", "Read this: {context}"]


@pytest.mark.parametrize(
    ("kind", "name", "flags", "cached"),
    [
        (AnthropicBilling, "claude-sonnet-5-5", ["chat-recall", *THREE_DEPTHS, "--lengths", "8k"], True),
        (AnthropicBilling, "claude-sonnet-5-5", ["chat-latest", "--strategy", "resample:3"], True),
        (AnthropicBilling, "claude-haiku-4-5", ["chat-recall", "--lengths", "3500"], False),
        (AnthropicBilling, "claude-sonnet-5-5", ["chat-recall", "--batch"], False),
        (AnthropicBilling, "claude-sonnet-5-5", IN_THE_SYSTEM_PROMPT, True),
        (OpenAIBilling, "gpt-6-luna", ["chat-tool", *THREE_DEPTHS, "--lengths", "8k"], True),
        (OpenAIBilling, "gpt-5.6", ["chat-recall", "--effort", "none"], True),
        (OpenAIBilling, "gpt-5.6", IN_THE_SYSTEM_PROMPT, True),
        (OpenAIBilling, "anthropic/claude-sonnet-5-5", ["chat-recall"], True),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else None,
)
def test_shared_contexts_are_quoted_within_a_fifth_of_the_bill(cli, quick_batches, kind, name, flags, cached):
    with kind() as service:
        service.write_alias("m", name)
        lengths = [] if "--lengths" in flags else ["--lengths", "6k"]
        command = ["run", *flags, *lengths, "--model", "m", "--share-context", "--samples", 24, "--out", "run"]
        quote, most = map(float, re.search(r"\$([\d.]+) +\$([\d.]+)", cli(command, "--dry-run").out).groups())
        assert not service.bills
        assert cli(command).status == 0
    assert quote == pytest.approx(service.input_bill, rel=0.2)
    tokens, dollars = map(sum, zip(*service.bills, strict=True))
    assert service.read_from_cache > tokens / 3 if cached else not service.read_from_cache
    assert dollars <= most
    assert sum(row["cost"] for row in longreach.load("run").summary()["spending"]) == pytest.approx(dollars)
    assert {trial["score"] for trial in cli("export", "run").lines} == {1}
