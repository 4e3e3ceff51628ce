"""A text as a row of terms, each a word or a value, in which a gold can be looked for."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import regex

from longreach.scoring.judging.quantities import Quantity
from longreach.scoring.judging.values import StatedValue, find_values, same_value
from longreach.scoring.words import WORD

# These words never change what a name or a phrase means. An "s" is what is left of a possessive.
_SKIPPED = frozenset(("a", "an", "the", "of", "and", "s"))
_RANGE_WORDS = frozenset(("to", "through", "until"))
_HANGUL_PARTICLES = regex.compile(
    r"(?:은|는|이|가|을|를|의|에|에서|에게|으로|로|도|만|씨|님){0,2}(?:입니다|이다|다|이에요|예요|이야|야|였\w{1,3}|이었\w{1,3})?"
)
_LATIN_ACCENT = regex.compile(r"(?<=[a-z])\p{Mn}+")


@dataclass(frozen=True)
class Term:
    #: As the text writes it.
    text: str
    start: int
    end: int
    #: In lower case.
    word: str
    value: StatedValue | None = None

    @property
    def capitalised(self) -> bool:
        return self.value is None and self.text[0].isupper()


def find_terms(text: str) -> list[Term]:
    terms, at = [], 0
    for value in find_values(text):
        terms += [*_words(text, at, value.start), Term(value.text, value.start, value.end, value.text.lower(), value)]
        at = value.end
    terms += _words(text, at, len(text))
    kept = [term for n, term in enumerate(terms) if not _is_skipped(terms, n)]
    return kept or terms


def same_term(gold: Term, given: Term) -> bool:
    """Compare two terms of a phrase. Its numbers are not rounded: Python 3.12 is not Python 3.1."""
    if isinstance(gold.value, Quantity) and isinstance(given.value, Quantity):
        return gold.word == given.word or (gold.value.amount == given.value.amount and _same_marked(gold, given))
    if gold.value and given.value:
        return same_value(gold.value, given.value) is True
    if gold.word == given.word:
        return True
    if gold.word.isascii() != given.word.isascii():  # One of the two may have left out the accents.
        return _without_accents(gold.word) == _without_accents(given.word)
    if gold.word.isascii():
        plural = given.word in (gold.word + "s", gold.word + "es") or given.word + "s" == gold.word
        return plural and len(gold.word) > 3 and not (gold.capitalised and given.capitalised)
    return given.word.startswith(gold.word) and _HANGUL_PARTICLES.fullmatch(given.word, len(gold.word)) is not None


def find_phrase(phrase: Sequence[Term], terms: Sequence[Term]) -> Iterator[slice]:
    """Yield each run of terms that is the phrase."""
    for start in range(len(terms) - len(phrase) + 1 if phrase else 0):
        if all(same_term(wanted, terms[start + n]) for n, wanted in enumerate(phrase)):
            yield slice(start, start + len(phrase))


def _same_marked(gold: Term, given: Term) -> bool:
    """Without a currency or a unit, 3.1 and 3.10 may be two versions."""
    assert isinstance(gold.value, Quantity) and given.value
    marked = gold.value.currency or gold.value.unit or "." not in gold.text
    return bool(marked and same_value(gold.value, given.value))


def _words(text: str, start: int, end: int) -> list[Term]:
    return [Term(m[0], m.start(), m.end(), m[0].casefold()) for m in WORD.finditer(text, start, end)]


def _is_skipped(terms: Sequence[Term], place: int) -> bool:
    term = terms[place]
    if term.word in _RANGE_WORDS:
        return 0 < place < len(terms) - 1 and bool(terms[place - 1].value and terms[place + 1].value)
    # The A of "vitamin A" is no article.
    return term.word in _SKIPPED and not (term.text in ("A", "S") and (place > 0 or len(terms) == 1))


def _without_accents(word: str) -> str:
    return _LATIN_ACCENT.sub("", unicodedata.normalize("NFD", word))
