"""A filler is text that does not hold the answer, handed out a block at a time."""

import hashlib
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache, partial, wraps
from itertools import accumulate, count, pairwise

from longreach.core.errors import InputError
from longreach.core.inputs import Inputs
from longreach.core.registry import Registry
from longreach.core.text import Kind, Source, Span
from longreach.sources.materials import FileRows, Materials
from longreach.sources.wrapping import BLOCK
from longreach.tokens.cuts import comment_out, join_units, make_source, sentence_cuts
from longreach.tokens.index import units


class Filler(ABC):
    kind: Kind = "prose"
    #: What of the user's files the filler masks or leaves out.
    withheld = Inputs()

    @abstractmethod
    def spans(self, start: float) -> Iterator[Span]:
        """All of the filler, once, from the place that `start` (0 up to 1) picks.

        The spans begin and end at cut points, and do not depend on how many are taken.
        """

    @abstractmethod
    def fingerprint(self) -> str:
        """Changes when the text does."""


class TextFiller(Filler):
    """Texts in a fixed order. After the last it goes on with the first, up to where it began."""

    def __init__(self, texts: Iterable[str], kind: Kind = "prose") -> None:
        self.kind = kind
        self._blocks = [block for text in texts for block in _blocks(text, kind) if block.strip()]
        if not self._blocks:
            raise InputError("The filler has no text in it; give a file or folder that has some.")
        self._offsets = [0, *accumulate(map(len, self._blocks))]
        self._source = cache(lambda number: make_source(self._blocks[number], kind))

    def spans(self, start: float) -> Iterator[Span]:
        offset = int(start * self._offsets[-1])
        first = bisect_right(self._offsets, offset) - 1
        source = self._source(first)
        others = map(self._source, following(first, len(self._blocks)))
        return once_around(source, _cut_before(source, offset - self._offsets[first]), others)

    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for block in self._blocks:
            digest.update(block.encode() + b"\0")
        return digest.hexdigest()[:32]


class EndlessFiller(Filler):
    """Generated text: `block(n)` gives the units of block n, the same on every machine.

    Problems start within the first `starts` blocks, so that they share what a run stores.
    """

    def __init__(self, block: Callable[[int], Iterable[str]], kind: Kind = "prose", starts: int = 8) -> None:
        self.kind = kind
        self._starts = starts
        self._source = cache(lambda number: join_units(block(number), kind))

    def spans(self, start: float) -> Iterator[Span]:
        first, within = divmod(start * self._starts, 1)
        source = self._source(int(first))
        others = map(self._source, count(int(first) + 1))
        return once_around(source, _cut_before(source, int(within * len(source.text))), others)

    def fingerprint(self) -> str:
        return self._source(0).digest


class CommentedFiller(Filler):
    """Another filler's units as comments that start with `mark`."""

    kind: Kind = "code"

    def __init__(self, inner: Filler, mark: str = "#") -> None:
        self._inner, self._mark = inner, mark

    def spans(self, start: float) -> Iterator[Span]:
        for source, begin, end in self._inner.spans(start):
            commented = _commented(source, self._mark)
            first, last = (commented.cuts[bisect_right(source.cuts, at) - 1] for at in (begin, end))
            yield Span(commented, first, last)

    def fingerprint(self) -> str:
        return self._inner.fingerprint()


#: Each entry makes its filler when first asked. The first line of its docstring describes it.
fillers: Registry[Callable[[Materials], Filler]] = Registry("filler", "longreach.fillers")


def filler(name: str) -> Callable[[Callable[[], Filler | str | Iterable[str]]], Callable[[], Filler]]:
    """Name a filler for `--filler`. The function returns its text, or a list of texts."""

    def add(make: Callable[[], Filler | str | Iterable[str]]) -> Callable[[], Filler]:
        def load() -> Filler:
            made = make()
            return made if isinstance(made, Filler) else TextFiller([made] if isinstance(made, str) else made)

        fillers.add(name, wraps(make)(lambda materials: load()))
        return wraps(make)(load)

    return add


def interpreter_filler(
    name: str, kind: Callable[[Sequence[str]], Filler]
) -> Callable[[Callable[[], Sequence[str]]], None]:
    """Name a filler whose texts come with the interpreter. A run keeps them, since another Python has others."""

    def add(read: Callable[[], Sequence[str]]) -> None:
        def load(materials: Materials) -> Filler:
            return kind(materials.read(name, "texts", FileRows[str], lambda: FileRows(tuple(read()), Inputs())).items)

        fillers.add(name, wraps(read)(load))

    return add


@cache
def endless(block: Callable[..., Iterable[str]], kind: Kind, *settings: object) -> EndlessFiller:
    """Return the filler whose block n is `block(*settings, n)`. All problems share it, so it is tokenized once."""
    return EndlessFiller(partial(block, *settings), kind)


def following(first: int, blocks: int) -> list[int]:
    """Return the numbers of the blocks after `first`, and then of those before it."""
    return [*range(first + 1, blocks), *range(first)]


def once_around(first: Source, cut: int, others: Iterable[Source]) -> Iterator[Span]:
    """Yield a block from one of its cut points on, then the other blocks, and last the first block up to the cut."""
    yield Span(first, cut, len(first.text))
    yield from map(Source.whole, others)
    if cut:
        yield Span(first, 0, cut)


def without(spans: Iterable[Span], drop: Callable[[str], bool]) -> Iterator[Span]:
    """Yield the spans without the units for which `drop` is true, so that one filler text serves every problem."""
    for span in spans:
        at = span.start
        for unit in units(span):
            if drop(str(unit)):
                yield Span(span.source, at, unit.start)
                at = unit.end
        yield Span(span.source, at, span.end)


def _cut_before(source: Source, offset: int) -> int:
    return source.cuts[min(bisect_right(source.cuts, offset), len(source.cuts) - 1) - 1]


@lru_cache(maxsize=4096)
def _commented(source: Source, mark: str) -> Source:
    texts = (source.text[a:b].strip() for a, b in pairwise(source.cuts))
    return join_units((comment_out(text, mark) for text in texts), "code" if mark == "#" else "documents")


def _blocks(text: str, kind: Kind) -> Iterator[str]:
    """Long prose and lists are split, at a blank line where there is one. Code and documents are not."""
    start = 0
    while kind in ("prose", "lines") and len(text) - start > 2 * BLOCK:
        low = start + BLOCK
        end = text.find("\n\n" if kind == "prose" else "\n", low, low + BLOCK // 2)
        if end < 0:
            end = low + sentence_cuts(text[low : low + 2_000])[-2]
        yield text[start:end]
        start = end
    yield text[start:]
