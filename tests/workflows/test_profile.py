"""`longreach profile` against the stand-in's planted weaknesses."""

import re
import sys

import pytest
from report.test_verdicts import BLAMES

import longreach.tasks
from longreach.tasks.base import tasks
from standin import Reader

SMALL = ["--max-length", "1k", "--budget", "650k", "--precision", "4", "--strategy", "retrieve:1", "--out", "run"]


@pytest.mark.parametrize(
    ("reader", "planted"),
    [
        (Reader(max_length=800), ["length"]),
        (Reader(blind=(0.2, 0.33)), ["depth"]),
        (Reader(max_distance=500), ["distance"]),
        (Reader(max_hops=3), ["hops"]),
        (Reader(accuracy=lambda tokens: 0.9), []),
    ],
    ids=["length", "depth", "distance", "hops", "sound but careless"],
)
def test_it_names_the_planted_cause_and_no_other(cli, standin, reader, planted):
    server = standin(reader)
    done = cli("profile", server.flags, SMALL)
    assert done.status == 0
    said = " ".join(done.out.split())
    assert [kind for kind, words in BLAMES.items() if re.search(words, said)] == planted
    assert "not yet confirmed" not in said
    assert sum(call["tokens"] for call in server.calls) <= 650_000
    if planted == ["length"]:
        # One passage holds all the facts only where they were put together, and they naturally stand apart.
        assert "No remedy is shown to help; retrieve:1 was tried." in said
        assert len(done.out.splitlines()) < 30
        assert "Findings" in cli("summary", "run").out
        calls = len(server.calls)
        assert done.out == cli("profile", server.flags, SMALL).out
        assert len(server.calls) == calls
    if not planted:
        assert "No drop in quality" in said
        assert "--strategy" not in said


def test_a_budget_too_small_claims_nothing(cli, standin):
    done = cli("profile", standin(Reader(max_length=800)).flags, "--budget", "20k")
    assert done.status == 0
    assert "larger --budget" in done.out
    assert not re.search("|".join(BLAMES.values()), " ".join(done.out.split()))


def test_what_causes_and_remedies_leave_goes_to_the_search(cli, standin):
    only_needles = Reader(script=lambda prompt: None if "secret number" in prompt else "No idea.")
    done = cli("profile", standin(only_needles).flags, "--budget", "250k", "--out", "run")
    spent = sum(line["input_tokens"] for line in cli("export", "run").lines if line["layout"] == "scatter")
    assert spent > 0.4 * 250_000
    assert "The budget ended the test here. About" in " ".join(done.out.split())


LOCKERS = '''"""Which locker is whose."""

from longreach.core.problem import Problem, Score
from longreach.tasks.base import InProfile, Task, task


@task("locker")
class Locker(Task):
    """Name the locker of one guest."""

    activity = "finding a guest's locker"
    profiles = {"generated": InProfile()}

    def problem(self, draw):
        guest, locker = draw.distinct(9_000), draw.rng("locker").randrange(100, 999)
        return Problem(f"Which locker has guest {guest}?", (f"Guest {guest} has locker {locker}.",), str(locker))

    def score(self, problem, answer, reply):
        return Score(float(answer == problem.gold))
'''


def test_a_task_in_one_new_file_joins_the_profile_and_its_verdict(cli, standin, tmp_path, monkeypatch):
    def loses_lockers(prompt):
        found = re.search(r"Guest \d+ has locker (\d+)", prompt)
        return found and (found[1] if len(prompt) < 2_500 else "0")

    (tmp_path / "new").mkdir()
    (tmp_path / "new" / "locker.py").write_text(LOCKERS)
    monkeypatch.setattr(tasks, "_entries", tasks.all())
    monkeypatch.setattr(longreach.tasks, "__path__", [*longreach.tasks.__path__, str(tmp_path / "new")])
    try:
        done = cli("profile", standin(Reader(script=loses_lockers)).flags, SMALL)
    finally:
        sys.modules.pop("longreach.tasks.locker", None)
    [advice] = cli("summary", "run", "--json").json["advice"]
    assert (done.status, advice["task"], advice["kind"]) == (0, "locker", "limit")
    assert 300 < advice["estimate"]["tokens"] < 800
    assert "finding a guest's locker" in " ".join(done.out.split())
