"""`longreach profile` against the stand-in's planted weaknesses."""

import re

import pytest
from report.test_verdicts import BLAMES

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
