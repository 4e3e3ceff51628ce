import json
import re
from itertools import islice

import pytest

from longreach.core.errors import InputError
from longreach.core.seeds import Draw
from longreach.core.text import render
from longreach.tasks.base import make_task
from longreach.tasks.distance.characters import CHARACTERS, WINDOW
from standin.solvers.distance import SENTENCE, phrase, solve

RELATIONS = ["name-description", "parent-child", "cause-effect"]
DIRECTIONS = ["forward", "backward"]


def distance(**settings):
    return make_task("distance", settings)


def problems(count, split="test", **settings):
    task = distance(**settings)
    return [task.problem(Draw(0, number, split)) for number in range(count)]


def marked(task, problem, reply):
    return task.score(problem, task.read(reply, True), reply)


def halves(block):
    return [phrase(sentence) for sentence in SENTENCE.finditer(block)]


@pytest.mark.parametrize("relation", RELATIONS)
@pytest.mark.parametrize("direction", DIRECTIONS)
@pytest.mark.parametrize("pairs", [2, 20])
def test_gold_follows_from_the_text(relation, direction, pairs):
    task = distance(relation=relation, direction=direction, pairs=pairs)
    for problem in problems(30, relation=relation, direction=direction, pairs=pairs):
        prompt = task.frame().template.format(context="\n".join(problem.evidence), question=problem.question)
        assert solve(prompt).reply == f"Answer: {problem.gold}"
        assert problem.gold in halves(problem.evidence[direction == "forward"])
        assert problem.chance == 1 / pairs
        assert marked(task, problem, task.worked_answer(problem)).value == 1
        assert marked(task, problem, f"{problem.opening} {problem.gold}.").value == 1


@pytest.mark.parametrize("relation", RELATIONS)
def test_direction_changes_only_the_question(relation):
    for forward, backward in zip(*(problems(20, relation=relation, direction=d) for d in DIRECTIONS), strict=True):
        assert forward.evidence == backward.evidence
        assert forward.gold in backward.question
        assert backward.gold in forward.question


@pytest.mark.parametrize("relation", RELATIONS)
def test_no_question_is_asked_twice_or_trained_on(relation):
    asked = [p.question for split in ("test", "train") for p in problems(2000, split, relation=relation)]
    assert len(set(asked)) == len(asked)


def grams(text, size=3):
    return {text[at : at + size].lower() for at in range(len(text))}


# Each ranks a candidate from the given half, the candidate, and the places of both in their blocks.
GUESSERS = {
    "same place": lambda given, candidate, here, there: here == there,
    "first": lambda given, candidate, here, there: -there,
    "shared words": lambda given, candidate, *_: len(set(given.split()) & set(candidate.split())),
    "shared letters": lambda given, candidate, *_: len(grams(given) & grams(candidate)),
    "same ending": lambda given, candidate, *_: given[-3:] == candidate[-3:],
    "same initial": lambda given, candidate, *_: given.split()[-1][0] == candidate.split()[-1][0],
    "like length": lambda given, candidate, *_: -abs(len(given) - len(candidate)),
    "alphabetical": lambda given, candidate, *_: candidate,
}


@pytest.mark.parametrize("relation", RELATIONS)
@pytest.mark.parametrize("direction", DIRECTIONS)
@pytest.mark.parametrize("pairs", [2, 4])
def test_a_reader_that_ignores_the_ordinals_is_at_chance(relation, direction, pairs):
    count, right = 1500, dict.fromkeys(GUESSERS, 0)
    for problem in problems(count, relation=relation, direction=direction, pairs=pairs):
        known, candidates = map(halves, problem.evidence[:: 1 if direction == "forward" else -1])
        [(here, given)] = [(place, half) for place, half in enumerate(known) if half in problem.question]
        for name, rank in GUESSERS.items():
            there = max(range(pairs), key=lambda place: rank(given, candidates[place], here, place))
            right[name] += candidates[there] == problem.gold
    chance = 1 / pairs
    margin = 3.5 * (chance * (1 - chance) / count) ** 0.5
    assert {name: n / count for name, n in right.items() if abs(n / count - chance) > margin} == {}


@pytest.fixture
def family(tmp_path):
    path = tmp_path / "family.csv"
    path.write_text("parent,child\nHarrison Ashford,Iris Vale\nNola Westbrook,Denis Kray\n", "utf-8")
    task = distance(relation="parent-child", direction="backward", source=str(path))
    drawn = (task.problem(Draw(0, number)) for number in range(2))
    return task, next(problem for problem in drawn if problem.gold == "Harrison Ashford")


@pytest.mark.parametrize(
    ("reply", "value", "f1", "failure"),
    [
        ("Answer: Harrison Ashford", 1, 1, None),
        ('**Answer:** "harrison ashford."', 1, 1, None),
        ("Iris Vale's parent is Harrison Ashford.", 1, 1, None),
        ("Harrison Ashford is the parent of Iris Vale.", 1, 1, None),
        ("Answer: The first person is Harrison Ashford", 1, 1, None),
        ("The name of Iris Vale's parent is the second person, Harrison Ashford.", 1, 1, None),
        ("Answer: Harrison", 0, 2 / 3, "near_miss"),
        ("Answer: Nola Westbrook", 0, 0, "wrong_pair"),
        ("Answer: Harrison Ashford or Nola Westbrook", 0, 4 / 7, "other"),
        ("Answer: the first person", 0, 0, "other"),
        ("Answer: Iris Vale", 0, 0, "other"),
        ("The text does not mention her parent.", 0, 0, "refusal"),
        ("", 0, 0, "other"),
    ],
)
def test_replies_are_marked(family, reply, value, f1, failure):
    score = marked(*family, reply)
    assert (score.value, score.failure) == (value, failure)
    assert score.metrics["f1"] == pytest.approx(f1)
    assert score.metrics["right_pair"] == (failure in (None, "near_miss"))
    assert score.metrics["wrong_pair"] == (failure == "wrong_pair")


