"""A decision or an edit changes its own cells of a question set, and nothing else in the file."""

import csv
import io
import json
import zipfile
from datetime import datetime

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.comments import Comment

from longreach.core.errors import InputError
from longreach.sources.editing.questions import EditableSet

ODD_HEADERS = ["", "comment", "comment", "Order", "source", "Doc", "id", "delta %", "a.b", "备注", " padded "]
ODD_TEXTS = [
    "",
    "007",
    "-3.5%",
    "+44 20",
    "=A1",
    "1e3",
    " x ",
    'say "hi"',
    "a,b;c",
    "two\nlines",
    "é漢",
    "[1, 2]",
    "#1",
]
ODD_VALUES = [1, 1.50, 10**20, None, True, [], {"question": "inner", "review": 1}, "{", "\\", *ODD_TEXTS]
NOTES = ["", "TODO", "ask about the date", "accepted", "Reject", "rejected; too easy"]


@st.composite
def tables(draw, values):
    """A header, its rows, and the decisions to make as (row, word). Two rows may be equal."""
    extra = draw(st.permutations(ODD_HEADERS))[: draw(st.integers(0, 6))]
    review = draw(st.sampled_from([[], ["Review"]]))
    headers = draw(st.permutations(["Query", "Ground truth", *review, *extra]))
    own = {"Query": ["Who?", "When, then?"], "Ground truth": ["Ann|Bo", "-3.5%"], "Review": NOTES}
    own |= {"Doc": ["a.txt"], "source": ["Anna"], "Order": ["PO-1", "007"]}
    row = st.tuples(*(st.sampled_from(own.get(header, values)) for header in headers)).map(list)
    rows = draw(st.lists(row, min_size=1, max_size=4))
    if not headers[-1]:  # Cells past the last named column would count as shifted.
        headers, rows = [*headers, "last"], [[*row, "x"] for row in rows]
    decision = st.tuples(st.integers(0, len(rows) - 1), st.sampled_from(["accepted", "rejected"]))
    return headers, rows, draw(st.lists(decision, min_size=1, max_size=3))


def decided(path, headers, rows, decisions):
    """Make the decisions, and return the table that should result."""
    if "Review" not in headers:
        headers, rows = [*headers, "review"], [[*row, ""] for row in rows]
    column, questions = [header.lower() for header in headers].index("review"), EditableSet(path)
    rows = [list(row) for row in rows]
    for place, word in decisions:
        entry = list(questions.entries().values())[place]
        assert questions.save(entry, word, entry.note, entry.fields).decision == word
        if entry.decision != word:
            rows[place][column] = f"{word}; {entry.note}" if entry.note else word
    return [headers, *rows]


def edit(path, place=0, word="accepted", columns=None, **fields):
    questions = EditableSet(path, columns)
    entry = list(questions.entries().values())[place]
    return questions.save(entry, word, entry.note, fields)


@given(
    tables(ODD_TEXTS),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["", "Questions for March\n\n"]),
)
def test_deciding_rows_of_a_csv_changes_no_other_byte(
    tmp_path_factory, table, separator, end, encoding, quoting, title
):
    def spelt(rows):
        out = io.StringIO()
        csv.writer(out, delimiter=separator, lineterminator=end, quoting=quoting).writerows(rows)
        return (title + out.getvalue()).encode(encoding)

    headers, rows, _ = table
    path = tmp_path_factory.mktemp("set") / "q.csv"
    path.write_bytes(spelt([headers, *rows]))
    expected = decided(path, *table)
    assert path.read_bytes() == spelt(expected)


@given(tables(ODD_VALUES), st.sampled_from(["lines", "compact", "list", "indented", "wrapped"]), st.booleans())
def test_deciding_rows_of_json_changes_no_other_byte(tmp_path_factory, table, layout, escaped):
    def spelt(headers, *rows):
        records = [{k: v for k, v in zip(headers, row, strict=True) if (k, v) != ("review", "")} for row in rows]
        style = {"ensure_ascii": escaped, "separators": (",", ":") if layout == "compact" else None}
        if layout in ("lines", "compact"):
            return "".join(json.dumps(record, **style) + "\r\n" for record in records).encode()
        whole = {"version": 1.0, "data": records} if layout == "wrapped" else records
        return json.dumps(whole, indent=2 if layout == "indented" else None, **style).encode()

    headers, rows, _ = table
    path = tmp_path_factory.mktemp("set") / "q.jsonl"
    path.write_bytes(spelt(headers, *rows))
    expected = decided(path, *table)
    assert path.read_bytes() == spelt(*expected)


