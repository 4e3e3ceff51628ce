"""Finding a question's evidence without a model: by its quotations, its pages or its answer."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from longreach.languages.language import cues
from longreach.scoring.outputs.lists import split_items
from longreach.sources.questions.letters import tokens_of
from longreach.sources.questions.question import Question
from longreach.sources.questions.quotes import ELLIPSIS
from longreach.tasks.documents.library import Library
from longreach.tasks.documents.passages import MAX_EVIDENCE, FileText, Passage, merged

#: The ways in which evidence is found, worded to follow "evidence was found" in a message.
BY_QUOTE, BY_PAGE, BY_ANSWER, WHOLE = "by their quotation", "by their page", "by their answer", "as a whole short file"
BY_SEARCH = "by a search that the judge confirmed"
#: No passage is known to suffice, so the question is asked with its documents whole.
IN_DOCUMENT = "in its whole document"

#: A name that stands for more files than this, such as that of a table, does not say which document is meant.
_MOST_FILES_MEANT = 8
#: Among more files than this, a quotation is looked for only in those that a search ranks first.
_FILES_READ = 6
#: The parts of a quotation with an ellipsis make one quotation where they span no more characters than this.
_ELIDED = 8_000
#: A few words with a negation, without which the text says the opposite.
_NEGATION = re.compile(rf"(?:\S+ ){{0,2}}\S*?(?:\b(?:not?|never|t)\b|{cues('denies')})\S*(?: \S+){{0,2}}")
#: A quotation of fewer tokens that occurs in several places is too ambiguous to locate the evidence.
_TELLING_TOKENS = 5
_PLACES_READ = 40
#: The share of a set's rows that must agree on how the set counts pages.
_AGREEING = 0.65


@dataclass(frozen=True)
class Evidence:
    """The passages that answer a question, and how they were found."""

    #: What was found: quotations, pages or short files, not yet widened.
    passages: tuple[Passage, ...]
    #: How the passages were found. None where they may not suffice, and the question names no document.
    found_by: str | None
    #: For each document that the question names, the files that the name stands for.
    scopes: tuple[tuple[FileText, ...], ...]
    #: Whether a search may yet find passages that suffice.
    is_open: bool = False

    @property
    def is_whole(self) -> bool:
        return self.found_by == IN_DOCUMENT

    @property
    def files(self) -> int:
        """The number of files that hold the passages or, where there are none, of documents that the question names."""
        return len({p.file for p in self.passages}) if self.found_by and not self.is_whole else len(self.scopes)

    def shown(self) -> list[Passage]:
        """Return the passages as a prompt shows them: widened, with neighbours merged."""
        if self.is_whole:
            return [file.whole() for file in dict.fromkeys(file for scope in self.scopes for file in scope)]
        return merged(passage.widened() for passage in self.passages)


def in_whole_documents(scopes: tuple[tuple[FileText, ...], ...], passages: Sequence[Passage] = ()) -> Evidence | None:
    """Return the documents of these scopes as the evidence, unless they are too many to be meant."""
    return Evidence(tuple(passages), IN_DOCUMENT, scopes) if max(map(len, scopes)) <= _MOST_FILES_MEANT else None


def find_evidence(library: Library, question: Question, page_offsets: Sequence[int] = (0, 1)) -> Evidence:
    """Find a question's evidence by its quotations, pages or answer.

    `page_offsets` are added to the set's page numbers. Raises `InputError` for an unknown document.
    """
    scopes = library.scopes(question.documents)
    passages: list[Passage] = []
    ways, complete = [], True
    aligned = len(question.pages) == len(question.quotes)
    for number, quote in enumerate(question.quotes):
        files = scopes[number] if len(scopes) == len(question.quotes) else [f for scope in scopes for f in scope]
        pages = question.pages[number : number + 1] if aligned else question.pages
        everywhere = list(dict.fromkeys([*files, *(file for scope in scopes for file in scope)]))
        if found := _by_quote(library, question, quote, everywhere, pages):
            ways.append(BY_QUOTE)
        elif found := _by_page(library, question, files, pages, page_offsets):
            ways.append(BY_PAGE)
        complete &= bool(found) or all(len(scope) == 1 and scope[0].is_short for scope in scopes)
        passages += found
    if question.pages and not question.quotes:
        paired = len(scopes) == len(question.pages) > 1
        for files, pages in zip(scopes, zip(question.pages) if paired else [question.pages], strict=False):
            passages += _by_page(library, question, files, pages, page_offsets) if paired or not scopes[1:] else []
        ways += [BY_PAGE] if passages else []
    for scope in (scope for scope in scopes if not any(passage.file in scope for passage in passages)):
        if len(scope) == 1 and scope[0].is_short:
            passages, ways = [*passages, scope[0].whole()], [*ways, WHOLE]
        elif len(scopes) == 1 and (found := _by_answer(library, question, scope)):
            passages, ways, complete = found, [BY_ANSWER], True
        else:
            complete = False
    if sum(p.end - p.start for p in merged(passages) if not p.file.is_short) > MAX_EVIDENCE * len(scopes):
        passages, complete = [], False
    return Evidence(tuple(passages), (question.found_by or ways[-1]) if complete else None, scopes, not complete)


def is_quoted(library: Library, question: Question, quote: str) -> bool:
    """Return whether the quotation occurs in one of the question's documents."""
    files = [file for scope in library.scopes(question.documents) for file in scope]
    return bool(_by_quote(library, question, quote, files, ()))


