import gzip
import json
from datetime import datetime

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from longreach.core.errors import InputError
from longreach.sources import limits
from longreach.sources.tables import read_table

COLUMNS = {"question": (), "answer": ("answers", "gold")}
ROWS = [("Who signed, and when?", "José"), ('What is "net"?', "1200")]
RECORDS = [{"question": ROWS[0][0], "answer": "José"}, {"Question": ROWS[1][0], "ANSWER": 1200}]
CSV = 'question,answer\n"Who signed, and when?",José\n"What is ""net""?",1200\n'
JSONL = "".join(json.dumps(record) + "\n" for record in RECORDS)

SAVED = {
    "plain.csv": CSV,
    "excel.csv": ("\ufeff" + CSV.replace("\n", "\r\n")).encode(),
    "windows.csv": CSV.encode("cp1252"),
    "unicode.txt": 'Question\tAnswer\nWho signed, and when?\tJosé\nWhat is "net"?\t1200\n'.encode("utf-16"),
    "european.csv": 'sep=;\nQUESTION;Gold\nWho signed, and when?;José\n"What is ""net""?";="1200"\n',
    "titled.csv": f"Questions, second draft\nby Ann;May\n,,\n{CSV},\n\n# end\n",
    "typed.csv": 'question , answer\n "Who signed, and when?" , José\nWhat is "net"?, 1200\n',
    "bars.txt": '| question | answer |\n|---|---|\n| Who signed, and when? | José |\n| What is "net"? | 1200 |\n',
    "joined.csv": CSV.replace("José\n", "José\nquestion,answer\n"),
    "indexed.csv": ',question,answer,\n0,"Who signed, and when?",José,\n1,"What is ""net""?",1200,\n',
    "pasted.csv": f"```csv\n{CSV}```\n",
    "packed.csv.gz": gzip.compress(CSV.encode()),
    "plain.jsonl": JSONL,
    "gaps.jsonl": "\n// notes\n" + JSONL.replace("\n", ",\n\n"),
    "list.json": json.dumps(RECORDS, indent=2).encode("utf-16"),
    "wrapped.json": json.dumps({"version": 1, "data": RECORDS}),
    "misnamed.csv": JSONL,
}


def read(folder, name, content):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(folder / name, COLUMNS, {"tags": ()})


def values(rows):
    return [(row["question"], row["answer"]) for row in rows]


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, name):
    assert values(read(tmp_path, name, SAVED[name])) == ROWS


