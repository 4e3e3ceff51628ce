"""The task `doc-qa`: a question about one of the user's documents, in a prompt that holds more and more of them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property, lru_cache, partial
from pathlib import Path
from typing import Any, ClassVar, Literal

from pydantic import Field, field_validator

from longreach.core.calls import Steps, Vectors
from longreach.core.errors import InputError
from longreach.core.inputs import Inputs
from longreach.core.problem import Frame, Problem, Score
from longreach.core.seeds import Draw, seeded
from longreach.core.text import Span
from longreach.fillers.base import Filler
from longreach.languages.language import Language
from longreach.prompts.context import Context
from longreach.prompts.in_documents import InDocuments
from longreach.prompts.in_filler import InFiller
from longreach.prompts.surroundings import OMISSION, Surroundings
from longreach.scoring.judging.judge import Verdict, by_rule, judge_reply
from longreach.scoring.refusal import is_refusal
from longreach.scoring.short_answer import read_short_answer
from longreach.scoring.words import contains
from longreach.sources.documents import PART_SIZE, Document
from longreach.sources.questions.columns import Columns
from longreach.sources.questions.sets import SetAside
from longreach.tasks.base import DocumentPlace, InProfile, OwnFiller, OwnFillerTask, SharedForm, task
from longreach.tasks.documents.distractors import Without, repeats, sections, sites
from longreach.tasks.documents.library import Library, open_library
from longreach.tasks.documents.passages import Passage, by_file, merged
from longreach.tasks.documents.survey import Item, Survey, describe, survey_of
from longreach.tasks.multilingual import MultilingualTask

#: A set has long answers where over this share of them has over this many characters.
_LONG_SHARE, _LONG_ANSWER = 0.1, 200

_LENGTHS = ((2_000, "under 2k characters"), (4_000, "2k to 4k characters"), (8_000, "4k to 8k characters"))
_LONGEST = "8k characters or more"
_NO_EVIDENCE = "no quotation, page or answer shows where its evidence is; give one, or let `run` search for it"


@task("doc-qa")
class DocQA(MultilingualTask, OwnFillerTask):
    """Answer a question about one of your documents, which grows around the evidence and is joined by the others."""

    scorer_version = 2
    paths = ("docs", "questions")
    free_text = ("columns",)
    file_options = ("columns",)
    judged = True
    profiles = {"documents": InProfile(settings={"needs": "any"}, order=1)}
    own_fillers = {"documents": "The documents of --docs."}
    own_slices = {"length": (*(label for _, label in _LENGTHS), _LONGEST)}
    #: How many problems each question gives.
    per_question: ClassVar[int] = 1

    docs: str | None = None
    questions: str | None = None
    #: The set's own names for its fields, as in "document=doc_name,quote=evidence.text".
    columns: str | None = None
    #: Which questions are asked: those whose evidence is in one document, in several, or either.
    needs: Literal["one", "several", "any"] = "one"
    #: in-order: documents under their names, each in its own order. swim: unnamed parts in a random order.
    arrangement: Literal["in-order", "swim"] = "in-order"
    #: The other documents: drawn at random, or the nearest in meaning first.
    distractors: Literal["random", "similar"] = "random"
    #: Characters beyond which a document is split into parts. A document of one part is evidence as a whole.
    part_size: int = Field(PART_SIZE, ge=200, le=10_000_000)

    @field_validator("columns")
    @classmethod
    def _columns_parse(cls, text: str | None) -> str | None:
        Columns.parse(text)
        return text

    @cached_property
    def library(self) -> Library:
        if not self.docs:
            raise InputError(f"{self.name} needs your documents; give --docs FOLDER, or --docs cosmopedia-stories.")
        return open_library(self.docs, self.study_materials, self.part_size)

    @cached_property
    def survey(self) -> Survey:
        library = self.library
        if not self.questions:
            raise InputError(f"{self.name} needs a question set; make one with `longreach questions`, for --questions.")
        return survey_of(library, self.questions, self.study_materials, self.columns)

    def asks(self, item: Item) -> bool:
        """Return whether the question's evidence is in as many documents as the setting `needs` asks for."""
        return self.needs in ("any", "several" if item.evidence.files > 1 else "one")

    @cached_property
    def asked(self) -> list[Item]:
        if asked := [item for item in self.survey.items if item.evidence.found_by and self.asks(item)]:
            return asked
        left_out = self._set_aside(searching=False)
        more = f" ({len(left_out) - 1:,} more are set aside too)" if left_out[1:] else ""
        raise InputError(f"{self.name} has no question to ask. {left_out[0].where}: {left_out[0].reason}{more}.")

    def inputs(self, *, searching: bool = False) -> Inputs:
        """Describe the documents and questions. With `searching`, questions without evidence are not yet set aside."""
        return Inputs.joined([self.library.inputs(), self.questions_asked(searching)])

    def questions_asked(self, searching: bool) -> Inputs:
        if not self.questions:
            return Inputs()
        asked = [item for item in self.survey.items if item.evidence.found_by and self.asks(item)]
        searched = len(self.survey.unlocated) if searching else 0
        return describe(self.library, asked, self._set_aside(searching), searched)

    def size(self) -> int:
        return len(self.asked) * self.per_question

    def fingerprint(self) -> str:
        return self.library.fingerprint()

    def problem(self, draw: Draw) -> Problem:
        question, _ = item = self.asked[self._order(draw.seed)[draw.index // self.per_question % len(self.asked)]]
        files = by_file(self._shown(item))
        passages = [passage for file in draw.rng("pieces").sample(files, len(files)) for passage in file]
        firsts = [passage.parts[0] for passage in passages]
        quotes = [quote for passage in passages for quote in passage.quotes]
        sized = passages if self.arrangement == "swim" else [file[0].file.whole() for file in files]
        return Problem(
            question=question.text,
            evidence=self.evidence_in(passages),
            gold=question.answers[0] if len(question.answers) == 1 else question.answers,
            opening=f"{self.phrasebook.documents['answer']}:",
            cluster=min(self.source_of(self.library.collection.copies(first)[0]) for first in firsts),
            slices={
                "tag": question.tags,
                "folder": tuple(dict.fromkeys(first.folder for first in firsts)),
                "type": tuple(dict.fromkeys(first.file_type for first in firsts)),
                "length": (_length(sum(len(passage.text) for passage in sized)),),
            },
            data={"documents": [part.id for passage in passages for part in passage.parts], "quotes": quotes}
            | ({"quote": quotes[0]} if quotes and len(passages) == 1 else {})
            | self.places_of(passages),
        )

    def evidence_in(self, passages: Sequence[Passage]) -> tuple[str, ...]:
        """Return the passages' texts as pieces of evidence.

        Only in SWiM's arrangement do they include their headings.
        """
        if self.arrangement == "swim":
            return tuple(self.heading(passage.parts[0].id) + passage.text for passage in passages)
        return tuple(passage.text for passage in passages)

    def places_of(self, passages: Sequence[Passage]) -> dict[str, Any]:
        """Return the entry of `Problem.data` that records each passage's file, start and end."""
        stripped = map(Passage.stripped, passages)
        return {} if self.arrangement == "swim" else {"passages": [[p.file.path, p.start, p.end] for p in stripped]}

    def source_of(self, document: Document) -> str:
        """Return the name of what a prompt treats as one document: a file, or in SWiM's arrangement a part."""
        return document.id if self.arrangement == "swim" else document.path

    def heading(self, source: str) -> str:
        """Return the line that stands above a document in the prompt."""
        return "" if self.arrangement == "swim" else source_heading(source)

    def _headed_evidence(self, problem: Problem) -> tuple[str, ...]:
        """Return the pieces of evidence as they stand away from their documents: each under its own heading."""
        if self.arrangement == "swim":
            return problem.evidence
        apart = (sites([passage], self.heading)[0] for passage in self._passages(problem))
        return tuple(
            site.heading + (site.opening and site.opening + OMISSION) + piece
            for site, piece in zip(apart, problem.evidence, strict=True)
        )

    def context_for(
        self, problems: Sequence[Problem], filler: str | None, start: float, *, shared: bool = False
    ) -> Context:
        if shared or self.arrangement == "swim" or (filler and not self.own_filler(filler)):
            pieces = [piece for problem in problems for piece in self._headed_evidence(problem)]
            return InFiller(pieces, lambda: self.filler_spans(filler or "", joined(problems), start))
        passages = self._passages(problems[0])
        if not problems[1:]:
            return InDocuments(problems[0].evidence, partial(self._surroundings, problems[0], passages, filler, start))
        files = by_file(merged(passage for problem in problems for passage in self._passages(problem)))
        passages = [passage for file in seeded("files", start).sample(files, len(files)) for passage in file]
        surroundings = partial(self._surroundings, joined(problems), passages, filler, start)
        return InDocuments(self.evidence_in(passages), surroundings, whole_documents=True)

    def _surroundings(
        self, problem: Problem, passages: Sequence[Passage], filler: str | None, start: float
    ) -> Surroundings:
        library = self.library
        files = library.shuffled_files(start)
        if self.distractors == "similar" and filler:
            files = iter(dict.fromkeys(library.files[part.path] for part in self._candidates(problem, start)))
        others = (file for file in files if all(file is not passage.file for passage in passages))
        return Surroundings(sites(passages, self.heading), sections(others, cache(self.allows(problem)), self.heading))

    def shared_form(self) -> SharedForm | None:
        if type(self) is not DocQA or self.distractors != "random":
            return None
        if self.arrangement == "swim":
            return SharedForm(self)
        return SharedForm(self, repeats=self._brings_repeat, places=self._places, scores_alike=True)

    def _places(self, problem: Problem) -> list[DocumentPlace]:
        return [DocumentPlace(p.file.path, p.start, p.end, p.file.offsets[-1]) for p in self._passages(problem)]

    def _brings_repeat(self, problem: Problem, other: Problem) -> bool:
        """Tell whether another problem's documents, apart from those that both have, repeat this one's evidence."""
        files = {passage.file for passage in self._passages(other)} - {p.file for p in self._passages(problem)}
        allowed = self.allows(problem)
        return not all(allowed(part) for file in files for part in file.parts)

    def frame(self) -> Frame:
        if self.arrangement == "swim" or not self.questions:
            return question_frame(self.phrasebook)
        long = [min(map(len, item.question.answers)) > _LONG_ANSWER for item in self.survey.items]
        return question_frame(self.phrasebook, long=sum(long) > _LONG_SHARE * len(long))

    def prepare(self) -> Steps[None]:
        if self.distractors == "similar":
            self._vectors[:] = [(yield from self.library.embed(self.study_materials.progress))]

    def own_filler(self, name: str) -> OwnFiller | None:
        if name in self.own_fillers or (self.docs and self.docs in (name, str(Path(name).resolve()))):
            return self.own_spans
        if self.distractors == "similar":
            raise InputError("distractors=similar picks among the documents of --docs; leave out --filler.")
        return None

    def own_spans(self, problem: Problem, start: float) -> Iterator[Span]:
        others = filter(self.allows(problem), self._candidates(problem, start))
        return (self.library.source(d.id, self.heading(self.source_of(d))).whole() for d in others)

    def allows(self, problem: Problem) -> Callable[[Document], bool]:
        """Return a test of whether a document may stand beside the problem's evidence."""
        repeating = repeats(self.library, problem.data["documents"], problem.data["quotes"], problem.golds)
        return lambda document: not repeating(document)

    def adapt(self, filler: Filler) -> Filler:
        return self._without(filler)

    def read(self, reply: str, finished: bool) -> str | None:
        answer = read_short_answer(reply, finished)
        # A short answer is whole once its line has ended. A reply that runs on may be an explanation cut short.
        return answer if finished or self.arrangement == "swim" or len(reply) < 8 * _LONG_ANSWER else None

    def score(self, problem: Problem, answer: str | None, reply: str) -> Score:
        """Score a reply as `--judge contains` does, without any call."""
        try:
            next(self.assess(problem, answer, reply, "contains"))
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
        return (yield from judge_reply(problem.question, golds, reply, judge, problem.evidence))

    def trace(self, problem: Problem, answer: str | None, score: Score, filler: Callable[[], str]) -> Score:
        taken = answer and not any(contains(text, answer) for text in (problem.question, *problem.evidence))
        return replace(score, failure="filler") if answer and taken and answer.lower() in filler().lower() else score

    def _shown(self, item: Item) -> list[Passage]:
        if self.arrangement == "swim":
            return merged(passage.in_whole_parts() for passage in item.evidence.passages)
        return item.evidence.shown()

    def _passages(self, problem: Problem) -> list[Passage]:
        return [Passage(self.library.files[path], start, end) for path, start, end in problem.data["passages"]]

    def _candidates(self, problem: Problem, start: float) -> Iterator[Document]:
        """Yield all parts of the documents, in the order in which a growing prompt considers them."""
        if self.distractors == "random":
            return self.library.shuffled(start)
        assert self._vectors, "the engine calls prepare() before it builds a prompt"
        return self.library.nearest(problem.data["documents"], self._vectors[0])

    def _set_aside(self, searching: bool) -> list[SetAside]:
        left_out = list(self.survey.set_aside)
        for item in self.survey.items:
            if not item.evidence.found_by:
                left_out += [] if searching else [SetAside(item.question.where, _NO_EVIDENCE)]
            elif not self.asks(item):
                kind = "several documents, so doc-multi" if item.evidence.files > 1 else "one document, so doc-qa"
                left_out.append(SetAside(item.question.where, f"its evidence is in {kind} asks it"))
        return left_out

    @cached_property
    def _vectors(self) -> list[Vectors]:
        return []

    @cached_property
    def _without(self) -> Callable[[Filler], Filler]:
        """A function that removes the evidence's sentences from another filler, which may hold a copy of them."""
        texts = list({passage.text for item in self.asked for passage in self._shown(item)})
        return lru_cache(lambda filler: Without(filler, texts))

    @cached_property
    def _order(self) -> Callable[[int], list[int]]:
        """The order of the questions for a seed: the set's own, or else shuffled so that a small sample covers many
        files.
        """
        places = [question.order for question, _ in self.asked]
        if None not in places:
            order = sorted(range(len(places)), key=lambda number: places[number] or 0)
            return lambda seed: order
        return lru_cache(lambda seed: seeded(seed, "questions").sample(range(len(places)), len(places)))


def joined(problems: Sequence[Problem]) -> Problem:
    """Join the problems that share a context, so that the filler keeps all their answers out."""
    if len(problems) == 1:
        return problems[0]

    def union(key: str) -> list[str]:
        return list(dict.fromkeys(value for problem in problems for value in problem.data[key]))

    golds = tuple(dict.fromkeys(gold for problem in problems for gold in problem.golds))
    return replace(problems[0], gold=golds, data={"documents": union("documents"), "quotes": union("quotes")})


def question_frame(language: Language, *, long: bool = False) -> Frame:
    """`long` is for sets whose reference answers are explanations, which a short reply could never match."""
    template = f"{language.documents['template']}\n{language.documents['long' if long else 'short']}"
    return Frame(template, max_tokens=1024 if long else 256, joint="\n\n")


def source_heading(name: str) -> str:
    return f"[Document: {' '.join(name.split())}]\n"


def _length(characters: int) -> str:
    return next((label for limit, label in _LENGTHS if characters < limit), _LONGEST)
