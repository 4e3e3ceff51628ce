"""Rewrite a reply's JSON and Markdown tables as lines of "label: value", which the readers understand."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from longreach.scoring.languages import ANSWER_WORDS

# Keys that hold the answer, the most telling first.
_ANSWER_KEYS = [re.compile(key) for key in ("final .+|.+ final", f"answer|{ANSWER_WORDS}", "result|output|value")]
_VALUE_COLUMN = re.compile(
    r"value|result|answer|total|returns|wert|ergebnis|valeur|valor|値|值|結果|结果", re.IGNORECASE
)
_STEP_COLUMN = re.compile(r"step|#|no\.?|order|schritt|", re.IGNORECASE)
_TABLE = re.compile(r"^([^\n|]*\|[^\n]*)\n ?\|? ?:?-+:? ?(?:\| ?:?-+:? ?)*\|? ?\n((?:[^\n|]*\|[^\n]*(?:\n|\Z))+)", re.M)
_JSON_START = re.compile(r'(?:\[\s*)?\{\s*"')
_MOST_OBJECTS = 50


def flattened(text: str) -> str:
    text = _TABLE.sub(_table_lines, text) if "|" in text else text
    decoder = json.JSONDecoder(strict=False, parse_float=str, parse_int=str)
    pieces, at, searched = [], 0, 0
    for _ in range(_MOST_OBJECTS):
        if not (start := _JSON_START.search(text, searched)):
            break
        try:
            record, searched = decoder.raw_decode(text, start.start())
            pieces += [text[at : start.start()], "\n".join(_json_lines("", record, top=True))]
            at = searched
        except (ValueError, RecursionError):
            # The objects inside one that is cut off or broken hold steps, not the answer.
            break
    return "\n".join([*pieces, text[at:]]) if pieces else text


def _json_lines(key: str, value: Any, top: bool = False) -> Iterator[str]:
    if isinstance(value, dict):
        names = {re.sub(r"[_ ]+|(?<=[a-z])(?=[A-Z])", " ", name).lower(): name for name in value}
        answers = (names[name] for pattern in _ANSWER_KEYS for name in names if pattern.fullmatch(name))
        answer = next(answers, None) if top else None
        for name in (name for name in value if name != answer):
            yield from _json_lines(name, value[name])
        if answer is not None and value[answer] is not None:
            yield from _json_lines("Answer", value[answer], top=True)
    elif isinstance(value, list) and value and all(isinstance(row, dict) and row for row in value):
        for row in value:
            yield _row_line(list(row), [str(cell) for cell in row.values()])
    elif isinstance(value, list) and key != "Answer":
        for entry in value:
            yield from _json_lines("", entry)
    else:
        shown = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
        yield f"{key}: {shown}" if key else shown


def _table_lines(table: re.Match[str]) -> str:
    header, *rows = ([cell.strip() for cell in line.strip(" |").split("|")] for line in table[0].splitlines())
    rows = rows[1:]
    if len(rows) == 1 and sum(bool(re.search(r"\d", name)) for name in header) > 1:  # A column for each label.
        return "".join(f"{name}: {cell}\n" for name, cell in zip(header, rows[0], strict=False))
    return "".join(_row_line(header, row) + "\n" for row in rows)


def _row_line(header: Sequence[str], cells: Sequence[str]) -> str:
    """Join a row's label to its value, and leave out the working in the columns between."""
    named = [(name, cell) for name, cell in zip(header, cells, strict=False) if cell]
    if len(named) < 2:
        return ": ".join(named[0]) if named else ""
    value = next((pair for pair in reversed(named[1:]) if _VALUE_COLUMN.search(pair[0])), named[-1])
    name, label = next((pair for pair in named if not _STEP_COLUMN.fullmatch(pair[0]) and pair != value), named[0])
    return f"{name} {label}: {value[1]}" if label.isdigit() else f"{label}: {value[1]}"
