"""A user's function as the model."""

import asyncio
import os
import signal
import subprocess
import sys
import threading
from collections import Counter
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest

import longreach
from longreach import InputError, RunStopped, Study
from longreach.functions.fingerprint import fingerprint
from longreach.functions.naming import name_of
from longreach.report.data.reading import read_runs
from longreach.report.data.redaction import Redactor
from longreach.store.run import Store
from longreach.store.searches import read_searches

APP = """\
import os, pathlib, re, time

def answer(question, documents):
    name = re.search(r"auditor of (\\w+)", question)[1]
    with open("calls.txt", "a") as log:
        print(name, file=log)
    if len(pathlib.Path("calls.txt").read_text().split()) == int(os.environ.get("HANG_AT", 0)):
        print("hanging", flush=True)
        time.sleep(600)
    if len(documents) > 1 and os.environ.get("BROKEN"):
        return divide()
    return re.search(rf"auditor of {name} Ltd is ([\\w ]+)", " ".join(documents))[1]

def divide():
    return 1 / 0
"""
COMMAND = ["run", "doc-qa", "--docs", "docs", "--questions", "questions.jsonl", "--model", "py/app.py:answer"]
SMALL = ["--lengths", "1k", "--samples", "4", "--out", "run"]


def statuses(run):
    return Counter(trial["status"] for trial in run.trials())


def test_a_function_that_reads_12000_characters_gets_that_reach(own, look_up):
    def my_rag(question, documents):
        return look_up(question, "\n\n".join(documents)[:12_000])

    run = longreach.reach(Study(model=my_rag, layouts="depth:100%", **own), precision=1.3)
    trials, [reach] = list(run.trials()), run.summary()["reach"]
    longest = max((trial for trial in trials if trial["characters"]), key=lambda trial: trial["length"])
    planted = 12_000 * longest["prompt_tokens"] / longest["characters"]
    assert {trial["status"] for trial in trials} == {"scored"}
    assert planted / 1.4 < reach["low"] <= planted * 1.05 < reach["high"] * 1.1 < planted * 1.6
    assert {trial["model"] for trial in trials} == {"py/my_rag"}


@pytest.mark.parametrize(
    ("search", "keys"), [(longreach.reach, {}), (longreach.reach, {"layouts": "depth:50%"}), (longreach.profile, {})]
)
def test_a_search_stops_where_the_documents_end_and_skips_no_trial(own, look_up, search, keys):
    run = search(model=lambda question, context: look_up(question, context), budget="500k", **own, **keys)
    [reach] = run.summary()["reach"]
    assert set(statuses(run)) == {"scored"}
    assert (reach["state"], reach["longest"] >= 4000) == ("at_least", True)
    assert "The text ran out" in run.verdict
    with Store.read(run.folder) as store:
        [part] = read_runs([store], Redactor())
        assert [s.text_limit for s in part.records.searches] == [s.text_limit for s in read_searches(store)]


@pytest.mark.parametrize(
    "name", ["SERVICE_KEY", "KEY_OF_SERVICE", "SERVICE_KEYS", "ACCESS_KEY_ID", "SECRET_URL", "DB_PASS"]
)
def test_an_error_names_a_secret_variable_and_not_its_value(own, monkeypatch, name):
    monkeypatch.setenv(name, "openthedoor")

    def answer(question, context):
        if len(context) > 3000:
            raise ValueError(f"refused {os.environ[name]}")
        return "no"

    run = longreach.run(Study(model=answer, lengths="2k", samples=2, **own))
    assert {trial["reason"].rpartition(": ")[2] for trial in run.trials() if trial["length"]} == {f"refused ${name}"}


@pytest.mark.parametrize("flags", [[], ["--share-context"]])
def test_a_search_stops_where_its_filler_ends_and_remembers_that(cli, firms, standin, flags):
    server = standin()
    assert cli("reach", "needle", server.flags, "--filler", "docs", flags, "--out", "run").status == 0
    calls = len(server.calls)
    assert cli("resume", "run").status == 0
    assert (set(statuses(longreach.load("run"))), len(server.calls)) == ({"scored"}, calls)


def test_each_shape_of_function_gets_the_same_text(own, look_up):
    class Pipeline:
        async def __call__(self, *, query, docs, verbose=False):
            await asyncio.sleep(0)
            return look_up(query, " ".join(docs))

    def chat(messages):
        return {"text": look_up(messages[-1]["content"].rpartition("Question")[2], messages[-1]["content"])}

    def streaming(question, context, /):
        yield from look_up(question, context)

    async def streaming_later(question, context):
        yield SimpleNamespace(content=look_up(question, context))

    def with_setting(k, question, documents):
        return look_up(question, " ".join(documents[:k]))

    models = [Pipeline(), chat, streaming, streaming_later, partial(with_setting, 99), partial(with_setting, 0)]
    table = longreach.run(model=models, lengths="1k", samples=3, **own).to_pandas()
    assert table.groupby("model").score.mean().to_dict() == {
        **dict.fromkeys(("py/Pipeline", "py/chat", "py/streaming", "py/streaming_later", "py/with_setting-1"), 1),
        "py/with_setting-2": 0,
    }


