"""SWiM's second step: the checks that a question must pass, the free ones first."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from longreach.core.calls import Request, Steps, call
from longreach.languages.language import ENGLISH, Language, cues, find_language
from longreach.prompts.surroundings import OMISSION
from longreach.scoring.judging.judge import CALL_ENDED, RULES, by_model, by_rule, decide_by_rules
from longreach.scoring.judging.local import judge_locally
from longreach.scoring.judging.terms import find_phrase, find_terms
from longreach.scoring.refusal import is_refusal
from longreach.scoring.short_answer import read_short_answer
from longreach.scoring.words import canonical, contains, overlap
from longreach.sources.questions.question import Question
from longreach.sources.secrets.gate import MASK
from longreach.tasks.documents.asking import Asking
from longreach.tasks.documents.evidence import IN_DOCUMENT, find_evidence, is_quoted
from longreach.tasks.documents.library import Library
from longreach.tasks.documents.passages import by_file
from longreach.tasks.documents.qa import source_heading
from longreach.tasks.documents.question_cues import is_vague
from longreach.workflows.questions.excerpts import Excerpts

#: Why a question is rejected, in the order of the checks.
REASONS = {
    "unusable": "the writer gave no question, short answer and quotation",
    "masked": "its answer was masked as a secret",
    "quote": "the quotation is not in the document",
    "no-evidence": "no quotation, page or answer shows where its evidence is",
    "not-alone": "the question does not stand alone",
    "gives-away": "the question gives its answer away",
    "unanswerable": "it was not answered with the document",
    "known": "it was answered without the document",
    "one-suffices": "one of its documents was enough",
    "contradicted": "another place in its own document gives another answer",
    "elsewhere": "another document answers it",
    "duplicate": "it repeats an earlier question",
    "unchecked": "a check gave no result",
}
#: Not a rejection: a call ended in `error`, and the same command tries the question again.
FAILED = "failed"

_LONGEST_ANSWER = 200
_OTHERS = 3
_FIGURE = re.compile(r"\d+(?:[.,]\d+)*")
_YES_OR_NO = re.compile(f"yes|no|true|false|{cues('yes')}|{cues('no')}", re.IGNORECASE)


class Rejection(NamedTuple):
    #: A key of `REASONS`, or `FAILED`.
    reason: str
    detail: str = ""


class Probe(NamedTuple):
    """A question put to the writer, and the reason for which its reply may reject it."""

    reason: str
    request: Request
    #: The text other than the evidence that the writer is shown.
    others: str = ""

    def rejects(self, question: Question, reply: str, *, right: bool) -> bool:
        """Another answer from other text means that the question is ambiguous, or that its answer is wrong."""
        if right:
            # A document may well say the same thing twice.
            return self.reason not in ("unanswerable", "contradicted")
        return self.reason == "unanswerable" or _is_taken(reply, self.others, question)


@dataclass(frozen=True)
class Checks:
    library: Library
    excerpts: Excerpts
    #: The study's judge: a model, a rule, or None for the local judge.
    judge: str | None
    #: For each of the writer's replies, in place of the usual limits.
    max_tokens: int | None = None
    #: Whether the model wrote the questions. Only then must their answers be short.
    written: bool = True
    #: The language of the questions, in which the writer is asked them too.
    language: Language = field(default_factory=lambda: find_language(ENGLISH))

    def run(self, question: Question) -> Steps[Rejection | None]:
        """Every check but that for duplicates, which depends on what was kept before."""
        if not is_checkable(question):
            return None
        if rejection := self._by_rules(question):
            return rejection
        for probe in self.probes(question):
            [reply] = yield from call(probe.request)
            if reply.failure or not reply.text.strip():
                reason = FAILED if reply.failure == "error" else "unchecked"
                return Rejection(reason, reply.reason or "the writer's reply was empty")
            right = yield from self._is_right(question, reply.text)
            if isinstance(right, Rejection):
                return right
            if probe.rejects(question, reply.text, right=right):
                return Rejection(probe.reason, " ".join(reply.text.split())[:300])
        return None

    def probes(self, question: Question) -> Iterator[Probe]:
        if not is_checkable(question):
            return
        frame, wording = Asking(self.language).frame(), self.language.questions

        def asking(prompt: str) -> Request:
            return Request((prompt,), self.max_tokens or 96, role="writer")

        def reading(*texts: str) -> Request:
            return asking(frame.template.format(context=frame.joint.join(texts), question=question.text))

        def searching(reason: str, others: str) -> Probe:
            return Probe(reason, asking(wording["elsewhere"].format(context=others, question=question.text)), others)

        passages = find_evidence(self.library, question).shown()
        texts = [source_heading(file[0].file.path) + OMISSION.join(p.text for p in file) for file in by_file(passages)]
        yield Probe("unanswerable", reading(*texts))
        yield Probe("known", asking(wording["closed"].format(question=question.text)))
        if len(texts) > 1:
            yield from (Probe("one-suffices", reading(text)) for text in texts)
        # Without the answer's words, which would bring up the places that agree with it.
        if rivals := self.excerpts.rivals(question.text, passages, _OTHERS):
            first, *rest = rivals
            yield searching("contradicted", OMISSION.join([first.text, *(excerpt.body for excerpt in rest)]))
        own = [part.id for passage in passages for part in passage.parts]
        if nearest := self.excerpts.nearest(" ".join([question.text, *question.answers]), own, _OTHERS):
            yield searching("elsewhere", "\n\n".join(excerpt.text for excerpt in nearest))

    def _by_rules(self, question: Question) -> Rejection | None:
        if self.written and min(map(len, question.answers)) > _LONGEST_ANSWER:
            return Rejection("unusable", f"the answer has over {_LONGEST_ANSWER} characters")
        if any(MASK in answer for answer in question.answers):
            return Rejection("masked")
        for quote in question.quotes:
            if not is_quoted(self.library, question, quote):
                return Rejection("quote", quote[:300])
        if not find_evidence(self.library, question).found_by:
            return Rejection("no-evidence")
        patterns = self.language.questions
        if pointing := re.search(patterns["points"], question.text, re.IGNORECASE):
            return Rejection("not-alone", f"it refers to {pointing[0]!r}")
        if is_vague(question.text, self.language) and (unnamed := re.search(patterns["unnamed"], question.text, re.I)):
            return Rejection("not-alone", f"nothing says who or what {unnamed[0]!r} is")
        for answer in question.answers:
            if _YES_OR_NO.fullmatch(answer.strip(" .!。।")):
                return Rejection("gives-away", "half of all guesses are right")
            # Korean joins a particle to the word, which only a comparison of terms sees past.
            inflected = not answer.isascii() and any(find_phrase(find_terms(answer), find_terms(question.text)))
            if inflected or contains(question.text, canonical(answer)):
                return Rejection("gives-away", f"it contains {answer!r}")
        return None

    def _is_right(self, question: Question, reply: str) -> Steps[bool | Rejection]:
        if sure := decide_by_rules(question.text, question.answers, reply):
            return bool(sure.score)
        if self.judge in RULES or _declined(reply):
            return bool(by_rule(question.answers, reply).score)
        if self.judge is None:
            local = yield from judge_locally(question.text, question.answers, reply, question.quotes)
            return bool((by_rule(question.answers, reply) if isinstance(local, str) else local).score)
        verdict = yield from by_model(question.text, question.answers, reply)
        if isinstance(verdict, str):
            return Rejection(FAILED if verdict.startswith(f"{CALL_ENDED} error") else "unchecked", verdict)
        return bool(verdict.score)


def is_checkable(question: Question) -> bool:
    """Tell whether the checks apply: they are for one short answer that stands in a passage."""
    return question.found_by != IN_DOCUMENT and question.scoring in ("", "any")


def find_duplicate(question: Question, kept: Iterable[Question]) -> Rejection | None:
    """The same words, or the same answer to nearly the same words or from the same quotation."""
    text, answers = canonical(question.text), set(map(canonical, question.answers))
    for other in kept if is_checkable(question) else ():
        same_place = question.documents == other.documents and any(
            contains(a, b) or contains(b, a) for a in question.quotes for b in other.quotes
        )
        if canonical(other.text) == text or (
            answers & set(map(canonical, other.answers))
            and (same_place or overlap(question.text, other.text)[2] >= 0.7)
        ):
            return Rejection("duplicate", other.text)
    return None


def _declined(reply: str) -> bool:
    return contains(reply[:40], "not found") or is_refusal(read_short_answer(reply) or "")


def _is_taken(reply: str, others: str, question: Question) -> bool:
    """Whether the reply's answer comes from the other text: its words as they stand, or all of its new figures."""
    if _declined(reply):
        return False
    answer = canonical(read_short_answer(reply) or "")
    figures = set(_FIGURE.findall(reply)) - set(_FIGURE.findall(question.text))
    copied = contains(others, answer) and not contains(question.text, answer)
    return copied or bool(figures and figures <= set(_FIGURE.findall(others)))
