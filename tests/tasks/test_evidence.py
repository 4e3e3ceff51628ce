"""Finding the evidence of a user's questions in long documents, and the prompts that grow around it."""

import re
import shutil
from itertools import pairwise

import pytest

from longreach.tasks.base import make_task
from standin import Reader, http_error
from standin.firms import save_rows
from standin.reports import FACTS, all_rows, as_pdf, confirming_judge, fact, make_reports, paragraphs, row


@pytest.fixture
def run(cli, tmp_path):
    make_reports(tmp_path / "docs")

    def command(server, rows, *flags, task="doc-qa"):
        save_rows(tmp_path / "q.jsonl", rows)
        return cli("run", task, server.flags, "--docs", "docs", "--questions", "q.jsonl", "--out", "run", *flags)

    return command


def trials(cli):
    return [t | {"prompt": t["messages"][-1]["content"]} for t in cli("export", "run", "--prompts").lines]


def sections(prompt):
    """Each heading's file name, with the text under it."""
    parts = re.split(r"^\[Document: (.*)\]\n", prompt.partition("\n\nQuestion: ")[0], flags=re.M)
    return list(zip(parts[1::2], parts[2::2], strict=True))


def notes(text):
    return [(letter, int(number)) for letter, number in re.findall(r"Note ([A-Z])(\d+) ", text)]


def test_a_baseline_is_a_short_passage_under_its_documents_name_and_opening(cli, standin, run):
    assert run(standin(), [row("Folgir", 30)], "--lengths", 0).status == 0
    [trial] = trials(cli)
    [(name, text)] = sections(trial["prompt"])
    assert name == "Folgir_2024.txt" and text.startswith("Annual report of Folgir Holdings.")
    assert paragraphs("Folgir")[30] in text and trial["prompt_tokens"] < 800 and trial["score"] == 1


def test_a_document_keeps_its_order_and_others_join_when_it_runs_out(cli, standin, run):
    depths = {"depth:0%": 0, "depth:50%": 0.5, "depth:100%": 1}
    rows = [row("Barden", 30), row("Folgir", 3), row("Humjas", 58)]
    done = run(standin(), rows, "--lengths", "2k,9k", "--layouts", ",".join(depths))
    assert done.status == 0, done.err
    found = [trial for trial in trials(cli) if trial["length"]]
    assert len(found) == 18 and {trial["score"] for trial in found} == {1}
    for trial in found:
        prompt, shown = trial["prompt"], sections(trial["prompt"])
        assert 0.98 * trial["length"] <= trial["prompt_tokens"] <= trial["length"]
        assert len(notes(prompt)) == len(set(notes(prompt)))
        for name, text in shown:
            assert {letter for letter, _ in notes(text)} <= {name[0]}
            for stretch in text.split("[…]"):
                assert all(b == a + 1 for (_, a), (_, b) in pairwise(notes(stretch)))
        place = prompt.index(f" Ltd is {trial['gold']}") / len(prompt)
        assert abs(place - depths[trial["layout"]]) < (0.25 if trial["length"] == 2_000 else 0.1)
        if "BardenC Ltd?" in prompt:
            assert (len(shown) == 1) == (trial["length"] == 2_000)


def test_a_document_that_stops_early_is_marked(cli, standin, run, tmp_path):
    run(standin(), [row("Barden", 30), row("Folgir", 3)], "--lengths", "2k,9k", "--layouts", "depth:30%,depth:70%")
    shown = [section for trial in trials(cli) if trial["length"] for section in sections(trial["prompt"])]
    ends = [(text.split()[-12:], (tmp_path / "docs" / name).read_text().split()[-12:]) for name, text in shown]
    assert {(end[-1] == "[…]", end == true_end) for end, true_end in ends} == {(True, False), (False, True)}


def test_a_verdict_counts_only_the_questions_that_fit_at_its_length(cli, standin, run, tmp_path):
    short_file = [*paragraphs("Humjas")[:2], fact("Humjas", 45), "So it went on. " * 400]
    (tmp_path / "docs" / "Humjas_2024.txt").write_text("\n\n".join(short_file))
    save_rows(tmp_path / "q.jsonl", [row("Barden", 30), row("Folgir", 3), row("Humjas", 45)])
    flags = ["--questions", "q.jsonl", "--max-length", 1500, "--budget", "200k", "--out", "run"]
    done = cli("profile", "docs", standin().flags, flags)
    said = " ".join(done.out.split())
    assert "Tested on 2 of your 3 questions." in said
    assert "At 1,500 tokens it leaves out 1 question whose evidence alone is longer." in said


