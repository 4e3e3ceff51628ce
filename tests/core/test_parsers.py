import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from longreach import Draw, InputError
from longreach.calls.budget import Limit, parse_budget
from longreach.core.lengths import Share, format_tokens, parse_length
from longreach.prompts.layouts import parse_layout


@pytest.mark.parametrize(
    ("text", "length"),
    [("0", 0), ("2k", 2000), ("2K", 2000), ("32Ki", 32768), ("1M", 10**6), ("1.5k", 1500), (" 50% ", Share(0.5))],
)
def test_lengths(text, length):
    assert parse_length(text) == length


@given(st.integers(0, 10**8))
def test_a_length_reads_back_as_it_is_written(tokens):
    assert parse_length(format_tokens(tokens).replace(",", "")) == tokens


def test_millions_are_written_as_such():
    assert [format_tokens(n) for n in (7_400_000, 2_000_000, 700_000)] == ["7.4M", "2M", "700k"]
    assert all(parse_length(format_tokens(n)) == n for n in range(1_000_000, 20_000_000, 100_000))


def test_budgets():
    assert [parse_budget(text) for text in ("20usd", "$0.50", "5M")] == [
        Limit(20, True),
        Limit(0.5, True),
        Limit(5e6, False),
    ]
    with pytest.raises(InputError, match="20usd"):
        parse_budget("20")  # Dollars were meant, most likely.


@pytest.mark.parametrize("parse", [parse_length, parse_layout, parse_budget])
@settings(max_examples=400)
@given(st.one_of(st.text(), st.text("0123456789.,_-kKMi%$ ²٣"), st.text("ABCNdepth:%0125.ßıſ")))
def test_any_text_parses_or_is_refused(parse, text):
    with contextlib.suppress(InputError):
        assert parse(text) is not None


@pytest.mark.parametrize("size", [242, 50_000, 10**30])
def test_problems_differ_and_training_never_meets_testing(size):
    tested = [{Draw(seed, n).distinct(size) for n in range(120)} for seed in range(5)]
    trained = {Draw(seed, n, "train").distinct(size) for seed in range(5) for n in range(120)}
    assert all(len(values) == 120 for values in tested)
    assert not trained & set().union(*tested)
