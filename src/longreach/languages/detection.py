"""Find the language that documents are written in."""

from collections import Counter
from collections.abc import Sequence

from longreach.languages.language import ENGLISH, languages

_SAMPLES, _SAMPLE = 24, 600
# The classifier tells these apart, and often takes short standard text for one of them.
_VARIETIES = {"ary": "ar", "arz": "ar", "wuu": "zh", "yue": "zh"}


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
