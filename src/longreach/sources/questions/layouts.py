"""Files whose rows are not one question each, turned into rows that are: SQuAD's JSON, promptfoo's, a wide sheet."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from longreach.core.errors import unknown
from longreach.languages.language import cues
from longreach.sources.limits import FileError, check_rows
from longreach.sources.questions.columns import REQUIRED, Columns, is_structured
from longreach.sources.tables import Row, read_table
from longreach.sources.tables.rows import MissingColumn, as_text, header_key, parse_cell

SQUAD, PROMPTFOO, WIDE = "in SQuAD's format", "a list of promptfoo's tests", "a sheet with a document a row"
#: The answer of a row that says that its document has none.
NOT_FOUND = "NOT FOUND"

#: promptfoo's assertions that give an answer, each with how it is read.
_ASSERTIONS = {
    **dict.fromkeys(["equals", "contains", "icontains", "starts-with", "similar", "factuality"], ""),
    **dict.fromkeys(["contains-any", "icontains-any"], "any"),
    **dict.fromkeys(["contains-all", "icontains-all"], "all"),
}
_OTHER_ASSERTION = re.compile(
    r"(?:not-|is-|llm-|model-|context-|answer-|rouge|bleu)[\w-]*|javascript|python|fn|grade|regex"
)
# Columns of a wide sheet that describe the row, and ask nothing.
_HOUSEKEEPING = re.compile(
    r"id|no|row|index|unnamed\d+|notes?|comments?|remarks?|reviewer|reviewedby|annotator|labell?er|status|url|link|split|"
)
_ANSWER_COLUMN = re.compile(r"(.*\w)\W+answers?", re.IGNORECASE)
_EVIDENCE_COLUMN = re.compile(r"(.*\w)\W+(?:quotes?|quotations?|evidence|source|clause)", re.IGNORECASE)
_YES, _NO = re.compile(rf"y|yes|true|x|✓|✔|{cues('yes')}", re.I), re.compile(rf"n|no|false|{cues('no')}", re.I)
_TICKS = {"x", "X", "✓", "✔"}


class QuestionRows(NamedTuple):
    #: Empty for a table with a question a row.
    layout: str
    rows: list[Row]
    #: Which columns of these rows hold the fields.
    columns: Columns


def read_rows(path: Path, columns: Columns, faults: list[FileError]) -> QuestionRows:
    """Read a file as rows of one question each. The faults of single rows are added to `faults`."""
    plain = Columns(own_text=columns.own_text)
    missing = FileError(path, "--columns ask=… is for a sheet with a document a row, and it has no column of documents")
    if "ask" not in columns.chosen:
        try:
            return QuestionRows("", read_table(path, *columns.headers(), faults=faults), columns)
        except MissingColumn as error:
            name = next((name for name, column in columns.chosen.items() if column == error.column), error.column)
            missing = FileError(error.name, f"{error.cause}; name the right one with --columns {name}=COLUMN")
    with suppress(MissingColumn):
        return QuestionRows(SQUAD, list(_squad(read_table(path, {"paragraphs": ()}, faults=faults), columns)), plain)
    with suppress(MissingColumn):
        return QuestionRows(PROMPTFOO, list(_promptfoo(read_table(path, {"vars": ()}, faults=faults), faults)), columns)
    if not columns.chosen.keys() & REQUIRED:
        field = "text" if columns.own_text else "document"
        header = {columns.chosen[field]: ()} if field in columns.chosen else {field: columns.fields[field]}
        with suppress(MissingColumn):
            if rows := list(_wide(read_table(path, header, faults=faults), columns, faults)):
                return QuestionRows(WIDE, rows, plain)
    raise missing


def _squad(articles: Sequence[Row], columns: Columns) -> Iterator[Row]:
    paragraphs = ((row, paragraph) for row in articles for paragraph in _objects(row.cells.get("paragraphs")))
    entries = ((row, paragraph, entry) for row, paragraph in paragraphs for entry in _objects(paragraph.get("qas")))
    for number, (row, paragraph, entry) in enumerate(entries, 1):
        check_rows(row.file, number)
        answers = list(dict.fromkeys(as_text(answer.get("text")) for answer in _objects(entry.get("answers"))))
        record = {"question": entry.get("question"), "answer": answers, "scoring": "any" if answers else "not-found"}
        record |= {"document": row.record.get("title")}
        # Beside other documents, the paragraph only shows where the evidence is.
        record |= {"text" if columns.own_text else "quote": [paragraph.get("context")]}
        yield Row(row.file, number, {}, record, "question")


def _objects(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _promptfoo(tests: Sequence[Row], faults: list[FileError]) -> Iterator[Row]:
    for row in tests:
        variables, assertions = row.cells.get("vars"), _objects(row.record.get("assert"))
        record = dict(variables) if isinstance(variables, dict) else {}
        if usable := [each for each in assertions if str(each.get("type")) in _ASSERTIONS]:
            values = [each.get("value") for each in usable]
            answers = [item for value in values for item in (value if isinstance(value, list) else [value])]
            scoring = "all" if usable[1:] else _ASSERTIONS[usable[0]["type"]]
            record |= {"answer": answers if answers[1:] else answers[0] if answers else "", "scoring": scoring}
        elif assertions and "answer" not in Columns().locate(record):
            faults.append(row.error(_no_answer(str(assertions[0].get("type")))))
            continue
        yield replace(row, record=record, unit="test" if row.unit == "record" else row.unit)


def read_assertion(cell: str, row: Row) -> tuple[tuple[str, ...], str]:
    """Return the answers in a cell of promptfoo's column `__expected`, and how they are read."""
    kind, colon, value = (part.strip() for part in cell.partition(":"))
    kind = re.sub(r"\([\d.]+\)\Z", "", kind)
    if _OTHER_ASSERTION.fullmatch(kind):
        raise row.error(_no_answer(kind))
    if not colon or kind not in _ASSERTIONS:
        kind, value = "equals", cell
    values = value.split(",") if _ASSERTIONS[kind] else [value]
    return tuple(filter(None, map(as_text, values))), _ASSERTIONS[kind]


