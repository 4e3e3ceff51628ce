"""Arrange a page's fragments into rows. A row is a line of prose, or cells that stand side by side.

Where text stands side by side, the order in which the file draws it is kept, since nearly every program draws columns
of prose one after the other, and tables cell by cell.
"""

import re
import statistics
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import pairwise

from longreach.sources.documents.formats.pdf.characters import TextRun
from longreach.sources.documents.formats.pdf.direction import RIGHT_TO_LEFT
from longreach.sources.documents.formats.pdf.fragments import FIGURE, MARKER, on_one_line

#: Stands for a hyphen at the end of a line, until the whole document shows whether the word has one.
LINE_END_HYPHEN = "\x02"

_YEAR = re.compile(r"(?:19|20)\d\d(?:\^\S+)?")
# Text beside a taller stack of lines than this is another column of the page, and no cell of the same row.
_TALLEST_CELL = 14
# The labels of a table's rows are mostly shorter than this, and the lines of a column of prose longer.
_LONGEST_LABEL = 40


@dataclass(slots=True)
class PageCell:
    #: From the top down.
    lines: list[TextRun]

    @property
    def left(self) -> float:
        return min(line.left for line in self.lines)

    @property
    def right(self) -> float:
        return max(line.right for line in self.lines)

    @property
    def text(self) -> str:
        return "".join(run_on(line.text) for line in self.lines[:-1]) + self.lines[-1].text


@dataclass(slots=True)
class PageRow:
    #: From left to right.
    cells: list[PageCell]

    @property
    def first(self) -> TextRun:
        return self.cells[0].lines[0]

    @property
    def top(self) -> float:
        return max(cell.lines[0].baseline for cell in self.cells)

    @property
    def bottom(self) -> float:
        return min(cell.lines[-1].baseline for cell in self.cells)

    @property
    def text(self) -> str:
        return " ".join(cell.text for cell in self.cells)


def run_on(line: str) -> str:
    """Return a line with the ending that joins it to the next line of its paragraph."""
    if line.endswith("\xad"):
        return line[:-1]
    if line.endswith(("-", "‐")) and line[-2:-1].isalnum():
        return line[:-1] + LINE_END_HYPHEN
    return line if "\u2e80" <= line[-1:] <= "\u9fff" or "\uff00" <= line[-1:] <= "\uffef" else line + " "


def is_amount(text: str) -> bool:
    """Tell whether a cell holds a figure, other than a year that may head a column."""
    return bool(FIGURE.fullmatch(text) and not _YEAR.fullmatch(text))


def find_rows(fragments: list[TextRun]) -> list[PageRow]:
    rows: list[PageRow] = []
    cells: list[PageCell] = []
    for fragment in _markers_attached(_in_row_order(fragments)):
        if cells and _wraps(cells, fragment):
            cells[-1].lines.append(fragment)
        elif cells and _is_beside(cells, fragment):
            cells.append(PageCell([fragment]))
        else:
            rows += _rows(cells)
            cells = [PageCell([fragment])]
    return _from_the_top([row for row in rows + _rows(cells) if row.text.strip("• ")])  # Not the dots of a chart.


def _from_the_top(rows: list[PageRow]) -> list[PageRow]:
    """Sort rows that all stand under one another, since forms and slides draw their boxes in any order."""
    ordered = sorted(rows, key=lambda row: -row.top)
    stacked = all(upper.bottom - row.top > 0.7 * row.first.size for upper, row in pairwise(ordered))
    # The lines of two columns may alternate in height. A second column shows as a step up and to the right.
    steps_up = [(a, b) for a, b in pairwise(rows) if b.top > a.top]
    one_column = all(b.first.left < a.cells[-1].right or len(b.text) < _LONGEST_LABEL for a, b in steps_up)
    return ordered if stacked and one_column and all(row.first.upright for row in rows) else rows


def _overlap(one: TextRun, other: TextRun) -> bool:
    return one.left < other.right and other.left < one.right


def _wraps(cells: list[PageCell], fragment: TextRun) -> bool:
    """Tell whether a fragment is the next line of the last cell."""
    above = cells[-1].lines[-1]
    if not (0.55 < (above.baseline - fragment.baseline) / max(above.size, fragment.size) < 1.6):
        return False
    if not (_overlap(above, fragment) and above.upright and fragment.upright):
        return False
    if len(cells) > 1 and fragment.left < cells[-2].right and fragment.right > cells[-2].left:
        return False
    return not (is_amount(above.text) or is_amount(fragment.text))


def _is_beside(cells: list[PageCell], fragment: TextRun) -> bool:
    """Tell whether a fragment starts another cell of the row."""
    last, slack = cells[-1].lines, 0.6 * fragment.size
    if not (fragment.upright and last[-1].upright):
        return False
    # A heading of several lines, set on the same foot as its neighbours, starts above them.
    top = max(cell.lines[0].baseline for cell in cells) + slack
    bottom = min(cell.lines[-1].baseline for cell in cells) - slack
    if not FIGURE.fullmatch(fragment.text):
        top += 5 * fragment.size
    if not bottom < fragment.baseline < top:
        return False
    level = [line for line in last if line.baseline < fragment.baseline + slack] or last
    if len(level) > _TALLEST_CELL:
        return False
    if fragment.left > max(line.right for line in level) - slack:
        return True
    return fragment.right < last[-1].left and on_one_line(last[-1], fragment)


