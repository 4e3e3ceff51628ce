"""Recognise a reply that answers "Who…?" with the full name of somebody other than the gold."""

from collections.abc import Sequence
from difflib import SequenceMatcher

import regex

from longreach.scoring.judging.mentions import ReplyTerms
from longreach.scoring.judging.terms import find_terms

_WORD = r"(?:Ma?c|O')?\p{Lu}[a-zà-ž]+(?:-\p{Lu}[a-zà-ž]+)?"
_FULL_NAME = regex.compile(rf"(?<!\b[Tt]he )(?!The ){_WORD}(?: {_WORD}| \p{{Lu}}\.?)? {_WORD}")
# Two words that share so much may be two spellings of one name.
_ALIKE = 0.7


def other_person(golds: Sequence[str], reading: ReplyTerms) -> str | None:
    """Return the first full name that a reply adds to its question, if no word of the reply is like a gold's."""
    if not reading.asks_who or not reading.new_names or not all(_FULL_NAME.fullmatch(gold) for gold in golds):
        return None
    if not (name := _FULL_NAME.match(reading.text, reading.new_names[0].start)):
        return None
    wanted = [term.word for gold in golds for term in find_terms(gold)]
    alike = any(SequenceMatcher(None, word, term.word).ratio() >= _ALIKE for word in wanted for term in reading.terms)
    return None if alike else name[0]
