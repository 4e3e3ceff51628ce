"""A reply that holds the right answer scores 1 or is left unscored. A wrong answer or a refusal scores 0."""

from dataclasses import replace

import pytest

from longreach.core.seeds import Draw
from longreach.scoring.unreadable_answers import UNREAD
from longreach.tasks.base import make_task


def assess(name, reply, gold, finished=True, **settings):
    task = make_task(name, settings)
    problem = task.problem(Draw(0, 0))
    problem = replace(problem, gold=gold) if gold else problem
    if callable(reply):
        reply = reply(problem)
    answer = task.read(reply, finished)
    if answer is None and not finished:
        return "cut_off"
    with pytest.raises(StopIteration) as done:
        next(task.assess(problem, answer, reply, None))
    return None if done.value.value == UNREAD else done.value.value.value


@pytest.mark.parametrize(
    "reply",
    [
        "| Needle | Value |\n|---|---|\n| 2 | 5 |\n| 1 | 8 |\n| 0 | 14 |",
        "| Needle | Working | Value |\n|:--|:--|--:|\n| Needle 0 | 8 + 6 | **14** |\n| Needle 1 | 5 + 3 | 8 |",
        "Step | Needle | Calculation\n--- | --- | ---\n1 | 1 | 5 + 3 = 8\n2 | 0 | 8 + 6 = 14\n",
        "| Needle 2 | Needle 1 | Needle 0 |\n|---|---|---|\n| 5 | 8 | 14 |",
        "| Function | Returns |\n|---|---|\n| `get_value_of_needle_1()` | 8 |\n| `get_value_of_needle_0()` | 14 |",
        '{"steps": ["Needle 1 = 8", "Needle 0 = Needle 1 + 6"], "result": 14}',
        '```json\n{\n "result": "14",\n "steps": [{"needle": 0, "value": 14}, {"needle": 1, "value": 8}]\n}\n```',
        '[{"needle": 0, "value": 14}, {"needle": 1, "value": 8}]',
        '{"needle_1": 8, "needle_0": 14}',
        '{"finalAnswer": {"value": 14}, "confidence": 9}',
        "Nadel 1 ist 5 plus 3, also 8. Nadel 0 ist 8 plus 6. Der Wert von Nadel 0 ist also 14.",
        "Needle 1 = 5 + 3 = 8\nNeedle 0 = 8 + 6 = 14\n\nSomit beträgt der Wert von Needle 0 **14**.",
        "Der Wert von Needle 1 ist 8.\n\n**Antwort:**\n14",
        "Needle 1の値は8です。Needle 0はNeedle 1に6を足したものです。したがって、Needle 0の値は14です。",
        "ニードル1は8なので、答えは１４です。",
        "Needle 1 的值是 8，所以 Needle 0 的值是 8 + 6 = 14。",
        "La valeur de l'aiguille 1 est 8, donc la valeur de l'aiguille 0 est 14.",
        "Значение Needle 1 равно 8. Значит, Needle 0 равно 14.",
        "따라서 Needle 0의 값은 14입니다.",
    ],
)
def test_a_chain_is_read_from_tables_json_and_other_languages(reply):
    assert assess("needle-chain", reply, "14") == 1
    assert assess("needle-chain", reply, "8") == 0


@pytest.mark.parametrize(
    ("name", "gold", "reply", "score"),
    [
        ("needle-chain", "14", "Needle 0は8に6を足して14になります。", None),
        ("needle-chain", "14", "Der Wert von Nadel 0 ist vierzehn.", None),
        ("needle-chain", "14", "Needle 0の値は十四です。", None),
        ("needle-chain", "14", "Neula 0 saa arvon 14.", None),
        ("needle-chain", "14", "<steps>8 + 6</steps><out>14</out>", None),
        ("needle-chain", "14", "Chaining them all lands Needle 0 on 14.", None),
        ("needle-chain", "-3", "Der Wert von Nadel 0 ist minus 3.", 1),
        ("needle-chain", "6", "Nadel 0 ist der Wert von Nadel 1 plus 6.", 0),
        ("needle-chain", "5", "Needle 0 is 5 plus the value of Needle 1.", 0),
        ("needle-chain", "2", "Needle 0 is 5, since Needle 1 is 2.", 0),
        ("needle-chain", "14", "Needle 0 is 14 or 15.", 0),
        ("needle-chain", "0", "Der Wert von Needle 0 lässt sich nicht bestimmen.", 0),
        ("needle-chain", "14", "Needle 0の値は特定できません。", 0),
        ("hard-chain", "14", '{"result": 14}', 1),
        ("needle", "48213", '{"key": "room 12", "value": 48213}', 1),
        ("needle", "48213", "| Key | Number |\n|---|---|\n| red fox | 48213 |", 1),
        ("needle", "48213", "Die Geheimzahl lautet 48.213.", 1),
        ("needle", "48213", "Line 12 gives 48213 for it.", None),
        ("needle", "48213", "Line 12 gives 11111 for it.", 0),
        ("needle", "48213", "11111, 48213, 22222", 0),
        ("needle", "48213", "I cannot find it. Another key has 48213.", 0),
        ("needle", None, lambda p: f"The owl's is 11111. {p.evidence[0]}", None),
        ("count", "5", "Answer: five", None),
        ("count", "5", "Antwort: 5\nGeprüft wurden 16 Bestellungen.", 1),
        ("count", "5", '{"result": 5, "checked": 16}', 1),
        ("count", "5", "Answer: 6", 0),
        ("latest-state", "4821", "Der Code wurde von 1111 auf 4821 geändert.", None),
        ("distance", None, lambda p: f"Die Antwort lautet {p.gold}.", 1),
        ("distance", None, lambda p: f"Ich habe den Text gelesen.\nEs ist {p.gold}.", None),
        ("distance", None, lambda p: f"{p.gold} or {p.data['others'][0]}", 0),
    ],
)
def test_an_answer_that_cannot_be_read_is_no_failure(name, gold, reply, score):
    assert assess(name, reply, gold) == score


@pytest.mark.parametrize(("reply", "score"), [("$29.00", 1), ("-$29", 0), ("$30, not $29", None), ("Who knows", 0)])
def test_your_own_needle_is_compared_by_value(reply, score):
    assert assess("needle", reply, None, needle="The fee is $29.", question="What is the fee?", answer="$29") == score


@pytest.mark.parametrize("name", ["needle", "needle-chain", "count"])
@pytest.mark.parametrize("opening", ["Okay, so I need the value.", "The user asks for a number.", "Let me look."])
def test_a_number_in_thinking_that_the_limit_ended_is_not_scored(name, opening):
    assert assess(name, f"{opening} The answer is 48213. It also says th", "48213", finished=False) == "cut_off"
    assert assess(name, "The answer is 48213. It also says th", "48213", finished=False) == 1
