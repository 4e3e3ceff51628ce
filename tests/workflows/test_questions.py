"""Writing and checking questions, against a stand-in writer."""

import json
import shutil
from pathlib import Path

import pytest

from longreach.sources.documents import load_documents
from longreach.sources.questions.sets import read_questions
from longreach.workflows.questions.excerpts import Excerpt
from longreach.workflows.questions.writer import read_written
from standin import Reader, http_error
from standin.firms import careful_writer, make_firms, pair_row, save_rows


@pytest.fixture
def firms(tmp_path):
    return make_firms(tmp_path / "docs")


@pytest.fixture
def server(standin):
    return standin(Reader(script=careful_writer))


def rejected(folder):
    return [json.loads(line) for line in (folder / "rejected-questions.jsonl").read_text("utf-8").splitlines()]


def written(server):
    return [call for call in server.calls if "Write one quiz question" in call["prompt"]]


def test_planted_bad_questions_are_rejected_each_for_its_reason(cli, standin, firms, tmp_path):
    known, echoed, rivalled = firms[10:13]
    for name, fact in (("echo", echoed.row["quote"]), ("rival", f"The auditor of {rivalled.name} Ltd is Ann Other.")):
        (tmp_path / "docs" / f"{name}.txt").write_text(f"Minutes of the {name} meeting. It rained all day. {fact}")
    good = [firm.row for firm in firms[:4]] + [pair_row(firms, 20)]
    good += [  # These are asked with their whole document, or read as yes or no, so the checks do not apply.
        firms[8].row | {"question": "Who is the auditor according to the passage?"},
        firms[9].row | {"question": f"Has {firms[9].name} Ltd an auditor?", "answer": "Yes"},
    ]
    planted = [
        ("quote", firms[4].row | {"quote": f"The books are checked every year by {firms[4].auditor}."}),
        ("not-alone", firms[5].row | {"question": f"Who audits {firms[5].name} Ltd according to the passage?"}),
        ("not-alone", firms[5].row | {"question": "Who is their auditor?"}),
        ("gives-away", firms[6].row | {"question": f"Which auditor, {firms[6].auditor}, has {firms[6].name} Ltd?"}),
        ("unanswerable", firms[7].row | {"answer": "Somebody Else"}),
        ("known", known.row),
        ("elsewhere", echoed.row),
        ("elsewhere", rivalled.row),
        ("one-suffices", firms[14].row | {"document": [firms[14].path, firms[15].path]}),
        ("duplicate", firms[0].row | {"question": firms[0].row["question"].replace("Who", "What")}),
    ]
    save_rows(tmp_path / "mine.jsonl", good + [row for _, row in planted])
    server = standin(Reader(script=lambda p: known.auditor if "what you know" in p and known.name in p else None))
    done = cli("questions", "docs", server.flags, "--questions", "mine.jsonl", "--out", "good.csv")
    assert done.status == 0, done.err
    assert [q.text for q in read_questions(tmp_path / "good.csv")] == [row["question"] for row in good]
    found = rejected(tmp_path / "good.csv.calls")
    assert [(row["reason"], row["question"]) for row in found] == [(why, row["question"]) for why, row in planted]
    assert all(row["detail"] for row in found)
    assert "Kept 7 of 17" in done.out and "2  elsewhere" in done.out
    assert "2 of the questions have no one passage or short answer to check" in done.err


def test_a_copy_of_the_document_is_not_another_document(cli, server, firms, tmp_path):
    (tmp_path / "docs" / "again.txt").write_text(firms[0].text)
    save_rows(tmp_path / "mine.jsonl", [firms[0].row])
    assert "Kept 1 of 1" in cli("questions", "docs", server.flags, "--questions", "mine.jsonl").out


