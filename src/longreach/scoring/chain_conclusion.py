"""The value of a chain that is worked in a language other than English.

The reader cannot follow the clauses there, so it reads only a conclusion that leaves no choice.
"""

import re

from longreach.languages.language import cues
from longreach.scoring.languages import ANSWER_WORDS
from longreach.scoring.plain_text import sentences

#: A needle's name in any language, with its label.
NEEDLE_NAME = re.compile(
    rf"(?:get_value_of_)?(?:needle|agulha|\bago|naald|{cues('needle')})[ _]?#?(\d{{1,9}})(?:\(\))?", re.IGNORECASE
)
_NUMBER = re.compile(r"(?<![0-9a-z])-?\d{1,30}(?:[.,]\d{1,30})?")
_OPERATOR = re.compile(rf"[+*×/]|\d ?- ?\d|\b(?:mais|più|meno)\b|{cues('operator')}")
_NEGATIVE = re.compile(rf"({cues('states')}|\b[éè]) ?(?:{cues('negative')}|meno )(?=\d)")
_DOUBTS = re.compile(rf"{cues('supposes')}|{cues('denies')}|\bse\b(?! obtiene)|[?？؟]")
_CONCLUDES = re.compile(rf"{ANSWER_WORDS}|{cues('value')}|\A\W*\d+\W*\Z")


def read_conclusion(text: str, label: str) -> str | None:
    """Return the number in the last sentence on the needle or "the answer", if it has one or ends a sum with one."""
    parts = sentences(_NEGATIVE.sub(r"\1 -", text.lower().replace("＝", "=")))
    for place in reversed(range(len(parts))):
        if (cue := re.search(ANSWER_WORDS, parts[place])) and NEEDLE_NAME.search(parts[place], 0, cue.start()):
            parts[place] = parts[place][cue.start() :]
        labels = NEEDLE_NAME.findall(parts[place])
        # A last sentence that names no needle concludes, unless a lead-in gave it another needle for its subject.
        closes = place == len(parts) - 1 and _CONCLUDES.search(parts[place]) and not _follows_lead_in(parts, place)
        if label in labels or (not labels and (cue or (closes and _NUMBER.search(parts[place])))):
            # After a lead-in, the value stands on the next line.
            return _only_value(" ".join(parts[place : place + 1 + _follows_lead_in(parts, place + 1)]), label)
    return None


def _follows_lead_in(parts: list[str], place: int) -> bool:
    return place > 0 and parts[place - 1].endswith((":", "：", "="))


def _only_value(sentence: str, label: str) -> str | None:
    names = list(NEEDLE_NAME.finditer(sentence))
    asked = [name for name in names if name[1] == label]
    rest = sentence[asked[-1].end() :] if asked and len(names) > 1 else NEEDLE_NAME.sub(" ", sentence)
    if _DOUBTS.search(sentence) or re.search(r", .*", rest.rpartition("=")[0]):
        return None
    result = re.sub(r"(?<=\d) ?[(（][^()（）]*[)）]", "", rest).rpartition("=")[2]
    numbers = _NUMBER.findall(result)
    return numbers[0] if len(numbers) == 1 and not (NEEDLE_NAME.search(result) or _OPERATOR.search(result)) else None
