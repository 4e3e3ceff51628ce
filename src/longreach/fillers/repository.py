"""A repository's source files as a filler, each under its path."""

import hashlib
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from itertools import accumulate

from longreach.core.inputs import LeftOut
from longreach.core.text import Source, Span
from longreach.fillers.base import Filler
from longreach.sources.code.repository import Repository, SourceFile
from longreach.tokens.cuts import parse_python


class RepositoryFiller(Filler):
    """The files in the order of their paths. Evidence goes only where the language allows a new function."""

    kind = "code"

    def __init__(self, repository: Repository) -> None:
        # Python that is cut short is commented out, so that a prompt of Python still parses. Each file must, too.
        broken = [f for f in repository.files if f.language.syntax == "python" and not parse_python(f.text)]
        self.files = [file for file in repository.files if file not in broken]
        self.left_out = (*repository.inputs().left_out, *(LeftOut(f.path, "it does not parse") for f in broken))
        self._offsets = [0, *accumulate(len(file.text) for file in self.files)]
        self._whole = cache(lambda file: _headed(file, 0, len(file.text)))

    def spans(self, start: float) -> Iterator[Span]:
        offset = int(start * self._offsets[-1])
        first = bisect_right(self._offsets, offset) - 1
        file = self.files[first]
        cut = max((at for at in _cuts(file) if at <= offset - self._offsets[first]), default=0)
        yield _headed(file, cut, len(file.text))
        yield from map(self._whole, self.files[first + 1 :] + self.files[:first])
        if cut:
            yield _headed(file, 0, cut)

    def fingerprint(self) -> str:
        return hashlib.sha256("\0".join(f"{f.path}\0{f.text}" for f in self.files).encode()).hexdigest()[:32]


def _cuts(file: SourceFile) -> list[int]:
    return [definition.start for definition in file.insertion_points()]


def _headed(file: SourceFile, start: int, end: int) -> Span:
    heading = file.language.heading(file.path)
    text = f"{heading}{file.text[start:end].rstrip()}\n\n"
    cuts = [0, *(len(heading) + at - start for at in _cuts(file) if start < at < end), len(text)]
    return Source(text, cuts, "code" if file.language.syntax == "python" else "documents").whole()
