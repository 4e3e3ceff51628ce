"""SWiM's test: a question about one of the user's documents, set among the others."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import ClassVar, Literal

from pydantic import Field

from longreach.core.calls import Steps, Vectors
from longreach.core.errors import InputError
from longreach.core.problem import Frame, Problem, Score
from longreach.core.protocols import Progress
from longreach.core.seeds import Draw, seeded
from longreach.core.text import Span
from longreach.fillers.base import Filler
from longreach.scoring.judge import Verdict, by_rule, judge_reply
from longreach.scoring.refusal import is_refusal
from longreach.scoring.short import read_short_answer
from longreach.scoring.words import contains
from longreach.sources.documents import PART_SIZE, Document
from longreach.sources.questions.sets import Question, read_questions
from longreach.tasks.base import Task, task
from longreach.tasks.documents.library import Library, Piece, Without, open_library

DOCUMENTS = "documents"

_TEMPLATE = """\
Answer the question from the documents below.

{context}

Question: {question}
Give a short answer, from the documents alone."""
FRAME = Frame(_TEMPLATE, max_tokens=256, joint="\n\n")

_LENGTHS = ((2_000, "under 2k characters"), (4_000, "2k to 4k characters"), (8_000, "4k to 8k characters"))


@task("doc-qa")
class DocQA(Task):
    """Answer a question about one of your documents, set among your other documents."""

    paths = ("docs", "questions")
    judged = True
    own_fillers = {DOCUMENTS: "The other documents of --docs."}
    #: Whether it asks the questions that need several documents, or those that need one.
    several: ClassVar[bool] = False
    #: How many problems each question gives.
    per_question: ClassVar[int] = 1

    docs: str | None = None
    questions: str | None = None
    #: The other documents: drawn at random, or the nearest in meaning first.
    distractors: Literal["random", "similar"] = "random"
    #: Characters beyond which a document is split.
    part_size: int = Field(PART_SIZE, ge=200, le=10_000_000)

    @cached_property
    def library(self) -> Library:
        if not self.docs:
            raise InputError(f"{self.name} needs your documents; give --docs FOLDER, or --docs cosmopedia-stories.")
        return open_library(self.docs, self.part_size)

    @cached_property
    def asked(self) -> list[tuple[Question, tuple[Piece, ...]]]:
        """The questions that this task asks, each with its evidence."""
        library = self.library
        if not self.questions:
            raise InputError(f"{self.name} needs a question set; make one with `longreach questions`, for --questions.")
        rows = [row for row in read_questions(self.questions) if row.review != "rejected"]
        rows = [row for row in rows if (len(row.documents) > 1) == self.several]
        if not rows:
            kind = "two or more documents" if self.several else "one document"
            raise InputError(
                f"{self.questions} has no question on {kind} that is not rejected; {self.name} needs some."
            )
        # A repeated row would count twice, and narrow the intervals for nothing.
        asked = [(row, library.pieces(row)) for row in {(q.text, q.documents): q for q in rows}.values()]
        if unfound := [row.where for row, pieces in asked if sum(bool(p.quote) for p in pieces) < bool(row.quotes)]:
            more = f" The same holds for {len(unfound) - 1:,} more." if unfound[1:] else ""
            logging.getLogger("longreach").warning(f"{unfound[0]}: the quote is not in the document.{more}")
        return asked

    def size(self) -> int:
        return len(self.asked) * self.per_question

    def fingerprint(self) -> str:
        return self.library.fingerprint()

    def problem(self, draw: Draw) -> Problem:
        question, pieces = self.asked[self._order(draw.seed)[draw.index // self.per_question % len(self.asked)]]
        pieces = tuple(draw.rng("pieces").sample(pieces, len(pieces)))
        firsts = [piece.parts[0] for piece in pieces]
        quotes = [piece.quote for piece in pieces if piece.quote]
        return Problem(
            question=question.text,
            evidence=tuple(self.heading(piece.parts[0]) + piece.text for piece in pieces),
            gold=question.answers[0] if len(question.answers) == 1 else question.answers,
            opening="Answer:",
            cluster=min(self.library.collection.copies(first)[0].id for first in firsts),
            slices={
                "tag": question.tags,
                "folder": tuple(dict.fromkeys(first.folder for first in firsts)),
                "type": tuple(dict.fromkeys(first.file_type for first in firsts)),
                "length": (_length(sum(len(piece.text) for piece in pieces)),),
            },
            data={"documents": [part.id for piece in pieces for part in piece.parts], "quotes": quotes}
            | ({"quote": quotes[0]} if quotes and len(pieces) == 1 else {}),
        )

    @property
    def shares_context(self) -> bool:
        return type(self) is DocQA and self.distractors == "random"

    def merged(self, problems: Sequence[Problem]) -> Problem:
        def union(key: str) -> list[str]:
            return list(dict.fromkeys(value for problem in problems for value in problem.data[key]))

        golds = tuple(dict.fromkeys(gold for problem in problems for gold in problem.golds))
        return replace(problems[0], gold=golds, data={"documents": union("documents"), "quotes": union("quotes")})

    def heading(self, document: Document) -> str:
        """What stands above each document in the prompt."""
        return ""

    def frame(self) -> Frame:
        return FRAME

    def default_fillers(self) -> tuple[str, ...]:
        return (DOCUMENTS,)

    def prepare(self, progress: Progress) -> Steps[None]:
        if self.distractors == "similar":
            self._vectors[:] = [(yield from self.library.embed(progress))]

    def own_filler(self, name: str) -> Callable[[Problem, float], Iterator[Span]] | None:
        if name != DOCUMENTS and not (self.docs and self.docs in (name, str(Path(name).resolve()))):
            if self.distractors == "similar":
                raise InputError("distractors=similar picks among the documents of --docs; leave out --filler.")
            return None

        def spans(problem: Problem, start: float) -> Iterator[Span]:
            return (self.library.source(d.id, self.heading(d)).whole() for d in self.others(problem, start))

        return spans

    def others(self, problem: Problem, start: float) -> Iterator[Document]:
        """The problem's distractors, in the order in which a growing prompt takes them."""
        ids = problem.data["documents"]
        if self.distractors == "similar":
            assert self._vectors, "the engine calls prepare() before it builds a prompt"
            candidates = self.library.nearest(ids, self._vectors[0])
        else:
            candidates = self.library.shuffled(start)
        return self.library.apart(candidates, ids, problem.data["quotes"], problem.golds)

    def adapt(self, filler: Filler) -> Filler:
        return self._without(filler)

    def read(self, reply: str, finished: bool) -> str | None:
        return read_short_answer(reply, finished)

    def score(self, problem: Problem, answer: str | None, reply: str) -> Score:
        """The score under the default judge, which makes no call."""
        try:
            next(self.assess(problem, answer, reply, None))
        except StopIteration as done:
            score: Score = done.value
        return score

    def assess(self, problem: Problem, answer: str | None, reply: str, judge: str | None) -> Steps[Score | str]:
        verdict = yield from self.verdict(problem, problem.golds, reply, judge)
        if isinstance(verdict, str):
            return verdict
        refusal = verdict.score < 1 and is_refusal(reply)
        failure = None if verdict.score == 1 else "refusal" if refusal else "other"
        metrics = {"refusal": float(refusal), "f1": by_rule(problem.golds, reply, "f1").score}
        return Score(verdict.score, metrics, failure, verdict.reason)

    def verdict(self, problem: Problem, golds: Sequence[str], reply: str, judge: str | None) -> Steps[Verdict | str]:
        if all(text in reply for text in (problem.question, *problem.evidence)) and self.frame().template[:30] in reply:
            return Verdict(0, "the reply repeats the prompt")
        return (yield from judge_reply(problem.question, golds, reply, judge))

    def trace(self, problem: Problem, answer: str | None, score: Score, filler: str) -> Score:
        taken = answer and not any(contains(text, answer) for text in (problem.question, *problem.evidence))
        return replace(score, failure="filler") if answer and taken and answer.lower() in filler.lower() else score

    @cached_property
    def _vectors(self) -> list[Vectors]:
        return []

    @cached_property
    def _without(self) -> Callable[[Filler], Filler]:
        """Another filler may hold a copy of an answer's document too."""
        texts = list({piece.text for _, pieces in self.asked for piece in pieces})
        return lru_cache(lambda filler: Without(filler, texts))

    @cached_property
    def _order(self) -> Callable[[int], list[int]]:
        """Shuffled, so that a run on fewer samples than questions is not about the first documents alone."""
        places = [question.order for question, _ in self.asked]
        if None not in places:
            order = sorted(range(len(places)), key=lambda number: places[number] or 0)
            return lambda seed: order
        return lru_cache(lambda seed: seeded(seed, "questions").sample(range(len(places)), len(places)))


def _length(characters: int) -> str:
    return next((label for limit, label in _LENGTHS if characters < limit), "8k characters or more")
