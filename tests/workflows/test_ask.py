import asyncio

import pytest

from longreach.core.errors import InputError, RunStopped
from longreach.workflows.ask.answering import ask, ask_async
from standin import Reader, http_error
from standin.firms import make_firms, save_rows

QUESTION = "Who is the auditor of Brill Ltd?"
FACT = "The auditor of Brill Ltd is Iris Vale."
OTHERS = [
    f"Farmer {n} sold turnips at the fair. Rain fell all week in valley {n}, and the river rose." for n in range(80)
]
DOCUMENTS = [*OTHERS[:20], FACT, *OTHERS[20:]]


def test_it_sends_the_prompt_that_a_run_measures(cli, standin, tmp_path):
    server = standin()
    [firm, *others] = make_firms(tmp_path / "docs", 3)
    questions = save_rows(tmp_path / "questions.jsonl", [firm.row])
    cli("run", "doc-qa", server.flags, "--docs", "docs", "--questions", questions, "--lengths", 0, "--out", "run")
    [trial], measured = cli("export", "run").lines, server.asked[-1]
    for other in others:
        (tmp_path / "docs" / other.path).unlink()
    output = cli("ask", "docs", trial["question"], server.flags)
    assert output.out == f"{trial['response']}\n"
    assert [server.asked[-1][key] for key in ("messages", "temperature")] == [measured["messages"], 0]
    assert sum(call["messages"] == measured["messages"] for call in server.asked) == 2


@pytest.mark.parametrize("documents", [DOCUMENTS, [" ".join(DOCUMENTS[:80])]], ids=["documents", "running text"])
def test_a_vote_cures_a_blind_depth(standin, documents):
    server = standin(Reader(blind=(0.2, 0.3)))
    direct = ask(documents, QUESTION, model=server.model())
    assert ("Iris" in direct.answer, direct.votes, direct.confidence) == (False, (), None)
    voted = ask(documents, QUESTION, model=server.model(), strategy="medoid:5")
    assert str(voted) == "Iris Vale"
    assert voted.confidence == voted.votes.count("Iris Vale") / 5
    assert (voted.usage.calls, voted.usage.cost) == (5, None)
    assert voted.usage.input_tokens == sum(call["tokens"] for call in server.asked[1:])


def test_it_works_inside_an_event_loop(standin):
    model = standin().model()

    async def notebook():
        return ask([FACT], QUESTION, model=model).answer, (await ask_async([FACT], QUESTION, model=model)).answer

    assert asyncio.run(notebook()) == ("Iris Vale", "Iris Vale")


def test_two_versions_of_a_document_are_both_shown(standin, tmp_path):
    for name, fact in [("old", FACT), ("same", FACT), ("new", FACT.replace("Iris", "Tom"))]:
        (tmp_path / f"{name}.txt").write_text(" ".join([*OTHERS[:9], fact]), encoding="utf-8")
    server = standin()
    ask(tmp_path, QUESTION, model=server.model())
    assert [server.asked[0]["prompt"].count(name) for name in ("Iris", "Tom")] == [1, 1]


def test_too_much_text_is_refused_with_the_way_out(standin):
    server = standin(window=1000)
    with pytest.raises(InputError, match=r"does not fit.*retrieve"):
        ask(DOCUMENTS, QUESTION, model=server.model())
    assert server.asked == []
    assert ask(DOCUMENTS, QUESTION, model=server.model(), strategy="retrieve").answer == "Iris Vale"


def test_a_server_that_drops_text_gives_no_answer(standin):
    with pytest.raises(RunStopped, match="truncated"):
        ask(DOCUMENTS, QUESTION, model=standin(keeps=1600).model(), strategy="medoid:3")


def test_a_reply_that_was_cut_off_gives_no_answer(standin):
    server = standin(intercept=lambda call: server.completion(call, "It is Ir", "length"))
    with pytest.raises(RunStopped, match="cut_off"):
        ask([FACT], QUESTION, model=server.model())


def test_the_command_gives_json_and_keeps_a_reply_as_text(cli, standin, tmp_path):
    (tmp_path / "a.txt").write_text(FACT, encoding="utf-8")
    server = standin(Reader(script=lambda prompt: "\x1b[2JIris"))
    server.intercept = lambda call: http_error(400) if len(server.calls) == 1 else None
    result = cli("ask", "a.txt", QUESTION, server.flags, "--strategy", "resample:4", "--json").json
    assert (result["answer"], len(result["votes"]), result["failed_votes"]) == ("\x1b[2JIris", 3, 1)
    assert (result["confidence"], result["usage"]["calls"]) == (1, 4)
    output = cli("ask", "a.txt", QUESTION, server.flags, "--strategy", "resample:3")
    assert output.out == "\\x1b[2JIris\n"
    assert "100% of 3 votes agree" in output.err
    assert "\x1b" not in output.err


@pytest.mark.parametrize(
    ("documents", "question", "options", "reason"),
    [
        ([], QUESTION, {}, "no text"),
        ([b"bytes"], QUESTION, {}, "the type bytes"),
        ("A text.\nNot a path.", QUESTION, {}, "in a list"),
        ([FACT], " ", {}, "question is empty"),
        ([FACT], QUESTION, {"temprature": 1}, "did you mean 'temperature'"),
        ([FACT], QUESTION, {"strategy": "medoid:2"}, "always tie"),
        ([FACT], QUESTION, {"strategy": "medoid:3", "embedder": "minilm"}, "Bad embedder"),
    ],
)
def test_bad_input_is_refused_before_any_call(standin, documents, question, options, reason):
    server = standin()
    with pytest.raises(InputError, match=reason):
        ask(documents, question, model=server.model(), **options)
    assert server.calls == []
