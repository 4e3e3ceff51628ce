"""The paragraphs, tables and notes of an office file, written as plain text."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from longreach.sources.documents.formats.notation import close_superscripts, superscript, table_text

_UNSEEN = str.maketrans("\t", " ", "\N{SOFT HYPHEN}\N{ZERO WIDTH SPACE}")


class Inline(NamedTuple):
    text: str
    raised: bool = False


class Block(NamedTuple):
    """A paragraph or a table."""

    text: str
    is_item: bool = False


def paragraph(inlines: Iterable[Inline], label: str = "", depth: int | None = None) -> Block:
    """Join a paragraph's text, after its number or bullet. Only an item of a list has a `depth`, counted from 0."""
    text = ""
    for raised, alike in groupby((inline for inline in inlines if inline.text), key=lambda inline: inline.raised):
        part = "".join(inline.text for inline in alike)
        text += superscript(part) if raised else part
    text = close_superscripts(text).translate(_UNSEEN).strip()
    if not (text and label):
        return Block(text)
    indent = "  " * (depth or 0)
    return Block(f"{indent}{label} " + text.replace("\n", f"\n{indent}  "), is_item=depth is not None)


def table(rows: Sequence[Sequence[str]]) -> Block:
    if all(len(row) < 2 for row in rows):  # A frame around text.
        return Block("\n\n".join(cell for row in rows for cell in row if cell))
    return Block(table_text(rows))


def joined(blocks: Iterable[Block]) -> str:
    """Part blocks by blank lines, and the items of a list by line ends."""
    groups = groupby((block for block in blocks if block.text), key=lambda block: block.is_item)
    return "\n\n".join(("\n" if is_item else "\n\n").join(block.text for block in alike) for is_item, alike in groups)


class Notes:
    """A document's footnotes and endnotes, numbered in the order of their marks."""

    def __init__(self) -> None:
        self.blocks: list[Block] = []

    def add(self, text: str) -> Inline:
        """Keep a note for the end of the document, and return the mark that refers to it."""
        number = len(self.blocks) + 1
        self.blocks.append(Block(f"^{number} {text.strip()}"))
        return Inline(superscript(str(number)))
