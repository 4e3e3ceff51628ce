"""Telling another layout of a passage from another wording.

A quotation has the passage's wording if it can be put together from the passage's sentences and cells, each whole and
unchanged, and in an order in which a page can be read: left to right in each row, and downwards in each column. Only
its first and last piece may be cut, and only a page's header or footer may be added.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from itertools import islice
from os.path import commonprefix
from typing import NamedTuple

from longreach.sources.questions.letters import Letters, same_figures
from longreach.sources.questions.pieces import TextPiece

#: How many readings are followed on from each place in the quotation.
_BEAM = 8
#: The most letters in the headers and footers at one page break.
_LONGEST_HEADER = 160
#: A piece of this many letters means the same wherever it stands.
_SENTENCE = 30
#: A quotation of this many tokens was cut out by a program, so it may begin or end within a word.
_CUT_OUT = 60


class _PartialMatch(NamedTuple):
    """A way to account for the beginning of the quotation."""

    #: Grows with each jump in the document.
    cost: float = 0
    taken: tuple[TextPiece, ...] = ()
    #: The rest of each cell of several lines that a program, reading line by line, has left unfinished.
    unfinished: tuple[TextPiece, ...] = ()
    #: Whether the last lines were taken for a header or a footer, so that a page must begin next.
    after_header: bool = False


class Alignment:
    def __init__(
        self, quote: Letters, document: Letters, pieces: Sequence[TextPiece], page_breaks: Collection[int]
    ) -> None:
        self._quote, self._document, self._pieces, self._page_breaks = quote, document, pieces, page_breaks
        self._may_cut_words = len(quote.tokens) >= _CUT_OUT
        self._by_letter: defaultdict[str, list[TextPiece]] = defaultdict(list)
        for piece in pieces:
            self._by_letter[document.joined[piece.start]].append(piece)
        self._beginning = cache(self._find_beginning)
        line_ends = [at for at in quote.starts[1:-1] if "\n" in quote.gap(at)]
        if self._may_cut_words and not line_ends:
            line_ends = quote.starts[1:-1]
        if quote.tokens[-1].isdigit():  # A page's number.
            line_ends.append(quote.starts[-2])
        #: Where a header or a footer may begin and end in the quotation.
        self._lines = [0, *line_ends, len(quote.joined)]

    def find(self) -> tuple[int, int] | None:
        """The range of the document's letters that the quotation stands for, if it has their wording."""
        size = len(self._quote.joined)
        readings: defaultdict[int, list[_PartialMatch]] = defaultdict(list, {0: [_PartialMatch()]})
        while readings and (at := min(readings)) < size:
            for reading in sorted(readings.pop(at))[:_BEAM]:
                for end, longer in self._steps(reading, at):
                    readings[end].append(longer)
        for reading in sorted(readings[size]):
            quoted = sum(piece.end - piece.start for piece in reading.taken)
            if 2 * quoted > size and not reading.unfinished and self._has_even_columns(reading.taken):
                return min(piece.start for piece in reading.taken), max(piece.end for piece in reading.taken)
        return None

    def _steps(self, reading: _PartialMatch, at: int) -> Iterator[tuple[int, _PartialMatch]]:
        """Yield each way to go on from offset `at` in the quotation, with the offset that it reaches."""
        taken = reading.taken
        is_between_pages = not taken or taken[-1].end in self._page_breaks
        if is_between_pages and at in self._lines and not reading.after_header:
            for end in (end for end in self._lines if at < end <= at + _LONGEST_HEADER):
                yield end, reading._replace(cost=reading.cost + end - at, after_header=True)
        jumps = sorted((_jump(taken, piece), piece) for piece in self._candidates(reading, at))
        allowed = (step for step in jumps if all(_may_follow(earlier, step[1]) for earlier in reversed(taken)))
        resumed = [(0.0, rest) for rest in reading.unfinished if self._shared(rest, at)]
        for jump, piece in [*resumed, *islice(allowed, _BEAM if taken else None)]:
            length, cost = self._shared(piece, at), reading.cost + jump
            end, unfinished = piece.start + length, tuple(rest for rest in reading.unfinished if rest != piece)
            if end < piece.end and at + length < len(self._quote.joined):
                cost, unfinished = cost + 2, (*unfinished, piece._replace(start=end))
            yield at + length, _PartialMatch(cost, (*taken, piece._replace(end=end)), unfinished)

    def _candidates(self, reading: _PartialMatch, at: int) -> list[TextPiece]:
        """The pieces with which the quotation can go on at an offset. Its first piece may begin at any word."""
        letter, document = self._quote.joined[at], self._document
        if reading.after_header:
            return [piece for piece in self._beginning(at) if piece.start in self._page_breaks]
        if reading.taken:
            return self._beginning(at)
        cut = (
            piece._replace(start=start)
            for piece in self._pieces
            for start in range(piece.start, piece.end)
            if document.joined[start] == letter and (self._may_cut_words or document.is_boundary(start))
        )
        return [piece for piece in cut if self._shared(piece, at)]

    def _find_beginning(self, at: int) -> list[TextPiece]:
        return [piece for piece in self._by_letter[self._quote.joined[at]] if self._shared(piece, at)]

    def _shared(self, piece: TextPiece, at: int) -> int:
        """How many of a piece's letters the quotation takes at an offset, or 0 if it cannot go on with that piece."""
        quote, document = self._quote, self._document
        letters = document.joined[piece.start : piece.end]
        length = len(commonprefix([letters, quote.joined[at : at + len(letters)]]))  # noqa: RUF071
        if at + length == len(quote.joined):
            fits = self._may_cut_words or document.is_boundary(piece.start + length)
        elif length == len(letters):
            # Words may run together, but a number is not two cells.
            fits = quote.is_boundary(at + length) or not quote.joined[at + length - 1 : at + length + 1].isdigit()
        else:
            while length and not (quote.is_boundary(at + length) and document.is_boundary(piece.start + length)):
                length -= 1
            fits = piece.is_cell
        return length if fits and same_figures(quote, at, document, piece.start, piece.start + length) else 0

    def _has_even_columns(self, taken: Sequence[TextPiece]) -> bool:
        """Whether each column is quoted in all rows or in none, so that no figure stands in for its neighbour."""
        cells = {(piece.row, piece.column) for piece in taken}
        last_column = dict(sorted(cells))
        last_row = {(piece.block, piece.column): piece.row for piece in sorted(taken)}
        for piece in self._pieces:
            column = piece.block, piece.column
            if piece.row not in last_column or column not in last_row or (piece.row, piece.column) in cells:
                continue
            # The heading of a column may go without the table's corner, and a quotation may begin anywhere in a row.
            is_corner = piece.row == piece.block < last_row[piece.block, last_column[piece.row]] and not piece.column
            if piece.is_mark or is_corner or (piece.row == taken[0].row and piece.start < taken[0].start):
                continue
            if piece.column < last_column[piece.row] or piece.row < last_row[column]:
                return False
        return True


def _may_follow(earlier: TextPiece, piece: TextPiece) -> bool:
    if piece.start >= earlier.end:
        return True
    if piece.block == earlier.block:
        return piece.row != earlier.row and piece.column != earlier.column
    # Programs put tables, headings and side notes in different places, but a name that moves is a name swapped.
    return piece.is_cell or earlier.is_cell or max(p.end - p.start for p in (piece, earlier)) >= _SENTENCE


def _jump(taken: Sequence[TextPiece], piece: TextPiece) -> float:
    """The cost of a step: none for going on along a row or down a column, little for a turn, and more for a leap."""
    if not taken:
        return 0
    last = taken[-1]
    was_down = last.is_cell and len(taken) > 1 and taken[-2].column == last.column
    if piece.column == last.column and piece.row > last.row:
        return (piece.row - last.row - 1) / 4 + (0 if was_down or piece.start == last.end else 0.25)
    if piece.start == last.end:
        return 0.25 if was_down else 0
    return 1 + piece.row / 400
