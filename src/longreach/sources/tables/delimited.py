"""CSV and its relatives. The separator is the one under which the header shows."""

import csv
import io
import re
from collections.abc import Iterator

from longreach.sources import limits
from longreach.sources.limits import MAX_FILE, FileError
from longreach.sources.tables.rows import Cells, Row, Wanted, grid_rows

SEPARATORS = ",;\t|"
# The two ways in which a cell is kept from being read as a formula or a number.
_GUARDED = re.compile(r"""="([^"]*)"|'([=+\-@].*)""", re.S)
# A spreadsheet would work out a cell that starts so, unless it is a plain number.
_FORMULA = re.compile(r"(?!-?\d+(?:\.\d+)?\Z)\s*[=+\-@＝＋－＠]|[\t\r]")


def guarded(text: str) -> str:
    """A cell to write, which a spreadsheet keeps as text."""
    return f"'{text}" if _FORMULA.match(text) else text


def delimited_rows(text: str, wanted: Wanted) -> Iterator[Row]:
    csv.field_size_limit(MAX_FILE)
    separators = [separator for separator in SEPARATORS if separator in text[:20_000]] or [","]
    return grid_rows((_cells(text, separator, wanted) for separator in separators), wanted, "line")


def _cells(text: str, separator: str, wanted: Wanted) -> Iterator[Cells]:
    """Blank and `#` lines are passed over. A fault counts only below the header, where the separator is certain."""
    lines = io.StringIO(text)
    line, below_header = 1, False
    while (start := lines.tell()) < len(text):
        try:
            cells = next(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
        except csv.Error:
            lines.seek(start)
            loose = _loose_cells(lines.readline(), separator)
            if loose is None and below_header:
                wanted.fault(FileError(f"{wanted.file}, line {line}", "a quotation mark opens and is never closed"))
            cells = loose or []
        cells = [_unguarded(cell.strip()) for cell in cells]
        if not below_header and wanted.is_header(cells):
            below_header = True
            if wanted.whole and text.count("\n", lines.tell()) >= limits.MAX_ROWS:
                limits.check_rows(wanted.file, _count_rows(lines, separator))
        if not (text.startswith("#", start) and not any(cells[1:]) and len(wanted.required) > 1):
            yield line, cells
        line += text.count("\n", start, lines.tell())


def _count_rows(lines: io.StringIO, separator: str) -> int:
    """Count the rows that are left and not blank, and stay in the same place. A cell may hold line breaks."""
    start = lines.tell()
    count = sum(map(any, csv.reader(lines, delimiter=separator, skipinitialspace=True)))
    lines.seek(start)
    return count


def _loose_cells(line: str, separator: str) -> list[str] | None:
    """A typed line, in which a quotation mark may be part of the text, or have spaces after it."""
    if line.count('"') % 2:
        return None
    cell = re.compile(rf' *"((?:[^"]|"")*+)" *(?:[{separator}]|$)|([^{separator}]*)(?:[{separator}]|$)')
    return [quoted.replace('""', '"') or plain for quoted, plain in cell.findall(line.rstrip("\n"))]


def _unguarded(cell: str) -> str:
    match = _GUARDED.fullmatch(cell)
    return (match[1] or match[2] or "") if match else cell
