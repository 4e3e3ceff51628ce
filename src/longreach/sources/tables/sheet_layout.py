"""Which cells of an Excel sheet cannot be seen. openpyxl does not say so of a sheet that it reads as a stream."""

from collections.abc import Iterable, Iterator
from typing import IO, NamedTuple
from xml.parsers import expat

from longreach.sources.tables.rows import Cells

_COLUMNS, _ROWS = 16_384, 1_048_576
_ON = ("1", "true")
# A row of fewer points than this, or a column of fewer characters, shows nothing.
_THINNEST = 0.2


class _Merged(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int


class SheetLayout:
    """The hidden rows and columns of a sheet, and its merged cells. Rows and columns count from 1."""

    def __init__(self, markup: IO[bytes]) -> None:
        self._rows: set[int] = set()
        self._columns: set[int] = set()
        self._merged: list[_Merged] = []
        self._row = 0
        parser = expat.ParserCreate()
        parser.StartElementHandler = self._note
        parser.ParseFile(markup)

    def shown(self, rows: Iterable[Cells]) -> Iterator[Cells]:
        """Blank the cells that cannot be seen. A merged cell shows its first value if any part of it can be seen."""
        waiting, merged = sorted(self._merged, key=lambda area: -area.top), list[_Merged]()
        for number, cells in rows:
            merged = [area for area in merged if area.bottom >= number]
            while waiting and waiting[-1].top <= number:
                merged.append(waiting.pop())
            row_hidden = number in self._rows
            shown = ["" if row_hidden or at in self._columns else cell for at, cell in enumerate(cells, 1)]
            for area in merged:
                for at in range(area.left - 1, min(area.right, len(cells))):
                    is_first = (at + 1, number) == (area.left, area.top)
                    shown[at] = cells[at] if is_first and self._shows(area) else ""
            yield number, shown

    def hides(self, row: Cells) -> bool:
        """Tell whether a row is hidden and has a value, or has a value in a hidden column."""
        number, cells = row
        return any(cell and (number in self._rows or at in self._columns) for at, cell in enumerate(cells, 1))

    def _shows(self, area: _Merged) -> bool:
        rows, columns = range(area.top, area.bottom + 1), range(area.left, area.right + 1)
        return any(row not in self._rows for row in rows) and any(column not in self._columns for column in columns)

    def _note(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        if tag == "row":
            self._row = int(float(attributes.get("r", self._row + 1)))
            # Excel fits a row to its text unless its height is marked as chosen.
            flat = attributes.get("customHeight") in _ON and _is_thin(attributes.get("ht"))
            if flat or attributes.get("hidden") in _ON:
                self._rows.add(self._row)
        elif tag == "col" and "min" in attributes:
            first = int(attributes["min"])
            columns = range(max(first, 1), min(int(attributes.get("max", first)), _COLUMNS) + 1)
            if attributes.get("hidden") in _ON or _is_thin(attributes.get("width")):
                self._columns.update(columns)
            else:
                self._columns.difference_update(columns)
        elif tag == "sheetFormatPr" and _is_thin(attributes.get("defaultColWidth")):
            self._columns.update(range(1, _COLUMNS + 1))
        elif tag == "mergeCell":
            from openpyxl.utils import range_boundaries

            left, top, right, bottom = range_boundaries(attributes["ref"])
            self._merged.append(_Merged(left or 1, top or 1, right or _COLUMNS, bottom or _ROWS))


def _is_thin(size: str | None) -> bool:
    return size is not None and 0 <= float(size or 1) < _THINNEST
