"""The value of a chain that is worked in a language other than English.

The reader cannot follow the clauses there, so it reads only a conclusion that leaves no choice.
"""

import re

from longreach.scoring.languages import ANSWER_WORDS
from longreach.scoring.plain import sentences

_NEEDLE = r"needle|nadel|aiguille|aguja|agulha|\bago|naald|игл[аыуе]|ニードル|針|针|바늘|니들"
#: A needle's name in any language, with its label.
NEEDLE_NAME = re.compile(rf"(?:get_value_of_)?(?:{_NEEDLE})[ _]?#?(\d{{1,9}})(?:\(\))?", re.IGNORECASE)
_NUMBER = re.compile(r"(?<![0-9a-z])-?\d{1,30}(?:[.,]\d{1,30})?")
_OPERATOR = re.compile(
    r"[+*×/]|\d ?- ?\d|\b(?:plus|minus|moins|más|menos|mais|più|meno|плюс|минус)\b|足|引|加|减|プラス"
)
_NEGATIVE = re.compile(
    r"(?:\b(?:ist|beträgt|lautet|est|es|é|è|равно) (?:minus|moins|menos|meno|минус) "
    r"|(?<=[は是为])(?:マイナス|负) ?)(?=\d)"
)
_SUPPOSES = re.compile(r"\b(?:wenn|falls|wäre|si|se|если)\b|もし|如果|[?？]")


def read_conclusion(text: str, label: str) -> str | None:
    """Return the number in the last sentence on the needle or "the answer", if it has one or ends a sum with one."""
    parts = sentences(_NEGATIVE.sub(" -", text.lower().replace("＝", "=")))
    for place in reversed(range(len(parts))):
        if (cue := re.search(ANSWER_WORDS, parts[place])) and NEEDLE_NAME.search(parts[place], 0, cue.start()):
            parts[place] = parts[place][cue.start() :]
        labels = NEEDLE_NAME.findall(parts[place])
        if label in labels or (not labels and re.search(ANSWER_WORDS, parts[place])):
            # After a lead-in, the value stands on the next line.
            sentence = " ".join(parts[place : place + 1 + parts[place].endswith((":", "：", "="))])
            return _only_value(sentence, label)
    return None


def _only_value(sentence: str, label: str) -> str | None:
    names = list(NEEDLE_NAME.finditer(sentence))
    asked = [name for name in names if name[1] == label]
    rest = sentence[asked[-1].end() :] if asked and len(names) > 1 else NEEDLE_NAME.sub(" ", sentence)
    if _SUPPOSES.search(sentence) or re.search(r", .*", rest.rpartition("=")[0]):
        return None
    result = re.sub(r"(?<=\d) ?[(（][^()（）]*[)）]", "", rest).rpartition("=")[2]
    numbers = _NUMBER.findall(result)
    return numbers[0] if len(numbers) == 1 and not (NEEDLE_NAME.search(result) or _OPERATOR.search(result)) else None
