"""`--batch`: the same results at half the price, and no call paid for twice."""

import json
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path

import pytest
from models.batch_services import AnthropicBatching, OpenAIBatching
from models.loopback import Answer

from longreach.models.batches import BATCH_PROVIDERS
from standin import Reader
from standin.firms import fair_judge, make_firms, save_rows

GRID = ["--lengths", "500,900", "--samples", "6"]
TRIALS = 18


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch, no_backoff):
    monkeypatch.setattr("longreach.engine.scheduling.batch_sender._POLL_SECONDS", (0.01, 0.01))
    monkeypatch.setattr("longreach.engine.scheduling.batch_sender._LISTING_SECONDS", 0)


@pytest.fixture(params=[OpenAIBatching, AnthropicBatching], ids=lambda kind: kind.provider)
def service(request):
    with request.param() as server:
        yield server


@pytest.fixture
def batched(cli, service):
    """Runs the grid in batches, on a model that costs a dollar for a million tokens."""
    Path("longreach.toml").write_text(
        f"[models.m]\nmodel = '{service.flags[1]}'\ntokenizer = '{service.flags[3]}'\n"
        "price = {input = 1, output = 1}",
        encoding="utf-8",
    )
    return lambda *more, how=("--batch", "--out", "run"): cli("run", "needle", "--model", "m", GRID, *how, *more)


def results(cli, run="run"):
    return [(t["problem"], t["length"], t["strategy"], t["status"], t["score"]) for t in cli("export", run).lines]


def assert_right(cli):
    """The reader fails above 700 tokens, and every problem has its own answer."""
    found = results(cli)
    assert len(found) == TRIALS
    assert all(status == "scored" and score == (length < 700) for _, length, _, status, score in found)


def times_sent(service):
    return Counter(Counter(json.dumps(body["messages"]) for body in service.batched).values())


def test_batches_give_the_direct_results_at_half_the_price(cli, service, batched):
    strategies = ("--strategy", "direct", "--strategy", "quote")
    assert batched(*strategies).status == 0
    assert all(service.limit(call.body) == 16 for call in service.calls), "only calibration is sent directly"
    assert len(service.batches) == 2, "the second round of `quote` needs the first"
    assert batched(*strategies, how=("--out", "direct")).status == 0
    assert results(cli) == results(cli, "direct")
    half, full = (sum(trial["cost"] for trial in cli("export", run).lines) for run in ("run", "direct"))
    assert half == pytest.approx(full / 2)
    assert (batched(*strategies).status, len(service.batches)) == (0, 2)


def test_batches_are_split_by_bytes(cli, service, batched, monkeypatch):
    monkeypatch.setattr(BATCH_PROVIDERS[service.provider], "max_bytes", 9000)
    assert batched().status == 0
    assert len(service.batches) > 2
    assert max(batch.size for batch in service.batches.values()) <= 9000 + len('{"requests":[]}')
    assert times_sent(service) == {1: TRIALS}
    assert_right(cli)


def test_only_the_gaps_are_sent_again(cli, service, batched):
    faults = ["expire", service.error(500, "Oops."), service.error(429, "Slow down.", "rate_limit_error")]
    service.fault = lambda body: faults.pop() if faults else None
    assert batched().status == 0
    assert [len(batch.requests) for batch in service.batches.values()] == [TRIALS, 3]
    assert_right(cli)


def test_a_call_that_never_comes_back_ends_as_an_error(cli, service, batched):
    service.fault = lambda body: "expire" if service.read(body).prompt_tokens > 700 else None
    assert batched().status == 3
    assert times_sent(service) == {1: 12, 4: 6}
    assert Counter(status for *_, status, _ in results(cli)) == {"scored": 12, "error": 6}
    service.fault = lambda body: None
    assert cli("resume", "run").status == 0
    assert_right(cli)


def test_an_overflow_in_a_batch_is_not_sent_again(cli, service, batched):
    overflow = service.error(400, *service.overflows[0])
    service.fault = lambda body: overflow if service.read(body).prompt_tokens > 700 else None
    assert batched("--thinking-tokens", 0).status == 0
    assert len(service.batches) == 1
    assert Counter(status for *_, status, _ in results(cli)) == {"scored": 12, "overflow": 6}


@pytest.mark.parametrize("answer", [Answer(hang_up="before"), Answer(b"Bad gateway", 502)], ids=["silence", "502"])
def test_a_batch_whose_receipt_is_lost_is_found_among_others(cli, service, batched, answer):
    def taken(batch):
        service.taken = lambda batch: None
        service.take({f"theirs-{n}": body for n, body in enumerate(batch.requests.values())}, 0)
        return answer

    service.taken = taken
    assert batched().status == 0
    assert len(service.batches) == 2
    assert_right(cli)


