"""RULER's two question-answering tasks, on files that the user gives."""

from collections.abc import Iterator
from functools import cached_property
from typing import ClassVar

from pydantic import Field

from longreach.core.errors import InputError
from longreach.core.inputs import Inputs
from longreach.core.problem import Frame, Problem, Score
from longreach.core.seeds import Draw, stable_hash
from longreach.core.text import Span
from longreach.scoring.short_answer import read_short_answer
from longreach.scoring.unreadable_answers import score_phrase
from longreach.scoring.words import exact_match, overlap
from longreach.sources.corpora import local_copy
from longreach.sources.paths import existing_path
from longreach.tasks.base import OwnFillerTask, drawn_row, task
from longreach.tasks.ruler.marking import found_in, marks
from longreach.tasks.ruler.qa_files import DataSet, read_data_set
from longreach.tasks.self_scoring import SelfScoringTask

_TEMPLATE = """\
Use the documents below to answer the question that follows them, in as few words as you can.

{context}

Question: {question}
Reply from the documents above with the answer alone, and no sentence around it."""


class QA(SelfScoringTask, OwnFillerTask):
    """The base of RULER's two question-answering tasks."""

    #: The data set's name (in lower case, the setting that gives its file), and the name of the file that RULER uses.
    source: ClassVar[str]
    official: ClassVar[str]
    own_fillers = {"paragraphs": "The data set's other paragraphs."}

    #: RULER asks the first 500 questions of the file.
    first: int = Field(default=500, ge=1)

    @cached_property
    def data_set(self) -> DataSet:
        given = getattr(self, self.source.lower())
        return self.study_materials.read(given or self.official, self.source, DataSet, lambda: self._read(given))

    def _read(self, given: str | None) -> DataSet:
        setting = self.source.lower()
        path = existing_path(given) if given else local_copy(self.official)
        if path is None:
            raise InputError(
                f"{self.name} needs {self.source}'s {self.official}: give --set {setting}=FILE, or put it in the "
                "folder that LONGREACH_DATA names. The study ruler-no-qa runs without it."
            )
        return read_data_set(self.source, path, self.study_materials.gate())

    def inputs(self) -> Inputs:
        return self.data_set.inputs

    def size(self) -> int:
        return min(self.first, len(self.data_set.questions))

    def fingerprint(self) -> str:
        return self.data_set.fingerprint

    def problem(self, draw: Draw) -> Problem:
        number = drawn_row(draw, "ruler questions", self.size())
        question = self.data_set.questions[number]
        return Problem(
            question=question.text,
            evidence=tuple(draw.rng("pieces").sample(question.evidence, len(question.evidence))),
            gold=question.answers if question.answers[1:] else question.answers[0],
            chance=0.5 if question.answers[0].lower() in ("yes", "no") else 0,
            opening="Answer:",
            cluster=f"{stable_hash(sorted(question.evidence)):x}",
            data={"number": number},
        )

    def frame(self) -> Frame:
        return Frame(_TEMPLATE, max_tokens=32, joint="\n\n")

    def own_spans(self, problem: Problem, start: float) -> Iterator[Span]:
        return self.data_set.spans(self.data_set.questions[problem.data["number"]], start)

    def read(self, reply: str, finished: bool) -> str | None:
        return read_short_answer(self.without_echo(reply), finished)

    def score(self, problem: Problem, answer: str | None, reply: str) -> Score:
        right = answer is not None and any(exact_match(answer, gold) for gold in problem.golds)
        right = right or score_phrase(problem.question, problem.golds, self.without_echo(reply)) == 1
        f1 = max(overlap(answer or "", gold)[2] for gold in problem.golds)
        return marks(right, float(any(found_in(reply, problem))), reply, "near_miss" if f1 >= 0.5 else "other", f1=f1)

    def may_hold_gold(self, problem: Problem, answer: str | None, reply: str) -> bool:
        return score_phrase(problem.question, problem.golds, self.without_echo(reply)) is None


@task("ruler/qa-1")
class Squad(QA):
    """Answer a SQuAD question, whose paragraph stands among others."""

    source, official = "SQuAD", "dev-v2.0.json"
    paths = ("squad",)

    squad: str | None = None


@task("ruler/qa-2")
class HotpotQA(QA):
    """Answer a HotpotQA question, whose two paragraphs stand among others."""

    source, official = "HotpotQA", "hotpot_dev_distractor_v1.json"
    paths = ("hotpotqa",)

    hotpotqa: str | None = None
