"""Tell a copy from a different document with nearly the same words, such as another contract from one template.

Two similar texts are the same unless they differ in a particular: a name, a number or a negation. Case, spacing,
punctuation, the numbers of a list, and lines that only one text has, such as a running head, make no difference.
"""

import re
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

_UNSPACED = "\u0e00-\u0eff\u3040-\u9fff"
# A word, or a character of a script without spaces, with all that stands between it and the word before.
_WORD = re.compile(rf"([\W_]*)([{_UNSPACED}]|[^\W_{_UNSPACED}]+|\Z)")
_LINK_TARGET = re.compile(r"\]\([^()\s]*\)")
_ITEM_NUMBER = re.compile(r"^[ \t]*\(?(?:\d{1,3}(?:\.\d{1,3})*[.)]|\d{1,3}(?:\.\d{1,3})+|[A-Za-z][.)]) ", re.M)
_STARTS_SENTENCE = re.compile(r"[.!?]\W*\s|\n")
_PARTICULAR_WORDS = re.compile(
    "not?|never|zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
    "|(?:twen|thir|for|four|fif|six|seven|eigh|nine)(?:ty|teen)|hundred|thousand|million|billion"
)
# A word is shared where it stands among the same words in both texts: in a phrase of this length.
_PHRASE = 8


class _Particular(NamedTuple):
    word: str
    #: Whether it was put into a line that both texts have. A capital that starts a sentence does not count as a name.
    filled_in: bool


class Phrases:
    """A text's words, with a hash of each phrase."""

    def __init__(self, text: str) -> None:
        pairs = [pair for pair in _WORD.findall(_ITEM_NUMBER.sub("", _LINK_TARGET.sub("", "\n" + text))) if pair[1]]
        self._gaps, self._words = [gap for gap, _ in pairs], [word for _, word in pairs]
        hashes = np.array([hash(word.casefold()) for word in self._words] + [0] * (_PHRASE - len(pairs)), np.int64)
        self._phrases = hashes[: len(hashes) - _PHRASE + 1]
        for step in range(1, _PHRASE):
            self._phrases = self._phrases * 1_000_003 + hashes[step : step + len(self._phrases)]

    def same_as(self, other: "Phrases") -> bool:
        mine, theirs = deque(self._unshared(other)), deque(other._unshared(self))
        # Words between two small changes are in no shared phrase, though both texts have them.
        while mine and theirs and mine[0].word == theirs[0].word:
            del mine[0], theirs[0]
        while mine and theirs and mine[-1].word == theirs[-1].word:
            del mine[-1], theirs[-1]
        replaced = mine and theirs
        return not (replaced or any(particular.filled_in for particular in mine + theirs))

    def _unshared(self, other: "Phrases") -> Iterator[_Particular]:
        """Yield the particulars that stand in no phrase that `other` has too."""
        shared = np.convolve(np.isin(self._phrases, other._phrases), np.ones(_PHRASE, int))[: len(self._words)] > 0
        if shared.all():
            return
        lines = np.cumsum(["\n" in gap for gap in self._gaps])
        shared_lines = set(lines[shared].tolist())
        for at in np.flatnonzero(~shared).tolist():
            word, starts_sentence = self._words[at], _STARTS_SENTENCE.search(self._gaps[at])
            number = any(map(str.isdigit, word)) or _PARTICULAR_WORDS.fullmatch(word.lower())
            if number or not word[0].islower():
                yield _Particular(word.casefold(), lines[at] in shared_lines and bool(number or not starts_sentence))
