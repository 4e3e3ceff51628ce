"""RTF files. striprtf decodes their text, but reads hidden text too, and loses notes, superscripts and columns.

So hidden text is taken out first, and the others are marked by characters that pass through it.
"""

import math
import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from striprtf.striprtf import rtf_to_text, specialchars

from longreach.sources.documents.formats.office.blocks import Block, Inline, Notes, joined, paragraph, table
from longreach.sources.documents.formats.office.formulae import OFFICE_MARKS

_TOKEN = re.compile(r"(?:\\\*\s*)?\\([a-zA-Z]+)(-?\d{1,10})? ?|(?:\\'..|[^\\{}]+)+|\\.|[{}]", re.S)
_RAISED, _LEVEL, _NOTE, _END_OF_NOTE, _LABEL, _END_OF_LABEL, _PARAGRAPH, _IN_TABLE, _CELL, _EDGE, _ROW = map(
    chr, range(0x10FF00, 0x10FF0B)
)
_STRUCTURE = {"par": _PARAGRAPH, "sect": _PARAGRAPH, "cell": _CELL, "row": _ROW, "nestcell": " | ", "intbl": _IN_TABLE}
#: The groups that striprtf would pass over, with what is written before and after their text.
_GROUPS = {
    **dict.fromkeys(["shp", "shpgrp", "shpinst", "object", "result"], ("", "")),
    **dict.fromkeys(["mmath", "moMath", "moMathPara", "mr", "me", "mf", "mfunc", "mnary", "mnaryPr", "mchr"], ("", "")),
    **dict.fromkeys(["msSub", "msSup", "msSubSup", "mlimlow", "meqArr", "mm", "mmr", "macc", "mbox"], ("", "")),
    **{f"m{tag}": marks for tag, marks in OFFICE_MARKS.items()},
    "md": ("(", ")"),
    "shptxt": ("", _PARAGRAPH),
    "footnote": (_NOTE, _END_OF_NOTE),
    "listtext": (_LABEL, _END_OF_LABEL),
    "pntext": (_LABEL, _END_OF_LABEL),
}
_DROPPED = {"xe", "tc", "pict", "fldinst", "listtable", "listoverridetable", "mlimLoc"}
# In twentieths of a point.
_SAME_EDGE = 30
_HIDING = {"v", "deleted", "strike", "striked"}


class _Group(NamedTuple):
    #: The control words that hide its text just now.
    hidden_by: frozenset[str] = frozenset()
    raised: bool = False
    #: Whether all of it is left out, whatever formatting it sets.
    dropped: bool = False
    #: The style that it uses, or in the style sheet defines.
    style: str = ""
    in_style_sheet: bool = False
    closing: str = ""


def rtf_text(content: bytes) -> str:
    if not content.lstrip(b"\xef\xbb\xbf \r\n").startswith(rb"{\rtf"):
        raise ValueError("it does not start as one")
    text = rtf_to_text("".join(_marked(content.decode("latin-1"))), errors="replace")  # type: ignore[no-untyped-call]
    notes = Notes()
    text = re.sub(
        f"{_NOTE}(.*?){_END_OF_NOTE}", lambda note: notes.add(joined(_blocks(note[1]))).text, text, flags=re.S
    )
    return joined([*_blocks(text), *notes.blocks])


def _marked(rtf: str) -> Iterator[str]:
    group, outer, hidden_styles, at = _Group(), list[_Group](), set[str](), 0
    while token := _TOKEN.match(rtf, at):
        word, number, at, before = token[1] or "", token[2] or "", token.end(), group
        word = "par" if token[0] in ("\\\n", "\\\r") else word
        if word == "bin":  # Raw bytes follow, which hold no text.
            at += max(int(number or 0), 0)
        elif token[0] == "{":
            outer.append(group)
            group = group._replace(closing="")
            yield "{"
        elif token[0] == "}":
            yield group.closing + "}"
            group = outer.pop() if outer else group
        elif group.dropped or word in _DROPPED or (word in _GROUPS and group.hidden_by):
            group = group._replace(dropped=True)
        elif word in _GROUPS:
            opening, closing = (re.sub(r"[\\{}]", r"\\\g<0>", mark) for mark in _GROUPS[word])
            group = group._replace(closing=closing, raised=False)
            yield (_LEVEL if before.raised else "") + opening
        elif word in _STRUCTURE or word == "cellx":
            yield "{}" + _STRUCTURE.get(word, f"{_EDGE}{number};")
        elif word and word != "u" and word not in specialchars:
            group = _formatted(group, word, number, hidden_styles)
            yield token[0].rstrip() + " "
        elif not group.hidden_by:
            yield "-" if token[0] == r"\_" else _escaped(token[0])
        if group.raised != before.raised:
            yield "{}" + (_RAISED if group.raised else _LEVEL)


