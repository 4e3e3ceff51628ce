"""Nothing is paid for twice, and unlike results are not mixed."""

import asyncio
import os
import signal
import subprocess
import sys
import threading
from collections import Counter

import pytest

import longreach
from standin import Reader, http_error

GRID = ["--lengths", "600", "--samples", "10", "--out", "run"]


def test_a_rerun_makes_only_the_calls_that_failed(cli, standin, tmp_path):
    server = standin(intercept=lambda call: http_error(500) if len(server.asked) in (2, 9, 15) else None)
    (tmp_path / "study.toml").write_text('task = "needle"\nretries = 0\nconcurrency = 1')
    command = ("run", "study.toml", server.flags, GRID)
    first = cli(*command)
    assert (first.status, len(server.asked)) == (3, 20)
    assert "longreach resume run" in first.err
    before = len(server.calls)
    assert (cli("resume", "run").status, len(server.calls)) == (0, before + 3)
    assert (cli(*command).status, cli("rescore", "run").status, len(server.calls)) == (0, 0, before + 3)


def test_more_samples_lengths_and_models_extend_a_run(standin, tmp_path):
    server = standin(a=Reader(), b=Reader())
    small = longreach.Study(task="needle", lengths=600, samples=3, **server.keys | {"model": "a"})
    longreach.run(small, out=tmp_path)
    run = longreach.run(small.with_(lengths="600,900", samples=5, model=["a", "b"]), out=tmp_path, reuse=True)
    assert len(server.asked) == len(list(run.trials())) == 2 * 3 * 5
    assert all(len({t["gold"] for t in run.trials() if t["problem"] == n}) == 1 for n in range(5))


def test_the_same_command_finds_its_folder_again(cli, standin, tmp_path):
    server = standin()
    for samples in (2, 3):
        cli("run", "needle", server.flags, "--lengths", 600, "--samples", samples, "--reuse")
    assert len(list((tmp_path / "runs").iterdir())) == 1
    assert len(server.asked) == 6


@pytest.mark.parametrize("change", [["--temperature", "0.7"], ["--seed", "1"], ["--max-tokens", "50"], ["--prefill"]])
def test_a_change_that_would_mix_results_is_refused(cli, standin, change):
    server = standin()
    cli("run", "needle", server.flags, GRID)
    calls = len(server.calls)
    again = cli("run", "needle", server.flags, GRID, change)
    assert (again.status, len(server.calls)) == (2, calls)
    assert change[0][2:].replace("-", "_") in again.err


def test_a_changed_filler_is_refused_and_its_prompts_are_kept(cli, standin, tmp_path):
    server = standin()
    notes = tmp_path / "my notes.txt"
    notes.write_text(" ".join(f"Shelf {n} is empty." for n in range(500)))
    cli("run", "needle", server.flags, GRID, "--filler", notes)
    notes.write_text(notes.read_text().replace("empty", "full"))
    assert "filler" in cli("run", "needle", server.flags, GRID, "--filler", notes).err
    notes.unlink()
    exported = [trial["messages"][0]["content"] for trial in cli("export", "run", "--prompts").lines]
    assert sorted(exported) == sorted(call["prompt"] for call in server.asked)


def test_another_server_is_refused_unless_it_has_moved(cli, standin):
    old, new = standin(), standin()
    assert cli("run", "needle", old.flags, GRID, "--budget", "4k").status == 3
    assert "base_url" in cli("run", "needle", new.flags, GRID).err
    assert cli("resume", "run", "--base-url", new.url, "--budget", "1M").status == 0
    assert len(old.asked) + len(new.asked) == 20


def test_problems_do_not_depend_on_order_concurrency_or_process(cli, standin, tmp_path):
    server = standin()
    cli("run", "needle-chain", server.flags, "--lengths", "700", "--samples", 4, "--concurrency", 1, "--out", "a")
    other = ["run", "needle-chain", *server.flags, "--lengths", "2k,700", "--samples", "6", "--out", "b"]
    subprocess.run([sys.executable, "-m", "longreach", *other], check=True, capture_output=True)
    a, b = ({(t["length"], t["problem"]): t["messages"] for t in cli("export", run, "--prompts").lines} for run in "ab")
    assert a.items() <= b.items()


@pytest.fixture
def stalled(cli, standin):
    """A run in a process of its own, with 7 calls answered and 4 in flight."""
    in_flight = threading.Event()

    async def stall(call):
        if len(server.asked) > 7:
            if len(server.asked) == 11:
                in_flight.set()
            await asyncio.sleep(600)

    server = standin(intercept=stall)
    command = [sys.executable, "-m", "longreach", "run", "needle", *server.flags, *GRID, "--concurrency", "4"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=_hear_interrupts) as process:
        assert in_flight.wait(120)
        server.intercept = None
        yield server, process
        process.kill()


def _hear_interrupts():
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell ignores them for a job in the background.


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
class TestInterruptions:
    def test_a_kill_loses_only_the_calls_in_flight(self, cli, stalled):
        server, process = stalled
        process.kill()
        process.wait()
        assert Counter(t["status"] for t in cli("export", "run").lines) == {"scored": 7, "pending": 13}
        assert cli("resume", "run").status == 0
        assert len(server.asked) == 20 + 4

    def test_ctrl_c_stops_cleanly_and_says_how_to_resume(self, cli, stalled):
        _, process = stalled
        process.send_signal(signal.SIGINT)
        errors = process.communicate(timeout=60)[1]
        assert process.returncode == 130
        assert errors.splitlines()[-1].endswith("longreach resume run")
        assert "Traceback" not in errors
        assert cli("resume", "run").status == 0

    def test_a_second_process_is_refused_and_a_reader_is_not(self, cli, stalled):
        second = cli("resume", "run")
        assert (second.status, "Another process" in second.err) == (2, True)
        assert cli("summary", "run").status == 0
