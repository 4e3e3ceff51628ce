"""Where text may be cut: between sentences, lines, Python statements or documents."""

import ast
import re
import warnings
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise

import regex

from longreach.core.text import JOINTS, Kind, Source

# Prose with no sentence end within this many characters is cut at a space, or between graphemes.
LONGEST_UNIT = 600
#: Scripts that are written without spaces, for a character class of `regex`.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"

_CLOSERS = "\"'”’»)\\]」』）_*"
_SENTENCE_END = re.compile(
    rf"[.!?…؟।॥۔።։။។][{_CLOSERS}]*\s+|[。！？][{_CLOSERS}]*\s*|\n[ \t]*\n\s*",
)
_ABBREVIATION = re.compile(
    r"(?:\b(?:Mr|Mrs|Ms|Dr|St|Prof|Rev|Capt|Col|Gen|Mme|Mlle|Messrs|Jr|Sr|No|Fig|vs|cf|viz|e\.g|i\.e|[A-HJ-Z])"
    r"|(?:^|\n)\s*\d{1,3})\.\Z"
)
_GRAPHEME = regex.compile(r"\X")
_SPACE = re.compile(r"\s+")
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def make_source(text: str, kind: Kind = "prose") -> Source:
    """Find the cut points of a block of text. One of kind `documents` is a single document."""
    text = text.strip("\n") if kind == "code" else text.strip()
    text += "\n" if kind == "lines" else "\n\n"
    if kind == "prose":
        cuts = sentence_cuts(text)
    elif kind == "lines":
        cuts = [0, *(m.end() for m in re.finditer(r"\n+", text))]
    else:
        cuts = _statement_cuts(text) if kind == "code" else [0, len(text)]
    return Source(text, cuts, kind)


def join_units(units: Iterable[str], kind: Kind) -> Source:
    """A source from sentences, lines, functions or documents that are already apart."""
    pieces = [unit + JOINTS[kind] for unit in units]
    return Source("".join(pieces), [0, *accumulate(map(len, pieces))], kind)


def sentence_cuts(text: str) -> list[int]:
    """Offsets at which sentences start, in any script, with 0 first and `len(text)` last."""
    ends = [m.end() for m in _SENTENCE_END.finditer(text) if m.end() < len(text) and _ends_sentence(text, m)]
    cuts = [0]
    for start, end in pairwise([0, *ends, len(text)]):
        cuts.extend(_fallback_cuts(text, start, end))
        cuts.append(end)
    return cuts


def trim_points(text: str) -> list[int]:
    """Where a unit may end early: at white space, and between graphemes in a long run without any."""
    points: list[int] = []
    start = 0
    for end, following in [*(m.span() for m in _SPACE.finditer(text)), (len(text), len(text))]:
        if end - start > 24 or (end - start > 8 and not text[start:end].isascii()):
            points.extend(m.end() for m in _GRAPHEME.finditer(text, start, end))
        elif end:
            points.append(end)
        start = following
    return points


def parse_python(text: str) -> ast.Module | None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return ast.parse(text)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None


def comment_out(text: str, mark: str = "#") -> str:
    return "\n".join(f"{mark} {line}".rstrip() for line in text.replace("\0", "").splitlines())


def _ends_sentence(text: str, match: re.Match[str]) -> bool:
    if match[0].count("\n") > 1:
        return True
    if text[match.end()].islower():
        return False
    return not _ABBREVIATION.search(text, max(0, match.start() - 7), match.start() + 1)


def _fallback_cuts(text: str, start: int, end: int) -> Iterator[int]:
    while end - start > LONGEST_UNIT:
        low, high = start + LONGEST_UNIT // 4, start + LONGEST_UNIT // 2
        space = max(text.rfind("\n", low, high), -1) + 1 or text.rfind(" ", low, high) + 1
        start = space or next(m.end() for m in _GRAPHEME.finditer(text, start, end) if m.end() >= high)
        if start < end:
            yield start


def _statement_cuts(text: str) -> list[int]:
    """After each top-level statement, so that comments and decorators stay with what follows them."""
    module = parse_python(text)
    if module is None:
        raise ValueError("a source of kind 'code' must parse as Python")
    offsets = [0, *accumulate(map(len, _LINE.findall(text)))]
    cuts = [0]
    for before, after in pairwise(module.body):
        line = before.end_lineno or before.lineno
        if after.lineno > line:
            while text[offsets[line] : offsets[line + 1]].isspace():
                line += 1
            cuts.append(offsets[line])
    return [*cuts, len(text)]


def stretches(text: str, size: int, overlap: int = 0) -> Iterator[tuple[int, int]]:
    """Yield the offsets of chunks of at most `size` characters, cut between sentences where possible."""
    if len(text) <= size:
        yield 0, len(text)
        return
    cuts = sentence_cuts(text)
    start = reached = 0
    while reached < len(text):
        end = cuts[bisect_right(cuts, start + size) - 1]
        if end <= reached and start < reached:
            start = reached  # The overlap leaves no room for the next sentence.
            continue
        if end <= reached:
            end = start + max(
                (point for point in trim_points(text[start : start + size + 1]) if point <= size), default=size
            )
        yield start, end
        reached = end
        start = min(end, cuts[bisect_left(cuts, max(start + 1, end - overlap))])
