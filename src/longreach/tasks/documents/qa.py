"""The task `doc-qa`: a question about one of the user's documents, in a prompt that holds more and more of them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property, lru_cache, partial
from pathlib import Path
from typing import Any, Literal

from longreach.core.calls import Steps, Vectors
from longreach.core.errors import InputError
from longreach.core.problem import Frame, Problem, Score
from longreach.core.results import AS_ASKED
from longreach.core.seeds import Draw, seeded
from longreach.core.text import Span
from longreach.fillers.base import Filler
from longreach.prompts.as_asked import AsAsked
from longreach.prompts.context import Context
from longreach.prompts.corpus import Corpus
from longreach.prompts.in_documents import InDocuments
from longreach.prompts.in_filler import InFiller
from longreach.prompts.surroundings import OMISSION, Site, Surroundings
from longreach.scoring.judging.judge import Verdict, by_rule, judge_reply
from longreach.scoring.refusal import is_refusal
from longreach.scoring.short_answer import read_short_answer
from longreach.scoring.words import contains
from longreach.sources.documents import Document
from longreach.tasks.base import DocumentPlace, InProfile, OwnFiller, OwnFillerTask, SharedForm, task
from longreach.tasks.documents.answer_keys import READINGS
from longreach.tasks.documents.asking import EVIDENCE, LONG_ANSWER
from longreach.tasks.documents.distractors import Without, repeats, sections, sites, whole_site
from longreach.tasks.documents.outputs import LONG_FORMS, bare_question, score_output, without_names
from longreach.tasks.documents.passages import Passage, by_file, merged
from longreach.tasks.documents.question_task import QuestionSetTask
from longreach.tasks.documents.survey import Item

_LENGTHS = ((2_000, "under 2k characters"), (4_000, "2k to 4k characters"), (8_000, "4k to 8k characters"))
_LONGEST = "8k characters or more"


@task("doc-qa")
class DocQA(QuestionSetTask, OwnFillerTask):
    """Answer a question about one of your documents, which grows around the evidence and is joined by the others."""

    scorer_version = 2
    judged = True
    profiles = {"documents": InProfile(settings={"needs": "any"}, order=1)}
    own_fillers = {
        "documents": "The documents of --docs.",
        AS_ASKED: "What `ask` sends: the question's document or all of --docs, and past the length, the best passages.",
    }
    own_slices = {"length": (*(label for _, label in _LENGTHS), _LONGEST), "answer": READINGS, "evidence": EVIDENCE}
    #: The other documents: drawn at random, or the nearest in meaning first.
    distractors: Literal["random", "similar"] = "random"

    @cached_property
    def corpus(self) -> Corpus:
        """All the documents, as `ask` has them."""
        files = self.library.files.values()
        return Corpus.of((f.path, self.heading(self.source_of(f.parts[0])), f.text.rstrip()) for f in files)

    def default_fillers(self) -> tuple[str, ...]:
        return ("documents",)

    def problem(self, draw: Draw) -> Problem:
        item = self.item_of(draw)
        question, is_whole = item.question, item.evidence.is_whole
        files = by_file(self._shown(item))
        passages = [passage for file in draw.rng("pieces").sample(files, len(files)) for passage in file]
        firsts = [passage.parts[0] for passage in passages]
        quotes = _standing_in(passages, question.quotes) if is_whole else [q for p in passages for q in p.quotes]
        sized = passages if self.arrangement == "swim" else [file[0].file.whole() for file in files]
        problem = Problem(
            question=question.text,
            # The problems of a sheet share their documents, which a run stores once, so each holds only their openings.
            evidence=tuple(p.file.opening for p in passages) if is_whole else self.evidence_in(passages),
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
            | self.places_of(passages)
            | ({"whole": [passage.file.span.source.digest for passage in passages]} if is_whole else {}),
        )
        if self.passages_only:
            return replace(problem, chance=item.key.chance if item.key.scoring == "yes-no" else 0)
        return self.asking.posed(problem, item, [file[0].file.path for file in files])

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
        if "whole" in problem.data:
            return tuple(self.heading(passage.file.path) + passage.text for passage in self._passages(problem))
        apart = (sites([passage], self.heading)[0] for passage in self._passages(problem))
        return tuple(
            site.heading + (site.opening and site.opening + OMISSION) + piece
            for site, piece in zip(apart, problem.evidence, strict=True)
        )

    def context_for(
        self, problems: Sequence[Problem], filler: str | None, start: float, *, shared: bool = False
    ) -> Context:
        if filler == AS_ASKED:
            return AsAsked((), self.corpus.only(tuple(problems[0].data.get("about", ()))), bare_question(problems[0]))
        if shared or self.arrangement == "swim" or (filler and not self.own_filler(filler)):
            pieces = [piece for problem in problems for piece in self._headed_evidence(problem)]
            return InFiller(pieces, lambda: self.filler_spans(filler or "", joined(problems), start))
        passages = self._passages(problems[0])
        if not problems[1:]:
            whole = "whole" in problems[0].data
            own = [whole_site(p.file, self.heading) for p in passages] if whole else None
            surroundings = partial(self._surroundings, problems[0], passages, filler, start, own)
            return InDocuments(problems[0].evidence, surroundings)
        files = by_file(merged(passage for problem in problems for passage in self._passages(problem)))
        passages = [passage for file in seeded("files", start).sample(files, len(files)) for passage in file]
        surroundings = partial(self._surroundings, joined(problems), passages, filler, start, None)
        return InDocuments(self.evidence_in(passages), surroundings, whole_documents=True)

    def _surroundings(
        self, problem: Problem, passages: Sequence[Passage], filler: str | None, start: float, own: list[Site] | None
    ) -> Surroundings:
        library = self.library
        files = library.shuffled_files(start)
        if self.distractors == "similar" and filler:
            files = iter(dict.fromkeys(library.files[part.path] for part in self._candidates(problem, start)))
        others = (file for file in files if all(file is not passage.file for passage in passages))
        allowed = cache(self.allows(problem))
        return Surroundings(own or sites(passages, self.heading), sections(others, allowed, self.heading))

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
        return self.asking.frame()

    def prepare(self) -> Steps[None]:
        if self.distractors == "similar":
            self._vectors[:] = [(yield from self.library.embed(self.study_materials.progress))]

    def own_filler(self, name: str) -> OwnFiller | None:
        if name == AS_ASKED and (self.passages_only or self.arrangement == "swim"):
            raise InputError(f"The filler {AS_ASKED} is for doc-qa and doc-multi, with documents under their names.")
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
        # The prompt says which document is meant, so another that has the same clause gives nothing away.
        quotes = () if "whole" in problem.data else problem.data["quotes"]
        repeating = repeats(self.library, problem.data["documents"], quotes, problem.golds)
        return lambda document: not repeating(document)

    def adapt(self, filler: Filler) -> Filler:
        return self._without(filler)

    def read(self, reply: str, finished: bool) -> str | None:
        answer = read_short_answer(reply, finished)
        # A short answer is whole once its line has ended. A reply that runs on may be an explanation cut short.
        return answer if finished or self.arrangement == "swim" or len(reply) < 8 * LONG_ANSWER else None

    def score(self, problem: Problem, answer: str | None, reply: str) -> Score:
        """Score a reply as `--judge contains` does, without any call."""
        try:
            next(self.assess(problem, answer, reply, "contains"))
        except StopIteration as done:
            score: Score = done.value
        return score

    def assess(self, problem: Problem, answer: str | None, reply: str, judge: str | None) -> Steps[Score | str]:
        if not self._repeats_prompt(problem, reply):
            reply = without_names(problem, reply)
            if "scoring" in problem.data:
                return (yield from score_output(problem, reply, judge))
        verdict = yield from self.verdict(problem, problem.golds, reply, judge)
        if isinstance(verdict, str):
            return verdict
        refusal = verdict.score < 1 and is_refusal(reply)
        failure = None if verdict.score == 1 else "refusal" if refusal else "other"
        metrics = {"refusal": float(refusal), "f1": by_rule(problem.golds, reply, "f1").score}
        return Score(verdict.score, metrics, failure, verdict.reason)

    def verdict(self, problem: Problem, golds: Sequence[str], reply: str, judge: str | None) -> Steps[Verdict | str]:
        if self._repeats_prompt(problem, reply):
            return Verdict(0, "the reply repeats the prompt")
        return (yield from judge_reply(bare_question(problem), golds, reply, judge, problem.evidence))

    def _repeats_prompt(self, problem: Problem, reply: str) -> bool:
        return (
            all(text in reply for text in (problem.question, *problem.evidence)) and self.frame().template[:30] in reply
        )

    def needs_whole_reply(self, problem: Problem) -> bool:
        return problem.data.get("scoring") in LONG_FORMS

    def most_verdicts(self, problem: Problem) -> int:
        return len(problem.golds) if problem.data.get("scoring") in ("all", "summary") else 1

    def trace(self, problem: Problem, answer: str | None, score: Score, filler: Callable[[], str]) -> Score:
        if "whole" in problem.data or "scoring" in problem.data:
            return score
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

    @cached_property
    def _vectors(self) -> list[Vectors]:
        return []

    @cached_property
    def _without(self) -> Callable[[Filler], Filler]:
        """A function that removes the evidence's sentences from another filler, which may hold a copy of them."""
        texts = [passage.text for passage in {passage for item in self.asked for passage in self._shown(item)}]
        return lru_cache(lambda filler: Without(filler, texts))


def joined(problems: Sequence[Problem]) -> Problem:
    """Join the problems that share a context, so that the filler keeps all their answers out."""
    if len(problems) == 1:
        return problems[0]

    documents = list(dict.fromkeys(name for problem in problems for name in problem.data["documents"]))
    golds = tuple(dict.fromkeys(gold for problem in problems for gold in problem.golds))
    quotes = [quote for problem in problems if "whole" not in problem.data for quote in problem.data["quotes"]]
    return replace(problems[0], gold=golds, data={"documents": documents, "quotes": list(dict.fromkeys(quotes))})


def _standing_in(passages: Sequence[Passage], quotes: Sequence[str]) -> list[str]:
    """Keep the quotations that stand word for word in these passages, by which retrieval is measured."""
    texts = [" ".join(passage.text.split()) for passage in passages] if quotes else []
    return [words for quote in quotes if any((words := " ".join(quote.split())) in text for text in texts)]


def source_heading(name: str) -> str:
    return f"[Document: {' '.join(name.split())}]\n"


def _length(characters: int) -> str:
    return next((label for limit, label in _LENGTHS if characters < limit), _LONGEST)
