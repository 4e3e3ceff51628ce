"""A conversation cut down to the turns that hold its evidence, with each speaker named."""

import re
from collections.abc import Iterator, Sequence

from longreach.core.problem import Problem
from longreach.core.text import Text, characters, render
from longreach.core.turns import MARK, readable, split_turns
from longreach.report.html.page.excerpts import ExcerptPiece

_TURN, _AROUND, _MOST_PIECES = 400, 160, 8


def conversation_excerpt(prompt: Text, problem: Problem, pieces: Sequence[int] | None) -> Iterator[ExcerptPiece]:
    """Show the planted steps and the question. The words that decide the answer are marked, and look-alikes are not.

    `pieces` are the segments that hold evidence. A compacted history has no record of them, so it is searched.
    """
    marked = list(problem.data.get("marked", ()))
    if pieces is None:
        # Where the task marks no words, a piece is known by its longest turn.
        sought = marked or [max(MARK.split(piece), key=len) for piece in problem.evidence]
        pieces = [n for n, segment in enumerate(prompt) if any(_find(text, str(segment)) for text in sought)]
    deciding = [n for n in pieces if any(_find(text, str(prompt[n])) for text in marked)]
    shown = {*deciding, *pieces[: _MOST_PIECES - len(deciding)], len(prompt) - 1}
    skipped, opening = 0, ""
    for number, segment in enumerate(prompt):
        if number not in shown:
            skipped += characters([segment])
            continue
        if skipped:
            yield "gap", skipped
        skipped = 0
        turns = [readable(render(turn)) for turn in split_turns([segment])]
        if len(turns) > _MOST_PIECES:  # A whole conversation is one piece.
            turns = [turn for turn in turns if any(_find(text, turn) for text in marked)] or turns[:_MOST_PIECES]
        for turn in turns:
            whole = not deciding and number in pieces
            yield from _turn(opening + turn, marked, whole)
            opening = "\n\n"


def _turn(turn: str, marked: list[str], whole: bool) -> Iterator[ExcerptPiece]:
    found = next(filter(None, (_find(text, turn) for text in marked)), None)
    if not found:
        yield "evidence" if whole else "text", _cut(turn)
        return
    before, after = turn[: found.start()], turn[found.end() :]
    yield "text", before if len(before) <= 2 * _AROUND else f"{before[:_AROUND]} … {before[-_AROUND:]}"
    yield "mark", _cut(found[0])
    if after:
        yield "text", _cut(after, _AROUND)


def _find(text: str, within: str) -> re.Match[str] | None:
    return re.search(r"\s+".join(map(re.escape, text.split())), within) if text.strip() else None


def _cut(text: str, most: int = _TURN) -> str:
    return text if len(text) <= most else f"{text[:most]} …"
