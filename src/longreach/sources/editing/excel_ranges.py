"""Widening a sheet's table, filter and named ranges over a new column, so that sorting keeps it with its rows."""

import re
from collections.abc import Sequence
from typing import Any

from lxml import etree
from openpyxl.utils import get_column_letter, range_boundaries

from longreach.sources.editing.excel_parts import EditableWorkbook
from longreach.sources.limits import FileError

_NAMED_RANGE = re.compile(r"(?:'((?:[^']|'')+)'|([^'!]+))!(\$[A-Z]+(?:\$\d+)?:\$[A-Z]+(?:\$\d+)?)")


class SetRanges:
    """The ranges that hold a question set: its `required` columns, from its header or its first row on."""

    def __init__(self, workbook: EditableWorkbook, header_line: int, required: Sequence[int], file: str) -> None:
        self._workbook, self._header_line, self._required, self._file = workbook, header_line, required, file
        self._tables = [table for table in workbook.tables if self._holds_set(table.get("ref"))]
        sorts = [*workbook.sheet.findall(".//{*}autoFilter"), *workbook.sheet.findall(".//{*}sortState")]
        self._filters = [element for element in sorts if self._holds_set(element.get("ref"))]

    def last_column(self) -> int:
        """The last column of the set's table or filter, or 0 if it has neither."""
        return max((_right(element.get("ref")) for element in self._tables or self._filters), default=0)

    def take_in(self, column: int, header: str, *, is_new: bool) -> None:
        """Widen the ranges to a column. One that the user made is taken in only by a range that it adjoins."""
        for table in self._tables:
            # Excel takes a table for damaged if a column of it is missing from its query.
            if _right(table.get("ref")) == column - 1 and table.get("tableType", "worksheet") == "worksheet":
                _add_column(table, column, header)
            elif is_new:
                cause = f"its table {table.get('displayName')} cannot be widened here"
                raise FileError(self._file, f"{cause}; add a column {header!r} to that table in the workbook")
        widened = {column - 1}
        for element in self._filters:
            if is_new or _right(element.get("ref")) == column - 1:
                widened.add(_right(element.get("ref")))
                element.set("ref", _widened(element.get("ref"), column))
        for size in self._workbook.sheet.findall("{*}dimension"):
            size.set("ref", _widened(size.get("ref"), column))
        for name in self._workbook.main.findall("{*}definedNames/{*}definedName"):
            match = _NAMED_RANGE.fullmatch(name.text or "")
            if not match or (match[2] or match[1].replace("''", "'")) != self._workbook.title:
                continue
            # Excel keeps a filter's range under a name too.
            follows = is_new or name.get("name") == "_xlnm._FilterDatabase"
            if follows and self._holds_set(match[3]) and _right(match[3]) in widened:
                name.text = name.text.removesuffix(match[3]) + _widened(match[3], column)

    def _holds_set(self, ref: str | None) -> bool:
        if not ref:
            return False
        left, top, right, bottom = range_boundaries(ref)
        has_columns = all((left or 1) <= column <= (right or 0) for column in self._required)
        return has_columns and (top or 1) <= self._header_line + 1 and (bottom is None or bottom >= self._header_line)


def _add_column(table: Any, column: int, header: str) -> None:
    for element in (table, *table.findall(".//{*}autoFilter"), *table.findall(".//{*}sortState")):
        element.set("ref", _widened(element.get("ref"), column))
    columns = table.find("{*}tableColumns")
    number = max(int(other.get("id")) for other in columns) + 1
    etree.SubElement(columns, columns[0].tag, id=str(number), name=header)
    columns.set("count", str(len(columns)))


def _right(ref: str) -> int:
    return range_boundaries(ref)[2] or 0


def _widened(ref: str, column: int) -> str:
    start, _, end = ref.partition(":")
    return f"{start}:{re.sub('[A-Z]+', get_column_letter(max(column, _right(ref))), end or start)}"
