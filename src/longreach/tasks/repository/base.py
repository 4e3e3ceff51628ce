"""What the tasks on a repository share: evidence that has a place in a file, and the files that grow around it."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import ClassVar

from longreach.core.errors import InputError
from longreach.core.inputs import Inputs
from longreach.core.problem import Problem
from longreach.core.surroundings import Section, Site, Surroundings
from longreach.core.text import Source, Span
from longreach.sources.code.languages import LANGUAGES
from longreach.sources.code.repository import Repository, SourceFile
from longreach.sources.limits import MAX_FILE
from longreach.tasks.base import DocumentTask
from longreach.tasks.documents.library import Library, open_library

REPOSITORY = "repository"


def open_repository(docs: str, keep_secrets: bool) -> Repository:
    return _repository(open_library(docs, MAX_FILE, keep_secrets=keep_secrets))


@lru_cache(maxsize=4)
def _repository(library: Library) -> Repository:
    return Repository(library.collection)


class RepositoryTask(DocumentTask):
    """A problem's `data["places"]` has, for each piece of evidence, its file and the offsets of the text on each side.

    The pieces of one file are together, and in the file's order.
    """

    paths: ClassVar[tuple[str, ...]] = ("docs",)
    own_fillers = {REPOSITORY: "The source files of --docs, each under its path."}

    docs: str | None = None

    @abstractmethod
    def shown_files(self) -> Sequence[SourceFile]:
        """Return the repository's files as this task's prompts show them."""

    @cached_property
    def repository(self) -> Repository:
        if not self.docs:
            raise InputError(f"{self.name} needs your source code; give --docs FOLDER.")
        if not (repository := open_repository(self.docs, self.keep_secrets)).files:
            titles = ", ".join(language.title for language in LANGUAGES.values())
            raise InputError(f"{self.docs} has no source file in a language that {self.name} reads ({titles}).")
        return repository

    def inputs(self) -> Inputs:
        return Inputs.joined([self.repository.inputs(), super().inputs()])

    def fingerprint(self) -> str:
        return self.repository.collection.fingerprint()

    def default_fillers(self) -> tuple[str, ...]:
        return (REPOSITORY,)

    def own_filler(self, name: str) -> Callable[[Problem, float], Iterator[Span]] | None:
        if name != REPOSITORY and not (self.docs and name in (self.docs, str(Path(self.docs).resolve()))):
            return None
        return lambda problem, start: map(_headed, self._other_files(problem, start))

    def headed_evidence(self, problem: Problem) -> tuple[str, ...]:
        headings = (self._by_path[path].language.heading(path) for path, _, _ in problem.data["places"])
        return tuple(map(str.__add__, headings, problem.evidence))

    def surroundings(self, problem: Problem, filler: str | None, start: float) -> Surroundings | None:
        if filler and not self.own_filler(filler):
            return None
        places, sites = problem.data["places"], []
        for previous, (path, before, after), following in zip(
            [None, *places], places, [*places[1:], None], strict=False
        ):
            file, continues = self._by_path[path], bool(previous and previous[0] == path)
            first = previous[2] if previous and continues else 0
            last = following[1] if following and following[0] == path else len(file.text)
            spans = iter([Span(file.source, first, before)]), iter([Span(file.source, after, last)])
            sites.append(Site(file.language.heading(path), "", *spans, continues))
        others = self._other_files(problem, start)
        return Surroundings(sites, (Section(f.language.heading(f.path), iter([f.source.whole()])) for f in others))

    def _other_files(self, problem: Problem, start: float) -> Iterator[SourceFile]:
        """Yield the files without evidence in the order of their paths, from the one that `start` picks."""
        files, taken = self.shown_files(), {path for path, _, _ in problem.data["places"]}
        first = int(start * len(files))
        return (file for file in (*files[first:], *files[:first]) if file.path not in taken)

    @cached_property
    def _by_path(self) -> dict[str, SourceFile]:
        return {file.path: file for file in self.shown_files()}


def _headed(file: SourceFile) -> Span:
    text = f"{file.language.heading(file.path)}{file.text}\n"
    return Source(text, [0, len(text)], "documents").whole()
