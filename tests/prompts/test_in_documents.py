"""Prompts that keep each document in its own order, checked against a tokenizer that is given the whole prompt."""

import random
from functools import cache
from itertools import islice

from hypothesis import example, given, settings
from hypothesis import strategies as st
from prompts.test_build import oracle

from longreach.core.seeds import Draw
from longreach.fillers.loading import load_filler
from longreach.prompts.build import Builder
from longreach.prompts.context import Placement
from longreach.prompts.in_documents import InDocuments
from longreach.prompts.layouts import parse_layout
from longreach.prompts.surroundings import Section, Site, Surroundings
from longreach.prompts.wording import Wording
from longreach.tokens.index import Meter, units
from longreach.tokens.tokenizers import load_tokenizer
from standin.server import TOKENIZER, tokenizer_file

LONG_PATH = "archive/2024-10-31/filings/0000320193-24-000123/"


@cache
def builder():
    return Builder(Meter(load_tokenizer(tokenizer_file())))


@cache
def sentences(filler):
    return list(islice((unit for span in load_filler(filler).spans(0) for unit in units(span)), 1500))


def build(filler, most_sentences, folder, pieces, layout, length, seed):
    """Divides a filler into documents of up to `most_sentences`, and puts the evidence into the first ones."""
    rng = random.Random(seed)
    first = rng.randrange(1500)
    unread = iter(sentences(filler)[first:] + sentences(filler)[:first])
    documents = iter(lambda: list(islice(unread, rng.randint(1, most_sentences))), [])
    headings = (f"[Document: {folder}{number}.txt]\n" for number in range(1500))
    sites = []
    for own in islice(documents, pieces):
        at = rng.randint(0, len(own))
        opening = "The annual report of a firm that makes ships." * (at > 1)
        sites.append(Site(next(headings), opening, iter(own[:at][::-1]), iter(own[at:])))
    others = (Section(heading, iter(document)) for heading, document in zip(headings, documents, strict=False))
    evidence = [f"The tax code of firm {number} is 7000{number}. " for number in range(pieces)]
    placement = Placement(length, parse_layout(layout).depths(pieces, Draw(0, seed)), fixed=layout != "scatter")
    context = InDocuments(evidence, lambda: Surroundings(sites, others))
    return context.at(builder(), Wording("Read:\n", "\n\nWhich code?"), placement)


@settings(max_examples=100)
@example(filler="python-manual", most_sentences=2, folder="", pieces=2, layout="scatter", length=1943, seed=1284)
# The plain correction of the filler's amount overshoots here at every step.
@example(filler="python-manual", most_sentences=2, folder=LONG_PATH, pieces=3, layout="scatter", length=3384, seed=1794)
@given(
    filler=st.sampled_from(["python-manual", "python-code"]),
    most_sentences=st.sampled_from([2, 10, 100]),
    folder=st.sampled_from(["", LONG_PATH]),
    pieces=st.integers(1, 3),
    layout=st.sampled_from(["scatter", "depth:0%", "depth:50%", "depth:95%", "depth:100%"]),
    length=st.integers(400, 5000),
    seed=st.integers(0, 10_000),
)
def test_a_prompt_is_within_32_tokens_of_its_length_or_one_long_heading(
    filler, most_sentences, folder, pieces, layout, length, seed
):
    prompt = build(filler, most_sentences, folder, pieces, layout, length, seed)
    count = oracle(TOKENIZER)
    assert length - max(32, length / 100, count(folder) + 20) <= count(prompt.request.content) <= length
