"""A user's endpoint as the model, and a user's own prompt."""

from pathlib import Path

import pytest

from standin import Reader
from standin.firms import careful_writer

OWN = ["--docs", "docs", "--questions", "questions.jsonl"]


def test_an_endpoint_that_reads_little_on_purpose_is_scored(cli, firms, standin, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "not-for-this-endpoint")
    server = standin(usage=250)  # What its model read, whatever it was handed.
    model = server.model().replace("openai/", "pipeline/")
    done = cli("run", "doc-qa", OWN, "--model", model, "--lengths", "4k", "--samples", 8, "--out", "run")
    trials = [trial for trial in cli("export", "run").lines if trial["length"]]
    assert (done.status, "Warning" in done.err, len(server.calls)) == (0, False, 16), done.err
    assert [(t["status"], t["score"], t["input_tokens"], t["delivery_unchecked"]) for t in trials] == [
        ("scored", 1, 250, False)
    ] * 8
    assert all(3900 < trial["prompt_tokens"] <= 4000 for trial in trials)


def test_the_window_that_an_endpoint_lists_does_not_apply(cli, standin):
    server = standin(window=500)
    server.intercept = lambda call: setattr(server, "window", None)
    model = server.model().replace("openai/", "pipeline/")
    cli("run", "needle", "--model", model, "--lengths", "2k", "--samples", 1, "--concurrency", 1, "--out", "run")
    assert [trial["score"] for trial in cli("export", "run").lines] == [1, 1]


def test_a_truncated_run_points_to_the_provider_for_pipelines(cli, standin):
    server = standin(keeps=512)
    flags = ["--tokenizer", server.tokenizer, "--lengths", "2k", "--samples", 1]
    assert "pipeline/NAME@URL" in cli("run", "needle", "--model", server.model(), flags).err


@pytest.mark.parametrize("template", [[], ["--template", "Question: {question}"]])
def test_the_context_may_stand_in_the_system_prompt(cli, firms, standin, template):
    server = standin()
    Path("system.txt").write_text("You are Acme's clerk.\n<docs>\n{context}\n</docs>\n")
    flags = ["--tokenizer", server.tokenizer, "--system", "system.txt", *template, "--lengths", "2k", "--samples", 2]
    assert cli("run", "doc-qa", OWN, "--model", server.model(), flags, "--out", "run").status == 0
    system, user = max(server.calls, key=lambda call: call["tokens"])["messages"]
    assert (system["role"], user["role"]) == ("system", "user")
    assert system["content"].startswith("You are Acme's clerk.\n<docs>\n[Document: ")
    assert system["content"].endswith("\n</docs>")
    assert "Question: Who is the auditor" in user["content"]
    assert len(user["content"]) < 200
    trials = [trial for trial in cli("export", "run", "--prompts").lines if trial["length"]]
    assert all(trial["status"] == "scored" and 1968 <= trial["prompt_tokens"] <= 2000 for trial in trials)
    assert [system, user] in [trial["messages"] for trial in trials]


@pytest.mark.parametrize(
    "command",
    [
        ["run", "needle", "--lengths", "0", "--samples", 1],
        ["reach", "needle", "--budget", "6k"],
        ["profile", "--budget", "20k"],
        ["ask", "docs", "Who?"],
    ],
    ids=lambda command: command[0],
)
def test_every_command_that_asks_a_model_takes_the_users_prompt(cli, firms, standin, command):
    server = standin()
    Path("prompt.md").write_text("Read this. {context}\nQuestion: {question}")
    cli(command, "--model", server.model(), "--system", "Be kind.", "--template", "prompt.md")
    system, user = server.calls[-1]["messages"]
    assert (system["content"], user["content"][:11]) == ("Be kind.", "Read this. ")


def test_the_system_prompt_steers_the_writer_of_questions(cli, firms, standin):
    server = standin(Reader(script=careful_writer))
    command = ["questions", "docs", "--model", server.model(), "--samples", 1, "--out", "new.jsonl"]
    assert cli(command, "--system", "Ask in German.").status == 0
    assert server.calls[0]["messages"][0] == {"role": "system", "content": "Ask in German."}
    assert "no use here" in cli(command, "--template", "{context}").err


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--system", "sytem.txt"], "no prompt file at sytem.txt"),
        (["--system", "{context}", "--template", "{context} {question}"], "exactly once"),
        (["--strategy", "retrieve:four"], "must be a whole number, not 'four'"),
        (["--model", "app.py:answer"], "write py/app.py:answer"),
        (["--model", "py/missing.py:answer"], "no Python file at 'missing.py'"),
    ],
)
def test_a_mistake_is_told_in_one_line(cli, standin, flags, words):
    done = cli("run", "needle", "--model", standin().model(), flags)
    assert (done.status, words in done.err, done.err.count("\n")) == (2, True, 1), done.err
