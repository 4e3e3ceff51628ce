"""The replies of an earlier command never pass for a new measurement."""

import re
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

import longreach
from longreach import InputError
from longreach.functions.naming import name_of
from longreach.functions.state import read_state
from longreach.store.run import Store
from standin import Reader
from standin.firms import careful_writer

GRID = ["run", "needle", "--filler", "synthetic", "--lengths", "300", "--samples", "4"]
SEARCH = ["needle", "--max-length", "350", "--budget", "30k"]
SMALL = {"lengths": "0", "samples": 3, "judge": "contains"}


@pytest.fixture
def long_ago(monkeypatch):
    """Gives a command, or a call, the date 2020-06-15."""

    def then(work, *arguments, **keys):
        with monkeypatch.context() as patch:
            patch.setattr("longreach.store.reply_dates.time", type("Clock", (), {"time": lambda: 1592222400}))
            return work(*arguments, **keys)

    return then


@pytest.mark.parametrize("command", [GRID, ["reach", *SEARCH], ["profile", *SEARCH[1:]]])
def test_a_command_that_makes_no_call_says_so_and_dates_its_replies(cli, standin, long_ago, command):
    server = standin()
    assert "stored replies" not in long_ago(cli, command, server.flags, "--out", "run").err
    calls = len(server.calls)
    for again in (cli(command, server.flags, "--out", "run"), cli("resume", "run")):
        assert (again.status, len(server.calls)) == (0, calls)
        assert re.search(r"No call was made: .* from 2020-06-1\d \d\d:\d\d [^ ]+\. To measure again", again.err)


@pytest.mark.parametrize(
    ("work", "keys"),
    [
        (longreach.run, {"task": "needle", "lengths": "300", "samples": 2}),
        (longreach.reach, {"task": "needle", "max_length": 350, "budget": "30k"}),
        (longreach.profile, {"max_length": 350, "budget": "30k"}),
    ],
)
def test_python_says_so_too(cli, standin, long_ago, caplog, work, keys):
    server = standin()
    keys = keys | {"model": server.model(), "tokenizer": server.tokenizer}
    assert long_ago(work, **keys).note is None
    again = work(**keys)
    assert re.match(r"No call was made: .* from 2020-06", again.note)
    assert [record.levelname for record in caplog.records if record.message == again.note] == ["WARNING"]
    more = keys | ({"samples": 3} if "samples" in keys else {"budget": "60k"})
    with pytest.raises(InputError, match="reuse=True"):
        work(**more)
    assert work(**more, reuse=True).folder == again.folder


@pytest.mark.parametrize(
    ("first", "more"),
    [
        (GRID, [*GRID[:-1], "6"]),
        (GRID, [*GRID, "--lengths", "500"]),
        ([*GRID, "--out", "run"], [*GRID, "--out", "run", "--strategy", "edges"]),
        (["reach", *SEARCH[:-1], "6k"], ["reach", *SEARCH]),
        (["reach", *SEARCH], ["reach", "needle", "--max-length", "500"]),
    ],
)
def test_new_replies_join_old_ones_only_when_asked(cli, standin, long_ago, first, more):
    server = standin()
    assert long_ago(cli, first, server.flags).status == 0
    calls, server.readers["reader"] = len(server.calls), Reader(max_length=100)
    for _ in range(2):  # A refusal leaves nothing behind that would let the command pass the next time.
        refused = cli(more, server.flags)
        assert (refused.status, refused.out, len(server.calls)) == (2, "", calls)
        assert re.search(r"Error: No call was made: .* from 2020-06.* new --out; to add to .* --reuse", refused.err)
    assert cli(more, server.flags, "--dry-run").status == 0
    asked = cli(more, server.flags, "--reuse")
    assert (asked.status, len(server.calls) > calls) == (0, True)
    assert re.search(r"\d+ of the run's \d+ answered trials rest on stored replies, from 2020-06", asked.err)


def test_a_stopped_command_is_finished_and_another_model_is_added_with_no_flag(cli, standin):
    server = standin(one=Reader(), two=Reader())
    grid = [*GRID[:-1], "12", "--out", "run", "--model", server.model("one")]
    assert cli(grid, "--budget", "4k").status == 3
    assert cli(GRID[:-1], 13, grid[len(GRID) :], "--budget", "90k").status == 2
    finished = cli(grid, "--budget", "90k")
    assert (finished.status, "rest on stored replies" in finished.err) == (0, True)
    assert cli(grid, "--model", server.model("two")).status == 0


def test_no_question_is_written_for_trials_that_would_be_refused(cli, firms, standin):
    server = standin(Reader(script=careful_writer))
    command = ["run", "doc-qa", "--docs", "docs", *server.flags, "--lengths", "0", "--samples"]
    assert cli(command, 2).status == 0
    calls = len(server.calls)
    assert (cli(command, 4).status, len(server.calls)) == (2, calls)
    assert cli(command, 4, "--reuse").status == 0