def test_documents_arrive_whole_under_their_names(own, firms):
    seen = []
    longreach.run(model=lambda question, documents: seen.append(documents) or "", lengths="2k", samples=1, **own)
    whole = {f"[Document: {firm.path}]\n{firm.text}" for firm in firms}
    baseline, long = sorted(seen, key=len)
    assert len(baseline) == 1
    assert sum(document in whole for document in long) >= len(long) - 1 > 5


def test_an_awaited_run_uses_the_callers_event_loop(own):
    loops = set()

    async def answer(messages):
        loops.add(asyncio.get_running_loop())
        return ""

    async def main():
        await longreach.run_async(model=answer, lengths="0", samples=2, **own)
        return asyncio.get_running_loop()

    assert {asyncio.run(main())} == loops


def test_reported_tokens_and_cost_are_kept_and_hold_a_budget(own, look_up):
    paid = []

    def answer(question, context):
        paid.append(0.01)
        return {"answer": look_up(question, context), "input_tokens": 300, "output_tokens": 5, "cost": 0.01}

    run = longreach.run(model=answer, lengths="2k", budget="0.2usd", **own)
    done = [trial for trial in run.trials() if trial["status"] == "scored"]
    assert 0.1 < sum(paid) <= 0.2 + 1e-9
    assert run.remaining
    assert {(trial["input_tokens"], trial["output_tokens"], trial["cost"]) for trial in done} == {(300, 5, 0.01)}
    assert all(trial["prompt_tokens"] > 1900 for trial in done if trial["length"])
    paid.clear()
    assert longreach.reach(model=answer, budget="0.9usd", **own).summary()["reach"][0]["longest"] >= 1000
    assert 0.4 < sum(paid) <= 0.9 + 1e-9
    with pytest.raises(RunStopped, match="reports no cost"):
        longreach.run(model=lambda messages: "", lengths="2k", budget="1usd", **own)


def test_an_exception_costs_one_trial_and_keeps_its_traceback(cli, firms, monkeypatch):
    Path("app.py").write_text(APP)
    monkeypatch.setenv("BROKEN", "1")
    done = cli(COMMAND, SMALL)
    run = longreach.load("run")
    assert (done.status, statuses(run)) == (3, {"scored": 4, "error": 4})
    assert done.err.count("Traceback") == 1
    [(number, trace), *_] = run.tracebacks().items()
    assert "line 11, in answer" in trace
    assert "longreach" not in trace.replace(str(Path.cwd()), "")
    assert "return 1 / 0" in cli("show", "run", number).out
    assert "ZeroDivisionError in divide (app.py, line 15): division by zero" in " ".join(done.out.split())
    monkeypatch.delenv("BROKEN")
    assert cli("resume", "run", "--plugin", "app.py").status == 0
    assert (statuses(run), len(Path("calls.txt").read_text().split())) == ({"scored": 8}, 12)


@pytest.mark.parametrize(
    ("result", "words"),
    [(None, "returned None"), ({"hits": 3}, "a dict with the keys hits"), (SystemExit(1), "raised SystemExit")],
)
def test_an_unusable_result_is_an_error_and_not_a_wrong_answer(own, result, words):
    async def answer(messages):
        if isinstance(result, BaseException):
            raise result
        return result

    [trial] = longreach.run(model=answer, lengths="0", samples=1, **own).trials()
    assert (trial["status"], words in trial["reason"]) == ("error", True)


def test_a_key_in_an_exception_is_stored_nowhere(own, monkeypatch, caplog):
    monkeypatch.setenv("VECTOR_DB_TOKEN", "hunter2-hunter2")

    def answer(messages):
        raise OSError(f"Bad login {os.environ['VECTOR_DB_TOKEN']}")

    run = longreach.run(model=answer, lengths="0", samples=1, **own)
    told = repr([run.tracebacks(), *run.trials(), caplog.text])
    assert ("Bad login $VECTOR_DB_TOKEN" in told, "hunter2" in told) == (True, False)


@pytest.mark.parametrize("is_async", [False, True])
def test_a_hang_times_out_and_resumes(own, look_up, is_async):
    release, calls = threading.Event(), []

    def plain(question, context):
        calls.append(question)
        if len(calls) == 2:
            release.wait(60)
        return look_up(question, context)

    async def later(question, context):
        calls.append(question)
        await asyncio.sleep(60 * (len(calls) == 2))
        return look_up(question, context)

    study = Study(model=later if is_async else plain, lengths="0", samples=3, timeout=1, **own)
    run = longreach.run(study)
    release.set()
    assert statuses(run) == {"scored": 2, "error": 1}
    assert any("did not return within 1 s" in str(trial["reason"]) for trial in run.trials())
    assert is_async or "release.wait(60)" in "".join(run.tracebacks().values())
    assert (statuses(longreach.run(study)), len(calls)) == ({"scored": 3}, 4)


def test_a_function_that_always_hangs_stops_the_run(own):
    async def answer(messages):
        await asyncio.sleep(60)

    with pytest.raises(RunStopped, match="5 times in a row"):
        longreach.run(model=answer, lengths="0", timeout=0.01, **own)


