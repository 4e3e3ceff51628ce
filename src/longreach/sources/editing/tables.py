"""Editing a table's row in whichever format the file has, and checking the result before it replaces the file."""

import io
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from longreach.core.files import replacing
from longreach.sources.editing.cells import Changes
from longreach.sources.editing.delimited import edit_delimited
from longreach.sources.editing.json_records import edit_json
from longreach.sources.editing.text import EncodedText
from longreach.sources.limits import FileError, read_bytes
from longreach.sources.tables.reading import GZIP, PARQUET, ZIP, is_json, iter_rows
from longreach.sources.tables.rows import Names, Row, Wanted


def check_editable(path: Path) -> None:
    if read_bytes(path).startswith((PARQUET, GZIP)):
        raise FileError(path, "a Parquet or gzip file cannot be edited in place; save it as .csv, .jsonl or .xlsx")
    if not os.access(path, os.W_OK):
        raise FileError(path, "it is read-only; make it writable, or use a copy")


def edit_row(path: Path, content: bytes, columns: tuple[Names, Names], place: int, changes: Changes) -> None:
    """Change the row at `place` among those that `read_table` gives for `columns`.

    `content` is what the caller read. Nothing is written if the file no longer has it, or if any other cell would
    read differently afterwards.
    """
    check_editable(path)
    _check_closed(path)
    wanted = Wanted(str(path), *columns)
    rows, faults = _read(content, wanted)
    edited = _edited(content, wanted, rows, rows[place], changes)
    after, faults_after = _read(edited, wanted)
    touched = {*changes, *(key for key in rows[place].record for at in changes if at.startswith(f"{key}."))}
    if faults != faults_after or _untouched(rows, place, touched) != _untouched(after, place, touched):
        raise FileError(rows[place].where, "saving this would change how other cells are read; edit the file itself")
    for name, value in changes.items():
        if value and "." not in name and after[place].record.get(name, "") == "":
            cause = f"its {name!r} cell would be read as empty; make it visible, and not struck out"
            raise FileError(rows[place].where, cause)
    with replacing(path) as draft:
        draft.write_bytes(edited)
        if read_bytes(path) != content:
            raise FileError(path, "another program changed it just now; try again")


def _check_closed(path: Path) -> None:
    """Refuse a file that Excel or LibreOffice has open, since saving it there would undo what is written here."""
    real = path.resolve()
    for lock in (real.with_name(f"~${real.name}"), real.with_name(f".~lock.{real.name}#")):
        if os.path.lexists(lock):
            cause = "it is open in a spreadsheet, which would overwrite this on saving"
            raise FileError(path, f"{cause}; close it there, or if it is closed, delete {lock.name}")


def _edited(content: bytes, wanted: Wanted, rows: Sequence[Row], row: Row, changes: Changes) -> bytes:
    if content.startswith(ZIP):
        from longreach.sources.editing.excel import edit_excel

        return edit_excel(content, wanted, row, changes)
    file = EncodedText.of(content, wanted.file)
    if is_json(wanted.file, file.text):
        return edit_json(file, rows, row, changes)
    return edit_delimited(file, wanted, rows, row, changes)


def _read(content: bytes, wanted: Wanted) -> tuple[list[Row], list[str]]:
    faults: list[FileError] = []
    rows = list(iter_rows(io.BytesIO(content), wanted.file, wanted.required, wanted.optional, faults))
    return rows, [fault.reason for fault in faults]


def _untouched(rows: Sequence[Row], place: int, touched: set[str]) -> list[dict[str, Any]]:
    """List the cells that must stay. Empty ones are left out, since a new column adds one to every row."""
    return [
        {key: value for key, value in row.record.items() if value != "" and not (at == place and key in touched)}
        for at, row in enumerate(rows)
    ]
