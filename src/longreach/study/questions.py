"""The question set that a study lacks: what is to be written or completed, and placeholders until it is."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import cycle, islice
from typing import Any

from longreach.core.errors import InputError
from longreach.core.seeds import seeded, stable_hash
from longreach.sources.questions.question import Question
from longreach.sources.questions.sets import carries_text
from longreach.store.run import Store
from longreach.study.grids import DEFAULT_SAMPLES, TaskInPart
from longreach.tasks.base import Task, make_task
from longreach.tasks.documents.evidence import BY_SEARCH, IN_DOCUMENT, Evidence
from longreach.tasks.documents.library import Library
from longreach.tasks.documents.passages import Passage
from longreach.tasks.documents.qa import DocQA
from longreach.tasks.documents.survey import Item

MAX_QUESTIONS = 10_000


@dataclass(frozen=True)
class Incomplete:
    """A question set of which some rows have no evidence yet."""

    #: The tasks that read the set, each with the number of questions that it needs, or None for all.
    tasks: Sequence[tuple[DocQA, int | None]]
    seed: int

    @property
    def task(self) -> DocQA:
        return self.tasks[0][0]

    @cached_property
    def items(self) -> list[Item]:
        """The rows in the order in which they are asked, so that those done at any point are a random sample."""
        items = list(self.task.survey.items)
        if all(item.question.order is not None for item in items):
            return sorted(items, key=lambda item: item.question.order or 0)
        return seeded(self.seed, "questions").sample(items, len(items))

    @property
    def digest(self) -> str:
        rows = [(q.text, q.answers, q.documents, q.quotes, q.pages, q.tags) for q, _, _ in self.items]
        return f"{stable_hash(rows):x}"

    def missing(self, done: Sequence[Item]) -> int:
        """How many more questions the tasks need at least, beyond those that are done."""
        return max((count or len(self.items)) - sum(map(task.asks, done)) for task, count in self.tasks)

    def guessed(self) -> list[Question]:
        """The set with unconfirmed passages in place of its missing evidence, for checks and estimates only."""
        found = (with_evidence(i, self._guess(i)) if i.evidence.is_open else i for i in self.items)
        return [as_row(item, order) for order, item in enumerate(found) if item.evidence.shown()]

    def _guess(self, item: Item) -> list[Passage]:
        # Searching all files would take long, and an estimate needs only passages of the usual size.
        files = [file for scope in item.evidence.scopes for file in scope[: 2 if self.task.needs == "several" else 1]]
        return [Passage(file, file.offsets[-1] // 2, file.offsets[-1] // 2 + 3_000).widened() for file in files]


@dataclass(frozen=True)
class QuestionOrder:
    """A question set that is to be made."""

    task: DocQA
    #: How many questions that need "one" document or "two", that were "brought", or that lack their "evidence".
    wanted: Mapping[str, int]
    #: The user's questions, where they are to be checked.
    brought: Sequence[Question] = ()
    #: The user's set, where its missing evidence is to be found.
    incomplete: Incomplete | None = None

    def __post_init__(self) -> None:
        if max(self.wanted.values()) > MAX_QUESTIONS:
            raise InputError(f"The limit is {MAX_QUESTIONS:,} questions; lower --samples.")

    @property
    def library(self) -> Library:
        return self.task.library

    @property
    def work(self) -> str:
        return "find the evidence of your questions" if self.incomplete else "write the questions"

    def is_filled(self, run: Store) -> bool:
        if self.incomplete and run.manifest.completed_set.get() != self.incomplete.digest:
            return False
        return all(run.manifest.questions_filled(kind).get() >= count for kind, count in self.wanted.items())

    def placeholders(self) -> list[Question]:
        """Return questions of the right shape, to check or to estimate a study before its own are made."""
        if self.incomplete:
            return self.incomplete.guessed()
        return [question for kind in self.wanted for question in self.made_up(kind)]

    def made_up(self, kind: str) -> Iterator[Question]:
        documents = cycle(self.library.shuffled(0))
        for number in range(self.wanted[kind]):
            chosen = list(islice(documents, 2 if kind == "two" else 1))
            text = f"What does number {number} say about {chosen[0].text[:60]}?"
            quotes = tuple(document.text[len(document.text) // 2 :][:300].partition(" ")[2] for document in chosen)
            yield Question(text, ("a few words",), tuple(document.path for document in chosen), quotes)


def own_text_keys(keys: Mapping[str, Any]) -> dict[str, str]:
    """Where a study's one file is a set whose rows carry their text, name it as its documents and its questions."""
    docs, questions = keys.get("docs"), keys.get("questions")
    if questions and not docs and not keys.get("logs"):
        return {"docs": questions}
    return {"questions": docs} if docs and not questions and carries_text(docs, keys.get("columns")) else {}


def missing_questions(
    asked: Sequence[TaskInPart], seed: int, *, all_rows: bool, can_search: bool
) -> QuestionOrder | None:
    """Return the question set that a run must make first, if any.

    With `all_rows`, evidence is sought for every row of the user's set, and not only for the study's samples. Unless a
    model `can_search`, a question without a passage has its whole document.
    """
    found = [
        (task, each.part) for each in asked for task in each.variants if isinstance(task, DocQA) and has_text(task)
    ]
    wanted: dict[str, int] = {}
    lacking = []
    for task, part in found:
        count = part.samples and math.ceil(part.samples / task.per_question)
        if not task.questions:
            kind = "two" if task.needs == "several" else "one"
            wanted[kind] = max(wanted.get(kind, 0), count or math.ceil(DEFAULT_SAMPLES / task.per_question))
        elif not part.settings.get("questions") and any(
            can_search or not i.evidence.found_by for i in task.survey.unlocated
        ):
            lacking.append((task, None if all_rows else count))
    if lacking:
        incomplete = Incomplete(lacking, seed)
        return QuestionOrder(found[0][0], {"evidence": incomplete.missing([])}, incomplete=incomplete)
    return QuestionOrder(found[0][0], wanted) if wanted else None


def on_questions(asked: TaskInPart, path: str) -> TaskInPart:
    """Have the tasks ask a set that longreach made, whose columns have the usual names."""

    def changed(task: Task) -> Task:
        if not isinstance(task, DocQA) or asked.part.settings.get("questions"):
            return task
        return make_task(task.name, task.model_dump() | {"questions": path, "columns": None}, task.study_materials)

    return TaskInPart(asked.part, tuple(map(changed, asked.variants)))


def has_text(task: Task) -> bool:
    """Tell whether a task was given a file, a folder or a corpus."""
    return any(getattr(task, setting) for setting in task.paths)


def with_evidence(item: Item, passages: Sequence[Passage]) -> Item:
    return item._replace(evidence=Evidence(tuple(passages), BY_SEARCH, item.evidence.scopes))


def as_row(item: Item, order: int) -> Question:
    """The question with its evidence spelt out, where the evidence took a search or a guess at how pages count."""
    question, evidence, _ = item
    if evidence.is_whole:
        documents = question.documents or tuple(passage.file.path for passage in evidence.shown())
        question = replace(question, documents=documents, found_by=IN_DOCUMENT)
    elif evidence.found_by == BY_SEARCH or question.pages:
        paths, quotes = zip(*((passage.file.path, passage.text) for passage in evidence.passages), strict=True)
        question = replace(question, documents=paths, quotes=quotes, pages=(), found_by=evidence.found_by or "")
    return replace(question, order=order, others={})
