"""DOCX files. python-docx opens them; its own text leaves out insertions, text boxes, notes and clause numbers."""

import re
from collections.abc import Iterator
from typing import Any

from docx.opc.constants import RELATIONSHIP_TYPE
from docx.opc.part import XmlPart
from docx.oxml import parse_xml
from docx.oxml.ns import qn
from docx.package import Package

from longreach.sources.documents.formats.office.blocks import Block, Inline, Notes, joined, paragraph, table
from longreach.sources.documents.formats.office.formulae import office_formula
from longreach.sources.documents.formats.office.graphics import graphic_blocks
from longreach.sources.documents.formats.office.markup import ON, choose_alternatives, remove, tag_of, text_parts
from longreach.sources.documents.formats.office.word_styles import WordStyles, setting

_CHARACTERS = {"tab": " ", "ptab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_PASSED_OVER = {"pPr", "rPr", "sdtPr", "del", "moveFrom", "rt"}
_LEFT_OUT = ("rPr/vanish", "rPr/strike", "rPr/dstrike")
_MOST_COLUMNS = 64


def word_text(content: bytes, name: str) -> str:
    return _WordDocument(Package.open(text_parts(content, name)).main_document_part).text()


class _WordDocument:
    def __init__(self, part: Any) -> None:
        self._part = part
        self._styles = WordStyles(self._linked(RELATIONSHIP_TYPE.STYLES), self._linked(RELATIONSHIP_TYPE.NUMBERING))
        notes = [*self._linked(RELATIONSHIP_TYPE.FOOTNOTES), *self._linked(RELATIONSHIP_TYPE.ENDNOTES)]
        self._notes_by_mark = {(f"{tag_of(note)}Reference", note.get(qn("w:id"))): note for note in notes}
        self._notes = Notes()

    def text(self) -> str:
        return joined([*self._blocks(_shown(self._part)), *self._notes.blocks])

    def _linked(self, kind: str) -> Any:
        parts = (link.target_part for link in self._part.rels.values() if link.reltype == kind)
        return next(map(_shown, parts), parse_xml("<missing/>"))

    def _blocks(self, parent: Any, table_style: str = "") -> Iterator[Block]:
        for element in parent:
            if (tag := tag_of(element)) == "p":
                style, boxes = setting(element, "pPr/pStyle"), list[Block]()
                label, depth = self._styles.label(element, style)
                yield paragraph(self._inlines(element, (style, table_style), boxes), label, depth)
                yield from boxes
            elif tag == "tbl":
                style = setting(element, "tblPr/tblStyle")
                yield table([self._cells(row, style) for row in _children(element, "tr")])
            elif tag not in _PASSED_OVER:
                yield from self._blocks(element, table_style)

    def _cells(self, row: Any, table_style: str) -> list[str]:
        cells = [""] * min(int(setting(row, "trPr/gridBefore", "0")), _MOST_COLUMNS)
        for cell in _children(row, "tc"):
            covered = min(int(setting(cell, "tcPr/gridSpan", "1")), _MOST_COLUMNS) - 1
            cells += [joined(self._blocks(cell, table_style)), *[""] * covered]
        return cells

    def _inlines(
        self, parent: Any, styles: tuple[str, ...], boxes: list[Block], raised: bool = False
    ) -> Iterator[Inline]:
        """Yield the text within a paragraph. The text boxes and charts that it anchors are added to `boxes`."""
        for element in parent:
            if (tag := tag_of(element)) == "t" or tag in _CHARACTERS:
                yield Inline(_CHARACTERS.get(tag, element.text or ""), raised)
            elif tag == "r" and not self._is_left_out(element, styles):
                place = self._styles.of(element, "rPr/vertAlign", (setting(element, "rPr/rStyle"), *styles))
                yield from self._inlines(element, styles, boxes, place == "superscript")
            elif tag in ("oMath", "oMathPara"):
                remove(run for run in element.iter("{*}r") if self._is_left_out(run, styles))
                yield Inline(office_formula(element))
            elif tag == "txbxContent":
                boxes += self._blocks(element)
            elif (note := self._notes_by_mark.pop((tag, element.get(qn("w:id"))), None)) is not None:
                yield self._notes.add(joined(self._blocks(note)))
            elif tag != "r" and tag not in _PASSED_OVER:
                boxes += graphic_blocks(element, self._part) if tag == "graphicData" else ()
                yield from self._inlines(element, styles, boxes, raised)

    def _is_left_out(self, run: Any, styles: tuple[str, ...]) -> bool:
        return any(self._styles.is_on(run, path, (setting(run, "rPr/rStyle"), *styles)) for path in _LEFT_OUT)


def _shown(part: Any) -> Any:
    """Return a part's XML without its hidden shapes and deleted rows."""
    root = part.element if isinstance(part, XmlPart) else parse_xml(part.blob)
    remove(about.getparent() for about in root.iter("{*}docPr") if about.get("hidden") in ON)
    remove(about.getparent() for about in root.iter("{*}cNvPr") if about.get("hidden") in ON)
    shapes = root.iter("{urn:schemas-microsoft-com:vml}*")
    remove(shape for shape in shapes if re.search(r"visibility\s*:\s*hidden", shape.get("style", "")))
    remove(row for row in root.iter("{*}tr") if setting(row, "trPr/del") or setting(row, "trPr/moveFrom"))
    choose_alternatives(root)
    return root


def _children(parent: Any, tag: str) -> Iterator[Any]:
    """Yield a table's rows or a row's cells, through the content controls that may wrap them."""
    for element in parent:
        if tag_of(element) == tag:
            yield element
        elif tag_of(element) in ("sdt", "sdtContent", "customXml"):
            yield from _children(element, tag)
