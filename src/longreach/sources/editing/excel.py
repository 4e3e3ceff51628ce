"""Changing cells of an Excel workbook in its sheet's XML. A library that saves workbooks would drop the values of
formulas, and charts, comments or macros that it does not know."""

import io
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

from lxml import etree
from openpyxl.utils import coordinate_to_tuple, get_column_letter

from longreach.sources.editing.cells import NUMBER, Changes, column_places
from longreach.sources.editing.excel_parts import EditableWorkbook
from longreach.sources.editing.excel_ranges import SetRanges
from longreach.sources.limits import FileError
from longreach.sources.tables.excel import excel_sheets
from longreach.sources.tables.rows import Cells, Row, Wanted

#: The most characters that Excel takes in a cell.
_LONGEST_CELL = 32_767


def edit_excel(content: bytes, wanted: Wanted, row: Row, changes: Changes) -> bytes:
    title, (header_line, headers) = _header(content, wanted)
    workbook = EditableWorkbook(content, title)
    rows = dict(_numbered(workbook.sheet.findall("{*}sheetData/{*}row")))
    used = {number for own in rows.values() for number, cell in _numbered(own.findall("{*}c")) if len(cell)}
    named = [number for number, header in enumerate(headers, 1) if header]
    required = [headers.index(header) + 1 for name, header in wanted.match(headers).items() if name in wanted.required]
    ranges = SetRanges(workbook, header_line, required, wanted.file)
    # Sorting moves a column along with the questions only if it adjoins them.
    last = next(number for number in count(ranges.last_column() or named[-1]) if number + 1 not in used)
    for name, place in column_places(headers, changes, last, wanted.file).items():
        is_new = name not in headers
        if is_new:
            if place + 1 in used:
                raise FileError(wanted.file, f"there is no room for a column {name!r}; add it in the workbook")
            like = _cell(rows[header_line], header_line, max(number for number in named if number <= last))
            header = _cell(rows[header_line], header_line, place + 1)
            header.set("s", like.get("s", "0"))
            _write(header, name, wanted.file)
        _write(_cell(rows[row.line], row.line, place + 1), str(changes[name]), wanted.file)
        ranges.take_in(place + 1, name, is_new=is_new)
    return workbook.saved()


def _header(content: bytes, wanted: Wanted) -> tuple[str, Cells]:
    """Find the sheet that the reader takes, and its header."""
    for sheet in excel_sheets(io.BytesIO(content), wanted.file):
        if header := wanted.header_in(sheet.rows):
            return sheet.title, header
    raise FileError(wanted.file, "no sheet has the header")


def _numbered(elements: Sequence[Any]) -> Iterator[tuple[int, Any]]:
    """Number rows or cells from 1. One that states no place follows the one before it."""
    number = 0
    for element in elements:
        place = element.get("r")
        number = number + 1 if place is None else int(place) if place.isdigit() else coordinate_to_tuple(place)[1]
        yield number, element


def _cell(row: Any, line: int, column: int) -> Any:
    """Return a row's cell, which is made if the sheet has none there."""
    cells = dict(_numbered(row.findall("{*}c")))
    if column not in cells:
        cells[column] = row.makeelement(row.tag.removesuffix("row") + "c", r=f"{get_column_letter(column)}{line}")
        row.insert(sum(number < column for number in cells), cells[column])
        row.attrib.pop("spans", None)
    return cells[column]


def _write(cell: Any, text: str, file: str) -> None:
    """Put text in a cell, which keeps its style. A number in a cell without a format stays a number."""
    if cell.find("{*}f") is not None:
        raise FileError(file, f"the cell {cell.get('r')} holds a formula, which would be lost; edit it in the workbook")
    if len(text) > _LONGEST_CELL:
        raise FileError(file, f"Excel takes at most {_LONGEST_CELL:,} characters in a cell; shorten the text")
    was_plain_number = len(cell) and (cell.get("t", "n"), cell.get("s", "0")) == ("n", "0")
    namespace = cell.tag.removesuffix("c")
    del cell[:]
    cell.attrib.pop("t", None)
    if was_plain_number and NUMBER.fullmatch(text):
        etree.SubElement(cell, f"{namespace}v").text = text
    elif text:
        cell.set("t", "inlineStr")
        etree.SubElement(etree.SubElement(cell, f"{namespace}is"), f"{namespace}t").text = text
