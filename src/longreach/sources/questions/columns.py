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
        *("expected response", "reference", "ideal", "target", "expected", "output", "response", "a"),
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
    "scoring": (),
    "schema": ("json schema", "response schema", "output schema"),
    "choices": ("options",),
    "set aside": (),
    "found by": (),
}
#: Where no other documents are given, the headers of a row's own text, and further ones of its name.
TEXT = (
    *("context", "reference contexts", "contexts", "retrieved contexts", "passage", "passages", "article", "story"),
    *("paragraph", "content", "document text", "source text"),
)
_TITLES = ("title", "name")
REQUIRED = ("question", "answer")

# Columns that often hold an object with further fields.
_CONTAINERS = ("metadata", "meta", "meta data")
_NESTED = ("text", "document", "quote", "page", "tags", "scoring", "schema")
# Where an object stands for a field, these keys hold the field's value.
_VALUE_KEYS = ("text", "value", "content", "page content", "name")
# The keys beside such a value that only say where it is from, or how else it is written.
_ABOUT_A_VALUE = re.compile(r"start|end$|span|offset|alias|normali[sz]ed|^(?:id|type|score|confidence)$|matched|page")


@dataclass(frozen=True)
class Columns:
    """The user's own choice of column for some fields, as given to `--columns`."""

    chosen: Mapping[str, str] = field(default_factory=dict)
    #: Whether the rows carry their own text.
    own_text: bool = False

    @property
    def fields(self) -> dict[str, tuple[str, ...]]:
        """The fields to look for. A column that could be two of them is the earlier."""
        return {"text": TEXT, **FIELDS, "document": FIELDS["document"] + _TITLES} if self.own_text else FIELDS

    @classmethod
    def parse(cls, text: str | None, *, own_text: bool = False) -> Self:
        """Read `FIELD=COLUMN` pairs, parted by commas. A dot in a column leads into a nested field."""
        chosen = {}
        for pair in re.split(r",(?=[^,=]*=)", text) if text and text.strip() else ():
            name, _, column = (part.strip() for part in pair.partition("="))
            if not name or not column:
                raise InputError(f"Bad --columns {pair!r}: write FIELD=COLUMN, as in --columns document=doc_name.")
            name = {"tag": "tags", "context": "text"}.get(name.lower(), name.lower())
            if name not in (known := [*FIELDS, "text", "ask"]):
                raise unknown("field in --columns", name, [n for n in known if n not in ("set aside", "found by")])
            chosen[name] = column
        return cls(chosen, own_text)

    def headers(self) -> tuple[Names, Names]:
        """The top-level headers that a table must have, and those that are read where it has them."""
        names: dict[str, tuple[str, ...]] = {}
        for name, usual in self.fields.items():
            column = self.chosen.get(name)
            names |= {column: (re.split(r"[.\[]", column)[0],)} if column else {name: usual}
        required = {*self.chosen.values(), *(name for name in REQUIRED if name not in self.chosen)}
        optional = {name: others for name, others in names.items() if name not in required}
        return {name: others for name, others in names.items() if name in required}, optional | {
            "metadata": _CONTAINERS
        }

    def locate(self, record: Mapping[str, Any]) -> dict[str, str]:
        """For each field that a flat record has, the path of the column that holds it."""
        paths = list(record)
        whole = {header_key(path): path for path in reversed(paths)}
        last = {header_key(path.rpartition(".")[2]): path for path in reversed(paths)}
        found = {
            name: whole[key]
            for name, column in self.chosen.items()
            if (key := header_key(re.sub(r"\[\*?\]", "", column))) in whole
        }
        for name, usual in self.fields.items():
            if name not in self.chosen:
                keys = [header_key(header) for header in (name, *usual)]
                inner = [key + header_key(value) for key in keys for value in (*usual, name, *_VALUE_KEYS)]
                nested = [last.get(key) for key in keys] if name in _NESTED else []
                options = [*map(whole.get, keys), *map(whole.get, inner), *nested]
                if path := next((p for p in options if p and p not in found.values()), None):
                    found[name] = path
        return found


def is_structured(cell: Any) -> bool:
    """Tell whether a cell is an object, or a list of objects, that is more than a wrapper around one value."""
    value = parse_cell(cell)
    objects = value if isinstance(value, list) else [value]
    if not objects or not all(isinstance(item, dict) and item for item in objects):
        return False
    keys = {header_key(str(key)) for item in objects for key in item}
    holders = keys & set(map(header_key, (*_VALUE_KEYS, "answer", *FIELDS["answer"])))
    return not (holders and all(_ABOUT_A_VALUE.search(key) for key in keys - holders))


def flatten(record: Mapping[str, Any]) -> dict[str, Any]:
    """The record with nested fields under dotted paths. A list of objects gives a list under each path."""
    return {path: cell for path, cell, is_leaf in _cells(record, "", depth=0) if is_leaf}


def nested_objects(record: Mapping[str, Any]) -> dict[str, Any]:
    """The cells that `flatten` takes apart, under their paths."""
    return {path: cell for path, cell, is_leaf in _cells(record, "", depth=0) if not is_leaf}


def _cells(record: Mapping[str, Any], prefix: str, depth: int) -> Iterator[tuple[str, Any, bool]]:
    for key, cell in record.items():
        value = parse_cell(cell)
        if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
            value = {name: [item.get(name) for item in value] for name in dict.fromkeys(k for i in value for k in i)}
        is_leaf = not isinstance(value, dict) or depth >= 4
        yield f"{prefix}{key}", cell, is_leaf
        if not is_leaf:
            yield from _cells(value, f"{prefix}{key}.", depth + 1)
