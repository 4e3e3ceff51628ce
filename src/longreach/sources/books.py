"""The papers' books as plain prose: no licence, title page, contents or notes, and no hard wrapping."""

import re
from functools import cache

from longreach.sources.corpora import corpus_path
from longreach.sources.wrapping import unwrap

# The words with which each pinned edition's own text begins.
_OPENINGS = {
    "a-room-with-a-view": "“The Signora had no business",
    "alice-in-wonderland": "Alice was beginning to get",
    "frankenstein": "You will rejoice to hear",
    "little-women": "\"Christmas won't be",
    "middlemarch": "Who that cares much",
    "moby-dick": "Call me Ishmael",
    "pride-and-prejudice": "It is a truth universally",
    "romeo-and-juliet": "Two households, both alike",
    "scarlet-letter": "It is a little remarkable",
    "sherlock-holmes": "To Sherlock Holmes she is",
    "brothers-karamazov": "Alexey Fyodorovitch Karamazov was",
    "whitehead": "The study of mathematics is apt",
}
#: The ten books of Lost in the Distance.
NOVELS = tuple(_OPENINGS)[:10]

_BACK_MATTER = re.compile(r"^ *(?:THE END$|NOTES$|Cambridge: Electrotyped|End of (?:the )?Project Gutenberg)", re.M)
_ORNAMENT = re.compile(r"\[Illustration[^\]]*\]|^[ *]+$|_", re.M)
_PAGE_HEADER = re.compile(r"^[A-Z][A-Z ()]+ \d+\n", re.M)


@cache
def book(name: str) -> str:
    text = corpus_path(f"{name}.txt").read_text("utf-8-sig")
    text = text[text.index(_OPENINGS[name]) :]
    text = _BACK_MATTER.split(text, maxsplit=1)[0]
    return unwrap(_from_pdf(text) if name == "whitehead" else _ORNAMENT.sub("", text))


def _from_pdf(text: str) -> str:
    """Drop running heads, mend words split at a page's end, and find paragraphs by their short last lines."""
    text = re.sub(r"(?<=[a-z])-\n(?=[a-z])", "", _PAGE_HEADER.sub("", text))
    text = re.sub(r"^(CHAPTER [IVX]+)\n(.+)\n", r"\n\1. \2\n\n", text, flags=re.M)
    text = re.sub(r"[\x00-\x08\x0b-\x1f]", "", text)
    return re.sub(r"^(.{12,48}[a-z][.?”])\n(?=[A-Z])", r"\1\n\n", text, flags=re.M)
