"""One question, and how it is read from a row of a table."""

import re
import string
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from longreach.sources.limits import FileError
from longreach.sources.questions.columns import Columns, flatten, is_structured, nested_objects
from longreach.sources.questions.decisions import split_review
from longreach.sources.questions.layouts import NOT_FOUND, read_assertion
from longreach.sources.questions.own_texts import OwnTexts
from longreach.sources.tables import Row
from longreach.sources.tables.json_records import DECODER, json_text
from longreach.sources.tables.rows import header_key, parse_cell

#: The most characters in a question or an answer.
MAX_TEXT = 50_000
#: The ways to read a row's answers.
SCORINGS = ("any", "all", "json", "yes-no", "not-found", "summary", "choice")

_SCORINGS = {header_key(name): name for name in ("", *SCORINGS)} | {"list": "all", "boolean": "yes-no"}
# In a longer cell, or one of several lines, a bar belongs to the text: a Markdown table, say.
_LONGEST_CHOICES = 300
# A page or a range of pages, and not the 0 of a spreadsheet's "#DIV/0!".
_PAGES = re.compile(r"(?<!\d)(\d{1,5})(?![\d!])(?: ?(?:[-–]|to) ?(\d{1,5}))?")


@dataclass(frozen=True)
class Question:
    text: str
    #: Any one of these answers is right, unless the question or `scoring` asks for all. An object is its JSON text.
    answers: tuple[str, ...]
    #: Names or patterns of files, each of which is needed. With none, any document may hold the answer.
    documents: tuple[str, ...]
    quotes: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    #: "accepted" or "rejected", where a person has decided.
    review: str = ""
    #: The question's place in a set that is already in random order, and so may grow without being shuffled anew.
    order: int | None = None
    #: The file and the line, for messages.
    where: str = field(default="", compare=False)
    #: The row's other columns, which are kept when the set is saved.
    others: Mapping[str, Any] = field(default_factory=dict, compare=False)
    #: The pages of the evidence, counted as the set counts them.
    pages: tuple[int, ...] = field(default=(), repr=False)
    #: How an earlier step found the quotations, in a set that longreach completed.
    found_by: str = field(default="", repr=False)
    #: How the answers are to be read, where the row says so: one of `SCORINGS`.
    scoring: str = field(default="", repr=False)
    #: A JSON Schema of the answer, as text.
    schema: str = field(default="", repr=False)
    #: Whether the text is the header of a column in a sheet that has a document a row.
    is_header: bool = field(default=False, repr=False)

    def as_json(self) -> dict[str, Any]:
        row = {
            "question": self.text,
            "answer": _one_or_list(self.answers),
            "document": _one_or_list(self.documents),
            "quote": _one_or_list(self.quotes),
            "page": list(self.pages),
            "tags": list(self.tags),
            "review": self.review,
            "order": self.order,
            "found by": self.found_by,
            "scoring": self.scoring,
            "schema": self.schema,
        }
        return {key: value for key, value in row.items() if value or value == 0} | dict(self.others)


def flat_record(record: Mapping[str, Any], chosen: Columns) -> dict[str, Any]:
    """Flatten a record, but for an answer or a schema that is an object, which becomes its JSON text."""
    flat = flatten(record)
    if objects := nested_objects(record):
        paths = chosen.locate(objects | flat)
        for name in ("answer", "schema"):
            if (path := paths.get(name)) in objects and path and (name == "schema" or is_structured(objects[path])):
                flat = {key: cell for key, cell in flat.items() if not key.startswith(f"{path}.")}
                flat[path] = _JsonText(_as_json(objects[path]))
    return flat


class _JsonText(str):
    """A cell that is one JSON value, and so is never parted."""


def _as_json(cell: Any) -> str:
    with suppress(ValueError, TypeError):
        return json_text(DECODER.decode(cell.strip() if isinstance(cell, str) else cell))
    return json_text(parse_cell(cell))


def with_own_text(question: Question, row: Row, texts: OwnTexts) -> Question:
    """Make the row's text the question's document. Of several passages, each is evidence."""
    if not (passages := row.several("text")):
        raise row.error("it has no text; fill it in or remove the row")
    name = texts.add("\n\n".join(passages), next(iter(question.documents), ""))
    quotes = question.quotes if row.cells.get("quote") != row.cells["text"] else ()
    in_text = tuple(quote for quote in quotes if len(quote) < len(texts.by_name[name]))
    return replace(question, documents=(name,), quotes=passages if passages[1:] else in_text)


