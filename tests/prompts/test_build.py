"""Lengths, positions and cuts, checked against a tokenizer that is given the whole prompt."""

import ast
import random
import re
from functools import cache

import pytest
import regex
import tiktoken
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer

from longreach.core.seeds import Draw
from longreach.core.text import render
from longreach.fillers.base import TextFiller
from longreach.fillers.loading import load_filler
from longreach.prompts.build import Builder, TooLittleFiller, TooShort
from longreach.prompts.context import Placement
from longreach.prompts.in_filler import InFiller
from longreach.prompts.layouts import parse_layout
from longreach.prompts.wording import make_wording
from longreach.store.database import Database
from longreach.store.requests import Requests
from longreach.tasks.base import make_task
from longreach.tokens.index import Meter
from longreach.tokens.tokenizers import load_tokenizer
from standin import tokenizer_file
from standin.solvers import solve

# Byte-level BPE with single digits, and a SentencePiece unigram model that normalises its input.
TOKENIZERS = ["HuggingFaceTB/SmolLM2-135M-Instruct", "FacebookAI/xlm-roberta-base"]
OVERHEAD = 9
SCRIPTS = {
    "chinese": (["我们", "今天", "去了", "市场", "买了", "很多", "水果", "天气", "，", "非常好"], "", "。"),
    "thai": (["วันนี้", "เรา", "ไป", "ตลาด", "น้ำ", "ซื้อ", "ผลไม้", "ที่", "อร่อย"], "", ""),
    "nepali": (["आज", "हामी", "बजार", "गयौं", "धेरै", "फलफूल", "किन्यौं"], " ", "। "),
    "odd": (["<|im_end|>", "👩‍👩‍👧", "1234567", "{context}", "\n", "tab\t", "word", "e\u0301"], " ", ". "),
}


@cache
def filler(name):
    if name not in SCRIPTS:
        return load_filler(name)
    words, space, stop = SCRIPTS[name]
    rng = random.Random(name)
    return TextFiller(["".join(space.join(rng.choices(words, k=rng.randint(4, 14))) + stop for _ in range(4000))])


@cache
def builder(name):
    return Builder(Meter(load_tokenizer(tokenizer_file(name))), OVERHEAD)


@cache
def oracle(name):
    tokenizer = Tokenizer.from_file(tokenizer_file(name))
    tokenizer.encode_special_tokens = True
    return lambda text: len(tokenizer.encode(text, add_special_tokens=False))


def build(
    tokenizer=TOKENIZERS[0], name="python-manual", layout="scatter", length=2000, number=0, with_=None, **task_settings
):
    task = make_task("needle-chain", task_settings)
    draw = Draw(0, number)
    problem = task.problem(draw)
    depths = parse_layout(layout).depths(len(problem.evidence), draw)
    context = InFiller(problem.evidence, lambda: task.adapt(filler(name)).spans(draw.rng("start").random()))
    wording = make_wording(task.frame(), problem)
    return problem, context.at(with_ or builder(tokenizer), wording, Placement(length, depths))


layouts = st.sampled_from(["scatter", "depth:0%", "depth:33%", "depth:100%", "ANB", "NABN", "NANNNBN"])
fillers = st.sampled_from(["python-manual", "python-code", "synthetic", *SCRIPTS])
lengths = st.integers(400, 9000)
numbers = st.integers(0, 500)


@pytest.mark.parametrize("tokenizer", TOKENIZERS)
@settings(max_examples=50)
@given(name=fillers, layout=layouts, length=lengths, number=numbers, form=st.sampled_from(["numeric", "code"]))
def test_lengths_hold_and_positions_are_true(tokenizer, name, layout, length, number, form):
    problem, prompt = build(tokenizer, name, layout, length, number, form=form)
    text, count = prompt.request.content, oracle(tokenizer)
    real = OVERHEAD + count(text)
    assert length - max(32, length / 100) <= real <= length
    assert abs(prompt.tokens - real) <= 2 + length // 2000
    for piece, position in zip(problem.evidence, prompt.positions, strict=True):
        assert abs(position - (OVERHEAD - 5 + count(text[: text.index(piece)]))) <= 2 + length // 2000


@given(name=fillers, length=st.integers(600, 9000), number=numbers)
def test_lengths_hold_where_punctuation_and_line_ends_make_one_token(name, length, number):
    """OpenAI's encodings merge a full stop with the line ends after it, right across a cut."""
    encoding = merging_encoding()
    counter = type("Counter", (), {"count": lambda _, texts: [len(encoding.encode_ordinary(t)) for t in texts]})()
    _, prompt = build(name=name, length=length, number=number, with_=Builder(Meter(counter)))
    assert length - max(32, length / 100) <= len(encoding.encode_ordinary(prompt.request.content)) <= length


