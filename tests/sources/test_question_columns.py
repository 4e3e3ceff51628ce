"""Question sets as other tools and people write them."""

import json

import pytest

from longreach.core.errors import InputError
from longreach.sources.documents import load_documents
from longreach.sources.questions.names import FileNames
from longreach.sources.questions.quote_search import LooseText
from longreach.sources.questions.sets import read_question_set


def read(tmp_path, rows, columns=None):
    (tmp_path / "q.jsonl").write_text("".join(f"{r if isinstance(r, str) else json.dumps(r)}\n" for r in rows))
    return read_question_set(tmp_path / "q.jsonl", columns)


@pytest.mark.parametrize(
    "row",
    [
        {
            "question": "Q?",
            "answer": "A",
            "doc_name": "d",
            "evidence": [{"evidence_text": "t", "evidence_page_num": 3}],
        },
        {"user_input": "Q?", "reference": "A", "reference_contexts": ["t"], "metadata": {"source": "d", "page": 3}},
        {"Query": "Q?", "Ground Truth": "A", "Source Docs": "d", "Excerpt": "t", "Page No.": "p. 3"},
        {"input": "Q?", "expected_output": "A", "context": ["t"], "source_file": "d", "page_number": 3.0},
        {"question": "Q?", "answers": {"text": ["A"], "answer_start": [7]}, "file": "d", "context": "t", "page": 3},
    ],
)
def test_the_usual_columns_need_no_flag(tmp_path, row):
    [question] = read(tmp_path, [row]).questions
    assert (question.text, question.answers, question.documents) == ("Q?", ("A",), ("d",))
    assert (question.quotes, question.pages) == (("t",), (3,))


def test_other_columns_are_named_also_where_they_are_nested(tmp_path):
    row = {"Frage": "Q?", "gt": {"short": "A"}, "answer": "a model's", "proof": [{"in": "d"}, {"in": "e"}]}
    [question] = read(tmp_path, [row], "question=Frage,answer=gt.short,document=proof.in").questions
    assert (question.text, question.answers, question.documents) == ("Q?", ("A",), ("d", "e"))


@pytest.mark.parametrize(
    ("columns", "said"),
    [
        (None, "--columns question=COLUMN"),
        ("question=Frage,document=nowhere", "nowhere"),
        ("question=Frage,document=meta.nowhere", "meta.file"),
        ("questoin=Frage", "question"),
        ("Frage", "FIELD=COLUMN"),
    ],
)
def test_a_missing_column_is_named_with_the_way_out(tmp_path, columns, said):
    with pytest.raises(InputError, match=said):
        read(tmp_path, [{"Frage": "Q?", "answer": "A", "meta": {"file": "d"}}], columns)


def test_a_faulty_row_is_set_aside_and_the_rest_go_on(tmp_path):
    long = "Revenue | 4\nCosts | 3\n" + "It rose, because of many things. " * 100
    rows = [{"question": "1?", "answer": long}, {"question": "2?", "answer": None}, '{"question": "3?", ', "[4]"]
    found = read(tmp_path, [*rows, {"question": "5?", "answer": 0}])
    assert [(q.text, q.answers) for q in found.questions] == [("1?", (long.strip(),)), ("5?", ("0",))]
    assert sorted(where[-6:] for where, _ in found.set_aside) == ["line 2", "line 3", "line 4"]


@pytest.fixture(scope="module")
def names(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs")
    paths = ["2022 Q3 AAPL.txt", "2023 Q1 AAPL.txt", "3M_2018_10K.md", "a/notes.txt", "b/notes.txt", "Café v1.2.txt"]
    for number, path in enumerate(paths):
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_text(f"Report number {number} is about {path}.")
    (folder / "broken.pdf").write_bytes(b"%PDF-1.4 no more")
    return FileNames(load_documents(str(folder)))


@pytest.mark.parametrize(
    ("name", "paths"),
    [
        ("3M_2018_10K", ["3M_2018_10K.md"]),
        ("3m 2018 10k.pdf", ["3M_2018_10K.md"]),
        ("C:\\Users\\me\\docs\\a\\notes.txt", ["a/notes.txt"]),
        ("https://example.org/filings/2022%20Q3%20AAPL.txt?download=1", ["2022 Q3 AAPL.txt"]),
        ("*AAPL*", ["2022 Q3 AAPL.txt", "2023 Q1 AAPL.txt"]),
        ("*2023 Q1 aapl*", ["2023 Q1 AAPL.txt"]),
        ("Cafe\u0301 v1.2", ["Café v1.2.txt"]),
    ],
)
def test_a_document_is_found_as_people_name_it(names, name, paths):
    assert list(names.match(name)) == paths


@pytest.mark.parametrize(
    ("name", "said"),
    [("notes", "could be a/notes.txt or b/notes.txt"), ("3M_2019_10K", "no document"), ("broken", "could not be read")],
)
def test_a_document_is_never_guessed(names, name, said):
    with pytest.raises(InputError, match=said):
        names.match(name)


REPORT = """Our long-term plan is unchanged.

Item | 2022 | 2021
Net sales | $1,577 | $1,373
Cost of goods sold | (912) | (850)
Depreciation and amortization | 41.5 | 39.0

The board thanks all staff."""


@pytest.mark.parametrize(
    ("quote", "start", "end"),
    [
        ("OUR LONG-\nTERM planis un changed", "Our", "unchanged"),
        ("Net sales\n$\n1,577\n$\n1,373\nCost of goods sold", "Net", "sold"),
        ("Net sales Cost of goods sold Depre-\nciation and amortization 1577 912 41.5", "Net", "41.5"),
    ],
)
def test_a_quotation_from_another_reader_is_found(quote, start, end):
    text = LooseText(REPORT)
    [(first, last)] = text.find(quote, exact=True) or text.find(quote, exact=False)
    assert REPORT[first:last].startswith(start) and REPORT[first:last].endswith(end)


@pytest.mark.parametrize(
    "quote", ["Net sales 1,200 1,100 Cost of goods sold 700 650 Depreciation and amortization 30.1 29.0", "sales 577"]
)
def test_the_same_table_with_other_figures_is_not_the_quotation(quote):
    assert not LooseText(REPORT).find(quote, exact=True) + LooseText(REPORT).find(quote, exact=False)


@pytest.mark.parametrize(
    ("cell", "pages"),
    [("pp. 3-5", (3, 4, 5)), ("3, 7", (3, 7)), ([2, 9], (2, 9)), ("1.2E+01", (12,)), ("#DIV/0!", ()), ("n/a", ())],
)
def test_pages_are_read_as_people_and_spreadsheets_write_them(tmp_path, cell, pages):
    assert read(tmp_path, [{"question": "Q?", "answer": "A", "page": cell}]).questions[0].pages == pages