def test_questions_are_spread_over_documents_and_places(cli, standin, tmp_path):
    make_firms(tmp_path / "docs", count=12, sentences=60)
    server = standin(Reader(script=careful_writer))
    assert cli("questions", "docs", server.flags, "--samples", 12, "--concurrency", 1).status == 0
    shown = [call["prompt"] for call in written(server)]
    assert len({prompt.split("<text>")[1][:60] for prompt in shown[:12]}) == 12
    assert len(set(shown)) == len(shown)
    kept = read_questions(tmp_path / "questions.jsonl")
    assert len(kept) == 12
    assert {"auditor" in q.text for q in kept} == {True, False}  # One stands mid-way, the other at the end.
    assert all(call["response_format"]["type"] == "json_schema" for call in written(server))


def test_a_service_without_structured_output_is_coped_with(cli, standin, firms):
    def refuse(call):
        return http_error(400, "response_format is not supported") if "response_format" in call else None

    def chatty(prompt):
        return (said := careful_writer(prompt)) and f"Sure! Here it is:\n```json\n{said}\n```"

    server = standin(Reader(script=chatty), intercept=refuse)
    assert "Kept 3 of 3" in cli("questions", "docs", server.flags, "--samples", 3).out


@pytest.mark.parametrize(
    "reply",
    [
        '{"Question": "When?", "Answer": 1999, "Quote": "In 1999."}',
        '{"questions": [{"question": "When?", "answer": ["1999"], "quote": "In 1999."}]}',
        '1. **Quote:** "In 1999."\n2. **Question:** When?\n3. **Answer:** 1999',
        '{\n"quote": "In 1999.",\n"question": "When?",\n"answer": "1999",\n}',
    ],
)
def test_a_writers_reply_is_read_in_its_usual_forms(reply, firms, tmp_path):
    question = read_written(reply, [Excerpt(load_documents(tmp_path / "docs").documents[0], 0, 10, "")])
    assert (question.text, question.answers, question.quotes) == ("When?", ("1999",), ("In 1999.",))


def test_more_samples_extend_a_set_and_keep_its_edits(cli, server, firms, tmp_path):
    cli("questions", "docs", server.flags, "--samples", 4)
    path = tmp_path / "questions.jsonl"
    first, _, *rest = [json.loads(line) for line in path.read_text().splitlines()]
    save_rows(path, [first | {"answer": "Edited", "by": "me"}, *rest])
    calls = len(server.calls)
    cli("questions", "docs", server.flags, "--samples", 4)
    assert len(server.calls) == calls
    cli("questions", "docs", server.flags, "--samples", 6)
    after = read_questions(path)
    assert [q.order for q in after] == [1, 3, 4, 5, 6]
    assert (after[0].answers, after[0].others) == (("Edited",), {"by": "me"})
    assert len(written(server)) == 6


def test_a_failed_call_is_no_rejection_and_is_tried_again(cli, server, firms, tmp_path):
    save_rows(tmp_path / "mine.jsonl", [firm.row for firm in firms[:3]])
    garbled = server.completion
    server.intercept = lambda c: garbled(c, "x" * 2_000_001) if "what you know" in c["prompt"] else None
    command = ["questions", "docs", *server.flags, "--questions", "mine.jsonl"]
    done = cli(command)
    assert (done.status, rejected(tmp_path / "questions.jsonl.calls")) == (3, [])
    server.intercept = None
    assert "Kept 3 of 3" in cli(command).out


def test_a_set_kept_among_its_documents_is_not_one_of_them(cli, server, firms, tmp_path):
    command = ["questions", "docs", *server.flags, "--out", "docs/q.csv", "--samples"]
    cli(command, 2)
    (tmp_path / "docs/q.csv.orig").write_bytes((tmp_path / "docs/q.csv").read_bytes())
    done = cli(command, 3)
    assert done.status == 0 and "30 files" in done.err and "q.csv: it is a question set" in done.err


def test_a_file_of_the_users_is_never_overwritten(cli, server, firms, tmp_path):
    (tmp_path / "questions.jsonl").write_text("mine")
    done = cli("questions", "docs", server.flags)
    assert (done.status, server.calls) == (2, [])
    assert (tmp_path / "questions.jsonl").read_text() == "mine"


