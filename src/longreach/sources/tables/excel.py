"""Excel workbooks, with each cell as the sheet shows it."""

import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime, time
from functools import cached_property, partial
from typing import IO, Any

from longreach.sources import limits
from longreach.sources.limits import MAX_FILE, MAX_ROWS, check_office_file, parsing
from longreach.sources.tables.number_formats import formatted
from longreach.sources.tables.rows import Cells, Row, Wanted, as_text, grid_rows
from longreach.sources.tables.sheet_layout import SheetLayout

# Excel shows these two built-in formats as the reader's own system writes dates, so the file does not say how they
# look. They are given in the one form that cannot be misread.
_SYSTEM_DATES = {"mm-dd-yy": "yyyy-mm-dd", "m/d/yy h:mm": "yyyy-mm-dd hh:mm"}
# openpyxl writes this for any date to which a script gave no format.
_UNCHOSEN_DATE = "yyyy-mm-dd h:mm:ss"
# In a sheet's XML: the end of a cell's value, and all that follows it in the same row.
_FILLED_ROW = re.compile(rb"</(?<!></)(?:\w+:)?[vt]>.*?(?:</(?:\w+:)?row>|\Z)", re.S)


class Sheet:
    """A worksheet. A formula gives its saved value."""

    def __init__(self, sheet: Any) -> None:
        self._sheet = sheet
        self.title: str = sheet.title
        self.visible: bool = sheet.sheet_state == "visible"
        #: Every row and column, hidden or not: a question that a filter hides is still a question.
        self.rows = self._read(_entered)
        #: Whether `shown_rows` has passed over a value in a hidden row or column.
        self.hides_values = False

    def shown_rows(self, errors: bool = False) -> Iterator[Cells]:
        """Yield the rows with only what can be seen of them. `#N/A` and the like are blank unless `errors` is set."""
        return self._layout.shown(map(self._note_hidden, self._read(partial(_shown, errors=errors))))

    @cached_property
    def _layout(self) -> SheetLayout:
        with self._sheet._get_source() as markup:
            return SheetLayout(markup)

    def _note_hidden(self, row: Cells) -> Cells:
        self.hides_values = self.hides_values or self._layout.hides(row)
        return row

    def _read(self, text_of: Callable[[Any], str]) -> Iterator[Cells]:
        self._sheet.reset_dimensions()  # Some programs record a size that leaves rows out.
        for number, cells in zip(range(1, 2 * MAX_ROWS), self._sheet.iter_rows(), strict=False):
            yield number, list(map(text_of, cells))


def excel_rows(stream: IO[bytes], wanted: Wanted) -> Iterator[Row]:
    with parsing(wanted.file, "an Excel workbook"):
        if wanted.whole:
            check_sheet_sizes(stream, wanted.file)
        yield from grid_rows((sheet.rows for sheet in excel_sheets(stream, wanted.file)), wanted, "row")


def excel_sheets(stream: IO[bytes], name: str) -> list[Sheet]:
    """List a workbook's sheets, the visible ones first."""
    import openpyxl

    check_office_file(zipfile.ZipFile(stream), name, MAX_FILE)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # They are about styles and extensions, which do not matter here.
        workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True, rich_text=True)
    return sorted(map(Sheet, workbook.worksheets), key=lambda sheet: not sheet.visible)


def check_sheet_sizes(stream: IO[bytes], name: str) -> None:
    """Refuse a sheet with too many rows under its header. Opening such a workbook alone would take a minute."""
    with zipfile.ZipFile(stream) as package:
        check_office_file(package, name, MAX_FILE)
        for member in package.infolist():
            if "worksheets/" in member.filename and member.file_size > limits.MAX_ROWS * len("<row><c><v>"):
                limits.check_rows(name, sum(1 for _ in _FILLED_ROW.finditer(package.read(member))) - 1)


def _entered(cell: Any) -> str:
    """Write a cell of a table of records: as it is shown, or as it was entered if its format shows nothing."""
    return "" if cell.data_type == "e" else _formatted(cell) or as_text(_value(cell))


def _shown(cell: Any, errors: bool) -> str:
    """Write a cell of a document. A format's fourth section applies to text, which `;;;` thereby hides."""
    if cell.data_type == "e" and not errors:
        return ""
    text = _formatted(cell)
    if text and isinstance(cell.value, str | list | bool) and cell.number_format.count(";") >= 3:
        return as_text(formatted(text, cell.number_format))
    return text


def _value(cell: Any) -> Any:
    """Return a cell's value without what is struck out."""
    value = cell.value
    if isinstance(value, list):
        return "".join(map(_styled, value))
    if value is None or cell.font.strike:
        return None
    return value.date() if isinstance(value, datetime) and value.time() == time() else value


def _formatted(cell: Any) -> str:
    value = _value(cell)
    if value is None or isinstance(value, str | bool) or cell.number_format in ("General", "@"):
        return as_text(value)
    style = _SYSTEM_DATES.get(cell.number_format, cell.number_format)
    if not (style == _UNCHOSEN_DATE and isinstance(cell.value, datetime)):
        with suppress(ArithmeticError, ValueError):
            return " ".join(formatted(cell.value, style).split())
    return as_text(value)


def _styled(run: Any) -> str:
    """Write one run of a cell that has several fonts: nothing if it is struck out, and a superscript after a caret."""
    font = getattr(run, "font", None)
    if font and font.strike:
        return ""
    raised = font and font.vertAlign == "superscript" and any(map(str.isdigit, str(run)))
    return f"^{str(run).lstrip()}" if raised else str(run)
