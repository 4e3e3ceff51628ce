"""Commas in --lengths separate lengths, unless they can only be meant to group a number's digits."""

import pytest

from longreach import Study
from longreach.core.errors import InputError


@pytest.mark.parametrize("text", ["0,512,1024", "0,256", "0,500", "100,200,400", "256,512", "2k,500", "0,128,256,512"])
def test_short_lengths_are_not_taken_for_groups_of_digits(text):
    assert len(Study(task="needle", model="openai/x", lengths=text).lengths) == text.count(",") + 1


@pytest.mark.parametrize("text", ["262,144", "0,131,072", "32,000", "1,000,000", "2k,8,192"])
def test_grouped_digits_are_refused(text):
    with pytest.raises(InputError, match="commas separate values"):
        Study(task="needle", model="openai/x", lengths=text)
