"""Reading and writing a question set: a table that people edit, or bring themselves."""

import csv
import io
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from longreach.core.errors import InputError
from longreach.core.files import replacing
from longreach.sources.limits import FileError
from longreach.sources.paths import existing_path
from longreach.sources.questions.columns import Columns, flatten
from longreach.sources.questions.decisions import split_review
from longreach.sources.tables import Row, guarded, read_table
from longreach.sources.tables.rows import MissingColumn

WRITABLE = (".jsonl", ".csv")
#: The most characters in a question or an answer.
MAX_TEXT = 50_000

# In a longer cell, or one of several lines, a bar belongs to the text: a Markdown table, say.
_LONGEST_CHOICES = 300
# A page or a range of pages, and not the 0 of a spreadsheet's "#DIV/0!".
_PAGES = re.compile(r"(?<!\d)(\d{1,5})(?![\d!])(?: ?(?:[-–]|to) ?(\d{1,5}))?")


@dataclass(frozen=True)
class Question:
    text: str
    #: Any one of these answers is right.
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


def read_question_set(path: str | Path, columns: str | None = None) -> QuestionSet:
    """Read a set. A faulty row is set aside with its reason; only a fault of the whole file is an error."""
    found, chosen = existing_path(str(path)), Columns.parse(columns)
    if found.is_dir():
        raise InputError(f"{path} is a folder; a question set is a table, such as a JSONL, CSV or Excel file.")
    faults: list[FileError] = []
    try:
        rows = read_table(found, *chosen.headers(), faults=faults)
    except MissingColumn as error:
        name = next((name for name, column in chosen.chosen.items() if column == error.column), error.column)
        raise FileError(error.name, f"{error.cause}; name the right one with --columns {name}=COLUMN") from None
    questions, set_rows, seen = [], [], set[str]()
    locate = lru_cache(maxsize=256)(lambda paths: chosen.locate(dict.fromkeys(paths)))
    for row in rows:
        flat = flatten(row.record)
        paths = locate(tuple(flat))
        seen.update(paths)
        row = replace(row, cells={name: flat[at] for name, at in paths.items()})
        try:
            questions.append(_question(row, paths))
            set_rows.append(SetRow(row, paths, questions[-1]))
        except FileError as fault:
            faults.append(fault)
            set_rows.append(SetRow(row, paths, SetAside(fault.name, fault.reason)))
    for name in chosen.chosen.keys() - seen if rows else ():
        has = ", ".join(map(repr, list(flatten(rows[0].record))[:20]))
        raise FileError(found, f"there is no column {chosen.chosen[name]!r} (found {has}); mend --columns")
    set_aside = tuple(SetAside(fault.name, fault.reason) for fault in faults)
    return QuestionSet(tuple(questions), set_aside, tuple(set_rows))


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


def _question(row: Row, paths: Mapping[str, str]) -> Question:
    if noted := row.several("set aside"):
        raise FileError(noted[0] if noted[1:] else row.where, noted[-1])
    answers, documents = _choices(row, "answer"), _choices(row, "document")
    if not row["question"] or not answers:
        raise row.error(f"{'answer' if row['question'] else 'question'!r} has no value; fill it in or remove the row")
    if max(map(len, (row["question"], *answers))) > MAX_TEXT:
        raise row.error(f"a question or an answer is over the limit of {MAX_TEXT:,} characters; shorten it")
    tags = (tag.strip() for cell in row.several("tags") for tag in re.split(r"[,;|]", cell))
    spans = (match.groups() for cell in row.several("page") for match in _PAGES.finditer(_plain_number(cell)))
    review, order = row["review"], row["order"]
    return Question(
        row["question"],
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
    )


def _plain_number(cell: str) -> str:
    """Spell a number as a spreadsheet's 1.2E+01 or 12.0 as 12, and leave other text as it is."""
    return f"{float(cell):.0f}" if re.fullmatch(r"\d{1,5}(\.\d+)?([Ee]\+?0?\d)?", cell) else cell


def _choices(row: Row, column: str) -> tuple[str, ...]:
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
