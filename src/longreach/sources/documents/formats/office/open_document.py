"""ODT, ODS and ODP files."""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from typing import Any

from longreach.sources import limits
from longreach.sources.documents.formats.office.blocks import Block, Inline, Notes, joined, paragraph, table
from longreach.sources.documents.formats.office.formulae import mathml_formula
from longreach.sources.documents.formats.office.lists import ListCounter
from longreach.sources.documents.formats.office.markup import parse_xml, tag_of
from longreach.sources.documents.formats.office.open_styles import OpenStyles, attributes, is_raised, is_struck_out
from longreach.sources.limits import FileError

_PASSED_OVER = {"annotation", "tracked-changes", "forms", "ruby-text", "number", "binary-data", "script"}
_MARGINS = ("page-number", "date-time", "footer", "header")
_VALUES = ("string-value", "date-value", "time-value", "boolean-value", "value")
_MOST_COLUMNS = 16_384


def open_document_text(content: bytes, name: str) -> str:
    with zipfile.ZipFile(io.BytesIO(content)) as package:
        limits.check_office_file(package, name, limits.MAX_MARKUP)
        if "META-INF/manifest.xml" in package.namelist() and b":encryption-data" in package.read(
            "META-INF/manifest.xml"
        ):
            raise FileError(name, "it is encrypted; save a copy with no password")
        return _OpenDocument(package, name).text()