def _rows(cells: list[PageCell]) -> list[PageRow]:
    """Make a row of cells. The first cell's lines that stand above the row become rows of their own."""
    if len(cells) < 2:
        return [PageRow([PageCell([line])]) for cell in cells for line in cell.lines]
    first, others = cells[0].lines, PageRow(cells[1:])
    start = next((n for n, line in enumerate(first) if line.baseline < others.top + 0.6 * line.size), len(first) - 1)
    # A label may be centred beside its figures, or may have wrapped before it reached their line.
    start -= min(start, sum(line.baseline < others.bottom - 0.6 * line.size for line in first))
    while start and first[start - 1].right < others.cells[0].left and _runs_on(first[start - 1], first[start]):
        start -= 1
    row = PageRow(sorted([PageCell(first[start:]), *cells[1:]], key=lambda cell: cell.left))
    if _is_prose(row):
        return [line for cell in cells for line in _rows([cell])]
    return [*_rows([PageCell(first[:start])]), row]


def _runs_on(line: TextRun, following: TextRun) -> bool:
    return not line.text.endswith((":", ".")) and (
        following.text[0].islower() or line.text.endswith((",", " and", " of"))
    )


def _is_prose(row: PageRow) -> bool:
    """Two columns of prose are equally wide, and their lines are long."""
    widths = [cell.right - cell.left for cell in row.cells]
    shortest = _LONGEST_LABEL / (2 if min(len(cell.lines) for cell in row.cells) > 4 else 1)
    long = all(max(len(line.text) for line in cell.lines) > shortest for cell in row.cells)
    return long and min(widths) > 0.9 * max(widths) and max(len(cell.lines) for cell in row.cells) > 1


def _markers_attached(fragments: list[TextRun]) -> list[TextRun]:
    """A bullet or an item's number belongs to the text beside it, and is no cell."""
    joined: list[TextRun] = []
    for fragment in fragments:
        last = joined[-1] if joined else None
        if (
            last
            and MARKER.fullmatch(last.text)
            and on_one_line(last, fragment)
            and 0 < fragment.left - last.right < 6 * fragment.size
            and not FIGURE.fullmatch(fragment.text)
            and not (len(joined) > 1 and on_one_line(joined[-2], last) and FIGURE.fullmatch(last.text))
        ):
            joined[-1] = replace(fragment, text=f"{last.text} {fragment.text}", left=last.left, stretches=())
        else:
            joined.append(fragment)
    return joined


def _in_row_order(fragments: list[TextRun]) -> list[TextRun]:
    """Move what the file draws away from its line to that line: columns of figures drawn whole, and lists' markers."""
    levels: dict[int, list[TextRun]] = defaultdict(list)
    for fragment in fragments:
        levels[round(fragment.baseline / 4)].append(fragment)

    def line_of(fragment: TextRun) -> list[TextRun]:
        near = (other for step in (-1, 0, 1) for other in levels[round(fragment.baseline / 4) + step])
        return [other for other in near if other is not fragment and on_one_line(other, fragment)]

    alone = [True] * len(fragments)
    for number, pair in enumerate(pairwise(fragments)):
        if on_one_line(*pair):
            alone[number] = alone[number + 1] = False
    columns: list[list[TextRun]] = []
    for number, fragment in enumerate(fragments):
        if not alone[number]:
            continue
        if MARKER.fullmatch(fragment.text):
            after = [other for other in line_of(fragment) if 0 < other.left - fragment.right < 6 * other.size]
            if after and not FIGURE.fullmatch((item := min(after, key=lambda other: other.left)).text):
                fragment.order = item.order - 0.25
                continue
        above = columns[-1][-1] if columns else None
        if (
            above
            and above is fragments[number - 1]
            and _overlap(above, fragment)
            and above.baseline > fragment.baseline
        ):
            columns[-1].append(fragment)
        else:
            columns.append([fragment])
    for column in columns:
        if sum(bool(FIGURE.fullmatch(fragment.text)) for fragment in column) < max(2, len(column) / 2):
            continue
        lines = [[other for other in line_of(each) if other.right < each.left] for each in column]
        labels = [max(line, key=lambda other: other.left) if line else None for line in lines]
        lengths = [len(label.text) for label in labels if label and not RIGHT_TO_LEFT.search(label.text)]
        if len(lengths) >= 0.7 * len(column) and statistics.median(lengths) < _LONGEST_LABEL:
            for fragment, label in zip(column, labels, strict=True):
                fragment.order = label.order if label else fragment.order
    return sorted(fragments, key=lambda fragment: (fragment.order, fragment.left))
