"""An HTML table's cells, put in a grid by their spans."""

import re
from dataclasses import dataclass, field

from longreach.sources.documents.formats.notation import table_text

# A table with a longer cell than this, or with a table in a cell, lays out the page, and holds no data.
_LONGEST_CELL = 1_500
_MOST_COLUMNS = 200


@dataclass
class HtmlTable:
    rows: list[list[str]] = field(default_factory=list)
    #: The columns of each row that belong to a cell on their left.
    spanned: list[set[int]] = field(default_factory=list)
    #: For a column, the number of rows after which no cell from above covers it.
    covered: dict[int, int] = field(default_factory=dict)

    def start_row(self) -> None:
        self.rows.append([])
        self.spanned.append(set())

    def add(self, text: str, columns: int, rows: int) -> None:
        if not self.rows:
            self.start_row()
        row = self.rows[-1]
        while self.covered.get(len(row), 0) >= len(self.rows):
            row.append("")
        columns = max(min(columns, _MOST_COLUMNS - len(row)), 1)
        self.covered |= dict.fromkeys(range(len(row), len(row) + columns), len(self.rows) + rows - 1)
        self.spanned[-1].update(range(len(row) + 1, len(row) + columns))
        row += [text.strip(), *[""] * (columns - 1)]

    def __str__(self) -> str:
        cells = [cell for row in self.rows for cell in row if cell]
        one_column = all(sum(map(bool, row)) < 2 for row in self.rows)
        if one_column or any(len(cell) > _LONGEST_CELL or (" | " in cell and "\n" in cell) for cell in cells):
            return "\n\n".join(cells)
        # Financial reports give a currency sign and a closing bracket cells of their own.
        signs = {at for row in self.rows for at, cell in enumerate(row[:-1]) if _is_sign(cell, row[at + 1])}
        for row, spanned in zip(self.rows, self.spanned, strict=True):
            for at in range(1, len(row)):
                if at - 1 in signs and (at in spanned or _is_sign(row[at - 1], row[at])):
                    row[at - 1 : at + 1] = "", row[at - 1] + row[at]
                elif row[at] in (")", ")%", "%") and row[at - 1][-1:].isdigit():
                    row[at - 1 : at + 1] = row[at - 1] + row[at], ""
        return table_text(self.rows)


def _is_sign(cell: str, following: str) -> bool:
    return cell in ("$", "€", "£", "¥") and bool(re.match(r"[\d(—–.-]", following))
