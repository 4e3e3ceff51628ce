"""A text as its letters and digits, which stay the same whichever program extracted it."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from functools import cached_property, lru_cache
from itertools import accumulate

import regex

from longreach.sources.questions.quotes import WORD

# Numbers keep their decimal point and lose their grouping, so that 1,577 is 1577 and 1.5 is never 15.
_TOKEN = regex.compile(rf"\d+(?:,\d{{3}}(?!\d))*(?:\.\d+)?|(?:{WORD.pattern})", regex.V1)
_MINUS = regex.compile(r"[\s(|:=\p{Sc}][-−–]\p{Sc}?\Z")
_MAY_BE_NEGATIVE = regex.compile(r"[\p{Pd}−(]")
# 15 is neither 1,5 nor 1-5.
_PARTING = regex.compile(r"[-–/:]\d|,\d\d?(?!\d)")
_CURRENCY = regex.compile(r"\p{Sc}")
_COMPARISON = regex.compile(r"[<>≤≥]")


class Letters:
    """Offsets count the characters of `joined`, unless a name says that they are the text's."""

    def __init__(self, text: str) -> None:
        matches = list(_TOKEN.finditer(text))
        self.text = text
        self.tokens = [_normal(match[0]) for match in matches]
        self._spans = [match.span() for match in matches]
        self.joined = "".join(self.tokens)
        #: The offset of each token, and last the length of them all.
        self.starts = [0, *accumulate(map(len, self.tokens))]

    @cached_property
    def _numbers(self) -> dict[int, int]:
        return {start: number for number, start in enumerate(self.starts)}

    def is_boundary(self, offset: int) -> bool:
        return offset in self._numbers

    def token_at(self, offset: int) -> str:
        return self.tokens[bisect_right(self.starts, offset) - 1]

    def gap(self, offset: int) -> str:
        """The spaces and punctuation that stand at an offset. Within a token there are none."""
        if (number := self._numbers.get(offset)) is None:
            return ""
        end = self._spans[number][0] if number < len(self._spans) else None
        return self.text[self._spans[number - 1][1] : end] if number else f" {self.text[:end]}"

    def offset_of(self, text_offset: int) -> int:
        """The offset of the first token that begins at or after a place in the text."""
        return self.starts[bisect_left(self._spans, (text_offset, 0))]

    def text_span(self, start: int, end: int) -> tuple[int, int]:
        """The place in the text of the tokens that a range of offsets touches."""
        return self._spans[bisect_right(self.starts, start) - 1][0], self._spans[bisect_left(self.starts, end) - 1][1]


def same_figures(quote: Letters, at: int, document: Letters, start: int, end: int) -> bool:
    """Whether equal letters, from `at` in the quotation, also have the same signs and the same breaks in numbers."""
    for digit in re.finditer(r"\d", document.joined[start:end]):
        place = digit.start()
        gaps = quote.gap(at + place), document.gap(start + place)
        if not any(gaps) or not (at + place or gaps[0].strip()):
            continue
        follows_digit = place and document.joined[start + place - 1].isdigit()
        aheads = quote.token_at(at + place), document.token_at(start + place)
        for own, other, ahead in zip(gaps, gaps[::-1], aheads, strict=True):
            if follows_digit and not other and _PARTING.match(own + ahead):
                return False
            if _MINUS.search(own) and not _MAY_BE_NEGATIVE.search(other):
                return False
        # Some programs drop a sign, but none puts another in its place.
        for sign in (_CURRENCY, _COMPARISON):
            ours, theirs = (set(sign.findall(unicodedata.normalize("NFKC", gap))) for gap in gaps)
            if ours and theirs and ours.isdisjoint(theirs):
                return False
    return True


def tokens_of(text: str) -> list[str]:
    """The words in lower case, and the numbers without their grouping."""
    return [_normal(token) for token in _TOKEN.findall(text)]


@lru_cache(maxsize=65_536)
def _normal(token: str) -> str:
    return re.sub(r"[, ]", "", unicodedata.normalize("NFKC", token).casefold()) or token