def test_a_workbook_gives_cells_as_it_shows_them(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Data")
    answers = [1200.0, 0.1 + 0.2, 0.15, 7, datetime(2024, 3, 1)]
    for row in (["Title"], [], [None, "Question", "Answer"], *([None, "q", answer, "a note"] for answer in answers)):
        sheet.append(row)
    sheet["C6"].number_format, sheet["C7"].number_format = "0%", "000"
    book.save(tmp_path / "book.xlsx")
    rows = read_table(tmp_path / "book.xlsx", COLUMNS)
    assert [row["answer"] for row in rows] == ["1200", "0.3", "15%", "007", "2024-03-01"]
    assert rows[0].where.endswith("book.xlsx, row 4")


def test_parquet(tmp_path):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    parquet.write_table(arrow.table({"Question": ["q", "r"], "answers": [[1.0, 2.5], [3.0]]}), tmp_path / "t.parquet")
    assert [row.several("answer") for row in read_table(tmp_path / "t.parquet", COLUMNS)] == [("1", "2.5"), ("3",)]


def test_rows_carry_the_line_on_which_they_start(tmp_path):
    rows = read(tmp_path, "a.csv", 'title\nquestion,answer\n\n"two\nlines",a\nq,b\n')
    assert [(row.line, row["question"]) for row in rows] == [(4, "two\nlines"), (6, "q")]
    assert [row.line for row in read(tmp_path, "a.json", json.dumps(RECORDS, indent=1))] == [2, 6]


def test_answers_keep_their_spelling(tmp_path):
    lines = ['{"question": "q", "answer": %s}' % answer for answer in ("3.10", "0", "false", '["a", 2]')]  # noqa: UP031
    rows = read(tmp_path, "a.jsonl", "\n".join(lines))
    assert [row.several("answer") for row in rows] == [("3.10",), ("0",), ("false",), ("a", "2")]
    rows = read(tmp_path, "a.csv", 'question,answer,tags\nq,"[""a"", 2]",x; y\nq,\'=1+1\nq,007\n')
    assert [row.several("answer") for row in rows] == [("a", "2"), ("=1+1",), ("007",)]
    assert [row.several("tags", ";") for row in rows] == [("x", "y"), (), ()]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "a.csv: it is empty"),
        ("a.csv", "question,answer\n", "a.csv: it has no rows"),
        ("a.csv", "Title\nquestion;anser\nq;a\n", "line 2: there is no column 'answer'.*rename 'anser'"),
        ("a.csv", "question,answer,Answer\nq,a,b\n", "line 1: two columns are named 'answer'"),
        ("a.csv", "question,answer\nq,a\nq\n", "line 3: 'answer' has no value"),
        ("a.csv", "question,answer\nWho, then?,a\n", "line 2: it has more cells than the header"),
        ("a.csv", 'question,answer\nq,a\n"q,a\nq,a\n', "line 3: a quotation mark opens and is never closed"),
        ("a.jsonl", JSONL + '{"question": "q", "answer": "a"\n' + JSONL, "line 3: it is not valid JSON"),
        ("a.jsonl", JSONL + '{"question": "q"}', "line 3: 'answer' has no value"),
        ("a.jsonl", JSONL + '"text"', "line 3: a record must be an object"),
        ("a.json", json.dumps(RECORDS)[:-1], "its list is never closed"),
        ("a.json", '{"a":' * 100_000, "nested too deeply"),
        ("a.xls", b"\xd0\xcf\x11\xe0" + bytes(99), "save it as .xlsx"),
        ("a.xlsx", b"PK\x03\x04" + bytes(99), "damaged, or is not an Excel workbook"),
    ],
    ids=range(14),
)
def test_a_fault_names_the_file_the_row_and_the_cause(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message) as raised:
        read(tmp_path, name, content)
    assert name in str(raised.value)
    assert "\n" not in str(raised.value)


def test_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 1)
    with pytest.raises(InputError, match="limit of 1 rows"):
        read(tmp_path, "a.csv", CSV)
    monkeypatch.setattr(limits, "MAX_FILE", 1_000_000)
    with pytest.raises(InputError, match="limit of 1 MB"):
        read(tmp_path, "a.csv.gz", gzip.compress(b"a" * 3_000_000))


def many_rows(path, count):
    """Write a table whose first row has no answer, which is noticed only if the rows are read."""
    records = [{"question": f"Line\n{number}?", "answer": "a" if number else ""} for number in range(count)]
    frame = pytest.importorskip("pandas").DataFrame(records)
    writers = {
        "a.csv": lambda: frame.to_csv(path, index=False),
        "a.tsv.gz": lambda: frame.to_csv(path, index=False, sep="\t"),
        "a.jsonl": lambda: frame.to_json(path, orient="records", lines=True),
        "list.json": lambda: frame.to_json(path, orient="records"),
        "wrapped.json": lambda: path.write_text(json.dumps({"data": records})),
        "a.xlsx": lambda: frame.to_excel(path, index=False),
        "a.parquet": lambda: frame.to_parquet(path),
    }
    writers[path.name]()
    return path


@pytest.mark.parametrize("name", ["a.csv", "a.tsv.gz", "a.jsonl", "list.json", "wrapped.json", "a.xlsx", "a.parquet"])
def test_too_many_rows_are_refused_before_any_is_read(tmp_path, monkeypatch, name):
    monkeypatch.setattr(limits, "MAX_ROWS", 100)
    with pytest.raises(InputError, match="limit of 100 rows"):
        read_table(many_rows(tmp_path / name, 101), COLUMNS)
    assert len(read_table(many_rows(tmp_path / name, 100), COLUMNS, faults=[])) == 100


PIECES = st.sampled_from(["question", "answer", '"question":', '"answer":', *'{}[],;\t\n"#| 1a'])


@settings(max_examples=300)
@given(start=st.sampled_from(["", "question,answer\n", JSONL]), pieces=st.lists(PIECES, max_size=20))
def test_any_text_gives_rows_or_a_message(tmp_path_factory, start, pieces):
    try:
        rows = values(read(tmp_path_factory.getbasetemp(), "fuzz.txt", start + "".join(pieces)))
    except InputError as error:
        assert "fuzz.txt" in str(error)
    else:
        assert rows
