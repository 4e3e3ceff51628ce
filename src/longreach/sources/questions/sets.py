"""The question set: a table that people edit, or bring themselves."""

import csv
import io
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from longreach.core.errors import InputError
from longreach.core.files import replacing
from longreach.sources.paths import existing_path
from longreach.sources.tables import Row, guarded, read_table

WRITABLE = (".jsonl", ".csv")
#: Characters in a question or an answer.
MAX_TEXT = 10_000

_COLUMNS = {
    "question": ("query", "questions"),
    "answer": ("answers", "gold", "expected answer", "ground truth"),
    "document": ("documents", "doc", "file", "filename", "path", "source"),
}
_OPTIONAL = {"quote": ("quotes", "quotation"), "tags": ("tag",), "review": (), "order": ()}
_HEADERS = {
    header.replace(" ", "") for column, others in (_COLUMNS | _OPTIONAL).items() for header in (column, *others)
}


@dataclass(frozen=True)
class Question:
    text: str
    #: Any one of them is right.
    answers: tuple[str, ...]
    #: Paths within the documents. With several, all are needed.
    documents: tuple[str, ...]
    quotes: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    #: "accepted" or "rejected", where a person has decided.
    review: str = ""
    #: Its place in a set that is already in random order, and so may grow without being shuffled anew.
    order: int | None = None
    #: The file and the line, for errors.
    where: str = field(default="", compare=False)
    #: The row's other columns, which are kept when the set is saved.
    others: Mapping[str, Any] = field(default_factory=dict, compare=False)

    def as_json(self) -> dict[str, Any]:
        row = {
            "question": self.text,
            "answer": _one_or_list(self.answers),
            "document": _one_or_list(self.documents),
            "quote": _one_or_list(self.quotes),
            "tags": list(self.tags),
            "review": self.review,
            "order": self.order,
        }
        return {key: value for key, value in row.items() if value or value == 0} | dict(self.others)


def read_questions(path: str | Path) -> list[Question]:
    """Every row, those that were rejected too."""
    found = existing_path(str(path))
    if found.is_dir():
        raise InputError(f"{path} is a folder; a question set is a JSONL or CSV file.")
    return [_question(row) for row in read_table(found, _COLUMNS, _OPTIONAL)]


def write_questions(path: Path, questions: Iterable[Question]) -> None:
    rows = [question.as_json() for question in questions]
    if path.suffix.lower() == ".csv":
        content = _csv(rows).encode("utf-8-sig")  # Excel takes UTF-8 only with the mark.
    else:
        content = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode(errors="replace")
    with replacing(path) as draft:
        draft.write_bytes(content)


def _question(row: Row) -> Question:
    # A bar parts the values in a spreadsheet's cell. JSON has lists, so there it is only a character.
    bar = None if Path(row.file).suffix.lower() in (".json", ".jsonl", ".ndjson") else "|"
    answers, documents = row.several("answer", bar), row.several("document", bar)
    if not answers or not documents:
        raise row.error(f"{'document' if answers else 'answer'!r} has no value; fill it in or remove the row")
    if max(map(len, (row["question"], *answers))) > MAX_TEXT:
        raise row.error(f"a question or an answer is over the limit of {MAX_TEXT:,} characters; shorten it")
    tags = (tag.strip() for cell in row.several("tags") for tag in re.split(r"[,;|]", cell))
    review, order = row["review"], row["order"]
    return Question(
        row["question"],
        answers,
        documents,
        row.several("quote"),
        tuple(dict.fromkeys(filter(None, tags))),
        {"accept": "accepted", "reject": "rejected"}.get(review.lower().removesuffix("ed"), review),
        int(order) if re.fullmatch(r"[0-9]{1,9}", order) else None,
        row.where,
        {key: value for key, value in row.record.items() if not _is_read(key, value, row)},
    )


def _is_read(header: str, value: object, row: Row) -> bool:
    """A file may have both `document` and `source`; the one that was not read is the user's own."""
    key = re.sub(r"[\W_]+", "", header.casefold())
    return key in _HEADERS and value in row.cells.values()


def _one_or_list(values: tuple[str, ...]) -> str | list[str]:
    """A lone value that would read back as several is written as a list."""
    return values[0] if len(values) == 1 and not re.search(r"\||^\[", values[0]) else list(values)


def _csv(rows: list[dict[str, Any]]) -> str:
    def cell(value: object) -> str:
        text = json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else str(value)
        return "" if value is None else guarded(text)

    headers = list(dict.fromkeys([*_COLUMNS, "quote", "tags", *(key for row in rows for key in row)]))
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(map(cell, headers))
    for row in rows:
        row["tags"] = ", ".join(row.get("tags", ()))
        writer.writerow(cell(row.get(header)) for header in headers)
    return out.getvalue()
