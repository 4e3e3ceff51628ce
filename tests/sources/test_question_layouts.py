"""Question sets as other tools keep them, and how their answers are read."""

import json

import pytest

from longreach.core.errors import InputError
from longreach.languages.language import find_language
from longreach.sources.questions.question import Question
from longreach.sources.questions.sets import carries_text, read_question_set
from longreach.tasks.documents.answer_keys import answer_keys
from longreach.tasks.documents.question_cues import speaks_of_its_document

TEXT, ASKED = "The depot opened in 1998. It has 41 staff.", "When did the depot open?"
ROWS = {
    "longbench.jsonl": {"input": ASKED, "context": TEXT, "answers": ["1998"], "length": 9, "all_classes": None},
    "ragas.jsonl": {
        "user_input": ASKED,
        "reference_contexts": [TEXT],
        "retrieved_contexts": ["x"],
        "response": "?",
        "reference": "1998",
    },
    "inspect.jsonl": {"input": ASKED, "target": "1998", "metadata": {"context": TEXT}},
    "squad.jsonl": {
        "title": "Depot",
        "context": TEXT,
        "question": ASKED,
        "answers": {"text": ["1998"], "answer_start": [20]},
    },
    "promptfoo.json": [{"vars": {"query": ASKED, "context": TEXT}, "assert": [{"type": "icontains", "value": "1998"}]}],
    "promptfoo.csv": f"question,context,__expected\n{ASKED},{TEXT},icontains: 1998\n",
    "wide.csv": f"name,text,{ASKED}\nDepot,{TEXT},1998\n",
}


