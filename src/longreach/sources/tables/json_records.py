"""JSON Lines, a JSON list, or an object that holds such a list; each record with its line."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from longreach.sources import limits
from longreach.sources.limits import FileError
from longreach.sources.tables.rows import Row, Wanted


class Numeral(str):
    """A number of JSON as it was written, so that the answer 3.10 does not become 3.1."""


DECODER = json.JSONDecoder(parse_float=Numeral, parse_int=Numeral, parse_constant=lambda _: None, strict=False)
_BETWEEN = re.compile(r"(?:[\s,]|(?:#|//)[^\n]*)*+")


def json_rows(text: str, wanted: Wanted) -> Iterator[Row]:
    if wanted.whole and text.count("{") > limits.MAX_ROWS:
        values = _values(text, replace(wanted, faults=[]))
        limits.check_rows(wanted.file, sum(1 for _ in islice(values, limits.MAX_ROWS + 1)))
    for line, value in _values(text, wanted):
        if not isinstance(value, dict):
            example = f'{{"{next(iter(wanted.required))}": …}}'
            wanted.fault(FileError(f"{wanted.file}, line {line}", f"a record must be an object, such as {example}"))
        elif inner := _wrapped(value, wanted):
            if wanted.whole:
                limits.check_rows(wanted.file, len(inner))
            yield from (wanted.row(number, record, "record") for number, record in enumerate(inner, 1))
        else:
            yield wanted.row(line, value, "line")


def json_text(value: Any) -> str:
    """Write a record's value as JSON again, with its numbers as they were."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json_text(str(key))}: {json_text(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(json_text, value))}]"
    return str(value) if isinstance(value, Numeral) else json.dumps(value, ensure_ascii=False, default=str)


def _values(text: str, wanted: Wanted) -> Iterator[tuple[int, Any]]:
    """Yield the values that stand alone or in the outermost list, each after the number of its first line."""
    at, line, counted, open_list = 0, 1, 0, False
    while (at := _skip(text, at)) < len(text):
        line, counted = line + text.count("\n", counted, at), at
        if text[at] == ("]" if open_list else "["):
            at, open_list = at + 1, not open_list
            continue
        try:
            value, at = _value(text, at, line, wanted.file)
        except FileError as error:
            # Only in JSON Lines is it known where the next record starts.
            if open_list or not text.startswith(('{"', '{ "'), at):
                raise
            wanted.fault(error)
            at = text.find("\n", at) + 1 or len(text)
            continue
        yield line, value
    if open_list:
        raise FileError(wanted.file, "its list is never closed, so its end may be missing")


def _skip(text: str, at: int) -> int:
    match = _BETWEEN.match(text, at)
    return match.end() if match else at


def _value(text: str, at: int, line: int, file: str) -> tuple[Any, int]:
    try:
        return DECODER.raw_decode(text, at)
    except json.JSONDecodeError as error:
        # A record on one line that lacks its end is noticed only on the next line.
        one_line = text[at : at + 200].partition("\n")[0].strip() != "{"
        place = f"{file}, line {line if one_line else error.lineno}"
        raise FileError(place, f"it is not valid JSON ({error.msg.removesuffix(' at').lower()})") from None
    except RecursionError:
        raise FileError(f"{file}, line {line}", "its JSON is nested too deeply") from None


def _wrapped(value: dict[str, Any], wanted: Wanted) -> list[dict[str, Any]] | None:
    """The records of an object such as {"data": [...]}."""
    if wanted.is_header(value):
        return None
    lists = (v for v in value.values() if isinstance(v, list) and v and all(isinstance(item, dict) for item in v))
    return next((records for records in lists if wanted.found_in(records[0])), None)
