"""Distance, place and length are told apart, from the command line to the summary."""

import pytest

from longreach.study.definition import Study, shipped_studies
from standin import Reader

STUDIES = [name for name in shipped_studies() if "distance" in name]


@pytest.mark.parametrize(
    ("reader", "causes"),
    [
        (Reader(max_distance=300), {"distance"}),
        (Reader(blind=(0.42, 0.68)), {"depth"}),
        (Reader(max_length=500), {"length"}),
        (Reader(), set()),
    ],
    ids=["distance", "blind middle", "length", "none"],
)
def test_each_weakness_is_told_from_the_others(cli, standin, reader, causes):
    flags = ["--filler", "synthetic", "--lengths", "800", "--samples", 14, "--set", "direction=forward"]
    done = cli("run", "paper/distance-gap-and-centre", standin(reader).flags, flags, "--out", "run")
    assert done.status == 0, done.err
    assert {cause["kind"] for cause in cli("summary", "run", "--json").json["causes"]} == causes


def test_the_summary_says_what_distance_and_direction_cost(cli, standin):
    far = Reader(max_distance=300)
    reader = Reader(script=lambda prompt: far.reply(prompt, 600) if "What is the name of" in prompt else None)
    flags = ["--filler", "synthetic", "--lengths", "600", "--samples", 14]
    cli("run", "paper/distance-edges", standin(reader).flags, flags, "--out", "run")
    losses = {
        (effect["kind"], effect["condition"]["layout"], effect["condition"]["settings"]["direction"])
        for effect in cli("summary", "run", "--json").json["effects"]
        if effect["kind"] != "length" and effect["clear"] and effect["difference"] == -1
    }
    assert losses == {("distance", "ANB", "backward"), ("direction", "ANB", "backward")}
    text = " ".join(cli("summary", "run").out.lower().split())
    assert "distance" in text
    assert "backward" in text


def test_an_answer_from_the_filler_is_counted_as_such(cli, standin, tmp_path):
    (tmp_path / "filler.txt").write_text("".join(f"Roger Chillingworth rang bell {n}. " for n in range(500)), "utf-8")
    server = standin(Reader(script=lambda prompt: "Answer: Roger Chillingworth"))
    cli("run", "distance", server.flags, "--filler", "filler.txt", "--lengths", "300", "--samples", 3, "--out", "run")
    for again in (False, True):
        if again:
            cli("rescore", "run")
        rows = cli("summary", "run", "--json").json["conditions"]
        assert {row["length"]: row["metrics"]["from_filler"] for row in rows} == {0: 0, 300: 1}


@pytest.mark.parametrize("name", STUDIES)
def test_a_perfect_reader_scores_full_marks_on_each_shipped_study(cli, standin, data, name):
    data("middlemarch.txt")
    # Two of these fillers are on the hub, and one is not on every machine.
    filler = ["--filler", "shuffled:novels", "--filler", "novels"] if "words" in Study.load(name).filler else []
    done = cli("run", name, standin().flags, filler, "--samples", 1, "--out", "run")
    assert done.status == 0, done.err
    assert {trial["score"] for trial in cli("export", "run").lines} == {1}
