"""A user's function finds what it finds in their script: its thread, its event loop, its arguments and its folder."""

import asyncio
import contextvars
import os
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from collections import Counter
from pathlib import Path

import pytest

import longreach

#: Everything in `check` works in `python app.py`.
APP = """\
import argparse, asyncio, contextvars, os, pathlib, signal, sqlite3, threading
import aiohttp
import joblib  # The neighbour, and not the library of that name.

os.chdir(pathlib.Path(__file__).parent)
argparse.ArgumentParser().parse_args()
database = sqlite3.connect(":memory:")
local, tenant = threading.local(), contextvars.ContextVar("tenant")
local.name = "mine"
tenant.set("mine")

async def connect():
    return aiohttp.ClientSession()

session = asyncio.get_event_loop().run_until_complete(connect())

async def fetch():
    async with session.get(os.environ["SERVICE"] + "/models") as response:
        assert response.status == 200

def check():
    argparse.ArgumentParser().parse_args()
    database.execute("SELECT 1")
    signal.signal(signal.SIGINT, signal.getsignal(signal.SIGINT))
    assert local.name == tenant.get() == joblib.OWNER == pathlib.Path("owner.txt").read_text()

def check_plain():
    check()
    asyncio.get_event_loop().run_until_complete(fetch())
    asyncio.run(asyncio.sleep(0))

def answer(messages):
    check_plain()
    return "So it is."

async def answer_later(messages):
    check()
    await fetch()
    return "So it is."

def search(question, chunks):
    check_plain()
    return chunks

def compact(history, max_tokens):
    check_plain()
    return history[-2:]

async def compact_later(history):
    check()
    await fetch()
    return history[-2:]
"""
MODELS = ["--model", "py/code/app.py:answer", "--model", "py/code/app.py:answer_later"]
COMPACTORS = ["--strategy", "code/app.py:compact", "--strategy", "code/app.py:compact_later"]
SMALL = {"lengths": "0", "samples": 4, "judge": "contains"}


def statuses(run):
    return Counter(trial["status"] for trial in run.trials())


@pytest.fixture
def app(firms, standin, monkeypatch):
    Path("code").mkdir()
    for name, text in {"app.py": APP, "joblib.py": "OWNER = 'mine'", "owner.txt": "mine"}.items():
        Path("code", name).write_text(text)
    monkeypatch.setenv("SERVICE", standin().url)


@pytest.mark.parametrize(
    "command",
    [
        ["run", "chat-recall", *MODELS, *COMPACTORS, "--lengths", "2k", "--samples", "2"],
        ["reach", "needle", *MODELS, "--retriever", "code/app.py:search"],
    ],
)
def test_from_the_command_line(app, command):
    start = [sys.executable, "-c", "from longreach.cli.main import main; main()"]
    done = subprocess.run([*start, *command, "--out", "run"], capture_output=True, text=True, timeout=200, check=False)
    assert done.returncode == 0, done.stderr
    assert set(statuses(longreach.load("run"))) == {"scored"}


NOTEBOOK = """\
import asyncio, sqlite3, aiohttp, longreach
database, session = sqlite3.connect(":memory:"), aiohttp.ClientSession()

async def later(messages):
    database.execute("SELECT 1")
    async with session.get(URL + "/models") as response:
        return str(response.status)

def plain(messages):
    reply = asyncio.get_event_loop().run_until_complete(later(messages))
    asyncio.run(asyncio.sleep(0))
    return reply

def replies(run):
    return [trial["response"] for trial in run.trials()]

keys = {"model": [plain, later], "lengths": "0", "samples": 2}
assert replies(longreach.run("needle", out="waited", **keys)) == ["200"] * 4
assert replies(await longreach.run_async("needle", out="awaited", **keys)) == ["200"] * 4
assert longreach.ask(["A text."], "Which?", model=plain).answer == "200"
"""


def test_in_a_notebook_whose_client_is_bound_to_its_running_loop(standin, tmp_path):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    cells = [f"URL = {standin().url!r}", NOTEBOOK, "assert await later([]) == '200'\nawait session.close()"]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    nbclient.execute(notebook, cwd=str(tmp_path), timeout=200)


@pytest.mark.parametrize("awaited", [False, True])
def test_from_python_a_model_and_a_retriever_run_in_the_callers_thread_and_context(own, awaited):
    tenant, database = contextvars.ContextVar("tenant"), sqlite3.connect(":memory:")
    tenant.set("mine")

    def answer(question, context):
        return asyncio.get_event_loop().run_until_complete(asyncio.sleep(0, tenant.get()))

    def search(question, chunks):
        return (text for (text,) in database.execute("SELECT ?", chunks[:1]))

    keys = {"model": answer, "retriever": search, **SMALL, "lengths": "1k", **own}
    run = asyncio.run(longreach.run_async(**keys)) if awaited else longreach.run(**keys)
    assert {trial["response"] for trial in run.trials()} == {"mine"}
    assert longreach.ask(["A text."], "Which?", model=answer, retriever=search, strategy="retrieve").answer == "mine"


