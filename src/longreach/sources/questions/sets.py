"""Reading and writing a question set: a table that people edit, or bring themselves."""

import csv
import io
import json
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
from longreach.sources.questions.columns import Columns, flatten
from longreach.sources.questions.layouts import WIDE, read_rows
from longreach.sources.questions.own_texts import OwnTexts
from longreach.sources.questions.question import Question, flat_record, read_question, with_own_text
from longreach.sources.tables import SUFFIXES, Row, guarded, iter_rows

WRITABLE = (".jsonl", ".csv")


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
        flat = flat_record(row.record, chosen)
        paths = locate(tuple(flat))
        seen.update(paths)
        row = replace(row, cells={name: flat[at] for name, at in paths.items()})
        try:
            question = read_question(row, paths, is_header=layout == WIDE)
            set_rows.append(SetRow(row, paths, with_own_text(question, row, texts) if own_text else question))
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
