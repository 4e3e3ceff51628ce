"""The text around a question's evidence, without anything that repeats the evidence."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import takewhile

from longreach.core.text import Span
from longreach.fillers.base import Filler
from longreach.prompts.surroundings import Section, Site
from longreach.sources.documents import Document
from longreach.sources.questions.quotes import folded
from longreach.tasks.documents.library import Library
from longreach.tasks.documents.passages import FileText, Passage
from longreach.tokens.cuts import make_source
from longreach.tokens.index import units

# One text holds most of another if it has all but two of eight short stretches taken evenly from the other.
_PROBES, _PROBE, _MISSES = 8, 60, 2
# A quotation or sentence of at most this many characters may occur in another document by chance.
_TELLING = 30


def repeats(
    library: Library, ids: Sequence[str], quotes: Sequence[str], golds: Sequence[str]
) -> Callable[[Document], bool]:
    """Return a test of whether a document repeats the documents `ids`, their quotations, or an answer in their file.

    Two documents that were filled in from one template overlap heavily, but do not count as repeats.
    """
    own = [library.by_id[name] for name in ids]
    groups, paths = {document.group for document in own}, {document.path for document in own}
    texts = [library.folded(name) for name in ids]
    telling = [words for words in map(folded, quotes) if len(words) > _TELLING]

    def test(document: Document) -> bool:
        text = library.folded(document.id)
        if document.group in groups or (document.path in paths and any(folded(gold) in text for gold in golds)):
            return True
        overlaps = [(_holds_most(text, other), _holds_most(other, text), other) for other in texts]
        if any(holds and held and other not in text and text not in other for holds, held, other in overlaps):
            return document.path in paths
        return any(holds or held for holds, held, _ in overlaps) or any(quote in text for quote in telling)

    return test


def sites(passages: Sequence[Passage], heading: Callable[[str], str]) -> list[Site]:
    """Return each passage's heading and surrounding text. The passages of a file must be adjacent and in order."""
    found = []
    for previous, passage, following in zip([None, *passages], passages, [*passages[1:], None], strict=False):
        file = passage.file
        continues = previous is not None and previous.file is file
        start = previous.end if previous and continues else 0
        end = following.start if following and following.file is file else len(file.text.rstrip())
        opening = file.opening if passage.start > len(file.opening) else ""
        before, after = file.spans(start, passage.start, backward=True), file.spans(passage.end, end)
        found.append(Site(heading(file.path), opening, before, after, continues))
    return found


def whole_site(file: FileText, heading: Callable[[str], str]) -> Site:
    return Site(heading(file.path), "", iter(()), iter(()), whole=file.span)


def sections(
    files: Iterable[FileText], allowed: Callable[[Document], bool], heading: Callable[[str], str]
) -> Iterator[Section]:
    """Yield each file from its start. After a part that is not allowed, the file goes on under a new heading."""
    for file in files:
        # Parts are tested only as a prompt reaches them.
        for number, part in enumerate(file.parts):
            if allowed(part) and not (number and allowed(file.parts[number - 1])):
                yield Section(heading(file.path), _allowed_from(file, number, allowed))


def _allowed_from(file: FileText, first: int, allowed: Callable[[Document], bool]) -> Iterator[Span]:
    numbers = takewhile(lambda number: allowed(file.parts[number]), range(first, len(file.parts)))
    return (file.block(number).whole() for number in numbers)


def _holds_most(text: str, other: str) -> bool:
    room, misses = max(len(other) - _PROBE, 0), 0
    for step in range(_PROBES):
        at = room * step // (_PROBES - 1)
        misses += other[at : at + _PROBE] not in text
        if misses > _MISSES:
            return False
    return len(other) > _TELLING


class Without(Filler):
    """Wraps a filler and drops the sentences that it shares with the given texts."""

    def __init__(self, inner: Filler, texts: Sequence[str]) -> None:
        self.kind, self._inner = inner.kind, inner
        self._sentences = {folded(str(unit)) for text in texts for unit in units(make_source(text).whole())}

    def spans(self, start: float) -> Iterator[Span]:
        for span in self._inner.spans(start):
            at, dropping = span.start, False
            for unit in units(span):
                words = folded(str(unit))
                if dropping := words in self._sentences and (dropping or len(words) > _TELLING):
                    yield Span(span.source, at, unit.start)
                    at = unit.end
            yield Span(span.source, at, span.end)

    def fingerprint(self) -> str:
        return self._inner.fingerprint()