def _no_answer(assertion: str) -> str:
    return f"its assertion {assertion[:30]!r} gives no answer; add one such as `equals` or `factuality`"


def _wide(rows: Sequence[Row], columns: Columns, faults: list[FileError]) -> Iterator[Row]:
    """Yield a row for each cell that answers its column's header; none where the sheet is not of that kind."""
    headers = dict.fromkeys(header for row in rows for header in row.record)
    paths = columns.locate(headers)
    fields: dict[str, str] = {name: paths[name] for name in ("text", "document", "tags", "review") if name in paths}
    others = [header for header in headers if header not in fields.values()]
    asked = _asked_columns([header for header in others if not _HOUSEKEEPING.fullmatch(header_key(header))])
    if named := columns.chosen.get("ask"):
        by_key = {header_key(name): title for title, pair in asked.items() for name in (title, pair[0])}
        for name in (name for name in named.split("|") if header_key(name) not in by_key):
            raise unknown("column to ask", name, asked)
        asked = {title: asked[title] for title in (by_key[header_key(name)] for name in named.split("|"))}
    elif paths.keys() & REQUIRED or any(_holds_questions(rows, header) for header in others):
        return  # It has a question a row, under headers that are not known.
    check_rows(rows[0].file, len(rows) * len(asked))
    places = {header: place for place, header in enumerate(headers, 1)}
    for title, (header, evidence) in asked.items():
        cells = [_cell(row.record.get(header)) for row in rows]
        if not (filled := [cell for cell in cells if cell]):
            continue
        is_yes_no = all(isinstance(cell, str) and (_YES.fullmatch(cell) or _NO.fullmatch(cell)) for cell in filled)
        has_ticks = is_yes_no and set(filled) <= _TICKS
        for row, cell in zip(rows, cells, strict=True):
            own = {name: row.record.get(path) for name, path in fields.items()}
            own |= {"question": title, "quote": row.record.get(evidence), "answer": cell}
            own |= {"tags": [re.sub(r"\s*[,;|]\s*", " ", title), *replace(row, cells=own).several("tags")]}
            made = Row(row.file, row.line, {}, own, f"column {places[header]} of {row.unit}")
            if is_yes_no and (cell or has_ticks):
                yield replace(made, record=own | {"answer": "Yes" if _YES.fullmatch(cell) else "No"})
            elif cell:
                yield made
            elif is_yes_no or _cell(own["quote"]):
                why = "the column has Yes and No" if is_yes_no else "it has a quotation"
                faults.append(made.error(f"{title!r} has no answer, though {why}; fill it in"))
            else:
                yield replace(made, record=own | {"scoring": "not-found"})


def _asked_columns(headers: Sequence[str]) -> Mapping[str, tuple[str, str]]:
    """By question, the header of its answers and that of its quotations, as in `Term-Answer` beside `Term`."""
    by_key, asked = {header_key(header): header for header in headers}, {h: (h, "") for h in headers}
    for header in headers:
        if (match := _ANSWER_COLUMN.fullmatch(header)) and (title := by_key.get(header_key(match[1]))):
            asked[title] = (header, title)
            asked.pop(header, None)
        elif (match := _EVIDENCE_COLUMN.fullmatch(header)) and (title := by_key.get(header_key(match[1]))) in asked:
            asked[title or ""] = (title or "", header)
            asked.pop(header, None)
    return asked


def _cell(value: Any) -> Any:
    """A cell's text or values; empty where it has none."""
    parsed = parse_cell(value)
    return (value if is_structured(value) else parsed) or "" if isinstance(parsed, list | dict) else as_text(value)


def _holds_questions(rows: Sequence[Row], header: str) -> bool:
    return 2 * sum(str(row.record.get(header)).rstrip().endswith(("?", "？", "؟")) for row in rows) > len(rows)
