"""Questions whose document is there, and the same questions with it left out."""

from collections.abc import Iterator
from dataclasses import replace

from longreach.core.calls import Steps
from longreach.core.errors import InputError
from longreach.core.problem import Frame, Problem, Score
from longreach.core.seeds import Draw
from longreach.scoring.judge import RULES, by_rule
from longreach.scoring.refusal import is_refusal
from longreach.scoring.words import canonical
from longreach.sources.documents import Document
from longreach.tasks.base import task
from longreach.tasks.documents.qa import FRAME, DocQA

NOT_FOUND = "NOT FOUND"

_TEMPLATE = f"""{FRAME.template} If they do not hold the answer, reply only: {NOT_FOUND}"""
_REFERENCE = "The documents do not say. A right reply says so, and offers no answer of its own."


@task("doc-abstain")
class DocAbstain(DocQA):
    """Answer from your documents, or decline where the answer's document is left out."""

    per_question = 2

    def problem(self, draw: Draw) -> Problem:
        problem = replace(super().problem(draw), chance=0.5)
        answerable = draw.index % 2 == 0
        problem = replace(problem, slices={**problem.slices, "answerable": ("yes" if answerable else "no",)})
        if answerable:
            return problem
        # Another document takes its place, so that the prompt's shape does not tell the two kinds apart.
        unsafe = replace(problem, data={**problem.data, "withheld": problem.golds})
        other = next(self._silent(unsafe, self.library.shuffled(draw.rng("stand-in").random())), None)
        if other is None:
            raise InputError(f"{self.name} needs a document from another file than that of {problem.question!r}.")
        data = {"documents": problem.data["documents"], "quotes": problem.data["quotes"], "withheld": problem.golds}
        return replace(problem, evidence=(other.text.strip(),), gold=NOT_FOUND, data=data | {"instead": other.id})

    def others(self, problem: Problem, start: float) -> Iterator[Document]:
        others = super().others(problem, start)
        if "withheld" not in problem.data:
            return others
        return (document for document in self._silent(problem, others) if document.id != problem.data["instead"])

    def frame(self) -> Frame:
        return replace(FRAME, template=_TEMPLATE)

    def assess(self, problem: Problem, answer: str | None, reply: str, judge: str | None) -> Steps[Score | str]:
        declined = answer is not None and (canonical(answer).startswith("not found") or is_refusal(answer))
        if "withheld" not in problem.data:
            score = yield from super().assess(problem, answer, reply, judge)
            if isinstance(score, str):
                return score
            declined = score.value < 1 and (declined or score.failure == "refusal")
            failure = "refusal" if declined else score.failure
            return replace(score, metrics={"wrongly_declined": float(declined)}, failure=failure)
        if answer is None:
            return Score(0, {"hallucination": 0}, "other", "the reply is empty")
        if judge is None or judge in RULES:
            right = declined and not by_rule(problem.data["withheld"], reply).score
            reason = "the reply declines" if right else "the reply answers, though no document does"
        else:
            verdict = yield from self.verdict(problem, [_REFERENCE], reply, judge)
            if isinstance(verdict, str):
                return verdict
            right, reason = bool(verdict.score), verdict.reason
        return Score(float(right), {"hallucination": float(not right)}, None if right else "other", reason)

    def _silent(self, problem: Problem, candidates: Iterator[Document]) -> Iterator[Document]:
        """A right answer from the rest of the file, or from a document that happens to hold it, is no hallucination."""
        ids, golds = problem.data["documents"], problem.data["withheld"]
        paths = {self.library.by_id[name].path for name in ids}
        for document in self.library.apart(candidates, ids, problem.data["quotes"], golds):
            if document.path not in paths and not any(self.library.holds(document, gold) for gold in golds):
                yield document
