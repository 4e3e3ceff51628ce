"""The task `doc-abstain`: each question is asked once with its document and once without."""

from collections.abc import Callable
from dataclasses import replace

from longreach.core.calls import Steps
from longreach.core.errors import InputError
from longreach.core.problem import Frame, Problem, Score
from longreach.core.seeds import Draw
from longreach.scoring.judging.judge import Verdict, by_rule
from longreach.scoring.outputs.absence import judge_absence
from longreach.scoring.refusal import is_refusal
from longreach.scoring.words import canonical
from longreach.sources.documents import Document
from longreach.sources.questions.quotes import folded
from longreach.tasks.base import task
from longreach.tasks.documents.evidence import locates
from longreach.tasks.documents.passages import Passage
from longreach.tasks.documents.qa import DocQA


@task("doc-abstain")
class DocAbstain(DocQA):
    """Answer from your documents, or decline where the answer's document is left out."""

    per_question = 2
    passages_only = True
    own_slices = {**DocQA.own_slices, "answerable": ("yes", "no")}

    def problem(self, draw: Draw) -> Problem:
        problem = replace(super().problem(draw), chance=0.5)
        answerable = draw.index % 2 == 0
        problem = replace(problem, slices={**problem.slices, "answerable": ("yes" if answerable else "no",)})
        if answerable:
            return problem
        # Another document replaces the evidence, so that the prompt's shape does not show that the answer is missing.
        data = {"documents": problem.data["documents"], "quotes": problem.data["quotes"], "withheld": problem.golds}
        other = self._silent_passage(replace(problem, data=data), draw)
        data |= {"instead": other.parts[0].id} | self.places_of([other])
        return replace(
            problem, evidence=self.evidence_in([other]), gold=self.phrasebook.documents["not_found"], data=data
        )

    def allows(self, problem: Problem) -> Callable[[Document], bool]:
        """Return a test of whether a document may join the prompt.

        With the evidence withheld, none may hold the answer.
        """
        if "withheld" not in problem.data:
            return super().allows(problem)
        library, golds = self.library, problem.data["withheld"]
        allowed = super().allows(replace(problem, gold=tuple(golds)))
        paths = {library.by_id[name].path for name in problem.data["documents"]}
        # Every long file holds a "yes" or a "3" somewhere, which gives nothing away.
        telling = [folded(gold) for gold in golds if self.arrangement == "swim" or locates(gold)]
        return lambda document: (
            allowed(document)
            and document.path not in paths
            and document.id != problem.data.get("instead")
            and not any(gold in library.folded(document.id) for gold in telling)
        )

    def frame(self) -> Frame:
        frame = super().frame()
        wording = self.phrasebook.documents
        return replace(frame, template=f"{frame.template} {wording['abstain'].format_map(wording)}")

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
        verdict: Verdict | str = Verdict(0, "the reply answers, though no document does")
        if not by_rule(problem.data["withheld"], reply).score:
            verdict = yield from judge_absence(problem.question, reply, judge)
        if isinstance(verdict, str):
            return verdict
        right = verdict.score == 1
        return Score(float(right), {"hallucination": float(not right)}, None if right else "other", verdict.reason)

    def _silent_passage(self, problem: Problem, draw: Draw) -> Passage:
        """Pick a passage to replace withheld evidence, from another document that nowhere holds the answer."""
        allowed, rng = self.allows(problem), draw.rng("stand-in")
        for part in filter(allowed, self.library.shuffled(rng.random())):
            file = self.library.files[part.path]
            start = file.offsets[file.parts.index(part)]
            if self.arrangement == "swim":
                return Passage(file, start, start + 1).in_whole_parts()
            if all(map(allowed, file.parts)):
                start += rng.randrange(len(part.text))
                return Passage(file, start, start + 1).widened()
        raise InputError(
            f"{self.name} needs a file that does not hold the answer to {problem.question!r}; add more documents."
        )