def test_a_batch_that_never_arrived_is_sent_again(cli, service, batched):
    service.special[service.submissions] = [service.error(429, "Slow down."), service.error(500, "Oops.")]
    assert batched().status == 0
    assert times_sent(service) == {1: TRIALS}


def test_a_kill_between_sending_and_recording_sends_nothing_twice(cli, service, batched):
    dead = threading.Event()
    command = [sys.executable, "-m", "longreach", "run", "needle", "--model", "m", *GRID, "--batch", "--out", "run"]
    service.taken = lambda batch: (process.kill(), process.wait(), dead.set())[-1]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        assert dead.wait(120)
    assert cli("resume", "run").status == 0
    assert len(service.batches) == 1
    assert_right(cli)


def test_a_run_that_was_left_collects_its_batch_even_without_the_flag(cli, service, batched):
    service.special[f"{service.submissions}/batch_0"] = [service.error(401, "Bad key.")]
    assert batched().status == 3
    direct = len(service.calls)
    assert batched(how=("--out", "run")).status == 0
    assert (len(service.batches), len(service.calls)) == (1, direct)
    assert_right(cli)


def test_a_batch_that_the_service_lost_is_given_up_only_when_asked(cli, service, batched):
    service.taken = lambda batch: service.batches.clear()
    assert "without --batch" in batched().err
    assert "given up" in batched(how=("--out", "run")).err
    assert batched(how=("--out", "run")).status == 0
    assert_right(cli)


def test_an_empty_account_or_a_cancelled_batch_stops_the_run(cli, service, batched):
    service.special[service.submissions] = [service.error(400, "Your credit balance is too low.")]
    stopped = batched()
    assert (stopped.status, "credit" in stopped.err, service.batches) == (3, True, {})

    service.taken = lambda batch: (setattr(batch, "fate", "cancelled"), batch.answers.popitem(), None)[-1]
    stopped = batched()
    assert (stopped.status, "cancelled" in stopped.err, len(service.batches)) == (3, True, 1)

    service.taken = lambda batch: None
    assert cli("resume", "run").status == 0
    assert times_sent(service) == {1: TRIALS - 1, 2: 1}


def test_the_budget_holds_with_equal_samples_across_resumes(cli, service, batched):
    def spent():
        bodies = [*service.batched, *(call.body for call in service.calls)]
        return sum(service.read(body).prompt_tokens for body in bodies)

    service.special[f"{service.submissions}/batch_0"] = [service.error(401, "Bad key.")]
    for _ in range(2):
        assert batched("--budget", "6k").status == 3
        assert 4400 < spent() <= 6000
    (samples,) = set(Counter(length for _, length, _, status, _ in results(cli) if status == "scored").values())
    assert samples * 3 == len(service.batched)
    assert cli("resume", "run", "--budget", "1M").status == 0
    assert times_sent(service) == {1: TRIALS}


@pytest.mark.parametrize("service", [OpenAIBatching], indirect=True)
def test_a_full_queue_is_fed_a_part_at_a_time(cli, service, batched):
    def taken(batch):
        tokens = sum(service.read(body).prompt_tokens for body in batch.requests.values())
        batch.fate = "token_limit_exceeded" if tokens > 3000 else ""

    service.taken = taken
    assert batched().status == 0
    assert sum(len(batch.requests) for batch in service.batches.values() if not batch.fate) == TRIALS
    assert_right(cli)


@pytest.mark.parametrize("service", [OpenAIBatching], indirect=True)
def test_a_parameter_refused_in_a_batch_is_dropped(cli, service, batched):
    service.fault = lambda body: (
        service.error(400, "Unsupported parameter: 'temperature'") if "temperature" in body else None
    )
    assert "takes no temperature" in batched().err
    assert_right(cli)


def test_a_provider_without_batches_is_refused_before_any_connection(cli):
    refused = cli("run", "needle", "--model", "ollama/m@http://127.0.0.1:9", "--batch")
    assert (refused.status, "--batch works with" in refused.err) == (2, True)


def test_a_judge_is_asked_in_batches_too(cli, service, batched, tmp_path):
    def hedging(prompt):  # The rules cannot decide a reply that names two people.
        return fair_judge(prompt) or Reader().reply(prompt, 0).rstrip(".") + ", or else John Smith"

    service.reader = Reader(script=hedging)
    save_rows(tmp_path / "mine.jsonl", [firm.row for firm in make_firms(tmp_path / "docs")[:3]])
    documents = ["--docs", "docs", "--questions", "mine.jsonl", "--lengths", 600]
    assert cli("run", "doc-qa", "--model", "m", "--judge", "m", documents, "--batch", "--out", "run").status == 0
    assert [(status, score) for *_, status, score in results(cli)] == [("scored", 1)] * 6
    # The baseline's reply and the longer prompt's are the same, and are judged once.
    assert (len(service.batches), len(service.batched)) == (2, 6 + 3)
    assert not any("auditor of" in json.dumps(call.body) for call in service.calls if service.limit(call.body) > 16)