class _OpenDocument:
    def __init__(self, package: zipfile.ZipFile, name: str) -> None:
        self._package, self._name = package, name
        self._content = parse_xml(package.read("content.xml"))
        common = parse_xml(package.read("styles.xml")) if "styles.xml" in package.namelist() else self._content
        sheets = [*common.iterfind("{*}styles"), *self._content.iterfind("{*}automatic-styles")]
        self._styles = OpenStyles(sheets, list(common.iter("{*}layer")))
        self._checkboxes = {box.get("id"): box for box in map(attributes, self._content.iter("{*}checkbox"))}
        self._notes, self._counter = Notes(), ListCounter()
        #: The list whose count each list goes on with, by the list's id and by its style.
        self._continued: dict[str, Any] = {}
        self._size = 0

    def text(self) -> str:
        body = self._content.find("{*}body")
        sheets = [sheet for sheet, _ in self._shown(body.iterfind("{*}spreadsheet/{*}table"))]
        if len(sheets) < 2:
            return joined([*self._blocks(body), *self._notes.blocks])
        tables = [(attributes(sheet).get("name"), self._table(sheet).text) for sheet in sheets]
        return "\n\n".join(f"{title}\n\n{text}" for title, text in tables if text)

    def _shown(self, elements: Any) -> Iterator[tuple[Any, dict[str, str]]]:
        for element in elements:
            style = self._styles.of(element)
            if not (tag_of(element) in _PASSED_OVER or self._styles.hides(style) or style.get("class") in _MARGINS):
                yield element, style

    def _blocks(self, elements: Any, label: str = "", depth: int | None = None) -> Iterator[Block]:
        """Yield what the elements show. If they are an item of a list, their first paragraph takes its label."""
        for element, style in self._shown(elements):
            if (tag := tag_of(element)) in ("p", "h"):
                yield from self._paragraph(element, style, label, depth)
                label = ""
            elif tag == "list":
                yield from self._list(element, element, style.get("style-name", "none"), 0)
            elif tag == "table":
                yield self._table(element)
            elif tag == "object":
                yield Block(self._formula(element))
            elif tag == "control" and (box := self._checkboxes.get(style.get("control"))):
                tick = "[x]" if box.get("current-state", box.get("state")) == "checked" else "[ ]"
                yield Block(f"{tick} {box.get('label', '')}".strip() + " ")
            else:
                yield from self._blocks(element)

    def _paragraph(self, element: Any, style: dict[str, str], label: str, depth: int | None) -> Iterator[Block]:
        if any(self._styles.hides(attributes(mark)) for mark in element.iter("{*}hidden-paragraph")):
            return
        is_heading = tag_of(element) == "h"
        if is_heading and depth is None and style.get("is-list-header") != "true":
            levels, at = self._styles.levels(None), int(style.get("outline-level", 1)) - 1
            if at in levels:
                restart = levels[at].start if style.get("restart-numbering") == "true" else None
                label = self._counter.label(None, levels, at, _start(style, restart))
        boxes: list[Block] = []
        yield paragraph(self._inlines(element, style, boxes), label, None if is_heading else depth)
        yield from boxes

    def _list(self, element: Any, name: Any, style_name: str, depth: int) -> Iterator[Block]:
        own = attributes(element)
        style_name = own.get("style-name", style_name)
        if depth == 0:
            earlier = own.get("continue-list", style_name if own.get("continue-numbering") == "true" else "")
            name = self._continued[own.get("id", style_name)] = self._continued.get(earlier, name)
            self._continued[style_name] = name
        for item, style in self._shown(element):
            is_counted = tag_of(item) == "list-item" and len(item) and tag_of(item[0]) != "list"
            label = (
                self._counter.label(name, self._styles.levels(style_name), depth, _start(style)) if is_counted else ""
            )
            for child in item:
                if tag_of(child) == "list":
                    yield from self._list(child, name, style_name, depth + 1)
                elif tag_of(child) not in ("number", "soft-page-break"):
                    yield from self._blocks([child], label, depth)
                    label = ""

    def _inlines(self, parent: Any, style: dict[str, str], boxes: list[Block]) -> Iterator[Inline]:
        """Yield the text within a paragraph. The frames and shapes that it anchors are added to `boxes`."""

        def inline(text: str | None) -> Inline:
            return Inline("" if is_struck_out(style) else re.sub(r"[ \t\r\n]+", " ", text or ""), is_raised(style))

        yield inline(parent.text)
        for child in parent:
            for element, own in self._shown([child]):
                if (tag := tag_of(element)) in ("s", "tab", "line-break"):
                    yield Inline("\n" if tag == "line-break" else " " * min(int(own.get("c", 1)), 100))
                elif tag == "note":
                    yield self._notes.add(joined(self._blocks(element)))
                elif tag == "control" or element.find("{*}object") is not None:
                    yield Inline(joined(self._blocks([element])))
                elif ":drawing:" in element.tag:
                    boxes += self._blocks([element])
                else:
                    yield from self._inlines(element, style | own, boxes)
            yield inline(child.tail)

    def _formula(self, embedded: Any) -> str:
        part = posixpath.normpath(f"{attributes(embedded).get('href')}/content.xml")
        root = parse_xml(self._package.read(part)) if part in self._package.namelist() else embedded
        return "".join(map(mathml_formula, root.iter("{*}math")))

    def _table(self, element: Any) -> Block:
        """One element may stand for many equal columns, rows or cells."""
        hidden: list[bool] = []
        for column in map(self._styles.of, _own(element, "table-column")):
            hidden += [self._styles.hides(column)] * min(
                _count(column, "columns-repeated"), _MOST_COLUMNS - len(hidden)
            )
        rows: list[list[str]] = []
        for row, style in self._shown(_own(element, "table-row")):
            cells, at = list[str](), 0
            for cell in row:
                own = self._styles.of(cell)
                places = range(at, at := min(at + _count(own, "columns-repeated"), _MOST_COLUMNS))
                for place in places if (text := self._cell(cell, own)) else ():
                    spanned = hidden[place : place + _count(own, "columns-spanned")]
                    cells += [""] * (place - len(cells)) + ["" if spanned and all(spanned) else text]
            if any(cells):
                self._size += (sum(map(len, cells)) + len(cells)) * _count(style, "rows-repeated")
                if self._size > limits.MAX_MARKUP:
                    raise limits.too_large(self._name, limits.MAX_MARKUP)
                rows += [cells] * _count(style, "rows-repeated")
        return table(rows)

    def _cell(self, cell: Any, style: dict[str, str]) -> str:
        """A cell holds its value as it is shown, unless a script wrote it, and then only in an attribute."""
        if tag_of(cell) != "table-cell" or self._styles.hides(style):
            return ""
        if cell.find("{*}p") is not None or not (values := [style[key] for key in _VALUES if key in style]):
            return joined(self._blocks(cell))
        if style.get("value-type") == "percentage":
            return f"{float(values[0]) * 100:.15g}%"
        return re.sub(r"^PT(\d+)H(\d\d)M([\d.]+)S$", r"\1:\2:\3", values[0])


def _own(element: Any, tag: str) -> Iterator[Any]:
    """Yield a table's rows or columns, through any groups, and not those of a table within it."""
    return (found for found in element.iter(f"{{*}}{tag}") if next(found.iterancestors(element.tag)) is element)


def _count(style: dict[str, str], what: str) -> int:
    return max(int(style.get(f"number-{what}", 1)), 1)


def _start(style: dict[str, str], usual: int | None = None) -> int | None:
    return int(style["start-value"]) if style.get("start-value", "").isdigit() else usual