def test_a_search_ends_where_no_length_holds_any_questions_evidence(cli, standin, run, tmp_path):
    (tmp_path / "docs" / "Humjas_2024.txt").write_text(f"{fact('Humjas', 45)} {'So it went on. ' * 400}")
    save_rows(tmp_path / "q.jsonl", [row("Humjas", 45)])
    flags = ["--questions", "q.jsonl", "--max-length", 1500, "--budget", "500k", "--out", "run"]
    said = " ".join(cli("profile", "docs", standin().flags, flags).out.split())
    assert "No length can be advised yet" in said and "cannot hold the evidence" in said
    assert [trial["status"] for trial in cli("export", "run").lines if trial["length"]] == ["skipped"]


def test_swims_arrangement_has_no_headings(cli, standin, run):
    run(standin(), [row("Barden", 30)], "--lengths", "6k", "--set", "arrangement=swim")
    assert [(trial["score"], sections(trial["prompt"])) for trial in trials(cli)] == [(1, [])] * 2


def test_a_question_on_two_documents_has_both_under_their_names(cli, standin, run):
    both = row("Barden", 14, doc_name=["Barden*", "Humjas*"], evidence=[fact("Barden", 14), fact("Humjas", 45)])
    assert run(standin(), [both], "--lengths", "3k", task="doc-multi").status == 0
    for trial in trials(cli):
        shown = dict(sections(trial["prompt"]))
        assert fact("Barden", 14) in shown["Barden_2024.txt"] and fact("Humjas", 45) in shown["Humjas_2024.txt"]


def test_what_is_left_out_is_said_before_any_call_and_stays_with_the_run(cli, standin, run, tmp_path):
    (tmp_path / "docs" / "torn.pdf").write_bytes(b"%PDF-1.4 and no more")
    rows = [row("Barden", 30), row("Folgir", 30, evidence=None), row("Humjas", 3, doc_name="Lost_2024")]
    rows += [row("Humjas", 14, answer=""), row("Humjas", 30, doc_name="torn")]
    server = standin()
    dry = run(server, rows, "--lengths", "0,2k", "--dry-run")
    assert not server.calls
    assert run(server, rows, "--lengths", "0,2k").status == 0
    cli("report", "run", "--out", "page.html")
    for text in (dry.err, cli("summary", "run").out, (tmp_path / "page.html").read_text("utf-8")):
        words = " ".join(text.split())
        for said in (
            "2 of 5 questions",
            "1 by their quotation",
            "1 by their answer",
            "Lost_2024",
            "line 4",
            "torn.pdf",
        ):
            assert said in words
    assert "can be asked at lengths from" in dry.err


@pytest.mark.parametrize("answer", ["Yes", "3"])
def test_a_short_gold_locates_nothing_so_its_whole_file_is_the_baseline(cli, standin, run, answer):
    rows = [row("Barden", 30), row("Folgir", 30, evidence="Words that stand nowhere at all", answer=answer)]
    done = run(standin(), rows, "--lengths", 0)
    assert "Each is asked with its whole document" in " ".join(done.err.split())
    shown = {trial["gold"]: trial["prompt"] for trial in trials(cli)}
    assert all(paragraph in shown[answer] for paragraph in paragraphs("Folgir"))
    assert 5 * len(shown[rows[0]["answer"]]) < len(shown[answer])


def test_a_judge_that_fails_the_exam_on_passages_stops_the_run_before_any_trial(cli, standin, run):
    server = standin(reader=Reader(), judge=Reader())
    done = run(server, all_rows(evidence=None, answer="3"), "--lengths", "4k", "--judge", server.model("judge"))
    assert (done.status, "failed an exam on judging passages" in done.err) == (2, True)
    assert sum(call["tokens"] for call in server.calls) < 1_000
    again = run(server, all_rows(evidence=None, answer="3"), "--lengths", "0", "--set", "evidence=document")
    assert (again.status, len(trials(cli))) == (0, len(all_rows()))


