"""The sentences and table cells of a document: the pieces that another program may leave out or reorder."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

import regex

from longreach.sources.questions.letters import Letters

_PARAGRAPH = re.compile(r"(?:[^\n]*\S[^\n]*(?:\n|\Z))+")
_FIGURE = r"[-−(\p{Sc}]*\d[\d.,]*[%)]*"
_CELL_BORDER = regex.compile(
    rf"""
      [|\t]
    | (?<=\S) [ ]{{3,}} (?=[^\s\p{{Ll}}])  # Justified text has two spaces between its words.
    | (?<=\S) [ ]{{2}} (?={_FIGURE})
    | (?<=\S) [ ] (?=(?:{_FIGURE}[ ]){{1,12}} {_FIGURE} [ ]* $)  # A row may just end in several figures.
    | (?<=[\d)%]) [ ] (?={_FIGURE} [ ]* $)
    """,
    regex.VERBOSE,
)
_SENTENCE_END = regex.compile(
    r"""(?<=[\w)%]{3}[.!?]["'”’)]*)\s+(?=[^\p{Ll}\s])|[。！？।]|(?<=[.!?;]) *\n|\n(?= *[-•*] )"""
)
# A footnote's mark or a list's number, which many programs leave out.
_MARK = re.compile(r"(?:(?<!\d)\^\w{1,2}\b|\^(?:\(\w{1,2}\),? ?)+|^ *(?:\(?\w{1,3}\)|\d[\d.]*\.) )", re.MULTILINE)


class TextPiece(NamedTuple):
    """A sentence or a cell, or the part of one up to a page break or a mark."""

    #: Offsets into the document's letters.
    start: int
    end: int
    #: Rows are counted through the document, and each sentence is a row of one column.
    row: int
    column: int
    #: The first row of the piece's paragraph or table.
    block: int
    is_cell: bool
    is_mark: bool


def pieces(document: Letters, start: int, end: int, page_breaks: Collection[int]) -> Iterator[TextPiece]:
    """Yield the pieces of the paragraphs that touch a range of the text. `page_breaks` are offsets into the letters."""
    text, rows = document.text, 0
    first = text.rfind("\n\n", max(start - 5_000, 0), start)
    for paragraph in _PARAGRAPH.finditer(text, first if first >= 0 else max(start - 5_000, 0), end + 5_000):
        if paragraph.start() > end:
            return
        marks = [mark.span() for mark in _MARK.finditer(text, *paragraph.span())]
        marked = {document.offset_of(left): document.offset_of(right) for left, right in marks}
        breaks = sorted({*page_breaks, *marked, *marked.values()})
        lines = [(paragraph.start() + line.start(), line[0]) for line in re.finditer(r".+", paragraph[0])]
        grid = [_split(_CELL_BORDER, line, at) for at, line in lines]
        parted = sum(len(cells) > 1 for cells in grid)
        is_table = 3 * parted >= len(grid) and (parted > 1 or "|" in paragraph[0] or "\t" in paragraph[0])
        if not is_table:
            grid = [[span] for span in _split(_SENTENCE_END, paragraph[0], paragraph.start())]
        block, rows = rows, rows + len(grid)
        for row, cells in enumerate(grid, block):
            # Markdown opens a row with a bar.
            opened = bool(cells[1:]) and text[cells[0][0] : cells[0][1] + 1].lstrip() == "|"
            for column, span in enumerate(cells[1:] if opened else cells):
                left, right = map(document.offset_of, span)
                for cut in [*(cut for cut in breaks if left < cut < right), right] if left < right else ():
                    yield TextPiece(left, cut, row, column, block, is_table, left in marked)
                    left = cut


def _split(border: "regex.Pattern[str]", text: str, at: int) -> list[tuple[int, int]]:
    """The ranges between the borders of a text that stands at offset `at`."""
    ends = [0, *(end for match in border.finditer(text) for end in match.span()), len(text)]
    return [(at + left, at + right) for left, right in zip(ends[::2], ends[1::2], strict=True)]
