"""A table of text, before it is laid out for a terminal, Markdown or a page."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from longreach.core.results import Condition


@dataclass(frozen=True)
class TableRow:
    cells: Sequence[str]
    #: The condition whose trials the row opens on the page.
    condition: Condition | None = None
    #: The user's own figures among published ones.
    strong: bool = False


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[TableRow]
    #: How many columns at the left name the row. The others hold figures.
    keys: int = 1
    subtitle: str = ""
    notes: Sequence[str] = ()
    #: Whether the last column holds sentences, which may wrap.
    prose: bool = False
    #: The most rows that a terminal shows, for a list that may be long.
    terminal_rows: int | None = None

    def without_empty_columns(self) -> "Table":
        return self._keeping([n for n in range(len(self.columns)) if any(row.cells[n] for row in self.rows)], self.rows)

    def _keeping(self, kept: Sequence[int], rows: Sequence[TableRow]) -> "Table":
        """The table with these columns and rows alone."""
        return replace(
            self,
            columns=[self.columns[n] for n in kept],
            rows=[replace(row, cells=[row.cells[n] for n in kept]) for row in rows],
            keys=sum(n < self.keys for n in kept),
            prose=self.prose and len(self.columns) - 1 in kept,
        )

    def repeats(self, number: int) -> int:
        """How many of a row's first keys are those of the row above. The last key never counts."""
        if not number:
            return 0
        own, above = self.rows[number].cells, self.rows[number - 1].cells
        return next((n for n in range(self.keys - 1) if own[n] != above[n]), max(self.keys - 1, 0))

    def only(self, columns: Sequence[int]) -> "Table":
        """The keys and these columns, without the rows that have nothing in them."""
        rows = [row for row in self.rows if any(row.cells[n] for n in columns) or self.keys in columns]
        return self._keeping([*range(self.keys), *columns], rows)
