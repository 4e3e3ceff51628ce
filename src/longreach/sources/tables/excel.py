"""Excel workbooks, with each cell as the sheet shows it."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, time, timedelta
from typing import IO, Any, NamedTuple

from longreach.sources.limits import MAX_FILE, MAX_ROWS, check_office_file, parsing
from longreach.sources.tables.rows import Cells, Row, Wanted, as_text, grid_rows

# Excel shows these two built-in formats as the reader's own system writes dates, so the file does not say how they
# look. They are given in the one form that cannot be misread.
_SYSTEM_DATES = {"mm-dd-yy": "yyyy-mm-dd", "m/d/yy h:mm": "yyyy-mm-dd hh:mm"}
# openpyxl writes this for any date to which a script gave no format.
_UNCHOSEN_DATE = "yyyy-mm-dd h:mm:ss"


class Sheet(NamedTuple):
    title: str
    visible: bool
    rows: Iterator[Cells]


def excel_rows(stream: IO[bytes], wanted: Wanted) -> Iterator[Row]:
    with parsing(wanted.file, "an Excel workbook"):
        sheets = sorted(excel_sheets(stream, wanted.file), key=lambda sheet: not sheet.visible)
        yield from grid_rows((sheet.rows for sheet in sheets), wanted, "row")


def excel_sheets(stream: IO[bytes], name: str, errors: bool = False) -> list[Sheet]:
    """Open a workbook. A formula gives its saved value; `#N/A` and the like are blank unless `errors` is set."""
    import openpyxl

    check_office_file(zipfile.ZipFile(stream), name, MAX_FILE)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # They are about styles and extensions, which do not matter here.
        workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True, rich_text=True)
    return [Sheet(sheet.title, sheet.sheet_state == "visible", _rows(sheet, errors)) for sheet in workbook.worksheets]


def _rows(sheet: Any, errors: bool) -> Iterator[Cells]:
    sheet.reset_dimensions()  # Some programs record a size that leaves rows out.
    for number, cells in zip(range(1, 2 * MAX_ROWS), sheet.iter_rows(), strict=False):
        yield number, ["" if cell.data_type == "e" and not errors else _shown(cell) for cell in cells]


def _shown(cell: Any) -> str:
    from xlfmt import format_value  # type: ignore[import-untyped, unused-ignore]

    value = cell.value
    if isinstance(value, list):
        return as_text("".join(map(_styled, value)))
    if value is None or cell.font.strike:
        return ""
    if isinstance(value, str | bool) or cell.number_format in ("General", "@"):
        return as_text(value)
    style = _SYSTEM_DATES.get(cell.number_format, cell.number_format)
    if not (style == _UNCHOSEN_DATE and isinstance(value, datetime)):
        with suppress(ArithmeticError, ValueError):
            shown = format_value(value.total_seconds() / 86_400 if isinstance(value, timedelta) else value, style)
            if "##" not in shown:  # Excel cannot show a date before 1900.
                return " ".join(shown.split())
    return as_text(value.date() if isinstance(value, datetime) and value.time() == time() else value)


def _styled(run: Any) -> str:
    """Write one run of a cell that has several fonts: nothing if it is struck out, and a superscript after a caret."""
    font = getattr(run, "font", None)
    if font and font.strike:
        return ""
    raised = font and font.vertAlign == "superscript" and any(map(str.isdigit, str(run)))
    return f"^{str(run).lstrip()}" if raised else str(run)