def read_question(row: Row, paths: Mapping[str, str], *, is_header: bool) -> Question:
    if noted := row.several("set aside"):
        raise FileError(noted[0] if noted[1:] else row.where, noted[-1])
    text, documents = row["question"], _values(row, "document")
    answers, scoring = _answers(row, paths.get("answer", ""))
    if scoring != "choice" and (choices := _choices(row)) and (letter := _letter(answers, choices)):
        options = "\n".join(f"{label}. {choice}" for label, choice in choices.items())
        text, answers, scoring = text and f"{text}\n{options}", (letter,), "choice"
    # LongBench leaves the question out where a summary is wanted.
    if not text and "text" in paths and answers and min(map(len, answers)) > _LONGEST_CHOICES:
        text, scoring, is_header = "Summary", "summary", True
    if not text or not answers:
        raise row.error(f"{'answer' if text else 'question'!r} has no value; fill it in or remove the row")
    if max(map(len, (text, *answers))) > MAX_TEXT:
        raise row.error(f"a question or an answer is over the limit of {MAX_TEXT:,} characters; shorten it")
    tags = (tag.strip() for cell in row.several("tags") for tag in re.split(r"[,;|]", cell))
    spans = (match.groups() for cell in row.several("page") for match in _PAGES.finditer(_plain_number(cell)))
    review, order = row["review"], row["order"]
    return Question(
        text,
        answers,
        documents,
        row.several("quote"),
        tuple(dict.fromkeys(filter(None, tags))),
        split_review(review)[0] or review,
        int(order) if re.fullmatch(r"[0-9]{1,9}", order) else None,
        row.where,
        {key: value for key, value in row.record.items() if key not in paths.values()},
        tuple(page for first, last in spans for page in range(int(first), int(last or first) + 1)[:1000]),
        row["found by"],
        scoring,
        row["schema"] if isinstance(row.cells.get("schema"), _JsonText) else "",
        is_header,
    )


def _answers(row: Row, column: str) -> tuple[tuple[str, ...], str]:
    """Return a row's answers, and how the row says that they are to be read."""
    said = row["scoring"]
    if (scoring := _SCORINGS.get(header_key(said))) is None:
        raise row.error(f"its scoring {said[:30]!r} is unknown; write one of {', '.join(SCORINGS)}, or leave it empty")
    cell = row.cells.get("answer")
    if isinstance(cell, _JsonText):
        return (str(cell),), scoring or "json"
    if column.startswith("__expected") and isinstance(cell, str):
        answers, implied = read_assertion(cell, row)
        return answers, scoring or implied
    # In SQuAD's form, a list holds the answers of several people, and an empty one says that there is none.
    is_squad = isinstance(cell, list) and any(key.endswith(".answer_start") for key in flatten(row.record))
    if not (answers := _values(row, "answer")) and (scoring == "not-found" or (is_squad and cell == [])):
        return (NOT_FOUND,), "not-found"
    return answers, scoring or ("any" if is_squad else "")


def _choices(row: Row) -> dict[str, str]:
    """By letter, the options of a multiple-choice question: in one cell, or in the columns `choice_A` and on."""
    columns = [
        str(cell) for key, cell in row.record.items() if re.fullmatch(r"(?:choice|option)[a-h]", header_key(key))
    ]
    listed = parse_cell(row.cells.get("choices"))
    return dict(zip(string.ascii_uppercase, map(str, listed) if isinstance(listed, list) else columns, strict=False))


def _letter(answers: tuple[str, ...], choices: Mapping[str, str]) -> str | None:
    return next((label for label, choice in choices.items() if answers in ((label,), (choice,))), None)


def _plain_number(cell: str) -> str:
    """Spell a number as a spreadsheet's 1.2E+01 or 12.0 as 12, and leave other text as it is."""
    return f"{float(cell):.0f}" if re.fullmatch(r"\d{1,5}(\.\d+)?([Ee]\+?0?\d)?", cell) else cell


def _values(row: Row, column: str) -> tuple[str, ...]:
    """The values of a cell. A bar parts them in a spreadsheet; JSON has lists, so there a bar is only a character."""
    cell, is_json = row.cells.get(column), Path(row.file).suffix.lower() in (".json", ".jsonl", ".ndjson")
    is_text = column == "answer" and isinstance(cell, str) and (len(cell) > _LONGEST_CHOICES or "\n" in cell.strip())
    return row.several(column, None if is_json or is_text else "|")


def _one_or_list(values: tuple[str, ...]) -> str | list[str]:
    """A lone value that would read back as several is written as a list."""
    return values[0] if len(values) == 1 and not re.search(r"\||^\[", values[0]) else list(values)
