"""What the tasks on a repository share: evidence that has a place in a file, and the files that grow around it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import ClassVar

from longreach.core.errors import InputError
from longreach.core.inputs import Inputs
from longreach.core.problem import Problem
from longreach.core.seeds import seeded
from longreach.core.text import Source, Span
from longreach.prompts.context import Context
from longreach.prompts.in_documents import InDocuments
from longreach.prompts.in_filler import InFiller
from longreach.prompts.surroundings import Section, Site, Surroundings
from longreach.sources.code.languages import LANGUAGES
from longreach.sources.code.repository import Repository, SourceFile
from longreach.sources.limits import MAX_FILE
from longreach.sources.materials import Materials
from longreach.tasks.base import OwnFiller, OwnFillerTask, SharedForm
from longreach.tasks.documents.library import open_library


def open_repository(docs: str, materials: Materials) -> Repository:
    library = open_library(docs, materials, MAX_FILE)
    return materials.once(("repository", library), lambda: Repository(library.collection))


class RepositoryTask(OwnFillerTask):
    """A problem's `data["places"]` has, for each piece of evidence, its file and the offsets of the text on each side.

    The pieces of one file are together, and in the file's order.
    """

    paths: ClassVar[tuple[str, ...]] = ("docs",)
    own_fillers = {"repository": "The source files of --docs, each under its path."}

    docs: str | None = None

    def shown_files(self) -> Sequence[SourceFile]:
        """Return the repository's files as this task's prompts show them."""
        return self.repository.files

    @cached_property
    def repository(self) -> Repository:
        if not self.docs:
            raise InputError(f"{self.name} needs your source code; give --docs FOLDER.")
        if not (repository := open_repository(self.docs, self.study_materials)).files:
            titles = ", ".join(language.title for language in LANGUAGES.values())
            raise InputError(f"{self.docs} has no source file in a language that {self.name} reads ({titles}).")
        return repository

    def inputs(self) -> Inputs:
        return self.repository.inputs()

    def fingerprint(self) -> str:
        return self.repository.collection.fingerprint()

    def own_filler(self, name: str) -> OwnFiller | None:
        is_docs = self.docs and name in (self.docs, str(Path(self.docs).resolve()))
        return self.own_spans if is_docs else super().own_filler(name)

    def own_spans(self, problem: Problem, start: float) -> Iterator[Span]:
        return map(_headed, self._other_files(problem, start))

    def context_for(
        self, problems: Sequence[Problem], filler: str | None, start: float, *, shared: bool = False
    ) -> Context:
        problem = _joined(problems, start)
        if not shared and (not filler or self.own_filler(filler)):
            return InDocuments(problem.evidence, partial(self._surroundings, problem, start))
        headings = (self._by_path[path].language.heading(path) for path, _, _ in problem.data["places"])
        pieces = [heading + piece for heading, piece in zip(headings, problem.evidence, strict=True)]
        return InFiller(pieces, partial(self.filler_spans, filler or "", problem, start))

    def shared_form(self) -> SharedForm:
        return SharedForm(self)

    def _surroundings(self, problem: Problem, start: float) -> Surroundings:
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


def _joined(problems: Sequence[Problem], start: float) -> Problem:
    """Give one problem the evidence of all that share its context, with the files in a random order."""
    if not problems[1:]:
        return problems[0]
    placed = sorted({(*at, piece) for p in problems for at, piece in zip(p.data["places"], p.evidence, strict=True)})
    paths = sorted({path for path, *_ in placed})
    order = {path: rank for rank, path in enumerate(seeded("files", start).sample(paths, len(paths)))}
    placed.sort(key=lambda own: order[own[0]])
    return replace(
        problems[0], evidence=tuple(own[-1] for own in placed), data={"places": [own[:-1] for own in placed]}
    )


def _headed(file: SourceFile) -> Span:
    text = f"{file.language.heading(file.path)}{file.text}\n"
    return Source(text, [0, len(text)], "documents").whole()
