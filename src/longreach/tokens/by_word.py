"""Counting a text as the sum of its words, each of which is tokenized only once.

Nearly every tokenizer starts a new token at a single space before a letter, whatever stands on
either side. The sum is then exact, and several times faster.
"""

import re
from collections.abc import Sequence

from longreach.core.protocols import TokenCounter

_GAP = re.compile(r" (?<=[!-~] )(?=[A-Za-z])")
# Some tokenizers treat the start of a text specially, so a word in mid-text is counted after this dummy word.
_LEAD = "a"
_MOST_WORDS, _LONGEST_WORD = 50_000, 64
# A test text: a tokenizer that has tokens of several words would use some of them here.
_COMMON_PHRASES = (
    "It is one of the best, and it was in the way. On the other hand, there is a lot to be done: as well as "
    "for the United States. If you do not have to, I am going to.\n\nif not x: return self. for i in range(n) "
)


def by_word(counter: TokenCounter) -> TokenCounter:
    """Wrap a counter in a per-word cache if that gives the same counts on a test text; otherwise return it as it is."""
    fast = _ByWord(counter)
    samples = [_COMMON_PHRASES[start:] for start in range(4)]
    return fast if fast.count(samples) == list(counter.count(samples)) else counter


class _ByWord:
    def __init__(self, counter: TokenCounter) -> None:
        self._counter = counter
        self._lead = counter.count([_LEAD])[0]
        #: Cached token counts of words at the start of a text, and of words after a space.
        self._first: dict[str, float] = {}
        self._later: dict[str, float] = {}

    def count(self, texts: Sequence[str]) -> list[float]:
        split = [_GAP.split(text) for text in texts]
        first = self._counts(self._first, [words[0] for words in split], "", 0)
        later = self._counts(self._later, [word for words in split for word in words[1:]], f"{_LEAD} ", self._lead)
        return [first[words[0]] + sum(map(later.__getitem__, words[1:])) for words in split]

    def _counts(self, known: dict[str, float], words: list[str], lead: str, less: float) -> dict[str, float]:
        try:
            return {word: known[word] for word in words}
        except KeyError:
            counts = {word: known[word] for word in words if word in known}
        new = list(set(words) - counts.keys())
        if len(known) > _MOST_WORDS:
            known.clear()
        for word, tokens in zip(new, self._counter.count([lead + word for word in new]), strict=True):
            counts[word] = tokens - less
            if len(word) <= _LONGEST_WORD:
                known[word] = tokens - less
        return counts
