"""Whatever a model writes, the readers end, and give nothing that was only thought."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from longreach.scoring.chain import read_chain_value
from longreach.scoring.choice import read_choice
from longreach.scoring.numbers import read_number
from longreach.scoring.refusal import is_refusal
from longreach.scoring.short_answer import read_short_answer
from longreach.scoring.words import words

READERS = [read_chain_value, read_number, read_short_answer, read_choice]
PARTS = [
    *("Needle 0", "Needle 1", " is ", " = ", " + ", "-", "7", "4,821", "٣", "²", ".", ". ", ",", "\n", " ", "(", ")"),
    *("Answer:", " or ", "A", "B)", "**", "_", "\\boxed{", "}", "twenty", " hundred", "I cannot find ", "\ud800", "|"),
]
replies = st.lists(st.sampled_from(PARTS) | st.text(max_size=3), max_size=20).map("".join)


@settings(max_examples=300)
@given(replies, st.booleans())
def test_readers_keep_their_promises(reply, finished):
    assert isinstance(read_chain_value(reply, finished), int | float | None)
    number = read_number(reply, finished)
    assert number is None or (number.isascii() and float(number) == float(number))
    assert read_short_answer(reply, finished) != ""
    assert read_choice(reply, finished) in (None, *"ABCD")


@given(replies, replies)
def test_thinking_changes_nothing(thought, reply):
    for read in READERS:
        assert read(f"<think>{thought}") is None
        assert read(f"<think>{thought}</think>{reply}") == read(reply.strip())


@pytest.mark.parametrize(
    "unit", ["9", "1,", "_", "(", "a.", "Needle 0 is 1 ", "is 12 or ", "Answer: ", "\\boxed{", " \n"]
)
def test_a_model_stuck_in_a_loop_is_read_to_the_end(unit):
    # Work that grew with the square of the length would not end here.
    loop = unit * (60_000 // len(unit))
    assert read_chain_value(f"{loop}\n\nSo Needle 0 is 77.") == 77
    assert read_number(f"{loop}\n\nFinal answer: 4821") == "4821"
    assert read_short_answer(f"{loop}\n\nFinal answer: Iris") == "Iris"
    assert read_choice(f"{loop}\n\nFinal answer: B") == "B"
    assert is_refusal(f"{loop}\n\nI cannot find it.")
    assert words(f"{loop} end")[-1] == "end"