def test_pairs_are_kept_only_where_both_documents_are_needed(cli, server, tmp_path):
    firms = make_firms(tmp_path / "docs", sentences=0)
    done = cli("run", "doc-multi", server.flags, "--docs", "docs", "--samples", 3, "--lengths", 600, "--out", "run")
    assert done.status == 0, done.err
    by_path = {firm.path: firm for firm in firms}
    pairs = [[by_path[name] for name in q.documents] for q in read_questions(tmp_path / "run/questions.jsonl")]
    assert len(pairs) == 3 and all(first.supplier == second.name for second, first in pairs)
    assert [trial["score"] for trial in cli("export", "run").lines] == [1] * 6


def test_one_command_does_all_four_steps_under_one_budget(cli, server, firms, tmp_path, monkeypatch):
    command = ["run", "doc-qa", *server.flags, "--judge", server.model(), "--docs", "docs", "--lengths", "1k"]
    command += ["--out", tmp_path / "run"]
    dry = cli(command, "--samples", 8, "--dry-run")
    assert all(role in dry.out for role in ("writer", "subject", "judge"))
    assert not server.calls and not (tmp_path / "run").exists()

    stopped = cli(command, "--samples", 8, "--budget", 4000)
    assert stopped.status == 3 and "budget" in stopped.err
    assert 0 < sum(call["tokens"] for call in server.calls) <= 4000
    with monkeypatch.context() as elsewhere:
        elsewhere.chdir(tmp_path / "docs")
        assert cli("resume", tmp_path / "run", "--budget", 12_000).status == 3
        assert 4000 < sum(call["tokens"] for call in server.calls) <= 12_000
        assert cli("resume", tmp_path / "run", "--budget", "1M").status == 0
    before = cli("export", "run").lines
    assert [trial["score"] for trial in before] == [1] * 16

    assert cli(command, "--samples", 10, "--reuse").status == 0
    after = cli("export", "run").lines
    assert after[:16] == before and len({trial["question"] for trial in after}) == 10
    prompts = [call["prompt"] for call in written(server)]
    assert len(prompts) == len(set(prompts)) == 10


def test_a_bad_study_is_refused_before_a_question_is_paid_for(cli, server, firms, tmp_path):
    done = cli("run", "doc-qa", server.flags, "--docs", "docs", "--lengths", "1M", "--out", "run")
    assert done.status == 2 and "tokens and" in done.err
    assert not server.calls and not (tmp_path / "run").exists()


def test_a_writer_whose_questions_all_fail_is_given_up_on(cli, standin, firms):
    server = standin(Reader(script=lambda prompt: "I would rather not."))
    done = cli("run", "doc-qa", server.flags, "--docs", "docs", "--samples", 2, "--lengths", "1k")
    assert done.status == 2 and "20  unusable" in done.err and "No question passed" in done.err


@pytest.mark.parametrize("move", [shutil.move, shutil.copytree])
def test_a_run_with_its_own_questions_goes_on_in_another_place(cli, server, firms, move):
    command = ["run", "doc-qa", *server.flags, "--docs", "docs", "--lengths", "1k", "--samples", 4]
    assert cli(command, "--out", "första", "--budget", 8500).status == 3
    assert {trial["status"] for trial in cli("export", "första").lines} == {"scored", "pending"}
    move("första", "second place")
    assert cli("resume", "second place", "--budget", "1M").status == 0
    calls = len(server.calls)
    move("second place", "third")
    assert (cli(command, "--out", "third").status, len(server.calls)) == (0, calls)
    assert [trial["score"] for trial in cli("export", "third").lines] == [1] * 8


