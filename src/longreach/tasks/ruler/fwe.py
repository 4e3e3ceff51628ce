"""RULER's frequent words extraction."""

import math
import re
from collections.abc import Iterator
from itertools import chain, count, islice
from string import ascii_lowercase

from longreach.core.problem import Frame, Problem
from longreach.core.seeds import Draw, seeded
from longreach.tasks.base import WholeTask, task
from longreach.tasks.ruler.marking import Listing, listed_words

_LETTERS = 6
_TEMPLATE = """\
The text below is made of coded words and dots. Keep count of how often each coded word occurs.
{context}
Question: {question} Leave out the dots, and give the three words alone."""
# With at least this many words in the text, the fourth most frequent word always outnumbers the fifth.
_FEWEST = 80
_ZETA_2 = math.pi**2 / 6


@task("ruler/fwe")
class FrequentWords(Listing, WholeTask):
    """Name the three most frequent coded words of a text."""

    baseline_length = 512

    @property
    def wanted(self) -> int:
        return 3

    def problem(self, draw: Draw) -> Problem:
        seed = draw.rng(self.name).getrandbits(48)
        return Problem(
            question="What are the three most frequently appeared words in the above coded text?",
            evidence=(),
            gold=tuple(islice(_coded_words(seed), self.wanted)),
            opening="Answer: The three most frequent coded words are:",
            data={"seed": seed},
        )

    def context(self, problem: Problem, size: int) -> str:
        words: list[str] = []
        for rank, word in zip(count(1), chain(["..."], _coded_words(problem.data["seed"]))):
            if not (times := int((_FEWEST + size) / rank**2 / _ZETA_2)):
                break
            words += [word] * times
        seeded(problem.data["seed"], "order").shuffle(words)
        return " ".join(words)

    def frame(self) -> Frame:
        return Frame(_TEMPLATE, max_tokens=50)

    def items(self, text: str, finished: bool) -> list[str]:
        return listed_words(text if finished else re.sub(r"\b[A-Za-z]{1,5}\Z", "", text), lambda w: len(w) == _LETTERS)


def _coded_words(seed: int) -> Iterator[str]:
    rng, seen = seeded(seed, "words"), set()
    while True:
        if (word := "".join(rng.choices(ascii_lowercase, k=_LETTERS))) not in seen:
            seen.add(word)
            yield word
