"""Arabic and Hebrew. A PDF holds letters where they stand on the page, and text holds them in the order of reading."""

import re
import unicodedata

_LETTERS = "\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"
RIGHT_TO_LEFT = re.compile(f"[{_LETTERS}]")

_LATIN = rf"[^\W\d_{_LETTERS}]"
_NUMBER = r"[$€£]?\d+(?:[.,:/٫٬-]\d+)*%?"
# What keeps its direction within a line that is read from the right: a number, or a phrase in a Western script.
_FORWARD = re.compile(rf"((?:\d*{_LATIN}[^{_LETTERS}]*(?<=[^\W_]))|{_NUMBER})")
# Likewise, a phrase that is read from the right within a line that is read from the left.
_BACKWARD = re.compile(rf"[{_LETTERS}](?:(?:[{_LETTERS}]|[\W\d])*[{_LETTERS}])?")
# The box of an Arabic letter is its ink alone, so the gap to a bracket or a full stop can pass for a space.
_LOOSE_SPACE = re.compile(r"(?<=[(\[]) | (?=[)\].,،؛؟](?!\d))")
_MIRRORED = str.maketrans("()[]", ")(][")


def visual_order(word: str, centres: list[float]) -> str:
    """Sort a word's characters from left to right. A vowel sign goes to the left of the letter that bears it."""
    if len(word) != len(centres):
        return word
    letters = [centre for c, centre in zip(word, centres, strict=True) if not unicodedata.combining(c)]

    def place(index: int) -> tuple[float, bool]:
        if len(set(centres)) > 1 and letters and unicodedata.combining(word[index]):
            return min(letters, key=lambda centre: abs(centre - centres[index])), False
        return centres[index], True

    return "".join(word[index] for index in sorted(range(len(word)), key=place))


def reading_order(line: str) -> str:
    """Convert a line whose characters stand from left to right into the order in which it is read."""
    if len(RIGHT_TO_LEFT.findall(line)) >= len(re.findall(_LATIN, line)):
        return _LOOSE_SPACE.sub("", _reversed(line))
    return _BACKWARD.sub(lambda phrase: _reversed(phrase[0]), line)


def _reversed(text: str) -> str:
    pieces = _FORWARD.split(text)
    pieces[::2] = [piece[::-1] for piece in pieces[::2]]
    # Programs differ on whether they store a bracket by its shape or by its meaning.
    if (first := re.search(r"[()\[\]]", "".join(reversed(pieces[::2])))) and first[0] in ")]":
        pieces[::2] = [piece.translate(_MIRRORED) for piece in pieces[::2]]
    return "".join(reversed(pieces))
