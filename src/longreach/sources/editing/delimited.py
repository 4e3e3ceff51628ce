"""Changing cells of a CSV file or one of its relatives."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from longreach.sources.decoding import clean
from longreach.sources.editing.cells import Changes, column_places
from longreach.sources.editing.text import LINE_END, EncodedText, Splice
from longreach.sources.limits import FileError
from longreach.sources.tables.delimited import SEPARATORS, guarded
from longreach.sources.tables.rows import Row, Wanted


class _Field(NamedTuple):
    """A cell as the file spells it."""

    start: int
    end: int
    value: str
    quoted: bool


def edit_delimited(file: EncodedText, wanted: Wanted, rows: Sequence[Row], row: Row, changes: Changes) -> bytes:
    separator, header = _header(file, wanted, rows[0].line)
    names = [field.value for field in header]
    records = list(_records(file.text, header[0].start, separator))
    places = column_places(names, changes, max(map(len, records)), file.name)
    added = {place: name for name, place in places.items() if place >= len(header)}
    named = max(place for place, name in enumerate(names, 1) if name)
    # Under a wider header, the cells of such a row would pass for right.
    if added and (shifted := next((fields for fields in records if any(f.value for f in fields[named:])), None)):
        line = bisect_right(file.line_starts, shifted[0].start)
        cause = "it has more cells than the header, so no column can be added; put quotation marks around its text"
        raise FileError(f"{file.name}, line {line}", cause)
    start = file.line_starts[row.line - 1]
    splices: list[Splice] = []
    for fields in records:
        if fields[0].start == start:
            cells = {places[name]: guarded(str(value)) for name, value in changes.items()}
        elif [field.value for field in fields] == names:  # Files that were joined repeat their header.
            cells = added
        else:
            # Strict readers want a cell for a new column in every full row.
            cells = dict.fromkeys(added, "") if len(fields) >= len(header) else {}
        splices += _written(fields, cells, separator)
    return file.spliced(splices)


def _header(file: EncodedText, wanted: Wanted, first_row: int) -> tuple[str, list[_Field]]:
    for separator in SEPARATORS:
        for start in file.line_starts[: first_row - 1]:
            fields = next(_records(file.text, start, separator))
            if wanted.is_header(field.value for field in fields):
                return separator, fields
    raise FileError(file.name, "its header cannot be edited; save it again from a spreadsheet")


def _records(text: str, at: int, separator: str) -> Iterator[list[_Field]]:
    ends = rf"{separator}\r\n\v\f"
    cell = re.compile(rf' *"((?:[^"]|"")*+)" *(?=[{ends}]|\Z)|[^{ends}]*')
    fields: list[_Field] = []
    while (fields or at < len(text)) and (match := cell.match(text, at)):
        quoted = match[1] is not None
        fields.append(_Field(*match.span(), clean(match[1].replace('""', '"') if quoted else match[0]).strip(), quoted))
        at = match.end()
        if text.startswith(separator, at):
            at += 1
        else:
            yield fields
            fields, at = [], end.end() if (end := LINE_END.match(text, at)) else at


def _written(fields: Sequence[_Field], cells: dict[int, str], separator: str) -> Iterator[Splice]:
    def spelt(text: str, quoted: bool) -> str:
        needs_quotes = quoted or re.search(rf'["{separator}\r\n]|^#', text)
        return '"' + text.replace('"', '""') + '"' if needs_quotes else text

    for place, field in enumerate(fields if cells else ()):
        if place in cells:
            yield Splice(field.start, field.end, spelt(cells[place], field.quoted))
    if beyond := range(len(fields), max(cells, default=0) + 1):
        quoted = all(field.quoted for field in fields)
        yield Splice(
            fields[-1].end, fields[-1].end, "".join(separator + spelt(cells.get(p, ""), quoted) for p in beyond)
        )