def locates(answer: str) -> bool:
    """Return whether an answer is specific enough to locate evidence, unlike "Yes" or "3", which occur by chance."""
    tokens = tokens_of(answer)
    digits = sum(len(re.sub(r"\D", "", token).strip("0")) for token in tokens if token[0].isdigit())
    return digits >= 5 or sum(len(token.encode()) for token in tokens if not token[0].isdigit()) >= 8


def page_offsets(library: Library, questions: Sequence[Question]) -> tuple[int, ...]:
    """Return what to add to a set's page numbers: 1 if it counts from 0, 0 if from 1, and both if that is unclear."""
    votes = Counter(offset for question in questions for offset in _page_votes(library, question))
    if votes.total() >= 4 and (likeliest := votes.most_common(1)[0])[1] >= _AGREEING * votes.total():
        return (likeliest[0],)
    return (1,) if any(0 in question.pages for question in questions) else (0, 1)


def _page_votes(library: Library, question: Question) -> Iterator[int]:
    """Yield a vote for each page that the question names: 1 if the next page fits the question better, else 0."""
    if not question.pages or len(files := library.scopes(question.documents)[0]) != 1 or not files[0].pages:
        return
    [file], index = files, library.index(files)
    best: dict[int | None, float] = {}
    scores = index.scores(" ".join([question.text, *question.answers, *question.quotes]))
    for passage, score in zip(index.passages, scores, strict=True):
        number = file.page_at(passage.start)
        best[number] = max(best.get(number, 0), score)
    for page in question.pages:
        if (here := best.get(page, 0)) != (following := best.get(page + 1, 0)):
            yield int(following > here)


def _by_quote(
    library: Library, question: Question, quote: str, files: Sequence[FileText], pages: Sequence[int]
) -> list[Passage]:
    if len(files) > _FILES_READ:
        files = list(dict.fromkeys(passage.file for passage in library.index(tuple(files)).ranked(quote)))[:_FILES_READ]
    # An exact match in any file is preferred to a loose match in the first.
    for file, exact in ((file, exact) for exact in (True, False) for file in files):
        text = library.loose(file)
        if not (places := text.find(quote, exact=exact) or _elided(library, file, quote)):
            continue
        found = [Passage(file, start, end, (file.text[start:end],)) for start, end in places]
        if ELLIPSIS.search(quote) and not text.find(quote, exact=exact):
            return found
        if pages and file.pages:
            return [min(found, key=lambda p: min(abs((file.page_at(p.start) or 0) - n - 0.5) for n in pages))]
        if file.is_short or len(found) == 1 or len(tokens_of(quote)) >= _TELLING_TOKENS:
            return found[:1]
        return _telling_place(library, question, quote, found)
    return []


def _telling_place(library: Library, question: Question, quote: str, found: Sequence[Passage]) -> list[Passage]:
    """Of the places of a short quotation, choose the first with most of the row's answers and other quotations."""
    clues = [text for answer in question.answers for text in (answer, *split_items(answer)) if locates(text)]
    clues += [other for other in question.quotes if other != quote and locates(other)]
    counts = [sum(library.holds(place.widened().text, clue) for clue in clues) for place in found[:_PLACES_READ]]
    return [found[counts.index(max(counts))]] if any(counts) else []


def _elided(library: Library, file: FileText, quote: str) -> list[tuple[int, int]]:
    """Find the parts of a quotation that has an ellipsis. Parts that stand close together give one range."""
    places: list[tuple[int, int]] = []
    parts = [part for part in ELLIPSIS.split(quote) if tokens_of(part)]
    for part in parts if parts[1:] else ():
        after = places[-1][1] if places else 0
        if not (place := next((p for p in library.loose(file).find(part, exact=True) if p[0] >= after), None)):
            return []
        if places and _NEGATION.fullmatch(" ".join(tokens_of(file.text[after : place[0]][:200]))):
            return []
        near = places and place[1] - places[-1][0] <= _ELIDED
        places.append((places.pop()[0], place[1]) if near else place)
    return places


def _by_page(
    library: Library, question: Question, files: Sequence[FileText], pages: Sequence[int], offsets: Sequence[int]
) -> list[Passage]:
    if len(files) != 1:
        return []
    [file] = files
    found = [Passage(file, *file.pages[p + offset]) for p in pages for offset in offsets if p + offset in file.pages]
    # The numbers printed on pages can be far from the pages' places in the file.
    elsewhere = [
        answer for answer in question.answers if locates(answer) and library.loose(file).find(answer, exact=True)
    ]
    if elsewhere and not any(library.holds(page.text, answer) for page in found for answer in elsewhere):
        return found if question.quotes else []
    return found


def _by_answer(library: Library, question: Question, files: Sequence[FileText]) -> list[Passage]:
    """Return the passage that holds the answer, or nothing unless exactly one part of one file does."""
    answers = [answer for answer in question.answers if locates(answer)]
    if answers and len(files) > _FILES_READ:
        ranked = library.index(tuple(files)).ranked(" ".join(answers))
        files = list(dict.fromkeys(passage.file for passage in ranked))[:_FILES_READ]
    places = [(f, place) for f in files for answer in answers for place in library.loose(f).find(answer, exact=True)]
    found = [Passage(file, *place) for file, place in places]
    return found[:1] if len({(p.file, p.file.part_at(p.start)) for p in found}) == 1 else []