def test_the_callers_event_loop_outlasts_estimates_and_searches(own):
    loop, seen = asyncio.new_event_loop(), set()
    asyncio.set_event_loop(loop)

    async def answer(messages):
        seen.add(asyncio.get_running_loop())
        return ""

    longreach.estimate(model=answer, **SMALL, **own)
    longreach.reach(model=answer, judge="contains", **own)
    assert seen == {loop} == {asyncio.get_event_loop()}
    loop.close()


def test_calls_overlap_only_where_the_user_asks(own):
    threads, together = set(), threading.Barrier(3)

    def answer(messages):
        threads.add(threading.current_thread())
        return asyncio.get_event_loop().run_until_complete(asyncio.sleep(0, ""))

    longreach.run(model=answer, **SMALL, **own)
    assert threads == {threading.current_thread()}

    def with_two_others(messages):
        together.wait(20)
        return answer(messages)

    run = longreach.run(model=with_two_others, concurrency=3, **SMALL | {"samples": 6}, **own)
    assert statuses(run) == {"scored": 6}


def test_a_compactor_overlaps_where_the_user_asks(cli, standin):
    lines = ["import threading", "together = threading.Barrier(2)", "def compact(m): together.wait(20); return m[-2:]"]
    Path("app.py").write_text("\n".join(lines))
    flags = ["--strategy", "app.py:compact", "--lengths", "2k", "--samples", 2, "--set", "fact=value"]
    assert cli("run", "chat-recall", standin().flags, flags, "--concurrency", 4).status == 0


def test_a_function_bound_to_its_thread_is_told_to_drop_concurrency(own):
    database = sqlite3.connect(":memory:")
    run = longreach.run(model=lambda messages: str(database.execute("SELECT 1")), concurrency=4, **SMALL, **own)
    assert "Without --concurrency" in next(trial["reason"] for trial in run.trials() if trial["status"] == "error")


@pytest.mark.skipif(os.name == "nt", reason="needs signals")
@pytest.mark.parametrize("is_async", [False, True])
def test_a_hang_is_interrupted_though_the_function_catches_errors_and_sets_an_alarm(own, is_async):
    threads = []

    def plain(messages):
        threads.append(threading.current_thread())
        signal.alarm(0)
        for _ in range(2 if len(threads) == 1 else 0):
            try:
                time.sleep(60)
            except BaseException:
                continue
        return ""

    async def blocking(messages):
        return plain(messages)

    run = longreach.run(model=blocking if is_async else plain, timeout=0.5, concurrency=1, **SMALL, **own)
    assert (statuses(run), set(threads)) == ({"error": 1, "scored": 3}, {threading.current_thread()})


def test_no_waiting_call_begins_to_block_once_hangs_have_stopped_the_run(own):
    slept = []

    async def blocking(messages):
        time.sleep(20)  # noqa: ASYNC251
        slept.append(messages)

    with pytest.raises(longreach.RunStopped, match="5 times in a row"):
        longreach.run(model=blocking, timeout=0.3, **SMALL | {"samples": 30}, **own)
    assert not slept


def test_the_other_trials_go_on_beside_a_hang_that_cannot_be_interrupted(own, caplog):
    calls, others_done, runs = [], threading.Event(), []

    def answer(messages):
        calls.append(messages)
        if len(calls) == 4:
            others_done.set()
        if len(calls) == 1:
            others_done.wait(60)
        return ""

    # Only the main thread can be interrupted.
    thread = threading.Thread(target=lambda: runs.append(longreach.run(model=answer, timeout=0.5, **SMALL, **own)))
    thread.start()
    thread.join()
    assert (statuses(runs[0]), "cannot be interrupted" in caplog.text) == ({"error": 1, "scored": 3}, True)


def test_ask_from_the_command_line_and_awaited(cli, firms):
    lines = [
        "import sqlite3",
        "db = sqlite3.connect(':memory:')",
        'def answer(prompt): return str(db.execute("SELECT 7").fetchone()[0])',
    ]
    Path("app.py").write_text("\n".join(lines))
    assert cli("ask", "docs", "Which?", "--model", "py/app.py:answer").out == "7\n"
    assert asyncio.run(longreach.ask_async("docs", "Which?", model="py/app.py:answer")).answer == "7"