def test_a_run_without_dates_says_that_it_is_older(cli, standin):
    server = standin()
    cli(GRID, server.flags, "--out", "run")
    with Store.write(Path("run")) as store:
        store.manifest.call_dates.set([])
    assert "from an earlier release" in cli(GRID, server.flags, "--out", "run").err


CELL = """\
import collections, dataclasses, functools, types
SETTINGS, STEPS, calls = {"limits": {"characters": 900}}, ["strip"], []
options = types.SimpleNamespace(k=4)

@dataclasses.dataclass(slots=True)
class Index:
    sizes: list

class Reader:
    prompts = {"short": "Be brief."}

    def __init__(self):
        self.index, self.seen = Index([1]), collections.Counter()

    @property
    def size(self):
        return self.index.sizes[0] + helpers.TABLE["size"]

def make():
    stop = {"the"}
    return lambda: stop

reader, stop_words = Reader(), make()

def answer(question, context, style={"upper": False}):
    calls.append(question)
    reader.seen[question] += 1
    return str((SETTINGS, STEPS, options.k, reader.size, reader.prompts, stop_words(), style))
"""


def run_cell(source):
    helpers = type(sys)("own_helpers")
    helpers.__file__, helpers.TABLE = "own_helpers.py", {"size": 1}
    scope = {"__name__": "__main__", "helpers": helpers}
    exec(compile(source, "cell.py", "exec"), scope)
    return scope


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ("SETTINGS['limits']['characters'] = 10", "`SETTINGS`"),
        ("STEPS.append('lower')", "`STEPS`"),
        ("options.k = 8", "`options`"),
        ("reader.index.sizes[0] = 2", "`reader`"),
        ("Reader.prompts['short'] = 'Be kind.'", "`reader`"),
        ("helpers.TABLE['size'] = 2", "`TABLE`"),
        ("stop_words().add('a')", "`stop`"),
        ("answer.__defaults__[0]['upper'] = True", "its code or one of its attributes"),
    ],
)
def test_a_change_in_what_a_function_reads_is_refused_by_name(own, change, named):
    scope = run_cell(CELL)
    keys = {"model": scope["answer"], **SMALL, **own}
    longreach.run(**keys)
    assert longreach.run(**keys).note.startswith("No call was made")
    exec(change, scope)
    with pytest.raises(InputError, match=f"a change in {named}. To"):
        longreach.run(**keys)
    assert len(scope["calls"]) == 3


def test_a_declared_version_stands_for_the_code_and_not_for_the_settings(own):
    versioned = CELL + "answer.version = 1"
    longreach.run(model=run_cell(versioned)["answer"], **SMALL, **own)
    assert longreach.run(model=run_cell(versioned.replace("+= 1", "+= 2"))["answer"], **SMALL, **own).note
    with pytest.raises(InputError, match="a change in `SETTINGS`"):
        longreach.run(model=run_cell(versioned.replace("900", "10"))["answer"], **SMALL, **own)


def test_a_function_that_is_known_to_be_unchanged_is_extended_and_a_mixture_stays_marked(own):
    longreach.run(model=run_cell(CELL)["answer"], **SMALL, **own)
    scope = run_cell(CELL)  # As in a new process.
    keys = {"model": scope["answer"], **SMALL, **own}
    longreach.run(**keys | {"samples": 4})
    assert len(scope["calls"]) == 1
    scope["STEPS"].clear()
    mixed = longreach.run(**keys | {"samples": 5}, reuse=True)
    warning = "Some results are from before a change in what a function reads."
    assert f"{warning} For py/answer, the change is in `STEPS`." in mixed.summary()["warnings"]
    redacted = mixed.report(redact=True).read_text("utf-8")
    assert warning in redacted and "STEPS" not in redacted
    with pytest.raises(InputError, match=r"a change in `STEPS`\. To"):
        longreach.run(**keys)


@pytest.mark.parametrize(
    ("source", "used"),
    [
        ("def read(): return open('style' + '.txt').read()", "`open`"),
        ("import os\ndef read(): return os.environ.get('style'.upper(), '')", "`os`"),
        ("import pathlib\nFOLDER = pathlib.Path('docs')\ndef read(): return list(FOLDER.iterdir())", "files"),
        ("import numpy\nVECTORS = numpy.ones(3)\ndef read(): return VECTORS.sum()", "`numpy`"),
        ("def read():\n    import socket\n    return socket.AF_INET", "`socket`"),
        ("def read(): return index.execute('SELECT 1').fetchall()", "`sqlite3`"),
    ],
)
def test_a_function_that_reads_what_cannot_be_checked_is_not_replayed_unasked(own, long_ago, source, used):
    Path("style.txt").write_text("brief")
    scope = run_cell(f"{source}\ndef answer(messages): return str(read())")
    scope["index"] = sqlite3.connect(":memory:")
    keys = {"model": scope["answer"], **SMALL, **own}
    assert not long_ago(longreach.run, **keys).remaining
    for samples in (3, 4):
        with pytest.raises(InputError, match=f"from 2020-06.*it uses {used}"):
            longreach.run(**keys | {"samples": samples})
    assert longreach.run(**keys, reuse=True).note.startswith("No call was made")


