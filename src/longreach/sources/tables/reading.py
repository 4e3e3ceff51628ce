"""Which reader a table needs, by its content: people save workbooks as .csv and tabs as .txt."""

import gzip
import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import IO

from longreach.sources import limits
from longreach.sources.decoding import decode
from longreach.sources.limits import FileError
from longreach.sources.tables.delimited import delimited_rows
from longreach.sources.tables.excel import excel_rows
from longreach.sources.tables.json_records import json_rows
from longreach.sources.tables.parquet import parquet_rows
from longreach.sources.tables.rows import HEADER_WITHIN, Names, Row, Wanted

SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".xlsx", ".xlsm", ".parquet")

#: How files of these formats begin.
ZIP, PARQUET, GZIP = b"PK\x03\x04", b"PAR1", b"\x1f\x8b"

_JSON = re.compile(r'\ufeff?(?:\s|(?:#|//|```)[^\n]*)*+(?:\{|\[\s*[{\]\["])')


def read_table(
    path: Path | str, columns: Names, optional: Names | None = None, *, faults: list[FileError] | None = None
) -> list[Row]:
    """The rows of a table, each with a value in all of `columns`. There is at least one row.

    A column comes with the other headers that may stand for it, as in `{"answer": ("answers", "gold")}`.
    Every fault is an `InputError` that names the file, the row and the cause. Given a list of `faults`, the
    faults of single rows are added to that list instead, and rows with empty cells are returned.
    """
    rows, size = [], 0
    stream = io.BytesIO(limits.read_bytes(Path(path)))
    for row in iter_rows(stream, str(path), columns, optional, faults, whole=True):
        for column in columns if faults is None else ():
            cell = row.cells.get(column)
            if not (cell if isinstance(cell, list | dict) else row[column]):
                raise row.error(f"{column!r} has no value; fill it in or remove the row")
        rows.append(row)
        # A few bytes of Parquet or Excel can stand for one long text many times over.
        if (size := size + sum(len(cell) for cell in row.cells.values() if isinstance(cell, str))) > limits.MAX_FILE:
            raise limits.too_large(path, limits.MAX_FILE)
    if not rows:
        raise faults[0] if faults else FileError(path, "it has no rows")
    return rows


def iter_rows(
    stream: IO[bytes],
    name: str,
    columns: Names,
    optional: Names | None = None,
    faults: list[FileError] | None = None,
    *,
    whole: bool = False,
) -> Iterator[Row]:
    """The rows that are not blank. The table must have the columns, though a row may leave them empty.

    With `whole`, a table with too many rows is refused before the first. Without, its beginning can be read.
    """
    wanted = Wanted(name, columns, optional or {}, faults, whole)
    for count, row in enumerate(_rows(stream, wanted), 1):
        limits.check_rows(name, count)
        if any(value not in (None, "") for value in row.record.values()):
            yield row


def _rows(stream: IO[bytes], wanted: Wanted) -> Iterator[Row]:
    magic = stream.read(4)
    stream.seek(0)
    if magic == PARQUET:
        return parquet_rows(stream, wanted)
    if magic == ZIP:
        return excel_rows(stream, wanted)
    if magic == b"\xd0\xcf\x11\xe0":
        raise FileError(wanted.file, "it is an old or encrypted Excel workbook; save it as .xlsx with no password")
    with limits.parsing(wanted.file, "a gzip file"):
        content = limits.read_stream(gzip.GzipFile(fileobj=stream) if magic[:2] == GZIP else stream, wanted.file)
    text = decode(content, wanted.file)
    if text.count("\n") > 10 * limits.MAX_ROWS:
        raise FileError(wanted.file, f"it has more than the limit of {10 * limits.MAX_ROWS:,} lines; use a part of it")
    if text.lstrip().startswith("```"):  # Pasted from a chat. The lines keep their numbers.
        text = re.sub(r"(?m)^```\w*$", "", text)
    if is_json(wanted.file, text):
        return _with_columns(json_rows(text, wanted), wanted)
    return delimited_rows(text, wanted)


def is_json(name: str, text: str = "") -> bool:
    """Tell whether a table is JSON or JSON Lines, by its file's name or by how its text begins."""
    return Path(name).suffix.lower() in (".json", ".jsonl", ".ndjson") or bool(_JSON.match(text))


def _with_columns(rows: Iterator[Row], wanted: Wanted) -> Iterator[Row]:
    """JSON has no header, so one of its first records must have the columns."""
    first = list(islice((row for row in rows if row.record), 1 if wanted.faults is None else HEADER_WITHIN))
    if first and not any(wanted.is_header(row.record) for row in first):
        raise wanted.missing(first[0].where, list(first[0].record))
    yield from first
    yield from rows
