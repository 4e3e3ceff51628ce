"""Whatever part of a question set has been dealt into contexts is a fair sample of it."""

from collections import Counter
from itertools import islice

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from longreach.core.problem import Problem
from longreach.engine.building.dealing import Dealer
from longreach.tasks.base import DocumentPlace, SharedForm, make_task


def dealer(places, seed=0):
    form = SharedForm(make_task("needle", {}), places=lambda problem: [places[int(problem.question)]])
    problems = [Problem(str(n), ("x" * int(place.end - place.start),), "") for n, place in enumerate(places)]
    return Dealer(form, problems.__getitem__, len, 50, set_size=len(places), scattered=True, seed=seed)


def short_documents(sizes):
    return [DocumentPlace(str(n), 0, size, size) for n, size in enumerate(sizes)]


@given(st.lists(st.integers(20, 900), min_size=1, max_size=40), st.integers(1, 30), st.integers(0, 500))
def test_contexts_fit_their_length_and_take_fresh_numbers_in_turn(sizes, most, first):
    contexts = list(islice(dealer(short_documents(sizes)).deal(3000, most, [], first), 25))
    numbers = [number for context in contexts for number in context.members]
    assert len(set(numbers)) == len(numbers)
    assert min(numbers) >= first
    for context in contexts:
        questions = {number % len(sizes) for number in context.members}
        assert len(questions) == len(context.members) <= most
        assert sum(sizes[question] for question in questions) < 2950
    draws = Counter(number % len(sizes) for number in numbers)
    assert max(draws.values()) - min(draws[question] for question in range(len(sizes))) <= 9


def test_the_questions_that_a_length_has_not_had_go_first():
    [context] = islice(dealer(short_documents([100] * 30)).deal(3000, 10, list(range(20)), 60), 1)
    assert sorted(context.members) == list(range(80, 90))


def test_long_documents_are_drawn_as_often_as_short_ones():
    sizes = [100, 700] * 30
    dealt = (
        context
        for seed in range(60)
        for context in islice(dealer(short_documents(sizes), seed).deal(4000, 64, [], 0), 4)
    )
    assert 0.43 < np.mean([number % 2 for context in dealt for number in context.members]) < 0.57


def test_evidence_in_a_long_document_stands_at_any_depth():
    places = [DocumentPlace("book", start, start + 200, 50_000) for start in range(0, 50_000, 2_500)]
    ends = [end for context in islice(dealer(places).deal(5000, 64, [], 0), 600) for end in context.ends]
    assert min(np.histogram(ends, 5, (0, 1))[0]) > len(ends) / 7
