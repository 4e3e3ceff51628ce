"""A question set that a person edits in place."""

import json
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from longreach.core.errors import InputError
from longreach.core.seeds import stable_hash
from longreach.sources.editing.cells import Value
from longreach.sources.editing.identity import Fingerprint, RowIds
from longreach.sources.editing.tables import check_editable, edit_row
from longreach.sources.limits import FileError, read_bytes
from longreach.sources.questions.columns import Columns
from longreach.sources.questions.decisions import split_review
from longreach.sources.questions.question import Question
from longreach.sources.questions.sets import SetAside, SetRow, read_question_set
from longreach.sources.tables.reading import is_json
from longreach.sources.tables.rows import parse_cell

#: The fields that a person can edit. Each holds a list of texts.
EDITABLE = ("question", "answer", "document", "quote", "tags")
#: What parts the values of a field in a spreadsheet's cell, where they are not written as a list.
_SEPARATORS = {"answer": "|", "document": "|", "tags": ", "}


@dataclass(frozen=True)
class Entry:
    """One row of the set."""

    #: Stays with the row when it is edited or moved.
    id: str
    #: The row's place among the table's rows.
    place: int
    source: SetRow
    fields: Mapping[str, tuple[str, ...]]
    #: "accepted", "rejected" or empty.
    decision: str
    #: What else the review column holds.
    note: str

    @property
    def version(self) -> str:
        """Changes with anything that a reviewer sees of the row."""
        return f"{stable_hash(dict(self.fields), self.decision, self.note):x}"


class EditableSet:
    def __init__(self, path: Path, columns: str | None = None) -> None:
        self.path, self._columns = path, columns
        self._content: bytes | None = None
        self._entries: dict[str, Entry] = {}
        self._ids = RowIds(path)
        #: How the user spelt a row's review cell, by the row's id, decision and note, so that undo restores it.
        self._spellings: dict[tuple[str, str, str], str] = {}
        #: Lines that are no rows at all, such as broken JSON.
        self.unreadable: list[SetAside] = []
        self.entries()
        check_editable(path)

    def entries(self) -> dict[str, Entry]:
        """The rows by their ids, as the file has them now."""
        return self._read()

    def save(self, entry: Entry, decision: str, note: str, fields: Mapping[str, tuple[str, ...]]) -> Entry:
        """Write the cells that differ, to the file from which `entries` last read. Returns the row as it is now."""
        row, paths, _ = entry.source
        changes = {
            paths.get(name, name): _cell(name, values, row.cells.get(name), is_json(row.file))
            for name, values in fields.items()
            if values != entry.fields[name]
        }
        if (decision, note) != (entry.decision, entry.note):
            self._spellings[entry.id, entry.decision, entry.note] = _review(entry.source)
            usual = "; ".join(filter(None, (decision, note)))
            changes[paths.get("review", "review")] = self._spellings.get((entry.id, decision, note), usual)
        if changes and self._content is not None:
            if not (original := self.path.with_name(f"{self.path.name}.orig")).exists():
                shutil.copy(self.path, original)
            edit_row(self.path, self._content, Columns.parse(self._columns).headers(), entry.place, changes)
        if saved := self._read(entry.id).get(entry.id):
            return saved
        raise FileError(self.path, "another program removed this row just now")

    def _read(self, edited: str | None = None) -> dict[str, Entry]:
        while (content := read_bytes(self.path)) != self._content:
            found = read_question_set(self.path, self._columns)
            if found.layout:
                raise FileError(self.path, f"it is {found.layout}, and only a table with a question a row is reviewed")
            ids = self._ids.follow([_fingerprint(row) for row in found.rows], edited)
            entries = [
                Entry(ids[place], place, row, _fields(row), *split_review(_review(row)))
                for place, row in enumerate(found.rows)
            ]
            self._content, self._entries = content, {entry.id: entry for entry in entries}
            of_rows = {row.read for row in found.rows if isinstance(row.read, SetAside)}
            self.unreadable = [fault for fault in found.set_aside if fault not in of_rows]
        return self._entries


def _fields(source: SetRow) -> dict[str, tuple[str, ...]]:
    read = source.read
    if isinstance(read, Question):
        values = [(read.text,), read.answers, read.documents, read.quotes, read.tags]
    else:
        values = [_readable(source, name) for name in EDITABLE]
    return dict(zip(EDITABLE, values, strict=True))


def _review(source: SetRow) -> str:
    return " ".join(_readable(source, "review"))


def _fingerprint(source: SetRow) -> Fingerprint:
    *main, tags = _fields(source).values()
    columns = source.paths.values()
    own = {name: str(cell) for name, cell in source.row.record.items() if cell and name not in columns}
    return Fingerprint(*(stable_hash(cell) if cell else 0 for cell in (*main, (tags, own), _review(source))))


def _readable(source: SetRow, name: str) -> tuple[str, ...]:
    try:
        return source.row.several(name)
    except InputError:
        return ()


def _cell(name: str, values: Sequence[str], old: object, in_json: bool) -> Value:
    """Write values as the cell had them, as a list or as text, where they read back the same that way."""
    if name == "question":
        return " ".join(values)
    separator = _SEPARATORS.get(name, "")
    if in_json and name != "tags":
        separator = ""
    text = separator.join(values)
    if len(values) > 1:
        as_text = separator and len(text) <= 300 and not any(re.search(r"[|\n]", value) for value in values)
    else:
        as_text = not (separator == "|" and "|" in text)
    if as_text and isinstance(parse_cell(text), str) and not isinstance(parse_cell(old), list):
        return text
    return list(values) if in_json else json.dumps(list(values), ensure_ascii=False)