def _escaped(text: str) -> str:
    """Escape every byte of text that is not ASCII. striprtf decodes only escapes, and only those that adjoin."""
    if text.isascii() and "\\'" not in text:
        return text
    text = re.sub("[\r\n]", "", text)
    return re.sub(r"(\\'..)|[@-\xff]", lambda byte: byte[1] or f"\\'{ord(byte[0]):02x}", text)


def _formatted(group: _Group, word: str, number: str, hidden_styles: set[str]) -> _Group:
    """Apply a control word. A style that is defined as hidden is added to `hidden_styles`."""
    if word == "stylesheet":
        return group._replace(in_style_sheet=True)
    if word in ("s", "cs"):
        hidden_by = group.hidden_by | {"v"} if word + number in hidden_styles else group.hidden_by
        return group._replace(style=word + number, hidden_by=hidden_by)
    if word == "v" and number != "0" and group.in_style_sheet:
        hidden_styles.add(group.style)
    if word in _HIDING:
        return group._replace(hidden_by=group.hidden_by - {word} if number == "0" else group.hidden_by | {word})
    if word in ("super", "up", "sub", "nosupersub"):
        return group._replace(raised=word in ("super", "up") and number != "0")
    return group._replace(hidden_by=frozenset(), raised=False) if word == "plain" else group


def _blocks(text: str) -> Iterator[Block]:
    """Read marked text. Paragraphs may stand between the end of one row and the first cell of the next."""
    *pieces, rest = text.split(_ROW)
    rows: list[tuple[list[int], list[str]]] = []
    edges: list[int] = []
    for piece in pieces:
        start = piece.rfind(_PARAGRAPH, 0, len(re.split(f"[{_IN_TABLE}{_CELL}]", piece)[0])) + 1
        if start:
            yield from [_table(rows), *_paragraphs(piece[:start])]
            rows = []
        edges = sorted({int(edge) for edge in re.findall(rf"{_EDGE}(-?\d+)", piece)}) or edges
        rows.append((edges, [joined(_paragraphs(cell)) for cell in piece[start:].split(_CELL)[:-1]]))
    yield from [_table(rows), *_paragraphs(rest)]


def _table(rows: list[tuple[list[int], list[str]]]) -> Block:
    """Put cells under their columns. A row gives its cells' right edges, which differ a little from row to row."""
    every = sorted({edge for edges, _ in rows for edge in edges})
    borders = [edge for before, edge in pairwise([-math.inf, *every]) if edge - before > _SAME_EDGE]
    grid = []
    for edges, cells in rows:
        row: list[str] = []
        for at, cell in enumerate(cells):
            row.append(cell)
            if at < len(edges):
                row += [""] * (bisect_right(borders, edges[at]) - len(row))
        grid.append(row)
    return table(grid)


def _paragraphs(text: str) -> Iterator[Block]:
    return map(_paragraph, text.split(_PARAGRAPH))


def _paragraph(text: str) -> Block:
    text = re.sub(rf"{_EDGE}-?\d*;|[{_IN_TABLE}{_CELL}{_ROW}{_NOTE}{_END_OF_NOTE}]", "", text)
    item = re.match(f"[^{_LABEL}]*{_LABEL}(.*?){_END_OF_LABEL}", text)
    label = re.sub(f"[{_RAISED}{_LEVEL}]", "", item[1]).strip() if item else ""
    pieces = re.split(f"(?=[{_RAISED}{_LEVEL}])", re.sub(f"{_LABEL}.*?{_END_OF_LABEL}", "", text))
    inlines = [Inline(piece.lstrip(_RAISED + _LEVEL), piece.startswith(_RAISED)) for piece in pieces]
    return paragraph(inlines, label if re.search(r"\w\W|\d|^$", label) else "-", 0)
