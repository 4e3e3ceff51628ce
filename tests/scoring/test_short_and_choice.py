import pytest

from longreach.scoring.choice import read_choice
from longreach.scoring.short_answer import read_short_answer


@pytest.mark.parametrize(
    "reply",
    [
        "Iris Vale",
        "Answer: Iris Vale",
        'answer : "Iris Vale".',
        "**Answer:** Iris Vale",
        "**Answer**: *Iris Vale*",
        "Answer:\n\nIris Vale",
        "### Answer\nIris Vale",
        "Answer: Answer: Iris Vale",
        "The answer is Iris Vale.",
        "The second one is named in the text. Answer: Iris Vale",
        "Answer: Tom Reed\nOn reflection that is the first.\nFinal answer: Iris Vale",
        "Answer: Iris Vale\nExplanation: the answer is in the second sentence.",
        "Answer: Iris Vale. She is the second in the text.",
        "Answer: Iris Vale\n\nQuestion: Who is the first?\nAnswer: Tom Reed",
        "Iris Vale\nQuestion: Who is the first?\nAnswer: Tom Reed",
        "Question: Who is the second?\nAnswer: Iris Vale",
        "Here is the name:\nIris Vale",
        '{"answer": "Iris Vale"}',
        "<answer>Iris Vale</answer>",
        "<think>Answer: Tom Reed</think>Iris Vale",
        "答案：Iris Vale。",
    ],
)
def test_short_answer(reply):
    assert read_short_answer(reply) == "Iris Vale"


@pytest.mark.parametrize("name", ["Dr. Iris J. Vale", "Harrison Ashford", "St. Ives", "3.5 metres", "snake_case", "C#"])
def test_a_short_answer_is_kept_whole(name):
    assert read_short_answer(f"Answer: {name}") == name


@pytest.mark.parametrize("reply", ["", "Answer:", "<think>Answer: Iris Vale"])
def test_no_short_answer(reply):
    assert read_short_answer(reply) is None


def test_a_list_of_short_answers_is_not_read_as_its_first():
    assert read_short_answer("Answer:\n- Iris Vale\n- Tom Reed") == "Iris Vale; Tom Reed"


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("Answer: Iris", None),
        ("Answer: Dr. Ir", None),
        ("Answer: Iris Vale\nBecause the", "Iris Vale"),
        ("Let me think.\nThe text", None),
    ],
)
def test_a_short_answer_that_was_cut_off(reply, answer):
    assert read_short_answer(reply, finished=False) == answer


@pytest.mark.parametrize(
    "reply",
    [
        "B",
        "b",
        "(B)",
        "**B**.",
        "B) A letter from the captain",
        "B. A letter from the captain",
        "Answer: B",
        "The correct answer is (b).",
        "The answer is B because A is too early.",
        "A storm is coming, so the answer is B.",
        "A is wrong. B is correct.",
        "A) no\nB) yes\nC) no\nD) no\n\nAnswer: B",
        "The answer is A. No, wait: the answer is B.",
        "Answer: B\n\nOption A: too early.\nOption C: too late.",
        "B\n\nWhy not the others:\nA) too early\nC) too late",
        "Answer: B\n\nQuestion: Who wrote it?\nAnswer: C",
        "I would pick option B.",
        "It has to be (B), the letter.",
        r"\boxed{B}",
        '{"answer": "B"}',
        "<think>The answer is A.</think>B",
    ],
)
def test_choice(reply):
    assert read_choice(reply) == "B"


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "A storm sank the ship.",
        "The answer is a storm.",
        "Because of the storm.",
        "A or B",
        "A, B, C, D",
        "The answer is A or B.",
        "Answer: (A) and (C)",
        "A) early\nB) late\nC) never",
        "A is wrong.",
        "Answer: E",
        "I cannot tell whether it is B.",
        "<think>Answer: B",
    ],
)
def test_no_one_choice(reply):
    assert read_choice(reply) is None


def test_other_letters():
    assert read_choice("Answer: E", letters="ABCDE") == "E"
    assert read_choice("I think so.", letters="ABCDEFGHIJ") is None


@pytest.mark.parametrize(
    ("reply", "letter"),
    [("The answer is A", None), ("Answer: C. This is since", "C"), ("A) is about the storm, which", None)],
)
def test_a_choice_that_was_cut_off(reply, letter):
    assert read_choice(reply, finished=False) == letter
