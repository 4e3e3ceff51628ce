"""Find the language that documents are written in."""

from collections import Counter
from collections.abc import Sequence

import regex

from longreach.languages.language import ENGLISH, languages

_SAMPLES, _SAMPLE = 24, 600
# The classifier tells these apart, and often takes short standard text for one of them.
_VARIETIES = {"ary": "ar", "arz": "ar", "wuu": "zh", "yue": "zh"}
_LETTER, _OTHER_SCRIPT = regex.compile(r"\p{L}"), regex.compile(r"[^\P{L}\p{Latin}]")
# A few English words are often a little likelier in another language, and seldom by this much in log probability.
_CLEAR_LEAD = 10


def may_be_english(text: str) -> bool:
    """Tell whether a short text shows no clear sign of another language. Names in Latin letters are no such sign."""
    import py3langid

    if 5 * len(_OTHER_SCRIPT.findall(text)) > len(_LETTER.findall(text)):
        return False
    common_words = " ".join(word for word in text.split() if not word[0].isupper())
    scores = dict(py3langid.rank(common_words.encode(errors="replace")))
    return not common_words or bool(max(scores.values()) - scores[ENGLISH] <= _CLEAR_LEAD)


def detect_language(texts: Sequence[str]) -> str:
    """Return the code of the text's main language. Mixed text, or a language with no file, gets English."""
    import py3langid

    total = sum(map(len, texts))
    step = max(total // _SAMPLES, _SAMPLE)
    samples, offset = [], 0
    for text in texts:
        samples += [text[start : start + _SAMPLE] for start in range(-offset % step, len(text), step)]
        offset += len(text)
    found = (py3langid.classify(sample.encode(errors="replace"))[0] for sample in samples)
    votes = Counter(_VARIETIES.get(code, code) for code in found)
    return next((code for code, count in votes.items() if 2 * count > len(samples) and code in languages()), ENGLISH)