@pytest.mark.parametrize(("answer", "failure"), [("Roger Chillingworth", "filler"), ("Roger Chill", "other")])
def test_an_answer_is_traced_to_the_filler_even_when_that_is_shuffled(family, answer, failure):
    task, problem = family
    score = task.trace(
        problem, answer, marked(task, problem, answer), lambda: "been that Roger its will Chillingworth, by"
    )
    assert (score.failure, score.metrics["from_filler"]) == (failure, failure == "filler")


def test_the_head_of_a_description_chooses_its_pair_and_is_not_exact():
    [problem] = problems(1)
    for description, failure in ((problem.gold, "near_miss"), (problem.data["others"][0], "wrong_pair")):
        score = marked(distance(), problem, f"{problem.opening} {description.partition(' who ')[0]}.")
        assert (score.value, score.failure) == (0, failure)


def test_a_refusal_gets_no_partial_credit():
    [problem] = problems(1)
    assert marked(distance(), problem, "The answer cannot be determined from the text.").metrics["f1"] == 0


def test_pairs_in_a_script_without_spaces(tmp_path):
    path = tmp_path / "pairs.jsonl"
    rows = [{"name": "王小明", "description": "住在山上的医生。"}, {"name": "李华", "description": "喜欢唱歌的学生"}]
    path.write_text("\n".join(map(json.dumps, rows)), "utf-8")
    task = distance(source=str(path))
    problem = next(p for p in problems(2, source=str(path)) if "王小明" in p.question)
    assert marked(task, problem, "答案：住在山上的医生。").value == 1
    assert marked(task, problem, "答案：山上的医生").metrics["recall"] == pytest.approx(5 / 7)
    assert marked(task, problem, "答案：喜欢唱歌的学生").failure == "wrong_pair"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("name,job\nAda,a cook\nBo,a vet\n", r"pairs.csv, line 1: there is no column 'description'"),
        ("name,description\nAda,a cook\nBo,\n", r"pairs.csv, line 3: 'description' has no value"),
        ("name,description\nAda,a cook\n", r"pairs.csv has only 1 row, and each problem takes 2"),
        ("name,description\nAda,a cook\nBo,a vet\n\nADA,a spy\n", r"line 5: the name 'ADA' is in line 2 too"),
        ("name,description\nAda,a cook\nBo,The cook.\n", r"line 3: the description 'The cook' is in line 2 too"),
        ("name,description\nAda,a cook\nBo,Bo\n", r"line 3: the name and the description are the same"),
    ],
)
def test_a_faulty_pairs_file_is_refused_before_any_call(cli, standin, tmp_path, content, message):
    (tmp_path / "pairs.csv").write_text(content, "utf-8")
    server = standin()
    done = cli("run", "distance", server.flags, "--set", "source=pairs.csv")
    assert (done.status, server.calls) == (2, [])
    assert re.search(message, " ".join(done.err.split()))


def test_a_large_file_keeps_training_rows_out_of_every_test_prompt(tmp_path):
    path = tmp_path / "pairs.csv"
    path.write_text("cause,effect\n" + "".join(f"cause {n},effect {n}\n" for n in range(150)), "utf-8")
    settings = {"relation": "cause-effect", "source": str(path), "pairs": 3}
    size = distance(**settings).size()
    tested, trained = problems(size, **settings), problems(200, "train", **settings)
    assert len({problem.gold for problem in tested}) == size > 80
    seen = [{half for problem in side for half in halves(problem.evidence[0])} for side in (tested, trained)]
    assert not seen[0] & seen[1]
    assert len(seen[0] | seen[1]) == 150


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"source": "ecare"}, "did you mean 'e-care'"),
        ({"source": "e-care"}, "set relation=cause-effect"),
        ({"relation": "parent-kid"}, "did you mean 'parent-child'"),
        ({"pairs": 1}, "pairs"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(InputError, match=message):
        problems(1, **settings)


def test_e_care_puts_the_cause_in_block_a(data):
    rows = [json.loads(line) for line in data("e-care-dev.jsonl").read_text("utf-8").splitlines()]
    true = set()
    for row in rows:
        both = [" ".join(row[key].split()).rstrip(".。") for key in ("premise", f"hypothesis{row['label'] + 1}")]
        true.add(tuple(both if row["ask-for"] == "effect" else reversed(both)))
    drawn = problems(200, relation="cause-effect", source="e-care")
    assert {(problem.data["given"], problem.gold) for problem in drawn} <= true


def test_the_names_stand_in_the_related_fillers_first_stretch(data):
    for novel in CHARACTERS:
        data(f"{novel}.txt")
    task = distance(source="characters")
    drawn = problems(100, source="characters")
    for problem in drawn:
        stretch = render(islice(task.own_filler("related")(problem, 0.5), 2))[: 2 * WINDOW]
        names = halves(problem.evidence[0])
        assert len(set(names)) == 2
        assert all(name in stretch for name in names)
    assert {problem.data["scene"][0] for problem in drawn} == set(CHARACTERS)


def test_the_related_filler_needs_the_novels_names():
    with pytest.raises(InputError, match="source=characters"):
        distance().own_filler("related")
