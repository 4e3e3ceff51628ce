"""Searching files for the passages that are likeliest to answer a question, by BM25 on words and pairs of words."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

from longreach.sources.questions.letters import tokens_of
from longreach.tasks.documents.passages import FileText, Passage

#: A longer page, or a file without pages, is searched in passages of at most about this many characters.
_LONGEST_PAGE, _PASSAGE = 5_000, 3_000


class PassageIndex:
    """A BM25 index of the passages of some files."""

    def __init__(self, files: Sequence[FileText]) -> None:
        import bm25s

        self.passages = [passage for file in files for passage in _passages(file)]
        # As numbers, the words of many documents take a tenth of the memory.
        self._numbers: dict[str, int] = {"": 0}
        corpus = [
            [self._numbers.setdefault(term, len(self._numbers)) for term in _terms(f"{p.file.path} {p.text}")] or [0]
            for p in self.passages
        ]
        self._index = bm25s.BM25()
        self._index.index((corpus, self._numbers), show_progress=False)

    def scores(self, query: str) -> Sequence[float]:
        """Return each passage's BM25 score for the query."""
        terms = [term for term in dict.fromkeys(_terms(query)) if term in self._numbers]
        return self._index.get_scores(terms).tolist() if terms else [0.0] * len(self.passages)

    def ranked(self, query: str) -> list[Passage]:
        """Return the passages that share a word with the query, best first."""
        scores = [round(score, 3) for score in self.scores(query)]
        return [self.passages[n] for n in sorted(range(len(scores)), key=lambda n: -scores[n]) if scores[n] > 0]


def _passages(file: FileText) -> Iterator[Passage]:
    if file.is_short:
        yield file.whole()
        return
    for start, end in file.pages.values() or [(0, file.offsets[-1])]:
        count = 1 if end - start <= _LONGEST_PAGE else math.ceil((end - start) / _PASSAGE)
        inner = [_break_near(file, start + (end - start) * n // count) for n in range(1, count)]
        yield from (Passage(file, a, b) for a, b in pairwise([start, *inner, end]) if b > a)


def _break_near(file: FileText, offset: int) -> int:
    """Return the offset of the next end of a paragraph, line, sentence or word."""
    found = (file.text.find(mark, offset, offset + _PASSAGE // 4) for mark in ("\n\n", "\n", ". ", " "))
    return next((place + 1 for place in found if place >= 0), offset)


def _terms(text: str) -> list[str]:
    words = [_stem(token) for token in tokens_of(text)]
    return [*words, *(f"{a} {b}" for a, b in pairwise(words) if a.isalpha() and b.isalpha())]


def _stem(token: str) -> str:
    """Reduce a token for matching: a number loses trailing decimal zeros, and a word keeps its first seven letters."""
    if token[0].isdigit():
        return token.rstrip("0").rstrip(".") if "." in token else token
    return token.removesuffix("s")[:7] or token
