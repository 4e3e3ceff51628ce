"""Checking a question set against its documents: which questions can be asked, with what evidence, and which not."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import PurePath
from typing import NamedTuple

from longreach.core.errors import InputError
from longreach.core.inputs import Inputs, LeftOut
from longreach.core.lengths import format_tokens
from longreach.core.protocols import Progress
from longreach.sources.materials import Materials
from longreach.sources.questions.sets import Question, QuestionSet, SetAside, read_question_set
from longreach.tasks.documents.evidence import BY_PAGE, Evidence, find_evidence, page_offsets
from longreach.tasks.documents.library import Library
from longreach.tasks.documents.masking import without_secrets
from longreach.tokens.estimate import Estimator

#: About what the instruction, the headings and a chat template add to the evidence and the question.
_WORDING_TOKENS = 130
#: About so many questions of a large set have their tokens estimated. The others are sized by their bytes.
_ESTIMATED = 250


class Item(NamedTuple):
    """A question with the evidence that was found for it."""

    question: Question
    evidence: Evidence


@dataclass(frozen=True)
class Survey:
    """The result of checking a question set against its documents."""

    #: The questions whose documents are there, in the set's order. Some may still lack evidence.
    items: tuple[Item, ...]
    set_aside: tuple[SetAside, ...]

    @property
    def unlocated(self) -> list[Item]:
        """The questions whose evidence has to be searched for."""
        return [item for item in self.items if not item.evidence.found_by]


@dataclass(frozen=True)
class _Askable:
    """The rows of a set that can be asked about the documents, masked as those are."""

    questions: tuple[Question, ...]
    set_aside: tuple[SetAside, ...] = field(compare=False)


def survey_of(library: Library, path: str, materials: Materials | None = None, columns: str | None = None) -> Survey:
    """Read a question set and find its evidence, once for all of a study's tasks."""
    materials = materials or Materials()
    question_set = partial(materials.once, ("question set", path, columns), partial(read_question_set, path, columns))
    reader = f"questions on {library.fingerprint()} with the columns {columns}"
    rows = materials.read(path, reader, _Askable, lambda: _askable(library, question_set()))
    return materials.once(("survey", path, reader), lambda: _survey(library, rows, materials.progress))


def supply_questions(path: str, questions: Sequence[Question], materials: Materials) -> None:
    """Let these questions be the set at `path`, where there is no file."""
    materials.once(("question set", path, None), lambda: QuestionSet(tuple(questions)))


def _askable(library: Library, found: QuestionSet) -> _Askable:
    """Set aside the rows that cannot be asked, each with its reason."""
    set_aside = list(found.set_aside)
    kept: dict[object, Question] = {}
    for question in found.questions:
        try:
            if question.review == "rejected":
                raise InputError("it was rejected in review")
            question = without_secrets(question, library)
            # A repeated row would count twice, and narrow the intervals for nothing.
            key = question.text, frozenset(library.scopes(question.documents))
            if key in kept:
                set_aside.append(SetAside(kept[key].where, "a later row asks the same about the same document"))
            kept[key] = question
        except InputError as error:
            set_aside.append(SetAside(question.where, str(error)))
    gate = library.collection.gate.fork()  # A reason may quote its row.
    return _Askable(tuple(kept.values()), tuple(SetAside(where, gate.masked(reason)) for where, reason in set_aside))


def _survey(library: Library, rows: _Askable, progress: Progress) -> Survey:
    # File by file, so that each file is prepared for matching once.
    ordered = sorted(rows.questions, key=lambda question: question.documents)
    offsets = cache(lambda: page_offsets(library, ordered))
    evidence = {}
    for done, question in enumerate(ordered, 1):
        evidence[question] = find_evidence(library, question)
        if question.pages and evidence[question].found_by in (BY_PAGE, None):
            evidence[question] = find_evidence(library, question, offsets())
        progress("Finding evidence", done, len(ordered))
    return Survey(tuple(Item(question, evidence[question]) for question in rows.questions), rows.set_aside)


def describe(library: Library, asked: Sequence[Item], set_aside: Sequence[SetAside], searched: int = 0) -> Inputs:
    """Summarise the questions for the user before any call. `searched` counts those whose evidence awaits a search."""
    ways = Counter(item.evidence.found_by for item in asked)
    total = len(asked) + len(set_aside) + searched
    found = ", ".join(f"{count:,} {way}" for way, count in ways.most_common())
    sentences = []
    if asked:
        sentences.append(f"{len(asked):,} of {total:,} questions can be asked; evidence was found for {found}.")
    elif not searched:
        sentences.append(f"0 of {total:,} questions can be asked.")
    if searched:
        lacking = f"Another {searched:,}" if asked else f"{searched:,} of {total:,} questions"
        sentences.append(
            f"{lacking} have no quotation or page that fits. Their documents are searched, and each question is asked "
            "only if the judge confirms that the passages found suffice."
        )
    if set_aside:
        sentences.append(f"{len(set_aside):,} of the questions {'are' if set_aside[1:] else 'is'} set aside.")
    sentences += [_lengths_sentence(library, asked)] if asked else []
    left_out = (LeftOut(PurePath(where).name, reason) for where, reason in set_aside)
    return Inputs(tuple(sentences), tuple(left_out))


def _rough_tokens(texts: Sequence[str]) -> list[float]:
    sample = texts[:: len(texts) // _ESTIMATED + 1]
    known = dict(zip(sample, Estimator().count(sample), strict=True))
    per_byte = sum(known.values()) / sum(len(text.encode()) for text in known)
    return [known.get(text) or per_byte * len(text.encode()) for text in texts]


def _lengths_sentence(library: Library, asked: Sequence[Item]) -> str:
    texts = [" ".join([item.question.text, *(passage.text for passage in item.evidence.shown())]) for item in asked]
    needed = sorted(tokens + _WORDING_TOKENS for tokens in _rough_tokens(texts))
    steps: dict[int, int] = {}
    for length in (500 * 2**doublings for doublings in range(16)):
        if fitting := sum(tokens <= length for tokens in needed):
            steps.setdefault(fitting, length)
    *some, (_, shortest) = steps.items()
    partly = ", ".join(f"{fitting:,} from {format_tokens(length)}" for fitting, length in some)
    total = float(f"{library.estimated_tokens():.2g}")
    longest = f"{total / 1e6:g}M" if total >= 1e6 else format_tokens(int(total))
    return (
        f"Each question can be asked at lengths from about {format_tokens(shortest)} tokens"
        f"{f' ({partly})' if partly else ''} up to about {longest}, which is all the text."
    )
