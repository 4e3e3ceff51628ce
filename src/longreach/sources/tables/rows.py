"""A table's rows, and the matching of its headers to the columns that are wanted."""

import ast
import difflib
import json
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any, TypeAlias

from longreach.sources.decoding import clean
from longreach.sources.limits import FileError

#: Each wanted column, with the other headers that may stand for it, best first.
Names: TypeAlias = Mapping[str, Sequence[str]]
#: A row of a grid: its number and its cells.
Cells: TypeAlias = tuple[int, list[str]]

# Titles and notes may stand above the header, but no more rows of them than this.
HEADER_WITHIN = 50

_RULE = re.compile(r":?-{3,}:?")


class MissingColumn(FileError):
    """A table lacks a column that is required."""

    def __init__(self, where: str, column: str, cause: str, way_out: str) -> None:
        super().__init__(where, f"{cause}; {way_out}")
        self.column, self.cause = column, cause


@dataclass(frozen=True)
class Row:
    file: str
    #: Counted from 1 as an editor or a spreadsheet shows it.
    line: int
    #: The wanted columns that the row has, under the names by which they were asked for.
    cells: Mapping[str, Any]
    #: The whole row, under the file's own headers. Numbers in JSON are kept as they were written, as text.
    record: Mapping[str, Any]
    unit: str = "line"

    def __getitem__(self, column: str) -> str:
        """The cell as text without white space around it; empty where there is none."""
        return self._text(self.cells.get(column), column)

    def several(self, column: str, separator: str | None = None) -> tuple[str, ...]:
        """A cell's values: a list, a list written in a cell, or text that `separator` parts."""
        value = self.cells.get(column)
        if isinstance(value, str):
            listed = parse_cell(value)
            value = listed if isinstance(listed, list) else value.split(separator) if separator else value
        values = value if isinstance(value, list) else [value]
        return tuple(filter(None, (self._text(item, column) for item in values)))

    @property
    def where(self) -> str:
        return f"{self.file}, {self.unit} {self.line}"

    def error(self, cause: str) -> FileError:
        return FileError(self.where, cause)

    def _text(self, value: object, column: str) -> str:
        if isinstance(value, list) and len(value) <= 1:
            value = next(iter(value), None)
        if isinstance(value, list | dict):
            raise self.error(f"{column!r} holds several values, where one is wanted")
        return as_text(value)


def as_text(value: object) -> str:
    if value is None or value != value:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.15g}"  # A spreadsheet's precision, so that 0.1 + 0.2 reads as it shows.
    text = value.decode("utf-8", "replace") if isinstance(value, bytes) else str(value)
    return clean(text).replace("\xa0", " ").strip()


def parse_cell(cell: Any) -> Any:
    """The list or the object that a cell spells out in JSON or, as pandas saves one, in Python. Otherwise the cell."""
    if not isinstance(cell, str) or not cell.lstrip().startswith(("[", "{")):
        return cell
    with suppress(ValueError, RecursionError):
        return json.loads(cell, parse_float=str, parse_int=str)
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if isinstance(value := ast.literal_eval(cell.strip()), list | dict):
            return value
    return cell


@lru_cache(maxsize=1024)
def header_key(header: str) -> str:
    """Headers match whatever their case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "", header.casefold())


@dataclass(frozen=True)
class Wanted:
    file: str
    required: Names
    optional: Names
    #: Where this is a list, a faulty row is added to it and the reading goes on.
    faults: list[FileError] | None = None
    #: Whether every row will be read. Then the rows are counted first, so that too many are refused at once.
    whole: bool = False

    def fault(self, error: FileError) -> None:
        """Report a fault of one row."""
        if self.faults is None:
            raise error from None
        self.faults.append(error)

    def match(self, headers: Iterable[str]) -> dict[str, str]:
        """The header under which each wanted column stands, for those that are there."""
        by_key = {header_key(header): header for header in headers if len(header) < 100}
        found = {}
        for column, others in {**self.required, **self.optional}.items():
            if key := next((key for key in map(header_key, (column, *others)) if key in by_key), None):
                found[column] = by_key[key]
        return found

    def found_in(self, headers: Iterable[str]) -> int:
        return len(self.required.keys() & self.match(headers))

    def is_header(self, cells: Iterable[str]) -> bool:
        """Tell whether the cells name every required column."""
        return self.found_in(cells) == len(self.required)

    def header_in(self, grid: Iterable[Cells]) -> Cells | None:
        filled = (row for row in grid if any(row[1]))
        return next((row for row in islice(filled, HEADER_WITHIN) if self.is_header(row[1])), None)

    def missing(self, where: str, headers: Sequence[str]) -> FileError:
        found = self.match(headers)
        column = next(column for column in self.required if column not in found)
        others = [header[:30] for header in headers if header and header not in found.values()]
        nearest = [header for header in others if difflib.get_close_matches(column, [header.lower()], cutoff=0.7)]
        has = ", ".join(repr(header[:30]) for header in [*filter(None, headers)][:12]) or "none"
        way_out = f"rename {nearest[0]!r}" if nearest else f"the header must name {', '.join(self.required)}"
        return MissingColumn(where, column, f"there is no column {column!r} (found {has})", way_out)

    def row(self, line: int, record: Mapping[str, Any], unit: str) -> Row:
        return Row(self.file, line, {column: record[key] for column, key in self.match(record).items()}, record, unit)


def grid_rows(grids: Iterable[Iterator[Cells]], wanted: Wanted, unit: str) -> Iterator[Row]:
    """The rows of the first grid that has the header. The grids are a workbook's sheets, or a text's readings."""
    nearest: tuple[tuple[int, int], Cells] | None = None
    for grid in grids:
        filled = ((line, cells) for line, cells in grid if any(cells))
        for seen, (line, cells) in enumerate(islice(filled, HEADER_WITHIN)):
            found = wanted.found_in(cells)
            if found == len(wanted.required):
                yield from _below_header((line, cells), filled, wanted, unit)
                return
            rank = (found, sum(map(bool, cells)) if found or not seen else 0)
            if nearest is None or rank > nearest[0]:
                nearest = (rank, (line, cells))
    if nearest is None:
        raise FileError(wanted.file, "it is empty")
    raise wanted.missing(f"{wanted.file}, {unit} {nearest[1][0]}", nearest[1][1])


def _below_header(header: Cells, grid: Iterator[Cells], wanted: Wanted, unit: str) -> Iterator[Row]:
    header_line, headers = header
    for column, name in wanted.match(headers).items():
        if sum(header_key(other) == header_key(name) for other in headers) > 1:
            raise FileError(f"{wanted.file}, {unit} {header_line}", f"two columns are named {column!r}; rename one")
    width = max(place for place, name in enumerate(headers, 1) if name)
    for line, cells in grid:
        # Files that were joined repeat their header, and Markdown has a rule under it.
        if cells[:width] == headers[:width] or all(_RULE.fullmatch(cell) for cell in cells if cell):
            continue
        row = wanted.row(line, {name: cell for name, cell in zip(headers, cells, strict=False) if name}, unit)
        # In a workbook a cell beyond the header is a note. In a text it means that the cells have shifted.
        if unit == "line" and any(cells[width:]):
            cause = "it has more cells than the header; put quotation marks around text that holds a separator"
            wanted.fault(row.error(cause))
        else:
            yield row
