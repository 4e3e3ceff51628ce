"""The little that the readers know of languages other than English."""

import re

import regex

#: "Answer" and "result", in lower case, as alternatives of a regular expression.
ANSWER_WORDS = (
    "antwort|(?:end)?ergebnis|réponse|résultat|respuesta|resultado|resposta|risposta|risultato|antwoord|odpowiedź"
    "|cevap|jawaban|ответ|результат|答案|答え|回答|結果|结果|정답|답|คำตอบ|उत्तर|الإجابة"
)
#: The languages whose number words are recognised.
SPELLED = ("en", "de", "fr", "es", "it", "pt", "nl")

_ENGLISH = frozenset("the is of and to that it we are be not this for with so from have has by".split())  # noqa: SIM905
_OTHER = frozenset(
    """der das ist und von wert ergibt beträgt lautet gleich nadel antwort ergebnis est le la les de du donc valeur
    el es del que por valor é da di il è valore het van waarde är och jest adalah nilai""".split()  # noqa: SIM905
)
_NOT_LATIN = regex.compile(r"[\p{L}--\p{Latin}]", regex.V1)


def is_english(text: str) -> bool:
    """Tell English from other languages by script and by the commonest words. Bare arithmetic counts as English."""
    words = re.findall(r"[^\W\d_]+", text.lower())
    other = sum(word in _OTHER or (not word.isascii() and bool(_NOT_LATIN.search(word))) for word in words)
    return other <= sum(word in _ENGLISH for word in words)