def saved(tmp_path, name, content):
    (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return tmp_path / name


@pytest.mark.parametrize("name", ROWS)
def test_rows_carry_their_own_text(tmp_path, name):
    found = read_question_set(saved(tmp_path, name, ROWS[name]), own_text=True)
    [question] = found.questions
    assert (question.text, question.answers, found.texts[question.documents[0]]) == (ASKED, ("1998",), TEXT)


def test_beside_other_documents_a_context_is_a_quotation(tmp_path):
    [question] = read_question_set(saved(tmp_path, "set.jsonl", ROWS["longbench.jsonl"])).questions
    assert (question.quotes, question.documents) == ((TEXT,), ())


def test_a_table_of_documents_is_not_taken_for_a_set(tmp_path):
    assert carries_text(str(saved(tmp_path, "a.jsonl", ROWS["longbench.jsonl"])))
    assert not carries_text(str(saved(tmp_path, "b.csv", f"title,text,author\nDepot,{TEXT},Ada\n")))
    assert not carries_text(str(saved(tmp_path, "c.csv", f"title,content,author\nDepot,{TEXT},Ada\n")))


def test_a_set_without_text_or_documents_says_what_to_give(cli, tmp_path):
    saved(tmp_path, "set.csv", f"question,answer,document\n{ASKED},1998,depot.txt\n")
    done = cli("run", "doc-qa", "--questions", "set.csv", "--model", "openai/x")
    assert (done.status, "give your documents with --docs" in done.err) == (2, True)


def test_other_tools_kinds_of_row(tmp_path):
    rows = [
        {"question": "Which?", "context": TEXT, "choice_A": "1997", "choice_B": "1998", "answer": "B"},
        {"input": "", "context": TEXT, "answers": ["It opened long ago. " * 20]},
        {"question": "Who?", "context": TEXT, "answers": {"text": [], "answer_start": []}},
        {"question": "What?", "context": TEXT, "answer": {"name": "Depot", "staff": 41.0}},
        {"question": "How?", "context": TEXT, "answer": "x", "scoring": "vibes"},
    ]
    found = read_question_set(saved(tmp_path, "set.jsonl", "\n".join(map(json.dumps, rows))), own_text=True)
    assert [question.scoring for question in found.questions] == ["choice", "summary", "not-found", "json"]
    assert found.questions[0].text == "Which?\nA. 1997\nB. 1998"
    assert found.questions[3].answers == ('{"name": "Depot", "staff": 41.0}',)
    assert "its scoring 'vibes' is unknown" in found.set_aside[0].reason
    rubric = saved(tmp_path, "set.csv", f"question,context,__expected\n{ASKED},{TEXT},llm-rubric: is polite\n")
    assert "'llm-rubric' gives no answer" in read_question_set(rubric, own_text=True).set_aside[0].reason


SHEET = """\
File,Notes,Law,Law evidence,Signed,Insured
a.pdf,see me,Ohio,under Ohio law,x,Y
b.pdf,,,,,
c.pdf,,,under some law,x,N
"""


def test_the_cells_of_a_wide_sheet(tmp_path):
    found = read_question_set(saved(tmp_path, "sheet.csv", SHEET))
    assert [(q.text, *q.documents, *q.answers) for q in found.questions] == [
        *(("Law", "a.pdf", "Ohio"), ("Law", "b.pdf", "NOT FOUND")),
        *(("Signed", "a.pdf", "Yes"), ("Signed", "b.pdf", "No"), ("Signed", "c.pdf", "Yes")),
        *(("Insured", "a.pdf", "Yes"), ("Insured", "c.pdf", "No")),
    ]
    assert found.questions[0].quotes == ("under Ohio law",)
    assert [where.rpartition(", ")[2] for where, _ in found.set_aside] == ["column 3 of line 4", "column 6 of line 3"]
    assert {q.text for q in read_question_set(tmp_path / "sheet.csv", "ask=law|Signed").questions} == {"Law", "Signed"}
    with pytest.raises(InputError, match="Signed"):
        read_question_set(tmp_path / "sheet.csv", "ask=Singed")


def test_a_table_with_unknown_headers_is_not_taken_for_a_wide_sheet(tmp_path):
    with pytest.raises(InputError, match="--columns question=COLUMN"):
        read_question_set(saved(tmp_path, "set.csv", "file,Frage,Antwort\na.pdf,Wer zahlt?,Ada\n"))


@pytest.mark.parametrize(
    ("question", "answers", "scoring", "golds"),
    [
        ("List all parties.", ["Acme", "Brill"], "all", 2),
        ("List the parties.", ["Acme, Inc., Brill and Orla Ltd"], "all", 3),
        ("Who are the parties?", ["Acme; Brill"], "all", 2),
        ("List all parties.", ['Acme; ("Buyer"); Brill ("B"); Brill ("Seller")'], "all", 2),
        ("Which countries signed?", ["Peru", "Chile"], "all", 2),
        ("Nenne alle Parteien.", ["Acme", "Brill"], "all", 2),
        ("How much notice is due?", ["90 days", "three months"], "any", 2),
        ("Who are the champions?", ["Denver Broncos", "Broncos"], "any", 2),
        ("Who won all the games?", ["Denver", "the Broncos"], "any", 2),
        ("What is the list price?", ["$5", "five dollars"], "any", 2),
        ("What are the two largest?", ["Peru and Chile"], "any", 1),
        ("Is it signed?", ["yes."], "yes-no", 1),
        ("Is it signed?", ["Yes, by both."], "any", 1),
        ("What is the cap?", ["Not in the document"], "not-found", 1),
        ("What is the cap?", ["No more than $5"], "any", 1),
        ("Summarize the lease.", ["Acme leases the depot from Brill. The rent is 400 pounds a month."], "summary", 2),
        ("Who wrote the summary?", ["Ada"], "any", 1),
    ],
)
def test_the_question_tells_how_its_answers_are_read(question, answers, scoring, golds):
    [key] = answer_keys([Question(question, tuple(answers), ())], find_language("de"))
    assert (key.scoring, len(key.golds)) == (scoring, golds)


@pytest.mark.parametrize(
    ("question", "speaks"),
    [
        ("Does Acme indemnify Brill under this services agreement?", True),
        ("When does the lease expire?", True),
        ("According to the text, who pays?", True),
        ("Welches Recht gilt für diesen Mietvertrag?", True),
        ("What rent does Acme pay under the lease?", False),
        ("What field involves the study of the immune system?", False),
        ("Who won this year?", False),
    ],
)
def test_a_question_that_speaks_of_its_document(question, speaks):
    assert speaks_of_its_document(question, find_language("de" if "ü" in question else "en")) == speaks
