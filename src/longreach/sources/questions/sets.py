"""Reading and writing a question set: a table that people edit, or bring themselves."""

import csv
import io
import json
import re
import string
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from longreach.core.errors import InputError
from longreach.core.files import replacing
from longreach.sources.documents.readers import TEXT_COLUMN
from longreach.sources.limits import FileError
from longreach.sources.paths import existing_path, find_path
from longreach.sources.questions.columns import Columns, flatten, is_structured, nested_objects
from longreach.sources.questions.decisions import split_review
from longreach.sources.questions.layouts import NOT_FOUND, WIDE, read_assertion, read_rows
from longreach.sources.questions.own_texts import OwnTexts
from longreach.sources.tables import SUFFIXES, Row, guarded, iter_rows
from longreach.sources.tables.json_records import DECODER, json_text
from longreach.sources.tables.rows import header_key, parse_cell

WRITABLE = (".jsonl", ".csv")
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


class SetAside(NamedTuple):
    """A row that cannot be used."""

    where: str
    reason: str


class SetRow(NamedTuple):
    """A row of a set's table, with what was read from it."""

    #: Its cells stand under the names of the fields.
    row: Row
    #: For each field that the row has, the path of the column that holds it.
    paths: Mapping[str, str]
    read: Question | SetAside


@dataclass(frozen=True)
class QuestionSet:
    #: Every row that could be read, rejected rows included.
    questions: tuple[Question, ...]
    set_aside: tuple[SetAside, ...] = ()
    rows: tuple[SetRow, ...] = field(default=(), compare=False, repr=False)
    #: By name, the texts that the rows carry.
    texts: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)
    #: What the file is, where a row of it is not one question.
    layout: str = ""


def read_question_set(path: str | Path, columns: str | None = None, *, own_text: bool = False) -> QuestionSet:
    """Read a set. A faulty row is set aside with its reason; only a fault of the whole file is an error.

    With `own_text`, each question's document is the text in its row.
    """
    found, chosen = existing_path(str(path)), Columns.parse(columns, own_text=own_text)
    if found.is_dir():
        raise InputError(f"{path} is a folder; a question set is a table, such as a JSONL, CSV or Excel file.")
    faults: list[FileError] = []
    layout, rows, chosen = read_rows(found, chosen, faults)
    set_rows, seen, texts = [], set[str](), OwnTexts()
    locate = lru_cache(maxsize=256)(lambda paths: chosen.locate(dict.fromkeys(paths)))
    for row in rows:
        flat = _flat(row.record, chosen)
        paths = locate(tuple(flat))
        seen.update(paths)
        row = replace(row, cells={name: flat[at] for name, at in paths.items()})
        try:
            question = _question(row, paths, is_header=layout == WIDE)
            set_rows.append(SetRow(row, paths, _with_text(question, row, texts) if own_text else question))
        except FileError as fault:
            faults.append(fault)
            set_rows.append(SetRow(row, paths, SetAside(fault.name, fault.reason)))
    for name in chosen.chosen.keys() - seen if rows else ():
        has = ", ".join(map(repr, list(flatten(rows[0].record))[:20]))
        raise FileError(found, f"there is no column {chosen.chosen[name]!r} (found {has}); mend --columns")
    if own_text and "text" not in seen:
        raise FileError(found, "its rows have no text; give your documents with --docs, or --columns text=COLUMN")
    questions = tuple(row.read for row in set_rows if isinstance(row.read, Question))
    set_aside = tuple(SetAside(fault.name, fault.reason) for fault in faults)
    return QuestionSet(questions, set_aside, tuple(set_rows), texts.by_name, layout)


def carries_text(path: str, columns: str | None = None) -> bool:
    """Tell whether a path is a question set whose rows hold their own text, and no table of documents."""
    if not (file := find_path(path)) or not file.is_file() or file.suffix.lower() not in SUFFIXES:
        return False
    with suppress(InputError), file.open("rb") as stream:
        if next(iter_rows(stream, file.name, TEXT_COLUMN), None):
            return False
    try:
        # A sheet of texts with further columns may be one of documents, so only `questions` makes it a set.
        return read_question_set(file, columns, own_text=True).layout != WIDE
    except InputError:
        return False


def read_questions(path: str | Path, columns: str | None = None) -> list[Question]:
    """Read a set that is to be saved again, so that a faulty row is an error and is not lost."""
    found = read_question_set(path, columns)
    for where, reason in found.set_aside:
        raise FileError(where, reason)
    return list(found.questions)


def write_questions(path: Path, questions: Iterable[Question], set_aside: Iterable[SetAside] = ()) -> None:
    rows = [question.as_json() for question in questions]
    rows += [{"question": "", "answer": "", "set aside": json.dumps(row, ensure_ascii=False)} for row in set_aside]
    if path.suffix.lower() == ".csv":
        content = _csv(rows).encode("utf-8-sig")  # Excel takes UTF-8 only with the mark.
    else:
        content = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode(errors="replace")
    with replacing(path) as draft:
        draft.write_bytes(content)


def _flat(record: Mapping[str, Any], chosen: Columns) -> dict[str, Any]:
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


def _with_text(question: Question, row: Row, texts: OwnTexts) -> Question:
    """Make the row's text the question's document. Of several passages, each is evidence."""
    if not (passages := row.several("text")):
        raise row.error("it has no text; fill it in or remove the row")
    name = texts.add("\n\n".join(passages), next(iter(question.documents), ""))
    quotes = question.quotes if row.cells.get("quote") != row.cells["text"] else ()
    in_text = tuple(quote for quote in quotes if len(quote) < len(texts.by_name[name]))
    return replace(question, documents=(name,), quotes=passages if passages[1:] else in_text)


def _question(row: Row, paths: Mapping[str, str], *, is_header: bool) -> Question:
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


def _csv(rows: list[dict[str, Any]]) -> str:
    def cell(value: object) -> str:
        text = json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else str(value)
        return "" if value is None else guarded(text)

    headers = list(dict.fromkeys(["question", "answer", "document", "quote", "tags", *(k for r in rows for k in r)]))
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(map(cell, headers))
    for row in rows:
        row["tags"] = ", ".join(row.get("tags", ()))
        writer.writerow(cell(row.get(header)) for header in headers)
    return out.getvalue()
