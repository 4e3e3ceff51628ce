"""Find the rows that form a table, and put each cell under its column."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

from longreach.sources.documents.formats.notation import table_text
from longreach.sources.documents.formats.pdf.direction import RIGHT_TO_LEFT
from longreach.sources.documents.formats.pdf.fragments import FIGURE
from longreach.sources.documents.formats.pdf.rows import PageCell, PageRow, is_amount

# In ems: the widest gap between two rows of one table, and between a heading and the figures that it heads.
_ROW_GAP, _HEADING_OFFSET = 4, 2.5
# So many lines with one cell, such as "Current assets:", may stand between two rows of one table.
_SUBHEADINGS = 4


@dataclass(slots=True)
class _Column:
    left: float
    right: float
    #: The numbers of the rows that have a cell here.
    rows: set[int] = field(default_factory=set)

    def overlap(self, left: float, right: float) -> float:
        return min(self.right, right) - max(self.left, left)


def blocks(rows: list[PageRow]) -> Iterator[list[PageRow]]:
    """Yield the rows of each table together, and every other row alone."""
    start = 0
    while start < len(rows):
        end = at = start + 1
        while len(rows[start].cells) > 1 and at < min(len(rows), end + _SUBHEADINGS + 1):
            row, latest = rows[at], rows[end - 1]
            if not -2 < (rows[at - 1].bottom - row.top) / row.first.size < _ROW_GAP:
                break
            if len(row.cells) > 1:
                if at > end and _starts_another(rows[max(start, end - 5) : end], row):
                    break
                end = at + 1
            elif row.first.left < latest.cells[1].left < row.first.right and len(row.text) > 70:
                break  # Prose, which runs across the columns.
            at += 1
        yield rows[start:end]
        start = end


def _starts_another(above: list[PageRow], row: PageRow) -> bool:
    """Tell whether a row that follows a line of text is the head of a new table. A row with figures never is."""
    if any(is_amount(cell.text) for cell in row.cells[1:]):
        return False
    cells, slack = [cell for earlier in above for cell in earlier.cells[1:]], row.first.size / 2
    aligned = [any(min(abs(a.left - b.left), abs(a.right - b.right)) < slack for a in cells) for b in row.cells[1:]]
    return sum(aligned) <= len(aligned) / 2 or any(is_amount(cell.text) for cell in cells)


def as_line_if_justified(block: list[PageRow]) -> list[PageRow]:
    """Join the cells of a lone row that is a justified line, whose words can stand as far apart as cells do."""
    row, cells = block[0], block[0].cells
    if len(block) > 1 or len(cells) == 1:
        return block
    gap = max(after.left - cell.right for cell, after in pairwise(cells))
    if gap > 4 * row.first.size or sum(bool(FIGURE.fullmatch(cell.text)) for cell in cells) > 1:
        return block
    text = " ".join(cell.text for cell in (cells[::-1] if _read_from_right(block) else cells))
    return [PageRow([PageCell([replace(row.first, text=text, right=cells[-1].right, baseline=row.bottom)])])]


def block_text(rows: list[PageRow]) -> str:
    if len(rows) == 1:
        return " | ".join(cell.text for cell in (rows[0].cells[::-1] if _read_from_right(rows) else rows[0].cells))
    columns = _columns(rows)
    grid = [_placed([part for cell in row.cells for part in _parted(cell, columns)], columns) for row in rows]
    return table_text([cells[::-1] for cells in grid] if _read_from_right(rows) else grid)


def _read_from_right(rows: list[PageRow]) -> bool:
    text = "".join(row.text for row in rows)
    return not text.isascii() and 2 * len(RIGHT_TO_LEFT.findall(text)) > sum(map(str.isalpha, text))


def _columns(rows: list[PageRow]) -> list[_Column]:
    """The fullest rows set the columns. A cell of another row widens a column, adds one, or spans several."""
    columns: list[_Column] = []
    for number, row in sorted(enumerate(rows), key=lambda pair: -len(pair[1].cells)):
        for cell in row.cells if len(row.cells) > 1 else ():
            left, right = cell.left, cell.right
            met = [column for column in columns if column.overlap(left, right) > 0]
            if not met:
                columns.append(_Column(left, right, {number}))
            elif len(met) == 1 and number in met[0].rows:  # The earlier cell spanned two columns.
                met[0].right = min(met[0].right, left)
                columns.append(_Column(left, right, {number}))
            elif len(met) == 1:
                met[0].left, met[0].right = min(met[0].left, left), max(met[0].right, right)
                met[0].rows.add(number)
    # A centred heading can miss short figures that are set to the right.
    merged: list[_Column] = []
    for column in sorted(columns, key=lambda column: column.left):
        last = merged[-1] if merged else None
        if (
            last
            and last.rows.isdisjoint(column.rows)
            and column.left - last.right < _HEADING_OFFSET * rows[0].first.size
        ):
            merged[-1] = _Column(last.left, max(last.right, column.right), last.rows | column.rows)
        else:
            merged.append(column)
    return merged


def _parted(cell: PageCell, columns: list[_Column]) -> list[PageCell]:
    """Split a cell whose stretches each stand over a column of their own."""
    stretches = cell.lines[0].stretches if len(cell.lines) == 1 else ()
    met = [[at for at, column in enumerate(columns) if column.overlap(run.left, run.right) > 0] for run in stretches]
    apart = met and all(met) and all(one[-1] < other[0] for one, other in pairwise(met))
    return [PageCell([run]) for run in stretches] if apart else [cell]


def _placed(cells: list[PageCell], columns: list[_Column]) -> list[str]:
    """Put each cell in the column that it overlaps. A cell that spans several goes in the first of them."""
    texts = [""] * max(len(columns), len(cells))
    free = 0
    for number, cell in enumerate(cells):
        overlaps = [column.overlap(cell.left, cell.right) for column in columns]
        best = next((at for at, width in enumerate(overlaps) if width > 0 and width > max(overlaps) / 3), None)
        best = overlaps.index(max(overlaps)) if best is None else best
        place = min(max(best, free), len(texts) - len(cells) + number)
        texts[place], free = cell.text, place + 1
    return texts
