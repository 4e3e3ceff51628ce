"""Reviewing a question set beside its documents."""

import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from longreach.core.errors import InputError
from longreach.core.protocols import Progress, no_progress
from longreach.languages.language import find_language
from longreach.report.data.marks import marked
from longreach.report.prose.phrases import sentence
from longreach.sources.editing.questions import EDITABLE, EditableSet, Entry
from longreach.sources.materials import Materials
from longreach.sources.paths import absolute
from longreach.sources.questions.question import MAX_TEXT, Question
from longreach.sources.tables.rows import as_text
from longreach.tasks.documents.answer_keys import answer_keys, check_answers
from longreach.tasks.documents.evidence import BY_PAGE, Evidence, find_evidence, is_quoted, page_offsets
from longreach.tasks.documents.library import Library, open_library
from longreach.tasks.documents.masking import without_secrets
from longreach.tasks.documents.survey import needs_whole_document
from longreach.workflows.review.items import Json, Listed, Overview, Stale

#: Notes that only say that a row awaits its review. A decision replaces them, and keeps any other note.
_AWAITING = {"todo", "to do", "tbd", "pending", "unreviewed", "not reviewed", "open", "?", "-"}


class Questions:
    def __init__(self, path: Path, docs: str, columns: str | None = None, progress: Progress = no_progress) -> None:
        self._set, self._docs = EditableSet(path, columns), docs
        #: The ids of the rows whose decision was saved here.
        self._decided: set[str] = set()
        self._read_at = _stamp(absolute(docs))
        self._open(open_library(docs, Materials(progress=progress)))
        self._check_all(progress)

    def overview(self) -> Overview:
        # A document that was missing may have been added since.
        if (now := _stamp(absolute(self._docs))) != self._read_at:
            self._open(open_library(self._docs))
            self._read_at = now
        self._check_all()
        entries = self._set.entries().values()
        twins = self._twins()
        listed = [Listed(entry.id, entry.decision, bool(self._flags(entry, twins))) for entry in entries]
        return Overview("questions", self._set.path.name, listed, f"{self._erased()} {self._unreadable()}".strip())

    def item(self, name: str) -> Json:
        entry = self._entry(name)
        question = entry.source.read
        try:
            passages = self._evidence(question).shown() if isinstance(question, Question) else []
        except InputError:  # The flags say why.
            passages = []
        sources = [
            {"name": p.file.path + (f", page {page}" if (page := p.file.page_at(p.start)) else "")}
            | {"parts": marked(p.text, p.quotes, entry.fields["answer"])}
            for p in passages
        ]
        return {
            "id": entry.id,
            "version": entry.version,
            "decision": entry.decision,
            "note": entry.note,
            "fields": entry.fields,
            "flags": self._flags(entry, self._twins()),
            "about": f"{entry.source.row.unit.capitalize()} {entry.source.row.line} of {self._set.path.name}",
            "sources": sources,
        }

    def decide(self, name: str, decision: Mapping[str, Any]) -> Json:
        word, edits = decision.get("decision"), _edits(decision.get("fields", {}))
        if word not in ("accepted", "rejected", ""):
            raise InputError("A question is accepted or rejected.")
        entry = self._entry(name)
        if decision.get("seen") != entry.version:
            raise Stale("This question was changed in another tab or program.")
        fields = {**entry.fields, **edits}
        # Undo puts back what was there, faults included.
        if word == "accepted" and not decision.get("undo"):
            self._check_edits(entry, fields)
        note = _text(decision.get("note", "" if entry.note.lower() in _AWAITING else entry.note))
        self._set.save(entry, word, note, fields)
        if word:
            self._decided.add(name)
        else:
            self._decided.discard(name)
        return self.item(name)

    def _open(self, library: Library) -> None:
        self._library = library
        self._faults = cache(self._find_faults)
        self._page_offsets = cache(lambda: page_offsets(library, self._with_documents()))

    def _entry(self, name: str) -> Entry:
        if entry := self._set.entries().get(name):
            return entry
        raise Stale(f"This question was removed from {self._set.path.name}, or replaced by another.")

    def _questions(self) -> list[Question]:
        """The rows that are questions, file by file, so that each file is prepared for matching once."""
        rows = (entry.source.read for entry in self._set.entries().values())
        return sorted((row for row in rows if isinstance(row, Question)), key=lambda question: question.documents)

    def _with_documents(self) -> list[Question]:
        return [question for question in self._questions() if not self._missing_document(question)]

    def _check_all(self, progress: Progress = no_progress) -> None:
        questions = self._questions()
        for done, question in enumerate(questions, 1):
            self._faults(replace(question, review=""))
            progress("Finding evidence", done, len(questions))

    def _evidence(self, question: Question) -> Evidence:
        question = without_secrets(question, self._library)
        evidence = find_evidence(self._library, question)
        if question.pages and evidence.found_by in (BY_PAGE, None):
            return find_evidence(self._library, question, self._page_offsets())
        return evidence

    def _twins(self) -> Counter[object]:
        """Count the rows that are not rejected by their question and documents."""
        return Counter(_asked(e) for e in self._set.entries().values() if e.decision != "rejected")

    def _flags(self, entry: Entry, twins: Counter[object]) -> list[str]:
        """List the reasons for which a row needs a look."""
        read = entry.source.read
        flags = list(self._faults(replace(read, review=""))) if isinstance(read, Question) else [sentence(read.reason)]
        if entry.decision != "rejected" and twins[_asked(entry)] > 1:
            flags.append("Another row asks the same about the same document.")
        if entry.note and entry.note.lower() not in _AWAITING:
            flags.append(f"Your note: {entry.note}")
        return flags

    def _find_faults(self, question: Question) -> tuple[str, ...]:
        if missing := self._missing_document(question):
            return (f"{missing} Edit the name, or add the file to the documents.",)
        try:
            check_answers(question)
            question = without_secrets(question, self._library)
        except InputError as error:
            return (f"A run sets this question aside: {error}.",)
        if not all(is_quoted(self._library, question, quote) for quote in question.quotes):
            return ("A quotation is not in the document.",)
        language = find_language(self._library.language())
        is_whole = question.documents and needs_whole_document(question, answer_keys([question], language)[0], language)
        if not is_whole and not self._evidence(question).found_by:
            return ("No quotation, page or answer shows where the evidence is. Add a quotation, or a run will search.",)
        return ()

    def _missing_document(self, question: Question) -> str:
        try:
            self._library.scopes(question.documents)
        except InputError as error:
            return str(error)
        return ""

    def _check_edits(self, entry: Entry, fields: Mapping[str, tuple[str, ...]]) -> None:
        if not fields["question"] or not fields["answer"]:
            raise InputError("A question needs its text and an answer. Edit it, or reject it.")
        question = Question(" ".join(fields["question"]), fields["answer"], fields["document"])
        if missing := self._missing_document(question):
            raise InputError(f"{missing} Edit the name, or reject the question.")
        new_quotes = [quote for quote in fields["quote"] if quote not in entry.fields["quote"]]
        if not all(is_quoted(self._library, question, quote) for quote in new_quotes):
            raise InputError("The quotation is not in the document; mend it, or leave it out.")

    def _erased(self) -> str:
        """Tell of decisions that are no longer in the file, as after an editor has saved its older copy."""
        erased = sum(entry.id in self._decided and not entry.decision for entry in self._set.entries().values())
        if not erased:
            return ""
        return f"Another program has erased {erased:,} of your decisions from the file. Close it, and make them again."

    def _unreadable(self) -> str:
        faults = self._set.unreadable
        if not faults:
            return ""
        more = f" {len(faults) - 1:,} more lines cannot be read either." if faults[1:] else ""
        return f"Not shown here: {Path(faults[0].where).name}: {faults[0].reason}.{more}"


def _asked(entry: Entry) -> object:
    return entry.fields["question"], entry.fields["document"]


def _edits(fields: object) -> dict[str, tuple[str, ...]]:
    if not isinstance(fields, dict) or not all(k in EDITABLE and isinstance(v, list) for k, v in fields.items()):
        raise InputError(f"The fields that can be edited are {', '.join(EDITABLE)}; each is a list of texts.")
    return {name: tuple(filter(None, map(_text, values))) for name, values in fields.items()}


def _text(value: object) -> str:
    if not isinstance(value, str) or len(value) > MAX_TEXT:
        raise InputError(f"Each value must be text of at most {MAX_TEXT:,} characters.")
    return as_text(value)


def _stamp(root: str) -> int:
    """Return a number that changes whenever the file `root`, or any file under the folder `root`, does."""

    def facts(path: str) -> tuple[str, int, int]:
        try:
            status = os.stat(path)  # noqa: PTH116
        except (OSError, ValueError):
            return path, 0, 0
        return path, status.st_size, status.st_mtime_ns

    files = [f"{folder}{os.sep}{name}" for folder, _, names in os.walk(root) for name in names]
    return hash(tuple(map(facts, files or [root])))
