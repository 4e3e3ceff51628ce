"""A file as one running text, and passages of it."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import accumulate, groupby

from longreach.core.text import Source, Span
from longreach.sources.documents import Document
from longreach.tokens.cuts import sentence_cuts

#: Passages of a long file with more characters than this, about 8,000 tokens of English, do not serve as evidence.
MAX_EVIDENCE = 32_000

#: A quotation is widened with the text around it to at least about this many characters.
_LEAST_PASSAGE = 1_200
#: How far a passage reaches further to begin or end with its paragraph or its table.
_PARAGRAPH_START, _PARAGRAPH_END = 1_500, 400
#: Passages that are less than this many characters apart are merged.
_NEAR = 600
_OPENING = 240


class FileText:
    """The parts of one file, joined again by blank lines."""

    def __init__(self, parts: Sequence[Document]) -> None:
        self.parts = parts
        self.path = parts[0].path
        #: The offset of each part, and last the length of the text with a closing blank line.
        self.offsets = [0, *accumulate(len(part.text) + 2 for part in parts)]
        #: Prompts share these blocks, so that each part is tokenized and stored once.
        self.block = cache(self._block)

    @cached_property
    def text(self) -> str:
        return "".join(f"{part.text}\n\n" for part in self.parts)

    @property
    def is_short(self) -> bool:
        """Whether the whole file can serve as evidence."""
        return len(self.parts) == 1

    @cached_property
    def opening(self) -> str:
        """The file's first words, which say what it is about."""
        start = self.parts[0].text[: _OPENING + 1]
        end = len(start) if len(start) <= _OPENING else max(start.rfind("\n"), start.rfind(". ") + 1)
        return start[: end if end > _OPENING // 2 else start.rfind(" ") + 1 or _OPENING].strip()

    @cached_property
    def span(self) -> Span:
        """The whole text as one block, which the questions that need all of it share."""
        text = self.text.strip()
        return Source(text, sentence_cuts(text)).whole()

    @cached_property
    def pages(self) -> dict[int, tuple[int, int]]:
        """The start and the end of each page that has text, by its number counted from 1."""
        starts: dict[int, int] = {}
        for part, offset in zip(self.parts, self.offsets, strict=False):
            for number, start in part.pages:
                starts.setdefault(number, offset + start)
        return dict(zip(starts, zip(starts.values(), [*starts.values(), self.offsets[-1]][1:]), strict=True))  # noqa: B905

    def page_at(self, offset: int) -> int | None:
        return next((number for number, (start, end) in self.pages.items() if start <= offset < end), None)

    def part_at(self, offset: int) -> int:
        return min(bisect_right(self.offsets, offset), len(self.parts)) - 1

    def whole(self) -> "Passage":
        return Passage(self, 0, self.offsets[-1])

    def spans(self, start: int, end: int, *, backward: bool = False) -> Iterator[Span]:
        numbers = range(self.part_at(start), self.part_at(end) + 1)
        for number in reversed(numbers) if backward else numbers:
            first, last = self.offsets[number : number + 2]
            if min(end, last) > max(start, first):
                yield Span(self.block(number), max(start, first) - first, min(end, last) - first)

    def cut_near(self, offset: int, *, after: bool) -> int:
        """Return the nearest sentence boundary: at or after the offset if `after`, else at or before it."""
        offset = min(max(offset, 0), self.offsets[-1])
        number = self.part_at(offset)
        cuts, within = self.block(number).cuts, offset - self.offsets[number]
        return self.offsets[number] + cuts[bisect_left(cuts, within) if after else bisect_right(cuts, within) - 1]

    def _block(self, number: int) -> Source:
        text = f"{self.parts[number].text}\n\n"
        return Source(text, sentence_cuts(text))


@dataclass(frozen=True)
class Passage:
    """A range of characters in a file's text."""

    file: FileText
    start: int
    end: int
    #: The quotations that the passage holds, in the document's own spelling.
    quotes: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return self.file.text[self.start : self.end].strip()

    @property
    def parts(self) -> Sequence[Document]:
        return self.file.parts[self.file.part_at(self.start) : self.file.part_at(self.end - 1) + 1]

    def stripped(self) -> "Passage":
        """Return the passage without the white space at its ends."""
        text = self.file.text[self.start : self.end]
        start = self.start + len(text) - len(text.lstrip())
        return replace(self, start=start, end=start + len(text.strip()))

    def widened(self) -> "Passage":
        """Return the passage with enough context to be understood: a short file whole, or else whole paragraphs."""
        file, text = self.file, self.file.text
        if file.is_short:
            return replace(self, start=0, end=len(text))
        margin = max(_LEAST_PASSAGE - (self.end - self.start), 0)
        start, end = max(self.start - margin * 2 // 3, 0), min(self.end + margin // 3, len(text))
        paragraph = text.rfind("\n\n", max(start - _PARAGRAPH_START, 0), start + 1)
        start = paragraph + 2 if paragraph >= 0 else start if start > _PARAGRAPH_START else 0
        end = max(text.find("\n\n", end - 2, end + _PARAGRAPH_END), end)
        return replace(
            self, start=file.cut_near(min(start, self.start), after=False), end=file.cut_near(end, after=True)
        )

    def in_whole_parts(self) -> "Passage":
        file = self.file
        start, end = file.offsets[file.part_at(self.start)], file.offsets[file.part_at(self.end - 1) + 1]
        return replace(self, start=start, end=end)


def merged(passages: Iterable[Passage]) -> list[Passage]:
    """Sort each file's passages and join those that are close together. Files stay in the order first seen."""
    passages = list(passages)
    files = {file: place for place, file in enumerate(dict.fromkeys(passage.file for passage in passages))}
    joined: list[Passage] = []
    for passage in sorted(passages, key=lambda passage: (files[passage.file], passage.start)):
        if joined and joined[-1].file is passage.file and passage.start - joined[-1].end < _NEAR:
            last = joined.pop()
            quotes = tuple(dict.fromkeys(last.quotes + passage.quotes))
            passage = Passage(last.file, last.start, max(last.end, passage.end), quotes)
        joined.append(passage)
    return joined


def by_file(passages: Iterable[Passage]) -> list[list[Passage]]:
    return [list(group) for _, group in groupby(passages, lambda passage: passage.file)]
