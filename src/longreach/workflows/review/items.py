"""What a person reviews: a question set beside its documents, or a run's verdicts."""

import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

from longreach.analysis.corrected import review_order
from longreach.core.errors import InputError
from longreach.core.lengths import format_tokens
from longreach.sources.questions.quotes import find_quote
from longreach.sources.questions.sets import MAX_TEXT, WRITABLE, read_questions, write_questions
from longreach.store.reviews import judged_trials, read_reviews, save_review
from longreach.store.run import Store
from longreach.tasks.documents.evidence import find_evidence
from longreach.tasks.documents.library import Library

Json = dict[str, Any]


class Items(Protocol):
    def overview(self) -> Json:
        """`kind`, `name`, and `decisions`: a word for each item, empty where there is none yet."""

    def item(self, number: int) -> Json: ...

    def decide(self, number: int, decision: Mapping[str, Any]) -> None:
        """Save it at once. An `InputError` is shown on the page."""


class Questions:
    def __init__(self, path: Path, library: Library) -> None:
        if path.suffix.lower() not in WRITABLE:
            raise InputError(f"Decisions cannot be saved in {path}; save it as .csv or .jsonl, and review that.")
        self._path, self._library = path, library
        self._content = b""
        self._reload()

    def overview(self) -> Json:
        self._reload()
        return {"kind": "questions", "name": self._path.name, "decisions": [row.review for row in self._rows]}

    def item(self, number: int) -> Json:
        row = self._rows[number]
        try:
            pieces, note = find_evidence(self._library, row).shown(), ""
        except InputError as error:
            pieces, note = [], str(error)
        if row.quotes and pieces and not any(piece.quotes for piece in pieces):
            note = "The quotation is not in the document."
        return {
            "question": row.text,
            "answers": row.answers,
            "quotes": row.quotes,
            "tags": row.tags,
            "note": note,
            "sources": [_source(piece.parts[0].id, piece.text, [*piece.quotes, *row.answers]) for piece in pieces],
        }

    def decide(self, number: int, decision: Mapping[str, Any]) -> None:
        if self._path.read_bytes() != self._content:
            raise InputError(f"{self._path.name} was changed elsewhere, so nothing was saved. Reload this page.")
        if decision.get("decision") not in ("accepted", "rejected"):
            raise InputError("A question is accepted or rejected.")
        row = replace(self._rows[number], review=decision["decision"])
        if "question" in decision:
            text, answers, quotes, tags = (_lines(decision, key) for key in ("question", "answers", "quotes", "tags"))
            if not text or not answers:
                raise InputError("A question needs its text and an answer.")
            tags = tuple(filter(None, (tag.strip() for line in tags for tag in line.split(","))))
            row = replace(row, text=" ".join(text), answers=answers, quotes=quotes, tags=tags)
            texts = [piece.text for piece in find_evidence(self._library, row).shown()]
            if not all(any(find_quote(quote, text) for text in texts) for quote in quotes):
                raise InputError("The quotation is not in the document; mend it, or leave it out.")
        # Saving writes plain rows, and so drops a spreadsheet's title lines, separator and encoding.
        if not (original := self._path.with_name(f"{self._path.name}.orig")).exists():
            shutil.copy(self._path, original)
        write_questions(self._path, [*self._rows[:number], row, *self._rows[number + 1 :]])
        self._reload()

    def _reload(self) -> None:
        self._rows = read_questions(self._path)
        self._content = self._path.read_bytes()


class Verdicts:
    """They come in a random order with none skipped, so wherever the reviewer stops, those done are a random sample."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        with Store.read(folder) as store:
            self._trials = review_order(judged_trials(store))
        if not self._trials:
            raise InputError(f"{folder} has no verdicts to review; they come from tasks with a judge, such as doc-qa.")

    def overview(self) -> Json:
        with Store.read(self._folder) as store:
            reviews = read_reviews(store)
        words = [
            "" if t.id not in reviews else "confirmed" if reviews[t.id] == _passed(t.score) else "overturned"
            for t in self._trials
        ]
        return {"kind": "verdicts", "name": self._folder.resolve().name, "decisions": words}

    def item(self, number: int) -> Json:
        trial = self._trials[number]
        with Store.read(self._folder) as store:
            record = store.trials.record(trial.id)
        assert record and record.problem
        problem, condition = record.problem, trial.condition
        names = [problem.data["instead"]] if "instead" in problem.data else problem.data.get("documents", [])
        names = names if len(names) == len(problem.evidence) else ["Evidence"] * len(problem.evidence)
        marks = [*problem.data.get("quotes", ()), *problem.golds]
        return {
            "question": problem.question,
            "answers": problem.golds,
            "reply": record.response,
            "passed": _passed(trial.score),
            "reason": trial.reason,
            "about": f"Trial {trial.id}, {condition.task}, length {format_tokens(condition.length)}",
            "sources": [_source(name, text, marks) for name, text in zip(names, problem.evidence, strict=True)],
        }

    def decide(self, number: int, decision: Mapping[str, Any]) -> None:
        if decision.get("decision") not in ("confirmed", "overturned"):
            raise InputError("A verdict is confirmed or overturned.")
        trial = self._trials[number]
        # The lock is held only for this moment, so the run can be resumed while the page is open.
        with Store.write(self._folder) as store:
            save_review(store, trial.id, _passed(trial.score) == (decision["decision"] == "confirmed"))


def _passed(score: float | None) -> bool:
    return (score or 0) >= 0.5


def _source(name: str, text: str, marks: list[str]) -> Json:
    """The text in three parts, the middle one being the first of `marks` that it holds."""
    start, end = next(filter(None, (find_quote(mark, text) for mark in marks)), (0, 0))
    return {"name": name, "parts": [text[:start], text[start:end], text[end:]]}


def _lines(decision: Mapping[str, Any], key: str) -> tuple[str, ...]:
    text = decision.get(key, "")
    if not isinstance(text, str) or len(text) > MAX_TEXT:
        raise InputError(f"The {key} must be text of at most {MAX_TEXT:,} characters.")
    return tuple(filter(None, map(str.strip, text.splitlines())))
