"""Excel workbooks, with each cell as the sheet shows it."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from datetime import datetime, time
from typing import IO, Any

from longreach.sources.limits import MAX_FILE, MAX_ROWS, check_office_file, parsing
from longreach.sources.tables.rows import Cells, Row, Wanted, as_text, grid_rows


def excel_rows(stream: IO[bytes], wanted: Wanted) -> Iterator[Row]:
    import openpyxl

    with parsing(wanted.file, "an Excel workbook"):
        check_office_file(zipfile.ZipFile(stream), wanted.file, MAX_FILE)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # They are about styles and extensions, which do not matter here.
            workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        sheets = sorted(workbook.worksheets, key=lambda sheet: sheet.sheet_state != "visible")
        yield from grid_rows(map(_cells, sheets), wanted, "row")


def _cells(sheet: Any) -> Iterator[Cells]:
    sheet.reset_dimensions()  # Some programs record a size that leaves rows out.
    for number, cells in zip(range(1, 2 * MAX_ROWS), sheet.iter_rows(), strict=False):
        yield number, [_shown(cell) for cell in cells]


def _shown(cell: Any) -> str:
    value = cell.value
    if cell.data_type == "e":  # #N/A and the like.
        return ""
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if type(value) in (int, float) and (style := re.fullmatch(r"(0+)(?:\.(0+))?(%?)", cell.number_format)):
        decimals = len(style[2] or "")
        width = len(style[1]) + decimals + bool(decimals)
        return f"{value * (100 if style[3] else 1):0{width}.{decimals}f}{style[3]}"
    return as_text(value)
