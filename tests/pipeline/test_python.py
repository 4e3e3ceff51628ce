"""The Python interface, with data in memory."""

import re
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

import longreach
from longreach import InputError, Study
from standin import Reader
from standin.firms import careful_writer


def test_documents_and_questions_may_be_lists_dicts_or_dataframes(firms, look_up):
    firms = firms[:8]
    rows = [firm.row | {"document": f"{firm.name}.pdf"} for firm in firms]
    unnamed = [{key: row[key] for key in ("question", "answer", "quote")} for row in rows]
    for docs, questions in [
        ([firm.text for firm in firms], unnamed),
        ([Path("docs", firm.path) for firm in firms], pd.DataFrame([firm.row for firm in firms])),
        ({f"{firm.name}.pdf": firm.text for firm in firms}, rows),
        (pd.DataFrame({"Name": f"{f.name}.pdf", "Text": f.text} for f in firms), pd.DataFrame(rows).assign(page=None)),
        ([SimpleNamespace(page_content=f.text, metadata={"source": f"../{f.name}.pdf"}) for f in firms], rows),
        (pd.Series([firm.text for firm in firms]), pd.DataFrame(unnamed).to_dict("list")),
    ]:
        keys = {"docs": docs, "questions": questions, "lengths": "600"}
        run = longreach.run(model=lambda question, context: look_up(question, context), **keys)
        assert run.to_pandas().score.tolist() == [1] * 16
        assert Study(**keys) == Study(**keys)
    table = pd.DataFrame({"title": ["a"], "text": ["The key is red."]})
    assert longreach.ask(table, "Which?", model=lambda question, context: context).answer.endswith("The key is red.")


def test_logs_may_be_lists_or_a_dataframe(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    roles = ("user", "assistant")
    chats = [[{"role": roles[n % 2], "content": f"Turn {n} of chat {c}. " * 9} for n in range(12)] for c in range(6)]
    seen = []
    for logs in (chats, pd.DataFrame({"messages": chats})):
        seen.clear()
        longreach.run(
            "chat-recall",
            logs=logs,
            model=lambda messages: seen.append(messages) or "",
            lengths="1k",
            samples=1,
            out=str(id(logs)),
        )
        assert sum("of chat" in message["content"] for message in max(seen, key=len)) > 5


def test_from_documents_to_questions_an_estimate_a_profile_and_a_comparison(firms, standin):
    server = standin(good=Reader(script=careful_writer), weak=Reader(max_length=600))
    questions = longreach.questions("docs", model=server.model("good"), samples=12, out="written.jsonl")
    assert len(questions) == len(questions.to_pandas()) == 12
    assert re.fullmatch(r"What is the .* Ltd\?", next(iter(questions))["question"])

    study = Study(docs="docs", questions=questions, lengths="1k", judge="contains", tokenizer=server.tokenizer)
    before = len(server.calls)
    priced = {"m": {"model": server.model("good"), "price": {"input": 1000, "output": 0}}}
    quote = longreach.estimate(study, model="m", models=priced)
    assert (quote.calls, len(server.calls)) == (24, before)
    good, weak = (longreach.run(study, model=server.model(name)) for name in ("good", "weak"))
    assert quote.input_cost == pytest.approx(good.to_pandas().input_tokens.sum() / 1000, rel=0.05)
    assert weak.to_pandas("conditions").set_index("length").score.to_dict() == {0: 1, 1000: 0}

    comparison = longreach.compare(good, weak, max_drop="5%")
    assert (comparison.passed, comparison.summary["overall"]["difference"] < 0) == (False, True)
    assert longreach.compare(good, weak).passed

    profiled = longreach.profile(study, model=server.model("weak"), budget="150k")
    assert isinstance(profiled, longreach.Run)
    assert profiled.summary()["recommendation"]


def test_a_notebook_gets_the_verdict_and_a_chart_with_the_users_text_escaped(own):
    def answer(messages):
        return ""

    answer.__name__ = "<img>answer<script>"
    html = longreach.run(model=answer, lengths="500,1k", samples=2, out="a<b>c", **own)._repr_html_()
    assert "<svg" in html
    assert not re.search(r"<script|<img|a<b>c|:root|\bbody \{", html)


def answer(question, documents):
    return ""


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: Study(task="needle", model=object()), "or a function, not of the type object"),
        (lambda: Study(task="needle", samples="many"), "'samples': it must be a whole number, not 'many'"),
        (lambda: Study(task="needle", samples=0), "must be 1 or more, not 0"),
        (lambda: Study(task="needle", lengths=1.5), "'lengths': it must be a list, not 1.5"),
        (lambda: Study(task="needle", settings=["a"]), "must be a table of keys and values, not a list"),
        (lambda: Study(task="needle", retriever=3), "'retriever': it must be text, not 3"),
        (lambda: Study(task="needle", sytem="x"), "did you mean 'system'"),
        (lambda: Study(docs=5), "docs must be a path, a list or a DataFrame, not int"),
        (lambda: Study(docs=[]), "docs is empty"),
        (lambda: Study(docs=pd.DataFrame({"a": ["x"]})), "the column 'text'; this one has the columns a"),
        (lambda: Study(docs=["x"], questions=["Who?"]), "Each question needs its answer"),
        (lambda: longreach.run("needle", model=lambda q, texts: ""), "has the parameter 'q'"),
        (lambda: longreach.run("needle", model=lambda question: ""), "must take the question and the text"),
        (lambda: longreach.run(answer), "Give this value as model="),
        (lambda: longreach.run("docs", model=answer), "write docs='docs'"),
        (lambda: longreach.run("needle", model=answer, out=3), "out must be a path"),
        (lambda: longreach.reach("needle", model=answer, threshold="high"), "threshold must be a number"),
        (lambda: longreach.run("needle", model=answer, retriever=answer, strategy="edges"), "serves the strategy"),
        (lambda: longreach.compare([1], [2]), "compare takes runs"),
    ],
)
def test_a_wrong_argument_is_told_in_the_users_terms(tmp_path, monkeypatch, call, words):
    monkeypatch.chdir(tmp_path)
    Path("docs").mkdir()
    with pytest.raises(InputError, match=re.escape(words)):
        call()
