"""A question set that a person edits in place. Rows are known by their content, and not by their place."""

import json
import re
import shutil
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from longreach.core.errors import InputError
from longreach.core.seeds import stable_hash
from longreach.sources.editing.cells import Value
from longreach.sources.editing.tables import check_editable, edit_row, is_json
from longreach.sources.limits import read_bytes
from longreach.sources.questions.columns import Columns
from longreach.sources.questions.sets import Question, SetAside, SetRow, read_question_set, split_review
from longreach.sources.tables.rows import parse_cell

#: The fields that a person can edit. Each holds a list of texts.
EDITABLE = ("question", "answer", "document", "quote", "tags")
#: What parts the values of a field in a spreadsheet's cell, where they are not written as a list.
_SEPARATORS = {"answer": "|", "document": "|", "tags": ", "}


@dataclass(frozen=True)
class Entry:
    """One row of the set."""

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
        #: Lines that are no rows at all, such as broken JSON.
        self.unreadable: list[SetAside] = []
        self.entries()
        check_editable(path)

    def entries(self) -> dict[str, Entry]:
        """The rows by their ids, as the file has them now."""
        while (content := read_bytes(self.path)) != self._content:
            found = read_question_set(self.path, self._columns)
            seen: Counter[int] = Counter()
            entries = [_entry(place, row, seen) for place, row in enumerate(found.rows)]
            self._content, self._entries = content, {entry.id: entry for entry in entries}
            of_rows = {row.read for row in found.rows if isinstance(row.read, SetAside)}
            self.unreadable = [fault for fault in found.set_aside if fault not in of_rows]
        return self._entries

    def save(self, entry: Entry, decision: str, note: str, fields: Mapping[str, tuple[str, ...]]) -> Entry:
        """Write the cells that differ, to the file from which `entries` last read. Returns the row as it is now."""
        row, paths, _ = entry.source
        changes = {
            paths.get(name, name): _cell(name, values, row.cells.get(name), is_json(row.file))
            for name, values in fields.items()
            if values != entry.fields[name]
        }
        if (decision, note) != (entry.decision, entry.note):
            changes[paths.get("review", "review")] = "; ".join(filter(None, (decision, note)))
        if changes and self._content is not None:
            if not (original := self.path.with_name(f"{self.path.name}.orig")).exists():
                shutil.copy(self.path, original)
            edit_row(self.path, self._content, Columns.parse(self._columns).headers(), entry.place, changes)
        return list(self.entries().values())[entry.place]


def _entry(place: int, source: SetRow, seen: Counter[int]) -> Entry:
    read = source.read
    if isinstance(read, Question):
        values = [(read.text,), read.answers, read.documents, read.quotes, read.tags]
    else:
        values = [_readable(source, name) for name in EDITABLE]
    fields = dict(zip(EDITABLE, values, strict=True))
    key = stable_hash(fields["question"], fields["document"])
    seen[key] += 1
    return Entry(f"{key:x}-{seen[key]}", place, source, fields, *split_review(" ".join(_readable(source, "review"))))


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