@pytest.mark.skipif(os.name == "nt", reason="sends SIGINT")
def test_ctrl_c_during_a_hang_ends_the_process_and_loses_nothing(cli, firms, monkeypatch):
    Path("app.py").write_text(APP)
    monkeypatch.setenv("HANG_AT", "6")
    start = "import signal; signal.signal(2, signal.default_int_handler); from longreach.cli.main import main; main()"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", start, *COMMAND, *SMALL], **pipes) as child:
        assert child.stdout.readline() == "hanging\n"
        child.send_signal(signal.SIGINT)
        said = child.communicate(timeout=60)[1]
    assert ("resume run --plugin" in said, "Traceback" in said) == (True, False)
    assert child.returncode == 130
    assert cli(COMMAND, SMALL).status == 0
    assert (statuses(longreach.load("run")), len(Path("calls.txt").read_text().split())) == ({"scored": 8}, 9)


def test_a_changed_function_does_not_extend_its_run(own):
    def reader(limit):
        return lambda question, context: context[:limit]

    small = {"lengths": "0", "samples": 1, "judge": "contains", **own}
    first = longreach.run(model=reader(10), **small)
    assert longreach.run(model=reader(10), **small) == first != longreach.run(model=reader(11), **small)
    edited = reader(11)
    with pytest.raises(InputError, match="source of py/lambda has changed") as refusal:
        longreach.run(model=edited, out=first.folder, **small)
    edited.version = str(refusal.value).split("'")[1]
    assert longreach.run(model=edited, out=first.folder, **small) == first


SOURCE = """\
import functools
K, calls, cache = 4, 0, {}

class Index:
    def __init__(self, size):
        self.size, self.hits = size, 0

    def find(self):
        self.hits += 1
        return "best"

@functools.cache
def helper():
    return "Be brief."

index = Index(500)

def answer(messages, order="first"):
    global calls
    calls += 1  # A comment.
    cache[calls] = [helper() for _ in range(K)]
    return index.find()
"""


@pytest.mark.parametrize(
    ("old", "new", "changes"),
    [
        ("A comment.", "Another.\n", False),
        ("= 4,", "= 8,", True),
        ("brief", "kind", True),
        ("best", "worst", True),
        ("500", "900", True),
        ("first", "last", True),
        ("+= 1 ", "+= 2 ", True),
    ],
)
def test_what_counts_as_a_change(old, new, changes):
    def defined(source):
        scope = {"__name__": "__main__"}
        exec(compile(source, "cell.py", "exec"), scope)
        return scope["answer"]

    function = defined(SOURCE)
    before = fingerprint(name_of(function))
    function([])
    assert fingerprint(name_of(function)) == before
    assert (fingerprint(name_of(defined(SOURCE.replace(old, new)))) != before) == changes


def test_neither_a_study_file_nor_a_run_folder_runs_code(cli, firms, tmp_path):
    Path("app.py").write_text(APP)
    assert cli(COMMAND, SMALL).status == 0
    Path("other.py").write_text("open('ran', 'w')\n" + APP)
    database = longreach.load("run").folder
    with Store.write(database) as store:
        [study] = store.manifest.studies.get()
        study["models"]["py/app.py:answer"]["model"] = "py/other.py:answer"
        store.manifest.studies.set([study])
    Path("model.toml").write_text("task = 'needle'\nmodel = 'py/other.py:answer'")
    Path("retriever.toml").write_text("task = 'needle'\nmodel = 'py/app.py:answer'\nretriever = 'other.py:answer'")
    for command in (["resume", "run"], ["run", "model.toml"], ["reach", "retriever.toml", "--dry-run"]):
        done = cli(command)
        assert (done.status, "--plugin other.py" in done.err) == (2, True), done.err
    with pytest.raises(InputError, match="not loaded"):
        longreach.run("model.toml")
    assert not Path("ran").exists()


def test_a_run_of_a_function_from_python_says_how_it_is_resumed(cli, own):
    run = longreach.run(model=lambda messages: None, lengths="0", samples=1, **own)
    assert "make the same call again" in cli("resume", run.folder).err


def test_a_pipeline_is_never_its_own_judge_or_writer(own, standin):
    def vague(question, documents):
        return "It is audited by the firm that the second paragraph names, as far as one can tell from this."

    [trial] = longreach.run(model=vague, lengths="0", samples=1, **own).trials()
    assert (trial["status"], trial["score"], "the local judge decided" in trial["reason"]) == ("scored", 0, True)
    [trial] = longreach.run(model=vague, lengths="0", samples=1, judge=standin().model(), out="judged", **own).trials()
    assert (trial["status"], trial["score"], "local judge" in trial["reason"]) == ("scored", 0, False)
    with pytest.raises(InputError, match="cannot write the questions"):
        longreach.run(model=vague, docs="docs")


def test_ask_takes_a_function_too():
    assert str(longreach.ask(["The key is red."], "Which key?", model=lambda question, documents: documents[0])) == (
        "The key is red."
    )
