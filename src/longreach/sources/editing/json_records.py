"""Changing values of one record in a JSON or JSON Lines file."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import NamedTuple

from longreach.sources.editing.cells import NUMBER, Changes, Value, nested
from longreach.sources.editing.text import EncodedText, Splice
from longreach.sources.limits import FileError
from longreach.sources.tables.json_records import DECODER
from longreach.sources.tables.rows import Row

_STRING_OR_BRACE = re.compile(r'"(?:[^"\\]|\\.)*+"|\{')
_PUNCTUATION = re.compile(r"[\s,:]*")


class _JsonMember(NamedTuple):
    """A value in an object or a list. In a list it has no key."""

    key: str
    key_start: int
    start: int
    end: int


def edit_json(file: EncodedText, rows: Sequence[Row], row: Row, changes: Changes) -> bytes:
    text, start = file.text, _record_start(file, rows, row)
    members = list(_members(text, start))
    # A new member is laid out as the last one is.
    last = members[-1]
    comma = text[members[-2].end : last.key_start] if members[1:] else ", "
    colon = text[DECODER.raw_decode(text, last.key_start)[1] : last.start]
    splices = []
    for path, value in changes.items():
        if any(path == member.key or path.startswith(f"{member.key}.") for member in members):
            splices += _set(file, start, path, value)
        else:
            splices.append(Splice(last.end, last.end, f"{comma}{json.dumps(path)}{colon}{_spelt(file, value, '')}"))
    return file.spliced(splices)


def _record_start(file: EncodedText, rows: Sequence[Row], row: Row) -> int:
    """Find the object that equals the row. Records may share a line, and some of them may be equal."""
    by_line = row.unit == "line"
    earlier = takewhile(lambda other: other is not row, rows)
    twins = sum(other.record == row.record and (other.line == row.line or not by_line) for other in earlier)
    for match in _STRING_OR_BRACE.finditer(file.text, file.line_starts[row.line - 1] if by_line else 0):
        with suppress(ValueError, RecursionError):
            is_equal = match[0] == "{" and DECODER.raw_decode(file.text, match.start())[0] == row.record
            if is_equal and (twins := twins - 1) < 0:
                return match.start()
    raise FileError(row.where, "this record holds control characters; edit it in the file itself")


def _members(text: str, start: int) -> Iterator[_JsonMember]:
    def skip(at: int) -> int:
        return match.end() if (match := _PUNCTUATION.match(text, at)) else at

    at = skip(start + 1)
    while text[at] not in "]}":
        key, value_start = "", at
        if text[start] == "{":
            key, key_end = DECODER.raw_decode(text, at)
            value_start = skip(key_end)
        end = DECODER.raw_decode(text, value_start)[1]
        yield _JsonMember(key, at, value_start, end)
        at = skip(end)


def _set(file: EncodedText, start: int, path: str, value: Value) -> list[Splice]:
    """Set the value at a dotted path below the object at `start`. A list of objects takes one value for each."""
    text = file.text
    members = list(_members(text, start)) if text[start] in "[{" else []
    if text[start] == "[" and len(members) == len(values := [value] if isinstance(value, str) else value):
        return [s for item, own in zip(members, values, strict=True) for s in _set(file, item.start, path, own)]
    for member in reversed(members if text[start] == "{" else []):  # Of two equal keys, readers take the last.
        if member.key == path:
            return [Splice(member.start, member.end, _spelt(file, value, text[member.start : member.end]))]
        if path.startswith(f"{member.key}."):
            return _set(file, member.start, path.removeprefix(f"{member.key}."), value)
    raise nested(file.name, path)


def _spelt(file: EncodedText, value: Value, old: str) -> str:
    """Write a value in the type of the one that it replaces, where it fits that type."""
    if old.startswith("[") and isinstance(value, str):
        value = [value] if value else []
    if isinstance(value, str) and (
        (NUMBER.fullmatch(value) and re.match(r"[-0-9]", old)) or {value, old} <= {"true", "false"}
    ):
        return value
    return json.dumps(value, ensure_ascii=not file.encoding.startswith("utf"))
