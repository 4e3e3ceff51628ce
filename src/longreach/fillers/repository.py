"""A repository's source files as a filler, each under its path."""

import hashlib
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from itertools import accumulate

from longreach.core.inputs import Inputs, LeftOut
from longreach.core.text import Kind, Source, Span
from longreach.fillers.base import Filler
from longreach.sources.code.outline import Definition
from longreach.sources.code.repository import Repository, SourceFile
from longreach.tokens.cuts import parse_python

# In characters. Longer stretches without a cut would leave evidence far from the depth that was asked for.
_LONGEST_UNIT = 2_000
# In characters. Python allows a function between any two statements, so a script without functions is cut as well.
_LONGEST_SCRIPT = 500


class RepositoryFiller(Filler):
    """The files in the order of their paths. Evidence goes only where the language allows a new function."""

    kind = "code"

    def __init__(self, repository: Repository) -> None:
        # Python that is cut short is commented out, so that a prompt of Python still parses. Each file must, too.
        broken = [f for f in repository.files if f.language.syntax == "python" and not parse_python(f.text)]
        self.files = [file for file in repository.files if file not in broken]
        left_out = (*repository.inputs().left_out, *(LeftOut(f.path, "it does not parse") for f in broken))
        self.withheld = Inputs(repository.collection.withheld().sentences, left_out)
        self._offsets = [0, *accumulate(len(file.text) for file in self.files)]
        self._units = cache(_units)
        self._whole = cache(lambda file: _headed(file, self._units(file)))

    def spans(self, start: float) -> Iterator[Span]:
        offset = int(start * self._offsets[-1])
        first = bisect_right(self._offsets, offset) - 1
        file, units = self.files[first], self._units(self.files[first])
        cut = min(bisect_right(list(accumulate(map(len, units))), offset - self._offsets[first]), len(units) - 1)
        yield _headed(file, units[cut:])
        yield from map(self._whole, self.files[first + 1 :] + self.files[:first])
        if cut:
            yield _headed(file, units[:cut])

    def fingerprint(self) -> str:
        return hashlib.sha256("\0".join(f"{f.path}\0{f.text}" for f in self.files).encode()).hexdigest()[:32]


def _units(file: SourceFile) -> list[str]:
    """Split a file where a new function may stand. A long class is closed and opened again between its methods."""
    text, points = file.text, set(file.insertion_points())
    units, opening, at = [], "", 0
    classes: list[Definition] = []
    for definition in file.definitions:
        del classes[len(definition.within) :]
        if file.language.syntax == "python" and not definition.within and definition.start - at > _LONGEST_SCRIPT:
            points.add(definition)
        in_long_class = definition.function and classes and definition.start - at > _LONGEST_UNIT
        in_long_class = in_long_class and all(owner.is_class for owner in classes)  # A branch cannot be reopened.
        if definition.start > at and (definition in points or (in_long_class and not file.language.in_class)):
            frames = [] if definition in points else [_frame(file, owner) for owner in classes]
            unit = opening + text[at : definition.start]
            units.append(unit.rstrip() + "".join(end for _, end in frames[::-1]) + "\n\n" if frames else unit)
            opening, at = "".join(start for start, _ in frames), definition.start
        classes.append(definition)
    return [*units, opening + text[at:]]


def _frame(file: SourceFile, owner: Definition) -> tuple[str, str]:
    """Return the text of a class before its first member, and after its last."""
    members = [d for d in file.definitions if owner.code_start < d.start <= owner.end]
    return file.text[owner.code_start : members[0].start], file.text[max(d.end for d in members) : owner.end]


def _headed(file: SourceFile, units: list[str]) -> Span:
    units = [file.language.heading(file.path) + units[0], *units[1:]]
    units[-1] = units[-1].rstrip() + "\n\n"
    kind: Kind = "code" if file.language.syntax == "python" else "documents"
    return Source("".join(units), [0, *accumulate(map(len, units))], kind).whole()