@settings(max_examples=15)
@given(tables([7, 0.0575, datetime(2024, 3, 1), True, *ODD_TEXTS]))
def test_deciding_rows_of_a_workbook_changes_no_other_cell_or_part(tmp_path_factory, table):
    def cells(path):
        sheet = openpyxl.load_workbook(path)["Set"]
        every = (cell for row in sheet.iter_rows() for cell in row if cell.value is not None)
        return {cell.coordinate: (cell.value, cell.data_type, cell.number_format) for cell in every}

    def parts(path):
        with zipfile.ZipFile(path) as archive:
            return {name: archive.read(name) for name in archive.namelist() if name != "xl/worksheets/sheet2.xml"}

    def saved(path, rows):
        workbook = openpyxl.Workbook()
        workbook.active.append(["About", "=1+1"])
        sheet = workbook.create_sheet("Set")
        for row in [["Questions for March"], [], *rows]:
            sheet.append([None if value == "" else value for value in row])
        sheet["A1"].comment = Comment("Keep this", "Ann")
        workbook.save(path)
        return path

    headers, rows, _ = table
    folder = tmp_path_factory.mktemp("set")
    before = parts(path := saved(folder / "q.xlsx", [headers, *rows]))
    expected = saved(folder / "expected.xlsx", decided(path, *table))
    assert cells(path) == cells(expected)
    assert parts(path) == before
    assert openpyxl.load_workbook(path)["Set"]["A1"].comment.text == "Keep this"


def test_a_legacy_encoding_is_kept_and_a_character_that_it_lacks_is_refused(tmp_path):
    text = "question;answer;review\r\nСколько дней длится срок уведомления по договору аренды?;девяносто дней;{}\r\n"
    (path := tmp_path / "q.csv").write_bytes(text.format("").encode("cp1251"))
    edit(path)
    with pytest.raises(InputError, match="save it as UTF-8"):
        edit(path, answer=("九十",))
    assert path.read_bytes() == text.format("accepted").encode("cp1251")


def test_a_new_column_leaves_comments_and_repeated_headers_as_they_read(tmp_path):
    (path := tmp_path / "q.csv").write_text("question,answer\nA?,1\n# a remark\nquestion,answer\nC?,3")
    edit(path, 1, "rejected")
    assert path.read_text() == "question,answer,review\nA?,1,\n# a remark\nquestion,answer,review\nC?,3,rejected"


def test_a_new_column_never_turns_a_shifted_row_into_a_question(tmp_path):
    (path := tmp_path / "q.csv").write_text(text := "question,answer\nA?,1\nB?,1,500\n")
    with pytest.raises(InputError, match="line 3: it has more cells"):
        edit(path)
    assert path.read_text() == text


def test_an_edit_keeps_the_types_and_the_nesting_of_json(tmp_path):
    line = '{"id": 1, "q": "How many?", "a": %s, "doc": ["%s"], "evidence": [{"text": "%s", "page": 3.0}]%s}\n'
    (path := tmp_path / "q.jsonl").write_text(line % (42, "a.txt", "old", "") + '{"broken\n')
    edit(path, answer=("43",), document=("b.txt",), quote=("new",))
    assert path.read_text() == line % (43, "b.txt", "new", ', "review": "accepted"') + '{"broken\n'
    with pytest.raises(InputError, match="edit it in the file itself"):
        edit(path, quote=("one", "two"))


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".xlsx"])
@pytest.mark.parametrize("answers", [("=1+1",), ("a|b",), ("a", "b"), ("[1]",), ("-3.5%", 'x, "y"\nz'), ("007",)])
def test_edited_values_read_back_and_are_no_formulas(tmp_path, suffix, answers):
    path = tmp_path / f"q{suffix}"
    path.write_text('{"question": "Q?", "answer": 1}' if suffix == ".jsonl" else "question,answer\nQ?,1\n")
    if suffix == ".xlsx":
        workbook = openpyxl.Workbook()
        for row in (["question", "answer"], ["Q?", 1]):
            workbook.active.append(row)
        workbook.save(path)
    fields = {"answer": answers, "quote": answers, "tags": ("x", "y")}
    assert edit(path, **fields).fields == {"question": ("Q?",), "document": (), **fields}
    if suffix == ".xlsx":
        assert {cell.data_type for cell in openpyxl.load_workbook(path).active[2]} == {"s"}
    elif suffix == ".csv":
        assert not any(cell.startswith(("=", "-")) for cell in list(csv.reader(io.StringIO(path.read_text())))[1])


def test_decisions_go_to_the_column_that_the_user_names(tmp_path):
    (path := tmp_path / "q.csv").write_text("asked,answer,review,status\nQ?,1,Great toaster,\n")
    edit(path, columns="question=asked,review=status")
    assert path.read_text() == "asked,answer,review,status\nQ?,1,Great toaster,accepted\n"
