"""Which columns of a user's table hold a question set's fields, nested fields included."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from longreach.core.errors import InputError, unknown
from longreach.sources.tables.rows import Names, header_key, parse_cell

#: Each field, with the other headers that sets give it, likeliest first.
FIELDS: dict[str, tuple[str, ...]] = {
    "question": ("query", "questions", "question text", "user input", "user query", "input", "prompt", "q"),
    "answer": (
        *("answers", "gold", "expected answer", "ground truth", "ground truths", "ground truth answer", "gold answer"),
        *("golden answer", "golden answers", "reference answer", "correct answer", "ideal answer", "expected output"),
        *("expected response", "reference", "ideal", "target", "output", "response", "a"),
    ),
    "document": (
        *("documents", "doc", "file", "filename", "path", "docs", "doc name", "document name", "source doc"),
        *("source docs", "source document", "source documents", "source file", "source files", "file path", "files"),
        *("pdf", "source", "sources", "doc id", "document id", "doc ids", "document ids"),
    ),
    "quote": (
        *("quotes", "quotation", "evidence text", "evidence", "supporting text", "excerpt", "snippet", "passage"),
        *("passages", "reference context", "reference contexts", "gold context", "context", "contexts"),
    ),
    "page": (
        *("pages", "page number", "page numbers", "page num", "page no", "evidence page num", "evidence page"),
        *("evidence pages", "source page", "page index", "page label"),
    ),
    "tags": ("tag",),
    "review": (),
    "order": (),
    "set aside": (),
    "found by": (),
}
REQUIRED = ("question", "answer")

# Columns that often hold an object with further fields.
_CONTAINERS = ("metadata", "meta", "meta data")
# Where an object stands for a field, these keys hold the field's value.
_VALUE_KEYS = ("text", "value", "content", "page content", "name")


@dataclass(frozen=True)
class Columns:
    """The user's own choice of column for some fields, as given to `--columns`."""

    chosen: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def parse(cls, text: str | None) -> Self:
        """Read `FIELD=COLUMN` pairs, parted by commas. A dot in a column leads into a nested field."""
        chosen = {}
        for pair in re.split(r",(?=[^,=]*=)", text) if text and text.strip() else ():
            name, _, column = (part.strip() for part in pair.partition("="))
            if not name or not column:
                raise InputError(f"Bad --columns {pair!r}: write FIELD=COLUMN, as in --columns document=doc_name.")
            name = {"tag": "tags"}.get(name.lower(), name.lower())
            if name not in FIELDS:
                raise unknown("field in --columns", name, list(FIELDS)[:-2])
            chosen[name] = column
        return cls(chosen)

    def headers(self) -> tuple[Names, Names]:
        """The top-level headers that a table must have, and those that are read where it has them."""
        names: dict[str, tuple[str, ...]] = {}
        for name, usual in FIELDS.items():
            column = self.chosen.get(name)
            names |= {column: (re.split(r"[.\[]", column)[0],)} if column else {name: usual}
        required = {*self.chosen.values(), *(name for name in REQUIRED if name not in self.chosen)}
        optional = {name: others for name, others in names.items() if name not in required}
        return {name: others for name, others in names.items() if name in required}, optional | {
            "metadata": _CONTAINERS
        }

    def locate(self, record: Mapping[str, Any]) -> dict[str, str]:
        """For each field that the record has, the path of the column that holds it."""
        paths = list(flatten(record))
        whole = {header_key(path): path for path in reversed(paths)}
        last = {header_key(path.rpartition(".")[2]): path for path in reversed(paths)}
        found = {
            name: whole[key]
            for name, column in self.chosen.items()
            if (key := header_key(re.sub(r"\[\*?\]", "", column))) in whole
        }
        for name, usual in FIELDS.items():
            if name not in self.chosen:
                keys = [header_key(header) for header in (name, *usual)]
                inner = [key + header_key(value) for key in keys for value in (*usual, name, *_VALUE_KEYS)]
                nested = [last.get(key) for key in keys] if name in ("document", "quote", "page", "tags") else []
                options = [*map(whole.get, keys), *map(whole.get, inner), *nested]
                if path := next((p for p in options if p and p not in found.values()), None):
                    found[name] = path
        return found


def flatten(record: Mapping[str, Any]) -> dict[str, Any]:
    """The record with nested fields under dotted paths. A list of objects gives a list under each path."""
    return dict(_leaves(record, "", depth=0))


def _leaves(record: Mapping[str, Any], prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
    for key, cell in record.items():
        value = parse_cell(cell)
        if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
            value = {name: [item.get(name) for item in value] for name in dict.fromkeys(k for i in value for k in i)}
        if isinstance(value, dict) and depth < 4:
            yield from _leaves(value, f"{prefix}{key}.", depth + 1)
            # An answer may itself be a JSON text.
            yield from [(f"{prefix}{key}", cell)] if isinstance(cell, str) and header_key(key) == "answer" else []
        else:
            yield f"{prefix}{key}", cell
