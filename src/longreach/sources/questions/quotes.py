"""Finding a quotation in a document, whatever its case, spacing and punctuation."""

import unicodedata

import regex

from longreach.tokens.cuts import UNSPACED

# A letter of a script without spaces is a word, so that a quotation may begin anywhere in it.
WORD = regex.compile(rf"[[{UNSPACED}]&&[\p{{L}}\p{{N}}]]\p{{M}}*+|[[\p{{L}}\p{{N}}\p{{M}}]--[{UNSPACED}]]++", regex.V1)
ELLIPSIS = regex.compile(r"\[?(?:\.\.\.|…)\]?")


def folded(text: str) -> str:
    """Return a text's words in lower case with spaces around each, so that a search matches only whole words."""
    return f" {_fold(' '.join(WORD.findall(text)))} "


def find_quote(quote: str, text: str) -> tuple[int, int] | None:
    """Where the quotation's words stand in the text, in order and with none between but at an ellipsis."""
    whole = folded(text)
    start, end = -1, 0
    for part in (words for piece in ELLIPSIS.split(quote) if (words := folded(piece)).strip()):
        at = whole.find(part, end)
        if at < 0:
            return None
        start, end = at if start < 0 else start, at + len(part) - 1
    if start < 0:
        return None
    # Folding can make several words of one, as with a ligature for a phrase.
    spans = [word.span() for word in WORD.finditer(text) for _ in _fold(word[0]).split(" ")]
    return spans[whole.count(" ", 0, start)][0], spans[whole.count(" ", 0, end) - 1][1]


def _fold(text: str) -> str:
    return text.lower() if text.isascii() else unicodedata.normalize("NFKC", text).casefold()
