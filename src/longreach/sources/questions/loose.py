"""Finding a quotation that another program took from the document, with other spacing, hyphens or table layout."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from functools import cached_property, lru_cache

import regex

from longreach.sources.questions.quotes import WORD

# Numbers keep their decimal point and lose their grouping, so that 1,577 is 1577 and 1.5 is never 15.
_TOKEN = regex.compile(rf"\d+(?:,\d{{3}}(?!\d))*(?:\.\d+)?|(?:{WORD.pattern})", regex.V1)
#: A shorter quotation must stand in the document letter for letter.
_FEWEST_TOKENS = 8
#: The share of a quotation's weight, and of its numbers, that a stretch of the document must hold.
_HELD, _NUMBERS_HELD = 0.8, 0.9
#: A stretch may be this much longer than the quotation, for the cells that a quoted row or column leaves out.
_STRETCH = 1.6


class LooseText:
    """A document prepared for loose matching. Matches are offsets into its text."""

    def __init__(self, text: str) -> None:
        matches = list(_TOKEN.finditer(text))
        self._spans = [match.span() for match in matches]
        self._tokens = [_normal(match[0]) for match in matches]

    def find(self, quote: str, *, exact: bool) -> list[tuple[int, int]]:
        """Each place that has the quotation's very letters and digits, or unless `exact`, the one that fits best."""
        places = self._same_letters(tokens_of(quote)) if exact else self._same_words(tokens_of(quote))
        return [(self._spans[first][0], self._spans[last][1]) for first, last in places]

    def _same_letters(self, tokens: list[str]) -> Iterator[tuple[int, int]]:
        letters, (text, starts) = "".join(tokens), self._letters
        at = text.find(letters) if letters else -1
        while at >= 0:
            if at in starts and at + len(letters) in starts:
                yield starts[at], starts[at + len(letters)] - 1
            at = text.find(letters, at + 1)

    def _same_words(self, tokens: list[str]) -> list[tuple[int, int]]:
        """The shortest stretch with the most of the quotation's words, in any order. Rare words weigh more."""
        if len(tokens) < _FEWEST_TOKENS:
            return []
        wanted, width = Counter(self._rejoined(tokens)), int(len(tokens) * _STRETCH) + 8
        weights = {
            token: 1 / (1 + self._counts[token]).bit_length() if self._counts[token] else 0.3 for token in wanted
        }
        hits = [place for place, token in enumerate(self._tokens) if token in wanted]
        held: Counter[str] = Counter()
        best, left, weight = (0.0, 0, 0, 0), 0, 0.0
        for place in hits:
            token = self._tokens[place]
            held[token] += 1
            weight += weights[token] * (held[token] <= wanted[token])
            while place - hits[left] >= width or held[self._tokens[hits[left]]] > wanted[self._tokens[hits[left]]]:
                dropped = self._tokens[hits[left]]
                weight -= weights[dropped] * (held[dropped] <= wanted[dropped])
                held[dropped] -= 1
                left += 1
            best = max(best, (round(weight, 6), hits[left] - place, -hits[left], place))
        weight, _, first, last = best
        found = Counter(self._tokens[-first : last + 1]) & wanted
        numbers = [token for token in wanted if token[0].isdigit()]
        enough = weight >= _HELD * sum(weights[token] * count for token, count in wanted.items())
        if enough and sum(found[n] for n in numbers) >= _NUMBERS_HELD * sum(wanted[n] for n in numbers):
            return [(-first, last)]
        return []

    def _rejoined(self, tokens: list[str]) -> Iterator[str]:
        """The tokens, with the halves of a broken word joined where the document has the word and lacks a half."""
        skip = False
        for token, following in zip(tokens, [*tokens[1:], ""], strict=True):
            if skip:
                skip = False
                continue
            broken = following and not (self._counts[token] and self._counts[following])
            skip = bool(broken and token.isalpha() and self._counts[token + following])
            yield token + following if skip else token

    @cached_property
    def _counts(self) -> Counter[str]:
        return Counter(self._tokens)

    @cached_property
    def _letters(self) -> tuple[str, dict[int, int]]:
        """All tokens without spaces, and the number of the token that starts at each offset."""
        starts, offset = {}, 0
        for number, token in enumerate(self._tokens):
            starts[offset] = number
            offset += len(token)
        return "".join(self._tokens), starts | {offset: len(self._tokens)}


def tokens_of(text: str) -> list[str]:
    """The words in lower case, and the numbers without their grouping."""
    return [_normal(token) for token in _TOKEN.findall(text)]


@lru_cache(maxsize=65_536)
def _normal(token: str) -> str:
    return re.sub(r"[, ]", "", unicodedata.normalize("NFKC", token).casefold()) or token