def test_a_better_writer_gets_the_places_where_a_weak_one_failed(cli, standin, server, firms):
    weak = standin(Reader(script=lambda prompt: "No idea."))
    command = ["run", "doc-qa", *weak.flags, "--docs", "docs", "--lengths", "1k", "--samples", 2, "--out", "run"]
    assert "No question passed" in cli(command).err
    Path("longreach.toml").write_text(f"[models.strong]\nmodel = '{server.model()}'", encoding="utf-8")
    assert cli(command, "--judge", "strong").status == 0
    assert len(read_questions("run/questions.jsonl")) == 2


@pytest.mark.parametrize("brought", [False, True])
def test_another_judge_does_not_pay_for_the_replies_again(cli, server, firms, tmp_path, brought):
    save_rows(tmp_path / "mine.jsonl", [firm.row for firm in firms[:2]])
    command = ["run", "doc-qa", *server.flags, "--docs", "docs", "--lengths", "1k", "--samples", 2]
    command += ["--questions", "mine.jsonl"] * brought
    assert cli(command).status == 0
    calls, again = len(server.calls), cli(command, "--judge", "f1")
    assert (again.status, "rescore --judge" in again.err, len(server.calls)) == (2, True, calls)


def test_a_hopeless_writer_is_given_up_on_early(cli, standin, tmp_path):
    make_firms(tmp_path / "docs", count=60)
    weak = standin(Reader(script=lambda prompt: "No idea."))
    assert cli("questions", "docs", weak.flags, "--samples", 50).status == 1
    assert len(written(weak)) == 30


def test_questions_leave_a_search_most_of_its_budget(cli, server, firms):
    command = ["reach", "doc-qa", *server.flags, "--docs", "docs", "--concurrency", 1, "--out", "run"]
    assert "within 30% of --budget" in cli(command, "--budget", 1000).err
    done = cli(command, "--budget", "20k")
    assert (done.status, "has had its 30%" in done.err) == (0, True)
    spent = {row["role"]: row["prompt_tokens"] for row in cli("summary", "run", "--json").json["spending"]}
    assert 4000 < spent["writer"] <= 6000 < spent["subject"]
    asked = len(written(server))
    assert (cli(command, "--budget", "40k", "--reuse").status, len(written(server))) == (0, asked)


@pytest.mark.parametrize("command", [["profile"], ["reach", "doc-qa", "--docs"]])
def test_a_search_is_priced_before_its_questions_are_written(cli, server, firms, command):
    done = cli(command, "docs", server.flags, "--dry-run")
    assert (done.status, "It takes at most" in done.out, server.calls) == (0, True, [])


@pytest.mark.parametrize(
    ("again", "reply", "kept"),
    [
        ("In the fourth quarter the tax rate of Acme rose to 24.6%.", "24.6%", 0),
        ("In the fourth quarter the tax rate of Acme rose to 24.6%.", "The rate in that quarter was 24.6 percent.", 0),
        ("The fourth quarter's tax rate of Acme was set by Ann Other.", "Ann Other", 0),
        ("As we said, in the fourth quarter the tax rate of Acme was 24.4%.", "24.4%", 1),
        ("In the third quarter the tax rate of Acme rose to 24.6%.", "NOT FOUND", 1),
    ],
)
def test_an_answer_is_checked_against_the_rest_of_its_own_file(cli, standin, tmp_path, again, reply, kept):
    quote, days = "The tax rate of Acme rose to 24.4%.", [f"It rained on day {n} of the year." for n in range(400)]
    (tmp_path / "report.txt").write_text(" ".join([*days[:150], again, *days[150:220], quote, *days[220:]]))
    row = {"question": "What was Acme's tax rate in the fourth quarter?", "answer": "24.4%", "document": "report.txt"}
    save_rows(tmp_path / "mine.jsonl", [row | {"quote": quote}])
    server = standin(Reader(script=lambda p: "24.4%" if quote in p else reply if again in p else "No idea."))
    cli("questions", "report.txt", server.flags, "--questions", "mine.jsonl", "--out", "good.csv")
    assert any(again in call["prompt"] for call in server.calls)
    assert [row["reason"] for row in rejected(tmp_path / "good.csv.calls")] == ["contradicted"] * (1 - kept)