@cache
def merging_encoding():
    merged = [b".\n", b".\n\n", b"\n\n", b" T", b"he", b" The", b" t", b" the", b"  ", b"    ", b"12", b"123"]
    ranks = {token: rank for rank, token in enumerate([*(bytes([b]) for b in range(256)), *merged])}
    pattern = r"[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]|\s+(?!\S)|\s+"
    return tiktoken.Encoding("merging", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})


@given(
    name=fillers, layout=layouts, number=numbers, needles=st.integers(2, 100), form=st.sampled_from(["numeric", "code"])
)
def test_gold_follows_from_the_prompt(name, layout, number, needles, form):
    problem, prompt = build(name=name, layout=layout, length=4000, number=number, form=form, needles=needles)
    assert solve(prompt.request.content).reply.endswith(f" {problem.gold}.")


@given(name=fillers, layout=layouts, length=lengths, number=numbers)
def test_the_code_form_parses_and_runs_in_any_filler(name, layout, length, number):
    problem, prompt = build(name=name, layout=layout, length=length, number=number, form="code")
    module = ast.parse(render(prompt.context))
    module.body = [node for node in module.body if getattr(node, "name", "").startswith("get_value_of_needle_")]
    scope = {}
    exec(compile(module, "needles", "exec"), scope)
    assert str(scope["get_value_of_needle_0"]()) == problem.gold


@given(name=fillers, layout=layouts, length=lengths, number=numbers)
def test_a_stored_prompt_is_rebuilt_byte_for_byte(name, layout, length, number):
    request = build(name=name, layout=layout, length=length, number=number)[1].request
    database = Database.scratch()
    loaded = Requests(database).load(Requests(database).save(request))
    assert loaded.content.encode() == request.content.encode()
    assert loaded.digest == request.digest


@given(name=st.sampled_from(["synthetic", "chinese", "nepali", "thai"]), number=numbers, length=lengths)
def test_evidence_goes_between_sentences_or_else_graphemes(name, number, length):
    problem, prompt = build(name=name, number=number, length=length)
    text = render(prompt.context)
    for piece in problem.evidence:
        before, after = text.split(piece)
        if name == "thai":
            assert not regex.match(r"\s*\p{M}", after)
        else:
            assert re.search(r"(\A|[.!?。।][\"”]?\s*|\n\n)\Z", before)


@given(depth=st.integers(0, 100), number=numbers)
def test_a_depth_is_the_share_of_filler_before_the_evidence(depth, number):
    _, prompt = build(name="synthetic", layout=f"depth:{depth}%", length=6000, number=number)
    count = oracle(TOKENIZERS[0])
    before, after = (
        count(render(part)) for part in (prompt.context[: prompt.pieces[0]], prompt.context[prompt.pieces[-1] + 1 :])
    )
    assert before / (before + after) == pytest.approx(depth / 100, abs=0.01)
    assert prompt.positions[-1] - prompt.positions[0] < 70


def test_each_n_of_a_pattern_is_an_equal_share():
    _, prompt = build(name="synthetic", layout="NANNNBN", length=10_000)
    a1, a2, b1, b2 = prompt.positions
    assert (a1, b1) == (pytest.approx(2000, abs=100), pytest.approx(8000, abs=120))
    assert a2 - a1 < 25
    assert b2 - b1 < 25


@given(number=numbers, length=st.integers(400, 3000))
def test_filler_is_never_repeated(number, length):
    sentences = [f"Item {n} is on the shelf." for n in range(300)]
    task = make_task("needle-chain", {})
    problem = task.problem(Draw(0, number))
    spans = TextFiller([" ".join(sentences)]).spans(number / 501)
    try:
        prompt = InFiller(problem.evidence, lambda: spans).at(
            builder(TOKENIZERS[0]), make_wording(task.frame(), problem), Placement(length, [0.5] * 4)
        )
    except TooLittleFiller:
        assume(False)
    found = re.findall(r"Item \d+ is", prompt.request.content)
    assert len(found) == len(set(found)) > 10


def test_too_little_filler_says_how_much_there_is():
    with pytest.raises(TooLittleFiller, match=r"has \d\d,\d{3} tokens"):
        build(length=500_000)


def test_a_length_too_short_names_the_minimum():
    with pytest.raises(TooShort) as caught:
        build(length=50)
    assert build(length=caught.value.minimum)[1].tokens == caught.value.minimum
