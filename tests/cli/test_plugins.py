"""Plug-ins, with the examples of docs/extending.md as they stand there."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from longreach.core import plugins
from longreach.fillers.base import fillers
from longreach.models.base import providers
from longreach.strategies.base import strategies
from longreach.tasks.base import tasks
from standin import Reader

PAGE = (Path(__file__).parents[2] / "docs" / "extending.md").read_text(encoding="utf-8")
TASK, CHECK, OTHERS = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
REGISTRIES = (tasks, fillers, strategies, providers)


@pytest.fixture
def restart(monkeypatch, tmp_path):
    """Forgets every plug-in, as a new process would."""
    (tmp_path / "gates.py").write_text(TASK, encoding="utf-8-sig")
    own = [registry.all() for registry in REGISTRIES]

    def forget():
        for registry, entries in zip(REGISTRIES, own, strict=True):
            monkeypatch.setattr(registry, "_entries", dict(entries))
        monkeypatch.setattr(plugins, "_files", [])
        monkeypatch.setattr(plugins, "_entered", False)
        monkeypatch.setattr(sys, "path", list(sys.path))

    forget()
    return forget


def gate_reader(prompt):
    if asked := re.search(r"does flight (\d+) use", prompt):
        return re.search(rf"Flight {asked[1]} leaves from (gate \w)", prompt)[1]
    return None


def test_the_example_task_runs_resumes_and_rescores(cli, standin, restart):
    assert len(TASK.splitlines()) <= 25
    server = standin(Reader(script=gate_reader))
    flags = [*server.flags, "--lengths", "1k", "--samples", 4, "--set", "flights=2,5", "--out", "run"]
    assert cli("run", "gate", "--plugin", "gates.py", flags, "--budget", "3k").status == 3

    restart()
    assert cli("summary", "run").status == cli("export", "run").status == cli("show", "run", 1).status == 0
    for command in ("resume", "rescore"):
        refused = cli(command, "run")
        assert refused.status == 2
        assert "'gate'" in refused.err and "--plugin" in refused.err
    assert cli("--plugin=gates.py", "resume", "run", "--budget", "1M").status == 0
    assert [trial["score"] for trial in cli("export", "run").lines] == [1] * 16

    restart()
    Path("gates.py").write_text(TASK.replace("== problem.gold", "!= problem.gold"), encoding="utf-8")
    assert cli("rescore", "run", "--plugin", "gates.py").status == 0
    assert {trial["score"] for trial in cli("export", "run").lines} == {0}
    assert "Find a flight's gate" in cli("list", "tasks", "--plugin", "gates.py").out


def test_the_example_check_passes_and_sees_what_differs_between_processes(tmp_path):
    def check(task):
        (tmp_path / "gates.py").write_text(task, encoding="utf-8")
        command = [sys.executable, "-B", "-c", f"{CHECK}\ntest_gate()"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert (done := check(TASK)).returncode == 0, done.stderr
    assert "another process makes other" in check(TASK.replace('draw.rng("gate")', 'draw.rng(hash("gate"))')).stderr


def test_the_example_filler_strategy_and_model_work_together(cli, restart):
    Path("others.py").write_text(OTHERS, encoding="utf-8")
    flags = ["--model", "fixed/B", "--filler", "weather", "--strategy", "second-half", "--lengths", 600, "--out", "run"]
    done = cli("run", "gate", "--plugin", "gates.py", "--plugin", "others.py", flags, "--samples", 16)
    assert done.status == 0, done.err
    trials = cli("export", "run", "--prompts").lines
    assert {trial["score"] for trial in trials} == {0, 1}
    assert all(trial["score"] == (trial["gold"] == "B") for trial in trials)
    days = {t["strategy"]: t["messages"][0]["content"].count("it rained") for t in trials if t["length"]}
    assert 0 < days["second-half"] < days["direct"]


def test_an_entry_point_is_found_and_a_broken_one_does_no_harm(cli, restart, tmp_path, monkeypatch, caplog):
    package = tmp_path / "gates-1.0.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Metadata-Version: 2.1\nName: gates\nVersion: 1.0\n", encoding="utf-8")
    points = "[longreach.plugins]\nbroken = no_such_module\ngates = installed_gates\n"
    (package / "entry_points.txt").write_text(points, encoding="utf-8")
    (tmp_path / "gates.py").rename(tmp_path / "installed_gates.py")
    monkeypatch.syspath_prepend(tmp_path)
    assert len(cli("build", "gate", "--lengths", 300, "--samples", 2).lines) == 4
    assert "plug-in broken failed" in caplog.text


@pytest.mark.parametrize(
    "keys",
    [
        'task = "needle"\nplugin = "marker.py"',
        'task = "marker.py"',
        'task = "marker"',
        'task = "needle"\nstrategy = "marker"',
        'task = "needle"\nmodel = "marker/x"',
        'task = "needle"\nfiller = "marker.py"',
    ],
)
def test_a_study_file_never_runs_code(cli, standin, restart, monkeypatch, keys):
    monkeypatch.syspath_prepend(os.curdir)
    Path("marker.py").write_text("open('ran', 'w').close()\n", encoding="utf-8")
    Path("study.toml").write_text(keys, encoding="utf-8")
    model = [] if "model" in keys else standin().flags
    assert cli("run", "study.toml", model).status == 2
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x = 1\n1 / 0\n", "bad.py, line 2 failed: ZeroDivisionError"),
        ("def f(:\n", "SyntaxError"),
        ("raise SystemExit(0)\n", "SystemExit"),
        (TASK.replace('"gate")\nclass', '"ruler/vt")\nclass'), "already a task named 'ruler/vt'"),
        (TASK.replace('"gate")\nclass', '"a:b")\nclass'), "Bad task name"),
        (OTHERS.replace('"weather"', '"synthetic"'), "already a filler named 'synthetic'"),
        (OTHERS.replace('"second-half"', '"direct"'), "already a strategy named 'direct'"),
        (None, "no Python file"),
    ],
    ids=range(8),
)
def test_a_bad_plugin_is_one_line(cli, restart, source, message):
    if source:
        Path("bad.py").write_text(source, encoding="utf-8")
    done = cli("list", "--plugin", "bad.py")
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert message in done.err
