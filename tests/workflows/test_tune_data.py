"""Training examples are read here as a reader would: from their text, without the tasks' own data."""

import json
import re
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from longreach.core.errors import InputError
from longreach.core.seeds import Draw
from longreach.tasks.base import make_task
from longreach.tokens.estimate import Estimator
from longreach.workflows.tune.examples import Recipe, write_examples
from standin.solvers import distance

NEEDLE = re.compile(
    r"The value of Needle \d+ is equal to [^.]+\.|def get_value_of_needle_\d+\(\):\n    return [^\n]+",
)
seeds = st.integers(0, 2**32)


def examples(**recipe):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "train.jsonl")
        write_examples(Recipe(**recipe), path)
        records = [json.loads(line) for line in path.read_text(encoding="ascii").splitlines()]
    assert all(list(record) == ["messages"] for record in records)
    roles = {tuple(message["role"] for message in record["messages"]) for record in records}
    assert roles <= {("user", "assistant"), ("system", "user", "assistant")}
    return [tuple(message["content"] for message in record["messages"][-2:]) for record in records]


def numbers(text):
    return [int(number) for number in re.findall(r"-?\d+", text)]


def test_the_default_is_the_papers_set():
    made = examples()
    lengths = Estimator().count([prompt for prompt, _ in made])
    assert len(made) == 89
    assert 950 < min(lengths) < 2_000
    assert 12_000 < max(lengths) <= 13_100
    assert {len(NEEDLE.findall(prompt)) for prompt, _ in made} == {2, 3, 4, 5, 6}


@settings(max_examples=25)
@given(seeds, st.integers(2, 14), st.sampled_from(["numeric", "code"]))
def test_every_step_of_a_chains_answer_follows_from_its_prompt(seed, needles, form):
    recipe = {"settings": {"needles": [needles], "form": [form]}, "lengths": ["0", "900-1200"], "filler": "synthetic"}
    for prompt, answer in examples(samples=2, seed=seed, **recipe):
        met, ordered, solving, conclusion = re.split(r"\n\nIn order:\n|\n\nFrom the last:\n|\n\n(?=[^\n]+$)", answer)
        stated = NEEDLE.findall(prompt)
        assert len(stated) == needles
        assert met.split("\n", 1)[1] == "\n".join(stated)
        chain = sorted(stated, key=lambda needle: numbers(needle)[0])
        assert ordered == "\n".join(chain)

        first, *steps = solving.split("\n")
        label, value = numbers(chain[-1])
        assert numbers(first) == [label, value]
        for needle, step in zip(reversed(chain[:-1]), steps, strict=True):
            own, other, amount = numbers(needle)
            sign = "+" if re.search(r" (plus|\+) ", needle) else "-"
            result = value + int(f"{sign}{amount}")
            name, *rest = step.split(" = ")
            assert (other, numbers(name), rest) == (label, [own], [f"{value} {sign} {amount}", str(result)])
            label, value = own, result
        assert numbers(conclusion) == [0, value]
        assert make_task("needle-chain", {"form": form}).read(answer, True) == str(value)


@settings(max_examples=15)
@given(seeds, st.integers(0, 5), st.sampled_from(["look-alikes", "synthetic"]))
def test_a_needles_answer_quotes_its_prompt_and_ends_on_the_value(seed, keys, filler):
    recipe = {"task": "needle", "settings": {"keys": [keys]}, "lengths": ["400"], "filler": filler}
    for prompt, answer in examples(samples=2, seed=seed, **recipe):
        [key] = re.findall(r"What is the secret number of the (.+)\?", prompt)
        [fact] = re.findall(rf"The secret number of the {key} is \d+\.", prompt)
        assert re.findall(r'"(.+)"', answer) == [fact]
        assert answer.endswith(f"\n{fact}")


@settings(max_examples=20)
@given(
    seeds,
    st.sampled_from(["name-description", "parent-child", "cause-effect"]),
    st.sampled_from(["forward", "backward"]),
    st.integers(2, 5),
)
def test_a_distance_answer_quotes_both_halves_and_ends_on_the_other(seed, relation, direction, pairs):
    recipe = {"task": "distance", "settings": {"relation": relation, "direction": direction, "pairs": pairs}}
    for prompt, answer in examples(samples=2, seed=seed, lengths=["700"], filler="synthetic", **recipe):
        solution = distance.solve(prompt)
        given_half, other_half = (distance.SENTENCE.match(prompt, at)[0] for at in solution.used)
        assert answer == f"The text says: {given_half}\nIt also says: {other_half}\n\n{solution.reply}"


def test_a_table_of_pairs_is_split_if_it_is_long_enough(tmp_path):
    def recipe(rows):
        table = tmp_path / f"{rows}.csv"
        table.write_text("name,description\n" + "".join(f"Ann{n} Lee,the maker of k{n}x\n" for n in range(rows)))
        return {"task": "distance", "settings": {"source": str(table)}, "lengths": ["0"], "samples": 80}

    trained = {number for prompt, _ in examples(**recipe(200)) for number in re.findall(r"k(\d+)x", prompt)}
    task = make_task("distance", recipe(200)["settings"])
    tested = {n for i in range(task.size()) for n in re.findall(r"k(\d+)x", str(task.problem(Draw(3, i)).evidence))}
    assert len(trained) + len(tested) == len(trained | tested) == 200
    with pytest.raises(InputError, match="too few different problems"):
        examples(**recipe(40))


@settings(max_examples=10)
@given(seeds, seeds)
def test_no_training_chain_is_ever_tested(training_seed, test_seed):
    made = examples(samples=120, seed=training_seed, settings={"needles": [2]}, lengths=["0"])
    trained = {frozenset(NEEDLE.findall(prompt)) for prompt, _ in made}
    task = make_task("needle-chain", {"needles": 2})
    tested = {frozenset(task.problem(Draw(test_seed, index)).evidence) for index in range(300)}
    assert not trained & tested
    assert len(trained | tested) == 11 * 22  # Every chain of two needles is on one side.


def test_the_same_recipe_gives_the_same_file_and_more_samples_extend_it():
    recipe = {"lengths": ["500-600"], "filler": "synthetic"}
    assert examples(samples=6, **recipe)[:3] == examples(samples=3, **recipe) != examples(samples=3, seed=1, **recipe)


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ({"settings": {"needles": [1]}}, "too few different problems"),
        ({"task": "quality"}, "no worked answers to train on; these have: .*needle-chain"),
        ({"task": "needle", "settings": {"needle": ["a"], "question": ["b"], "answer": ["c"]}}, "no worked answers"),
        ({"lengths": ["13k-1k"]}, "Bad range"),
        ({"lengths": ["50%"]}, "no window"),
        ({"lengths": ["20"]}, "cannot hold the evidence"),
        ({"lengths": ["1M"], "filler": "python-manual"}, "longer --filler"),
    ],
)
def test_a_bad_recipe_is_refused_and_leaves_no_file(tmp_path, recipe, message):
    with pytest.raises(InputError, match=message):
        write_examples(Recipe(**recipe), tmp_path / "train.jsonl")
    assert not list(tmp_path.iterdir())
