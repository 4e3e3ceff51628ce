import pytest

from longreach.scoring.judging.judge import by_rule
from longreach.scoring.refusal import is_refusal
from longreach.scoring.thinking import begins_inside_thinking, split_thinking


@pytest.mark.parametrize(
    ("text", "answer", "thinking"),
    [
        (" plain ", " plain ", ""),
        ("<think>hm</think>\n\n42", "42", "hm"),
        ("<THINKING>hm</THINKING>42", "42", "hm"),
        ("[THINK]hm[/THINK]42", "42", "hm"),
        ("<think>hm, 42", "", "hm, 42"),
        ("hm</think>42", "42", "hm"),
        ("<think>a</think>b</think>42", "42", "a\n\nb"),
        ("<think>a</think>42<think>b", "42", "a\n\nb"),
        ("<|channel|>analysis<|message|>hm<|end|><|start|>assistant<|channel|>final<|message|>42", "42", "hm"),
        ("The tag is `<think>` here.", "The tag is `<think>` here.", ""),
    ],
)
def test_thinking_is_set_apart(text, answer, thinking):
    assert split_thinking(text) == (answer, thinking)


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("analysis", "assistantfinal"),
        ("<|channel>thought\n", "<channel|>"),
        ("<|start|>assistant<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
        ("<|START_THINKING|>", "<|END_THINKING|><|START_RESPONSE|>"),
        ("<|begin_of_thought|>", "<|end_of_thought|><|begin_of_solution|>"),
        ("<|inner_prefix|>", "<|inner_suffix|>"),
        ("<|think|>", "<|end|><|begin|>assistant<|content|>"),
        ("<mm:think>", "</mm:think>"),
        ("<longcat_think>", "</longcat_think>"),
        ("<analysis>", "</analysis>"),
        ('<think mode="long">', "</think >"),
        ("&lt;think&gt;", "&lt;/think&gt;"),
        ("<scratchpad>", "</scratchpad>"),
        ("<unused94>thought\n", "<unused95>"),
        ("Here are my reasoning steps:\n", "[BEGIN FINAL RESPONSE]"),
        ("Thinking...\n", "\n...done thinking.\n"),
    ],
)
def test_a_gold_in_any_spelling_of_thinking_earns_nothing(opening, closing):
    thought = "It could be Lisbon or Porto."
    assert split_thinking(f"{opening}{thought}{closing}Porto") == ("Porto", thought)
    assert by_rule(["Lisbon"], f"{opening}{thought}{closing}Porto").score == 0
    assert split_thinking(f"{opening}{thought}") == ("", thought)
    assert split_thinking(f"{thought}{closing}Porto") == ("Porto", thought)
    assert begins_inside_thinking(f"{thought}{closing}Porto")
    assert not begins_inside_thinking(f"{opening}{thought}{closing}Porto")


def test_thinking_that_is_marked_by_plain_words_needs_both_marks():
    assert split_thinking("Here is my thought process: Lisbon? Here is my response: Porto") == ("Porto", "Lisbon?")
    for answer in ("Here is my response: Porto", "Here is my thought process: it is Porto.", "analysis of variance"):
        assert split_thinking(answer) == (answer, "")


@pytest.mark.parametrize(
    "reply",
    [
        "## Thinking\nLisbon?\n## Final Response\nPorto",
        "```thinking\nLisbon?\n```\nPorto",
        '<details type="reasoning" done="true"><summary>Thought</summary>Lisbon?</details>Porto',
        "*Thinking...*\n\n> Lisbon?\n>\n> No.\n\nPorto",
    ],
)
def test_thinking_in_a_markdown_block_is_set_apart(reply):
    assert split_thinking(reply)[0] == "Porto"


def test_thinking_that_a_template_opened_lasts_until_it_is_closed():
    assert split_thinking("It is 4821. But", opened=True) == ("", "It is 4821. But")
    assert split_thinking("Hm.</think>4821", opened=True) == ("4821", "Hm.")


@pytest.mark.parametrize(
    "reply",
    [
        "I can’t find that.",
        "I don't know.",
        "The value **cannot** be determined.",
        "We are unable to calculate it.",
        "It is impossible to say.",
        "The passage does not explicitly mention an octopus.",
        "There is no information about her.",
        "I do not have enough context.",
        "Not found.",
        "Unknown",
        "文中没有提到。",
        "ไม่พบข้อมูล",
        "मलाई थाहा छैन।",
    ],
)
def test_refusal(reply):
    assert is_refusal(reply)


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "4821",
        "She could not find her keys, so she walked.",
        "He did not know the way.",
        "The Tomb of the Unknown Soldier",
        "They were not given any food.",
        "The treasure was not found until 1921.",
        "No, the information came from her brother.",
        "<think>I cannot find it. Ah, there.</think>Paris",
    ],
)
def test_an_answer_is_no_refusal(reply):
    assert not is_refusal(reply)
