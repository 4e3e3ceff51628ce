"""Counting word by word gives what the tokenizer gives for the whole text."""

from functools import cache
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, trainers

from longreach.core.text import render
from longreach.fillers.loading import load_filler
from longreach.tokens.tokenizers import HubTokenizer, load_tokenizer
from standin import tokenizer_file

NAMES = ["HuggingFaceTB/SmolLM2-135M-Instruct", "FacebookAI/xlm-roberta-base"]
PIECES = [
    " ",
    " ",
    " ",
    "  ",
    "\n",
    "\t",
    "a",
    "of",
    "The",
    "'s",
    "'",
    ".",
    "12",
    "é",
    "\u0301",
    "我们",
    "<|im_end|>",
    "_",
]


@cache
def counters(name):
    return load_tokenizer(tokenizer_file(name)), HubTokenizer(Path(tokenizer_file(name)))


@pytest.mark.parametrize("name", NAMES)
@settings(max_examples=300)
@given(texts=st.lists(st.lists(st.sampled_from(PIECES), max_size=16).map("".join), max_size=4))
def test_any_text(name, texts):
    by_word, whole = counters(name)
    assert not isinstance(by_word, HubTokenizer)
    assert by_word.count(texts) == whole.count(texts)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("filler", ["python-manual", "python-code"])
def test_real_text(name, filler):
    by_word, whole = counters(name)
    texts = [render([next(load_filler(filler).spans(0))])]
    assert by_word.count(texts) == whole.count(texts)


def test_a_tokenizer_whose_tokens_span_words_is_given_whole_texts(tmp_path):
    text = render([next(load_filler("python-manual").spans(0))])
    tokenizer = Tokenizer(models.BPE())
    tokenizer.train_from_iterator(text.splitlines(), trainers.BpeTrainer(vocab_size=600, show_progress=False))
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    assert load_tokenizer(str(tmp_path)).count([text[:3000]]) == [len(tokenizer.encode(text[:3000]))]