def test_a_search_finds_evidence_that_the_judge_confirms(cli, standin, run):
    rows = all_rows(evidence=None, answer="Yes")[:4]
    rows += [rows[0] | {"question": "Who is the auditor of Nobody Ltd?"}]
    server = standin(Reader(script=confirming_judge))
    done = run(server, rows, "--lengths", 0)
    assert "4 by a search that the judge confirmed" in " ".join(done.err.split())
    found = trials(cli)
    [unconfirmed] = [trial for trial in found if "Nobody" in trial["question"]]
    found.remove(unconfirmed)
    assert len(found) == 4 and max(trial["prompt_tokens"] for trial in found) < 1_500 < unconfirmed["prompt_tokens"]
    for trial in found:
        asked = re.search(r"Who is the (auditor of \w+ Ltd)", trial["prompt"])[1]
        assert f"The {asked} is" in trial["prompt"]
    calls = len(server.calls)
    run(server, rows, "--lengths", 0)
    assert len(server.calls) == calls


def test_a_search_for_evidence_is_not_paid_again_in_a_new_folder(cli, standin, run):
    rows = all_rows(evidence=None, answer="3")[:4]
    rows += [{"question": "Who is the auditor of Nobody Ltd?", "answer": "3"}]
    server = standin(Reader(script=confirming_judge))
    run(server, rows, "--lengths", 0)
    first = [trial["prompt"] for trial in trials(cli)]
    assert "no passages that the judge took to suffice" in " ".join(cli("summary", "run").out.split())
    shutil.rmtree("run")
    server.calls.clear()
    run(server, rows, "--lengths", 0)
    assert [trial["prompt"] for trial in trials(cli)] == first
    assert not any(call["prompt"].startswith("Decide whether") for call in server.calls)


def test_a_failed_call_sets_no_question_aside(cli, standin, run, no_backoff):
    def refuse(call):
        return "Decide whether" in call["prompt"] and "BardenB" in call["prompt"] and http_error(400, "not now")

    rows, server = all_rows(evidence=None, answer="Yes")[:2], standin(Reader(script=confirming_judge), intercept=refuse)
    assert run(server, rows, "--lengths", 0).status == 3
    server.intercept = None
    cli("resume", "run")
    assert len(trials(cli)) == 2


def test_a_profile_on_three_documents_is_about_those_documents(cli, standin, tmp_path):
    make_reports(tmp_path / "docs")
    save_rows(tmp_path / "q.jsonl", [{"q_text": r.pop("question"), **r} for r in all_rows()])
    flags = ["--questions", "q.jsonl", "--columns", "question=q_text", "--strategy", "repeat-question", "--out", "run"]
    done = cli("profile", "docs", standin(Reader(max_length=1_500)).flags, flags, "--budget", "500k", "--precision", 2)
    assert done.status == 0, done.err
    spent = dict.fromkeys(["doc-qa", "needle", "needle-chain"], 0)
    for trial in cli("export", "run").lines:
        spent[trial["task"]] += trial["input_tokens"]
    assert spent["doc-qa"] > 4 * (spent["needle"] + spent["needle-chain"]) > 0
    summary = cli("summary", "run", "--json").json
    [reach] = [r for r in summary["reach"] if r["task"] == "doc-qa" and r["layout"] == "scatter" and r["low"]]
    assert 1_500 / 3 <= reach["low"] <= 1_500 < reach["high"] <= 3 * reach["low"]
    assert [cause["kind"] for cause in summary["causes"] if cause["condition"]["task"] == "doc-qa"] == ["length"]


@pytest.mark.parametrize("first_page", [0, 1])
def test_pages_are_counted_as_the_set_counts_them(tmp_path, first_page):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs" / "Barden_2024.pdf").write_bytes(as_pdf(paragraphs("Barden")))
    rows = [row("Barden", n, evidence=None, answer="Yes", page=n + first_page, order=n) for n in FACTS]
    settings = {"docs": str(tmp_path / "docs"), "questions": str(save_rows(tmp_path / "q.jsonl", rows))}
    task = make_task("doc-qa", settings)
    for item, paragraph in zip(task.asked, FACTS, strict=True):
        [page] = item.evidence.passages
        assert " ".join(page.text.split()) == paragraphs("Barden")[paragraph]
