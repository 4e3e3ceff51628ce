"""Checking a question set against its documents: which questions can be asked, with what evidence, and which not."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import PurePath
from typing import NamedTuple

from longreach.core.errors import InputError
from longreach.core.inputs import Inputs, LeftOut
from longreach.core.lengths import format_tokens
from longreach.languages.language import Language, find_language
from longreach.scoring.outputs.yes_no import is_yes
from longreach.sources.materials import Materials
from longreach.sources.questions.question import Question
from longreach.sources.questions.sets import QuestionSet, SetAside
from longreach.tasks.documents.answer_keys import READINGS, AnswerKey, answer_keys, check_answers
from longreach.tasks.documents.evidence import (
    BY_PAGE,
    IN_DOCUMENT,
    Evidence,
    find_evidence,
    in_whole_documents,
    page_offsets,
)
from longreach.tasks.documents.library import Library, question_set_at
from longreach.tasks.documents.masking import without_secrets
from longreach.tasks.documents.question_cues import asks_for, is_vague, speaks_of_its_document
from longreach.tokens.estimate import Estimator

#: About what the instruction, the headings and a chat template add to the evidence and the question.
_WORDING_TOKENS = 130
#: About so many texts of a large set have their tokens estimated, by so many characters. The rest go by their bytes.
_ESTIMATED, _SAMPLED = 250, 8_000
#: The reasons for which a row is left out with no loss to the set.
REJECTED, REPEATED = "it was rejected in review", "a later row asks the same about the same document"


class Item(NamedTuple):
    """A question with the evidence that was found for it, and how its answers are read."""

    question: Question
    evidence: Evidence
    key: AnswerKey


@dataclass(frozen=True)
class Survey:
    """The result of checking a question set against its documents."""

    #: The questions whose documents are there, in the set's order. Some may still lack evidence.
    items: tuple[Item, ...]
    set_aside: tuple[SetAside, ...]

    @property
    def unlocated(self) -> list[Item]:
        """The questions whose evidence has to be searched for."""
        return [item for item in self.items if item.evidence.is_open]


@dataclass(frozen=True)
class _Askable:
    """The rows of a set that can be asked about the documents, masked as those are."""

    questions: tuple[Question, ...]
    set_aside: tuple[SetAside, ...] = field(compare=False)


def survey_of(
    library: Library,
    path: str,
    materials: Materials | None = None,
    columns: str | None = None,
    *,
    whole: bool = False,
    own_text: bool = False,
) -> Survey:
    """Read a question set and find its evidence, once for all of a study's tasks.

    With `whole`, no passage is sought for a question that names its document. With `own_text`, the documents are the
    texts in the set's rows.
    """
    materials = materials or Materials()
    reader = f"questions on {library.fingerprint()} with the columns {columns}"

    def read() -> _Askable:
        return _askable(library, question_set_at(path, columns, materials, own_text=own_text))

    rows = materials.read(path, reader, _Askable, read)
    return materials.once(("survey", path, reader, whole), lambda: _survey(library, rows, materials, whole, own_text))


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
                raise InputError(REJECTED)
            check_answers(question)
            question = without_secrets(question, library)
            # A repeated row would count twice, and narrow the intervals for nothing.
            key = question.text, frozenset(library.scopes(question.documents))
            if key in kept:
                set_aside.append(SetAside(kept[key].where, REPEATED))
            kept[key] = question
        except InputError as error:
            set_aside.append(SetAside(question.where, str(error)))
    gate = library.collection.gate.fork()  # A reason may quote its row.
    return _Askable(tuple(kept.values()), tuple(SetAside(where, gate.masked(reason)) for where, reason in set_aside))


def _survey(library: Library, rows: _Askable, materials: Materials, whole: bool, own_text: bool) -> Survey:
    language, questions = find_language(library.language()), rows.questions
    keys, asked_of = answer_keys(questions, language), Counter(question.text for question in questions)
    # File by file, so that each file is prepared for matching once.
    ordered = sorted(range(len(questions)), key=lambda number: questions[number].documents)
    offsets = cache(lambda: page_offsets(library, [questions[number] for number in ordered]))
    items = {}
    for done, number in enumerate(ordered, 1):
        question, key = questions[number], keys[number]
        needs_all = whole or asked_of[question.text] > 1 or needs_whole_document(question, key, language)
        if own_text and not question.quotes:  # Its author asked it of that text, and of no other.
            needs_all = needs_all or not library.scopes(question.documents)[0][0].is_short
        evidence = _evidence(library, question, offsets, needs_all)
        # A row's own text is taken as its author meant it.
        is_open = evidence.is_open and not (evidence.is_whole and (own_text or not _is_one_fact(key)))
        items[number] = Item(question, replace(evidence, is_open=is_open), key)
        materials.progress("Finding evidence", done, len(ordered))
    return Survey(tuple(items[number] for number in range(len(questions))), rows.set_aside)


def needs_whole_document(question: Question, key: AnswerKey, language: Language) -> bool:
    """Tell whether a question makes sense only of one document, or has an answer that no passage can show."""
    if question.found_by:
        return question.found_by == IN_DOCUMENT
    if question.is_header or key.scoring == "not-found" or speaks_of_its_document(question.text, language):
        return True
    if question.quotes or question.pages:
        return False
    return not _is_one_fact(key) or (asks_for("unnamed", question.text, language) and is_vague(question.text, language))


def _is_one_fact(key: AnswerKey) -> bool:
    """Tell whether a search could confirm the answer. None shows that a list is whole, or that a clause is absent."""
    return key.scoring == "any" or (key.scoring == "yes-no" and bool(is_yes(key.golds[0])))


def _evidence(
    library: Library, question: Question, offsets: Callable[[], tuple[int, ...]], needs_all: bool
) -> Evidence:
    scopes = library.scopes(question.documents)
    says_which = bool(question.documents) or len(library.originals) == 1
    if needs_all and says_which and (whole := in_whole_documents(scopes)):
        return whole
    found = find_evidence(library, question)
    if question.pages and found.found_by in (BY_PAGE, None):
        found = find_evidence(library, question, offsets())
    if found.found_by and needs_all:  # Its quotation shows which document is meant.
        return in_whole_documents(tuple(dict.fromkeys((passage.file,) for passage in found.passages))) or found
    if not found.found_by and says_which and (whole := in_whole_documents(scopes, found.passages)):
        return replace(whole, is_open=True)
    return found


def describe(library: Library, asked: Sequence[Item], set_aside: Sequence[SetAside], searched: int = 0) -> Inputs:
    """Summarise the questions for the user before any call. `searched` counts those whose evidence awaits a search."""
    ways = Counter(item.evidence.found_by for item in asked)
    total, whole = len(asked) + len(set_aside) + searched, ways.pop(IN_DOCUMENT, 0)
    clauses = [f"{len(asked):,} of {total:,} questions can be asked"]
    if ways:
        clauses.append("evidence was found for " + ", ".join(f"{n:,} {way}" for way, n in ways.most_common()))
    if whole:
        clauses.append(f"{whole:,} {'is' if whole == 1 else 'are'} asked with a whole document, which the prompt names")
    sentences = ["; ".join(clauses) + "."] if asked or not searched else []
    if searched:
        lacking = f"Another {searched:,}" if asked else f"{searched:,} of {total:,} questions"
        sentences.append(
            f"{lacking} have no quotation or page that fits. Their documents are searched, and where the judge "
            "confirms no passage, a question that names its document is asked with all of it."
        )
    if set_aside:
        sentences.append(f"{len(set_aside):,} of the questions {'are' if set_aside[1:] else 'is'} set aside.")
    sentences += [*_scoring_sentence(asked), _lengths_sentence(library, asked)] if asked else []
    left_out = (LeftOut(PurePath(where).name, reason) for where, reason in set_aside)
    return Inputs(tuple(sentences), tuple(left_out))


def _scoring_sentence(asked: Sequence[Item]) -> list[str]:
    """Say how the answers were read, unless each row has just one."""
    readings = Counter(
        "any one of several answers" if key.scoring == "any" and key.golds[1:] else READINGS[key.scoring]
        for _, _, key in asked
    )
    if set(readings) == {READINGS["any"]}:
        return []
    counts = "; ".join(f"{count:,} as {reading}" for reading, count in readings.most_common())
    return [f"Answers are read: {counts}. A column `scoring` overrides that."]


def _texts(evidence: Evidence) -> list[str]:
    return [passage.file.text if evidence.is_whole else passage.text for passage in evidence.shown()]


def _rough_tokens(texts: Sequence[str]) -> list[float]:
    sample = texts[:: len(texts) // _ESTIMATED + 1]
    counts = Estimator().count([text[:_SAMPLED] for text in sample])
    known = {text: count * len(text) / len(text[:_SAMPLED]) for text, count in zip(sample, counts, strict=True)}
    per_byte = sum(known.values()) / sum(len(text.encode()) for text in known)
    return [known.get(text) or per_byte * len(text.encode()) for text in texts]


def _lengths_sentence(library: Library, asked: Sequence[Item]) -> str:
    own = ((item.question.text, *_texts(item.evidence)) for item in asked)
    numbers: dict[str, int] = {}
    parts = [[numbers.setdefault(text, len(numbers)) for text in texts] for texts in own]
    sizes = _rough_tokens(list(numbers))
    needed = sorted(sum(sizes[number] for number in texts) + _WORDING_TOKENS for texts in parts)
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
