"""Whole runs against servers that misbehave."""

import asyncio
import os
import random
import re
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest
from aiohttp import web
from models.batch_services import AnthropicBatching
from models.loopback import Answer
from models.services import ALL, KEY, Said

import longreach
from standin import Reader, http_error

SMALL = ["--lengths", "600", "--samples", "10", "--out", "run"]
TRIALS = int(os.environ.get("LONGREACH_TEST_TRIALS", 240))


def outcomes(cli, run):
    fields = ("problem", "length", "status", "score", "response", "prompt_tokens")
    return [tuple(trial[field] for field in fields) for trial in cli("export", run).lines]


def test_faults_and_kills_leave_the_scores_of_a_clean_run(cli, standin):
    reader = Reader(accuracy=lambda tokens: 1 - tokens / 1000)
    grid = ["--lengths", "250,350,450", "--samples", str(TRIALS // 4), "--concurrency", "16"]
    assert cli("run", "needle", standin(reader).flags, grid, "--out", "clean").status == 0

    dice, answered, kills = random.Random(0), Counter(), [TRIALS * 0.75, TRIALS * 0.45, TRIALS * 0.2]
    faults = [
        lambda call: http_error(500),
        lambda call: http_error(502, "<html>"),
        lambda call: http_error(429, headers={"retry-after-ms": "2"}),
        lambda call: http_error(529, "Overloaded", headers={"retry-after-ms": "2"}),
        lambda call: web.Response(text='{"choices": [{"message": {"content": "Ans', content_type="application/json"),
        lambda call: web.Response(
            text='data: {"choices": [{"delta": {"content": "1"}}]}\n\n', content_type="text/event-stream"
        ),
        lambda call: server.completion(call, "Answer: 1", finish="abort"),
    ]

    def intercept(call):
        if dice.random() < 0.3:
            return dice.choice(faults)(call)
        answered[call["prompt"]] += 1
        if kills and len(answered) >= kills[-1]:
            kills.pop()
            process.kill()
        return None

    server = standin(reader, intercept=intercept)
    # The real command, but for the pauses between attempts.
    program = "import longreach.models.retrying as r, longreach.cli.main as m; r.backoff = lambda n: 0; m.main()"
    command = [sys.executable, "-c", program, "run", "needle", *server.flags, *grid, "--out", "faulty"]
    statuses = []
    while 0 not in statuses and len(statuses) < 7:
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        statuses.append(process.wait(600))

    assert (kills, statuses[-1]) == ([], 0)
    assert sum(status not in (0, 3) for status in statuses) == 3
    clean = outcomes(cli, "clean")
    assert Counter(status for _, _, status, *_ in clean) == {"scored": TRIALS}
    assert 0.5 < sum(score for _, _, _, score, *_ in clean) / TRIALS < 0.9
    assert outcomes(cli, "faulty") == clean
    assert answered.total() - len(answered) <= 3 * 16, "only what was in flight at a kill is asked again"


@pytest.mark.parametrize("tokenizer", [True, False], ids=["tokenizer", "estimated"])
def test_the_estimate_of_input_cost_is_close_or_called_a_guess(cli, standin, tokenizer):
    server = standin()
    known = f"tokenizer = '{server.tokenizer}'" if tokenizer else ""
    Path("longreach.toml").write_text(
        f"[models.m]\nmodel = '{server.model()}'\npriced_as = 'openai/gpt-4o'\n{known}", encoding="utf-8"
    )
    command = ["run", "needle", "--model", "m", "--lengths", "1k,4k", "--samples", "12", "--filler", "python-manual"]
    command += ["--strategy", "direct", "--strategy", "medoid:3:stop=never", "--out", "run"]
    estimate = cli(*command, "--dry-run")
    assert not server.calls
    assert cli(*command).status == 0
    billed = sum(call["tokens"] for call in server.calls) * 2.5 / 1e6
    assert float(re.search(r"\$([\d.]+)", estimate.out)[1]) == pytest.approx(billed, rel=0.03 if tokenizer else 0.1)
    assert ("a guess" in estimate.err) != tokenizer


@pytest.mark.parametrize("kind", {kind.provider: kind for kind in ALL}.values(), ids=lambda kind: kind.provider)
def test_no_key_is_left_after_a_run_with_failures(cli, kind, monkeypatch, caplog, no_backoff):
    monkeypatch.setenv(kind.key_variable, KEY)
    Path("study.toml").write_text('task = "needle"\nretries = 1\nconcurrency = 1', encoding="utf-8")
    with kind() as service:
        echo = f"Rejected: Bearer {KEY} at /v1?key={KEY}"
        faults = [service.error(status, echo) for status in (401, 400, 500, 500, 413, 429)]
        faults += [Answer(echo.encode(), 502), Said(echo, echo, model=KEY, usage=False), Said(finish=KEY)]
        service.others = dict
        service.default = lambda seen: faults.pop() if service.limit(seen.body) != 16 else Said(usage=False)
        outputs = [cli("run", "study.toml", "--model", f"{kind.provider}/m@{service.url}", SMALL)]
    assert (outputs[0].status, faults) == (3, [])
    assert kind.key_variable in outputs[0].err
    outputs += [cli(*command) for command in (("summary", "run"), ("export", "run", "--prompts"), ("show", "run", 2))]
    assert "[key]" in outputs[2].out
    files = [path.read_bytes() for path in Path("run").rglob("*") if path.is_file()]
    assert len(files) >= 2
    assert not any(KEY.encode() in content for content in files)
    assert KEY not in repr(outputs) + caplog.text


@pytest.mark.parametrize(("status", "code"), [(401, "invalid_api_key"), (429, "insufficient_quota")])
def test_a_bad_key_or_an_empty_account_stops_the_run_at_once(cli, standin, status, code):
    server = standin(intercept=lambda call: http_error(status, "No.", code) if len(server.asked) > 5 else None)
    stopped = cli("run", "needle", server.flags, SMALL, "--concurrency", "2")
    assert stopped.status == 3
    assert len(server.asked) <= 5 + 2
    assert {status for _, _, status, *_ in outcomes(cli, "run")} == {"scored", "pending"}
    server.intercept, before = None, len(server.asked)
    assert (cli("resume", "run").status, len(server.asked) - before) == (0, 20 - 5)


def test_replies_that_are_lost_count_against_the_budget(cli, standin, no_backoff):
    half = {"text": '{"choices": [', "content_type": "application/json"}
    server = standin(intercept=lambda call: web.Response(**half) if len(server.asked) % 2 else None)
    assert cli("run", "needle", server.flags, SMALL, "--budget", "5k").status == 3
    assert 3000 < sum(call["tokens"] for call in server.calls) <= 5000


def test_retry_after_holds_back_every_call(cli, standin):
    arrivals = []

    def intercept(call):
        arrivals.append(time.monotonic())
        return http_error(429, headers={"Retry-After": "0.5"}) if len(arrivals) == 8 else None

    assert cli("run", "needle", standin(intercept=intercept).flags, SMALL, "--concurrency", "1").status == 0
    assert arrivals[8] - arrivals[7] >= 0.5


def test_concurrency_falls_when_the_server_is_overloaded_and_then_recovers(cli, standin, no_backoff):
    running, peaks, full = set(), [], asyncio.Event()

    async def intercept(call):
        if call["tokens"] < 30 or len(server.asked) < 10:  # Calibration, and a first success.
            return None
        running.add(id(call))
        peaks.append(len(running))
        number = len(peaks)
        if number > 100 and len(running) == 8:
            full.set()
        with suppress(TimeoutError):
            await asyncio.wait_for(full.wait(), 5 if 100 < number <= 108 else 0.01)
        running.discard(id(call))
        return http_error(500, "Context size has been exceeded.") if number <= 30 else None

    server = standin(intercept=intercept)
    assert cli("run", "needle", server.flags, "--lengths", 300, "--samples", 80, "--concurrency", 8).status == 0
    assert peaks[24:30] == [1] * 6
    assert full.is_set()


def test_a_server_that_breaks_on_long_prompts_is_blamed_and_spared(cli, standin, no_backoff):
    server = standin(intercept=lambda call: http_error(500) if call["tokens"] > 1000 else None)
    grid = ["--lengths", "600,2k", "--samples", 30, "--concurrency", 1, "--out", "run"]
    assert cli("run", "needle", server.flags, grid).status == 3
    trials = cli("export", "run").lines
    assert Counter((t["length"], t["status"]) for t in trials) == {
        (0, "scored"): 30,
        (600, "scored"): 30,
        (2000, "error"): 30,
    }
    assert all("server's limit" in trial["reason"] for trial in trials if trial["status"] == "error")
    assert sum(call["tokens"] > 1000 for call in server.calls) == 3 * 8 + 27


def test_a_counter_that_is_rate_limited_gives_the_same_prompts(cli, no_backoff):
    def run(out, faulty):
        with AnthropicBatching() as service:
            usual, dice = service.answer, random.Random(0)

            def answer(seen):
                if not seen.path.endswith("count_tokens"):
                    return usual(seen)
                if faulty and dice.random() < 0.3:
                    return service.error(429, "Slow down.")
                return Answer({"input_tokens": service.read(seen.body).prompt_tokens})

            service.answer = answer
            assert cli("run", "needle", service.flags[:2], "--lengths", "2k", "--samples", 8, "--out", out).status == 0
        return outcomes(cli, out)

    clean = run("clean", False)
    assert all(2000 - 32 <= tokens <= 2000 for _, length, *_, tokens in clean if length)
    assert run("faulty", True) == clean


def test_silence_is_an_error_and_never_a_score(cli, standin, no_backoff):
    async def intercept(call):
        await asyncio.sleep(600 if call["tokens"] > 800 else 0)

    server = standin(intercept=intercept)
    Path("longreach.toml").write_text(
        f"[models.m]\nmodel = '{server.model()}'\ntokenizer = '{server.tokenizer}'\ntimeout = 1", encoding="utf-8"
    )
    Path("study.toml").write_text('task = "needle"\nretries = 2', encoding="utf-8")
    assert cli("run", "study.toml", "--model", "m", "--lengths", "900", "--samples", 1, "--out", "run").status == 3
    (silent,) = (trial for trial in cli("export", "run").lines if trial["length"])
    assert (silent["status"], silent["score"]) == ("error", None)
    assert silent["reason"].startswith("no reply within 1 s")


@pytest.mark.parametrize("tokenizer", [True, False], ids=["tokenizer", "estimated"])
def test_a_prompt_cut_in_silence_is_voided_with_the_remedy(cli, standin, tokenizer):
    server = standin(keeps=1024)
    flags = server.flags if tokenizer else server.flags[:2]
    run = cli("run", "needle", flags, "--lengths", "900,1100,3k", "--samples", 5, "--out", "run")
    statuses = {(length, status) for _, length, status, *_ in outcomes(cli, "run")}
    assert statuses == {(0, "scored"), (900, "scored"), (1100, "truncated"), (3000, "truncated")}
    assert "Raise the server's context size" in run.err
    assert sum(call["tokens"] > 1024 for call in server.calls) <= 10 + 2


def test_another_tokenizer_is_not_truncation(cli, standin):
    server = standin(tokenizer="FacebookAI/xlm-roberta-base")
    wrong, grid = standin().tokenizer, ["--lengths", "3k", "--samples", 10, "--out", "run"]
    run = cli("run", "needle", "--model", server.model(), "--tokenizer", wrong, "--filler", "synthetic", grid)
    assert "tokenizer is not used" in run.err
    assert {status for _, _, status, *_ in outcomes(cli, "run")} == {"scored"}
    assert all(abs(tokens / 3000 - 1) <= 0.03 for _, length, *_, tokens in outcomes(cli, "run") if length)


def test_a_poor_estimate_is_not_truncation(cli, standin):
    def intercept(call):
        """This server counts the filler as a fifth less than its samples led one to expect."""
        saving = len(call["prompt"].split(" word1 ")[0].removesuffix("\nword0")) // 20 * (call["tokens"] > 2000)
        return server.completion(call, "Answer: 1", tokens=call["tokens"] - saving)

    server = standin(intercept=intercept)
    assert (
        cli("run", "needle", "--model", server.model(), "--lengths", "3k", "--samples", 3, "--out", "run").status == 0
    )
    found = [(status, tokens < 2600) for _, length, status, *_, tokens in outcomes(cli, "run") if length]
    assert found == [("scored", True)] * 3


def test_cached_tokens_left_out_of_the_count_are_not_truncation(cli, standin):
    def intercept(call):
        repeated = [earlier["prompt"] for earlier in server.calls].count(call["prompt"]) > 1
        reply = server.readers["reader"].reply(call["prompt"], call["tokens"])
        return server.completion(call, reply, tokens=1) if repeated else None

    server = standin(intercept=intercept)
    run = cli("run", "needle", server.flags, SMALL, "--strategy", "resample:3:stop=never")
    assert "leaves cached tokens out" in run.err
    assert {status for _, _, status, *_ in outcomes(cli, "run")} == {"scored"}


def test_prompts_that_may_not_have_arrived_are_flagged_in_every_summary(cli, standin):
    assert "unchecked" in cli("run", "needle", standin(usage=False, keeps=512).flags, SMALL).err
    later = cli("summary", "run")
    assert "unchecked" in later.out + later.err


def test_a_prompt_that_kills_the_server_goes_last_after_a_restart(cli, standin, no_backoff):
    dead = []

    def intercept(call):
        dead.extend([True] * (call["tokens"] > 1200))
        return http_error(502) if dead else None

    server = standin(intercept=intercept)
    grid = ["--lengths", "400,800,1500", "--samples", 8, "--filler", "synthetic", "--out", "run"]
    assert cli("run", "needle", server.flags, grid).status == 3
    dead.clear()
    assert cli("resume", "run").status == 3
    assert Counter(length for _, length, status, *_ in outcomes(cli, "run") if status == "scored") == {
        0: 8,
        400: 8,
        800: 8,
    }


def test_a_stop_for_money_is_told_while_other_calls_are_still_in_flight(standin, tmp_path, caplog):
    told_in_time = []

    async def intercept(call):
        if len(server.asked) == 3:
            return http_error(429, "No credit.", "insufficient_quota")
        if len(server.asked) == 2:
            for _ in range(500):
                if "No credit" not in caplog.text:
                    await asyncio.sleep(0.01)
            told_in_time.append("No credit" in caplog.text)
        return None

    server = standin(intercept=intercept)
    study = longreach.Study(task="needle", lengths=0, samples=3, **server.keys)
    with caplog.at_level("INFO", "longreach"), pytest.raises(longreach.RunStopped):
        longreach.run(study, out=tmp_path)
    assert told_in_time == [True]


def test_a_refused_parameter_is_left_out_by_the_next_command(cli, standin):
    refusal = "Unsupported parameter: 'temperature'"
    server = standin(intercept=lambda call: http_error(400, refusal) if "temperature" in call else None)
    for samples in (1, 2):
        assert cli("run", "needle", server.flags, "--lengths", 0, "--samples", samples, "--reuse").status == 0
    assert sum("temperature" in call for call in server.calls) == 1
