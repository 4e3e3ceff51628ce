"""The generated tasks whose reach a profile seeks cannot be passed by reading one sentence.

The shortcuts are given the evidence alone, as if they had found every odd sentence in the filler.
"""

import random
import re
from statistics import fmean

import pytest

from longreach.core.seeds import Draw
from longreach.tasks.base import make_task


def words(text):
    return set(re.findall(r"\w+", text.lower()))


SHORTCUTS = {
    "the question's words": lambda question, sentences, rng: max(
        sentences, key=lambda sentence: (len(words(question) & words(sentence)), rng.random())
    ),
    "the odd one out": lambda question, sentences, rng: min(
        sentences, key=lambda sentence: (sum(len(words(sentence) & words(other)) for other in sentences), rng.random())
    ),
    "the first": lambda question, sentences, rng: sentences[0],
    "the last": lambda question, sentences, rng: sentences[-1],
}


def problems(name, settings):
    task = make_task(name, settings)
    return [task.problem(Draw(0, number)) for number in range(400)]


@pytest.mark.parametrize("shortcut", SHORTCUTS)
def test_no_single_sentence_gives_a_chains_value(shortcut):
    rng, drawn, right = random.Random(0), problems("needle-chain", {"needles": 4}), []
    for problem in drawn:
        sentence = SHORTCUTS[shortcut](problem.question, problem.evidence, rng)
        right.append(re.findall(r"-?\d+", sentence)[-1] == problem.gold)
    assert fmean(right) < 0.07


@pytest.mark.parametrize("direction", ["forward", "backward"])
@pytest.mark.parametrize("shortcut", SHORTCUTS)
def test_no_single_sentence_says_who_is_who(shortcut, direction):
    rng, drawn, right = random.Random(0), problems("distance", {"direction": direction}), []
    for problem in drawn:
        [candidates] = [piece.split(". ") for piece in problem.evidence if problem.golds[0] in piece]
        right.append(problem.golds[0] in SHORTCUTS[shortcut](problem.question, candidates, rng))
    assert fmean(right) == pytest.approx(drawn[0].chance, abs=0.08)