APP = """\
import os
import helper

def read(what):
    with open("calls.log", "a") as log:
        print(what, file=log)
    with open("calls.log") as log, open("style.txt") as style:
        if len(log.readlines()) == 2:
            raise OSError("The service is down.")
        return style.read() + os.environ.get("STYLE", "") + os.environ["SERVICE_KEY"] + helper.style()

def answer(messages):
    read("answer")
    return "So it is."

def search(question, chunks):
    read("search")
    return chunks

def compact(messages):
    read("compact")
    return messages[-2:]
"""
ROLES = {
    "model": ["needle", "--model", "py/app.py:answer"],
    "retriever": ["needle", "--retriever", "app.py:search"],
    "compactor": ["chat-recall", "--set", "fact=value", "--strategy", "app.py:compact"],
}


@pytest.mark.parametrize("role", ROLES)
def test_an_unfinished_run_goes_on_unless_a_file_a_variable_or_a_helper_has_changed(cli, standin, monkeypatch, role):
    for name, text in {"app.py": APP, "helper.py": "def style(): return 'a'", "style.txt": "brief"}.items():
        Path(name).write_text(text)
    monkeypatch.setenv("SERVICE_KEY", "old")
    monkeypatch.delitem(sys.modules, "helper", raising=False)
    command = ["run", *ROLES[role], *([] if role == "model" else standin().flags), "--lengths", "2k", "--samples", 3]
    command += ["--out", "run"]
    assert cli(command).status == 3

    Path("style.txt").write_text("kind")
    assert "a change in the file style.txt." in cli(command).err
    Path("style.txt").write_text("brief")
    with monkeypatch.context() as patch:
        patch.setenv("STYLE", "kind")
        assert "a change in the environment variable STYLE." in cli(command).err
    with monkeypatch.context() as patch:
        patch.setattr(sys.modules["helper"], "style", lambda: "b")
        assert re.search("a change in `style`|The source of .* has changed", cli(command).err)

    monkeypatch.setenv("SERVICE_KEY", "new")
    assert cli(command).status == 0
    assert (cli(command).status, cli(command, "--reuse").status) == (2, 0)


def test_another_process_finds_an_unchanged_function_unchanged(tmp_path, monkeypatch):
    (tmp_path / "app.py").write_text(CELL.replace('helpers.TABLE["size"]', "1").replace('{"the"}', "set('abcdefgh')"))
    start = [sys.executable, "-c", "from longreach.cli.main import main; main()"]
    for seed in "12":
        monkeypatch.setenv("PYTHONHASHSEED", seed)
        command = [*start, *GRID, "--model", "py/app.py:answer"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "No call was made" in done.stderr


def test_the_order_of_a_dict_counts(own):
    source = "PARTS = {}\ndef answer(question, context): return next(iter(PARTS))"
    longreach.run(model=run_cell(source.format({"a": 1, "b": 2}))["answer"], **SMALL, **own)
    with pytest.raises(InputError, match="a change in `PARTS`"):
        longreach.run(model=run_cell(source.format({"b": 2, "a": 1}))["answer"], **SMALL | {"samples": 4}, **own)


def test_a_change_in_what_a_judge_reads_is_refused(own):
    scope = run_cell("RULES = {'strict': False}\ndef judge(prompt): return str(RULES)")
    keys = {"model": run_cell(CELL)["answer"], **SMALL, **own, "judge": scope["judge"]}
    longreach.run(**keys)
    scope["RULES"]["strict"] = True
    with pytest.raises(InputError, match=r"results of the judge .* a change in `RULES`"):
        longreach.run(**keys | {"samples": 4})


def test_no_digest_of_a_secret_is_kept(monkeypatch):
    source = """
import os
DB = {{"user": "app", "password": "{0}"}}
ADDRESS = "postgres://app:{0}@db/shop"
def answer(question, context): return str([DB, ADDRESS, os.environ["DB_PASS"], os.environ["DATABASE"]])
"""
    states = []
    for password in ("4821", "summer23"):
        monkeypatch.setenv("DB_PASS", password)
        monkeypatch.setenv("DATABASE", f"postgres://app:{password}@db/shop")
        states.append(read_state(name_of(run_cell(source.format(password))["answer"])).variables)
    assert states[0] == states[1] and {"`DB`", "`ADDRESS`", "the environment variable DATABASE"} <= states[0].keys()


def test_ask_always_calls(standin):
    server = standin()
    counts = []
    for _ in range(2):
        longreach.ask(["The key is red."], "Which key?", model=server.model())
        counts.append(len(server.calls))
    assert counts[1] == 2 * counts[0] > 0
