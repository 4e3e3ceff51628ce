"""What the readers know of languages other than English, beyond the cues in each language's file."""

import re

import regex

from longreach.languages.language import cues

#: "Answer" and "result", in lower case, as alternatives of a regular expression.
ANSWER_WORDS = f"{cues('answer')}|resposta|risposta|risultato|antwoord|odpowiedź|cevap|jawaban|คำตอบ"
#: The languages whose number words are recognised.
SPELLED = ("en", "de", "fr", "es", "it", "pt", "nl")

_ENGLISH = frozenset("the is of and to that it we are be not this for with so from have has by".split())  # noqa: SIM905
_OTHER = re.compile(
    f"{cues('common')}|{cues('needle')}|{cues('answer')}|é|da|di|il|è|valore|het|van|waarde|är|och|jest|adalah|nilai"
)
_NOT_LATIN = regex.compile(r"[\p{L}--\p{Latin}]", regex.V1)


def is_english(text: str) -> bool:
    """Tell English from other languages by script and by the commonest words. Bare arithmetic counts as English."""
    words = re.findall(r"[^\W\d_]+", text.lower())
    other = sum(bool(_OTHER.fullmatch(word) or (not word.isascii() and _NOT_LATIN.search(word))) for word in words)
    return other <= sum(word in _ENGLISH for word in words)
