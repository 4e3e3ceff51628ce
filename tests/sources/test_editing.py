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
from openpyxl.styles import Font
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.table import Table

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


@pytest.mark.parametrize(
    ("cell", "decision", "note"),
    [
        ("Rejected - duplicate", "rejected", "duplicate"),
        ("REJECT: too easy", "rejected", "too easy"),
        ("rejected (same as 4)", "rejected", "same as 4"),
        ("Rejected—unclear", "rejected", "unclear"),
        ("rejected duplicate", "rejected", "duplicate"),
        ("Rejected because it is vague", "rejected", "because it is vague"),
        ("Too easy, rejected.", "rejected", "Too easy"),
        ("Drop", "rejected", ""),
        ("Approved by Ann", "accepted", "by Ann"),
        ("Accepted 2024-03-01", "accepted", "2024-03-01"),
        ("accepted; Bo rejected it, rejected", "accepted", "Bo rejected it, rejected"),
        ("OK", "accepted", ""),
        *(
            (cell, "", cell)
            for cell in ["not rejected", "reject?", "Accept / reject", "Accepted answer is out of date"]
        ),
        *((cell, "", cell) for cell in ["Remove the second answer", "rejection rate", "OK but vague", "no"]),
    ],
)
def test_decisions_are_read_as_people_write_them_and_undo_keeps_their_spelling(tmp_path, cell, decision, note):
    (path := tmp_path / "q.csv").write_text(text := f'question,answer,review\nQ?,1,"{cell}"\n')
    questions = EditableSet(path)
    [entry] = questions.entries().values()
    assert (entry.decision, entry.note) == (decision, note)
    other = "accepted" if decision == "rejected" else "rejected"
    changed = questions.save(entry, other, note, {})
    assert (changed.decision, changed.note) == (other, note)
    questions.save(changed, decision, note, {})
    assert path.read_text() == text


@given(st.data())
def test_a_row_keeps_its_id_when_others_are_sorted_removed_and_reworded(tmp_path_factory, data):
    def ids(rows):
        path.write_text("question,answer,document\n" + "".join(f"{text},{n},{n % 2}.txt\n" for n, text in rows))
        return {entry.fields["answer"]: entry.id for entry in EditableSet(path).entries().values()}

    path = tmp_path_factory.mktemp("set") / "q.csv"
    rows = list(enumerate(data.draw(st.lists(st.sampled_from(["Who?", "When?", "Why?"]), min_size=2, max_size=6))))
    before = ids(rows)
    kept = data.draw(st.permutations(rows))[data.draw(st.integers(0, 1)) :]
    after = ids([(n, data.draw(st.sampled_from([text, f"Reworded {n}?"]))) for n, text in kept] + [(99, "New?")])
    assert after.pop(("99",)) not in before.values()
    assert after.items() <= before.items()


def workbook_with(path, *, table=None, filtered=None, named=None, **cells):
    workbook = openpyxl.Workbook()
    sheet = workbook.active
    sheet.title = "Ann's set"
    for row in (["id", "question", "answer"], [1, "Who?", "Ann"], [2, "When?", "May"]):
        sheet.append(row)
    for place, value in cells.items():
        sheet[place] = value
    if table:
        sheet.add_table(Table(displayName="Set", ref=table))
    sheet.auto_filter.ref = filtered
    for name, area in (named or {}).items():
        workbook.defined_names[name] = DefinedName(name, attr_text=f"'Ann''s set'!{area}")
    workbook.save(path)
    return path


@pytest.mark.parametrize("cells", [{}, {"G1": "A remark", "F3": "=1+1"}, {"D1": "review"}])
def test_the_review_column_joins_a_workbooks_table_or_filter(tmp_path, cells):
    edit(path := workbook_with(tmp_path / "table.xlsx", table="A1:C3", **cells), 1)
    edit(path, 0, "rejected")
    sheet = openpyxl.load_workbook(path).active
    [table] = sheet.tables.values()
    assert (table.ref, table.autoFilter.ref) == ("A1:D3", "A1:D3")
    assert [(c.id, c.name) for c in table.tableColumns] == list(enumerate(["id", "question", "answer", "review"], 1))
    assert [cell.value for cell in sheet["D"]] == ["review", "rejected", "accepted"]

    edit(path := workbook_with(tmp_path / "filter.xlsx", filtered="A1:C3", **cells))
    assert openpyxl.load_workbook(path).active.auto_filter.ref == "A1:D3"
    with zipfile.ZipFile(path) as archive:
        assert "!$A$1:$D$3<" in archive.read("xl/workbook.xml").decode()


def test_only_the_named_ranges_that_hold_the_set_are_widened(tmp_path):
    named = {"whole": "$A$1:$C$3", "rows": "$A$2:$C$3", "columns": "$A:$C", "answers": "$C$2:$C$3", "far": "$A$8:$C$9"}
    edit(path := workbook_with(tmp_path / "q.xlsx", named=named, H9="A remark"))
    workbook = openpyxl.load_workbook(path)
    found = {name: area.attr_text.partition("!")[2] for name, area in workbook.defined_names.items()}
    assert found == named | {"whole": "$A$1:$D$3", "rows": "$A$2:$D$3", "columns": "$A:$D"}
    assert workbook.active["D2"].value == "accepted"


def test_a_table_that_cannot_be_widened_is_left_as_it_is(tmp_path):
    before = (path := workbook_with(tmp_path / "q.xlsx", table="A1:C3", D2="A remark")).read_bytes()
    with pytest.raises(InputError, match="add a column 'review' to that table"):
        edit(path)
    assert path.read_bytes() == before


def test_a_decision_that_would_not_read_back_is_refused(tmp_path):
    workbook = openpyxl.load_workbook(path := workbook_with(tmp_path / "q.xlsx", D1="review", D2="TODO"))
    workbook.active["D2"].font = Font(strike=True)
    workbook.save(path)
    with pytest.raises(InputError, match="not struck out"):
        edit(path)
