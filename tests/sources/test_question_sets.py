import pytest
from hypothesis import given
from hypothesis import strategies as st

from longreach.core.errors import InputError
from longreach.sources.questions.question import Question
from longreach.sources.questions.quotes import find_quote
from longreach.sources.questions.sets import read_questions, write_questions


def test_a_spreadsheet_reads_as_people_fill_it_in(tmp_path):
    text = 'Question;Answers;File;Tags;Owner\r\nWer zahlt?;Müller | Herr Müller;a\\b.pdf;"fees, 2024";Ann\r\n'
    (tmp_path / "q.csv").write_bytes(text.encode("utf-16"))
    [question] = read_questions(tmp_path / "q.csv")
    assert question == Question("Wer zahlt?", ("Müller", "Herr Müller"), ("a\\b.pdf",), tags=("fees", "2024"))
    assert question.others == {"Owner": "Ann"}


@pytest.mark.parametrize("name", ["q.csv", "q.jsonl"])
def test_a_set_is_saved_without_loss(tmp_path, name):
    questions = [
        Question('=1+1, "or" so?', ("a | b",), ("x.txt",), ("[1] says so",), ("t", "u"), "accepted", 0),
        Question("何?", ("-3", "@home"), ("x.txt", "y.txt"), ("one\ntwo", "three"), others={"source": "me"}),
    ]
    write_questions(tmp_path / name, questions)
    assert read_questions(tmp_path / name) == questions
    assert read_questions(tmp_path / name)[1].others == {"source": "me"}
    assert ("'=1+1" in (tmp_path / name).read_text("utf-8")) == (name == "q.csv")


def test_an_empty_list_of_answers_is_refused(tmp_path):
    (tmp_path / "q.jsonl").write_text('{"question": "Who?", "answer": [], "document": "a"}')
    with pytest.raises(InputError, match=r"line 1.*'answer' has no value"):
        read_questions(tmp_path / "q.jsonl")


@pytest.mark.parametrize(
    ("quote", "found"),
    [
        ("the firm's fee is 1.5", "The ﬁrm’s fee\nis 1.5"),
        ("The firm … percent", "The ﬁrm’s fee\nis 1.5 percent"),
        ("在北京", "在北京"),
        ("fee is 15", None),
        ("percent ... fee", None),
        ("perc", None),
        ("...", None),
    ],
)
def test_a_quotation_is_found_by_its_words(quote, found):
    text = "Straße ﷺ. The ﬁrm’s fee\nis 1.5 percent. 他住在北京市。"
    span = find_quote(quote, text)
    assert (span and text[span[0] : span[1]]) == found


@given(st.text(), st.text())
def test_a_quotation_is_found_whatever_stands_around_it(before, after):
    text = f"{before} Quux zork {after}"
    start, end = find_quote("quux, ZORK", text)
    assert text[start:end] == "Quux zork"
