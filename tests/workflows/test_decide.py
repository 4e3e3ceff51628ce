"""From a folder to a decision, and on to `ask --from`."""

import json
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest

import longreach
from longreach.analysis.decision import decide_among
from longreach.core.results import AS_ASKED, Condition, Trial
from longreach.report.prose.decision import decision_sentences
from standin import Reader
from standin.contracts import make_contracts, save_sheet
from standin.firms import careful_writer, make_firms, save_rows

OWN = ["docs", "--questions", "set.jsonl", "--out", "run"]


@pytest.fixture
def firms(cli, tmp_path):
    firms = make_firms(tmp_path / "docs", 90, sentences=4)
    save_rows(tmp_path / "set.jsonl", [firm.row for firm in firms])
    time.sleep(0.06)  # Files that were just written are not kept in the cache.
    return firms


def priced(server, **prices):
    """Give the server's models these prices, and return the flags that name them."""
    spec = 'model = "{}"\ntokenizer = "{}"\nprice = {{ input = {}, output = 0 }}\n'
    tables = (f"[models.{name}]\n" + spec.format(server.model(name), server.tokenizer, p) for name, p in prices.items())
    Path("longreach.toml").write_text("".join(tables))
    return [word for name in prices for word in ("--model", name)]


def decision(**options):
    return longreach.load("run").summary(**options)["decision"]


def test_it_names_the_cheapest_that_is_no_worse_and_drops_the_weak_early(cli, standin, firms):
    server = standin(weak=Reader(accuracy=lambda tokens: 0.2), sound=Reader(), dear=Reader())
    flags = [*priced(server, weak=0.1, sound=1, dear=10), "--strategy", "direct", "--strategy", "retrieve:2"]
    done = cli("decide", OWN, flags)
    assert (done.status, "Use sound with retrieve:2." in done.out) == (0, True)
    assert "no more go to: weak" in done.err
    found = decision()
    rows = {(row["model"], row["strategy"]): row for row in found["options"]}
    assert (found["standing"], found["ordered_by"], len(rows)) == ("likely", "cost", 6)
    assert [row["cost"] for row in rows.values()] == sorted(row["cost"] for row in rows.values())
    assert rows["weak", "direct"]["n"] <= 18 < 45 < rows["sound", "retrieve:2"]["n"]
    assert rows["dear", "direct"]["cost"] == pytest.approx(10 * rows["sound", "direct"]["cost"])
    assert all(0 < row["median_seconds"] <= row["p95_seconds"] for row in rows.values())

    calls = len(server.calls)
    assert (cli("resume", "run").status, cli("decide", OWN, flags).status, len(server.calls)) == (0, 0, calls)
    assert decision(absolute=0.01)["choice"]["model"] == "weak"
    assert cli("report", "run", "--redact").status == 0
    for name in ("report.html", "report-redacted.html"):
        page = Path("run", name).read_text()
        assert ("Score against cost" in page, "Score against length" in page) == (True, False)


@pytest.mark.parametrize("strategy", ["direct", "retrieve:3", "rerank:2:candidates=4", "self-route:1", "edges"])
def test_ask_sends_the_very_prompt_that_was_measured(cli, standin, firms, strategy):
    server = standin(window=30_000)
    words = ["--system", "Be brief.", "--template", "Files:\n{context}\nQuestion: {question}", "--max-tokens", "77"]
    done = cli("decide", OWN, server.flags, words, "--strategy", strategy, "--lengths", "1500", "--samples", "6")
    assert done.status == 0
    measured = [(call["messages"], call.get("max_tokens") or call["max_completion_tokens"]) for call in server.asked]
    trial = cli("export", "run").lines[0]
    asked = cli("ask", "--from", "run", trial["question"], "--json")
    call = server.calls[-1]
    assert (call["messages"], 77) in measured
    assert (asked.json["answer"], asked.json["strategy"]) == (trial["gold"], strategy)
    assert asked.json["sources"][0]["has_answer"]


def test_a_limit_is_measured_with_what_it_loses(cli, standin, firms, tmp_path):
    """Questions that share no word with their document are missed by `ask`, and so they are in the table."""
    rows = [firm.row | {"question": f"Who checks the books at site {n}?"} for n, firm in enumerate(firms)]
    save_rows(tmp_path / "set.jsonl", rows)

    def checker(prompt):
        firm = (asked := re.search(r"at site (\d+)\?", prompt)) and prompt.startswith("Answer") and firms[int(asked[1])]
        return (firm.auditor if firm.row["quote"] in prompt else "It is not mentioned.") if firm else None

    server = standin(Reader(script=checker))
    strategies = ["--strategy", "direct", "--strategy", "self-route:1"]
    assert cli("decide", OWN, server.flags, strategies, "--lengths", "1k,20k", "--samples", "30").status == 0
    scores = {(row["strategy"], row["limit"]): row["score"] for row in decision()["options"]}
    assert scores["direct", 20_000] == scores["self-route:1", 20_000] == 1
    assert scores["direct", 1_000] < 0.3


def test_retrieval_in_a_grid_searches_all_that_ask_would(cli, standin, firms, tmp_path):
    for firm in firms[1:]:  # Every other file mentions the firm more often than its own does.
        (tmp_path / "docs" / firm.path).write_text(f"Who is the auditor of {firms[0].name} Ltd? {firm.name} asks.")
    save_rows(tmp_path / "set.jsonl", [firms[0].row])
    server = standin()
    strategies = ["--strategy", "retrieve:16", "--strategy", "retrieve:16:scope=context"]
    cli("run", "doc-qa", "--docs", OWN, server.flags, strategies, "--lengths", "400")
    scores = {line["strategy"]: line["score"] for line in cli("export", "run").lines}
    answer = longreach.ask("docs", firms[0].row["question"], model=server.model(), strategy="retrieve:16")
    assert scores["retrieve:16"] == (answer.answer == firms[0].auditor) == 0
    assert scores["retrieve:16:scope=context"] == 1


def test_ask_keeps_to_the_reach_and_says_what_it_left_out(cli, standin, firms):
    server = standin(Reader(max_length=3_000), window=32_000)
    cli("reach", "doc-qa", "--docs", OWN, server.flags, "--budget", "1M")
    [advice] = longreach.load("run").summary()["advice"]
    done = cli("ask", "docs", firms[7].row["question"], "--from", "run")
    assert done.out.strip() == firms[7].auditor
    assert 0.9 * advice["estimate"]["low"] < server.calls[-1]["tokens"] <= advice["estimate"]["low"] <= advice["tokens"]
    assert f"Sources: {firms[7].path} (has the answer's words); " in done.err
    assert re.search(
        r"not shown \d+% of the text, and all of \d+ of the 90 documents: .* limit of .* from run", done.err
    )
    assert "Nothing was left out." in cli("ask", "docs", firms[7].row["question"], server.flags).err


def test_a_second_question_is_one_call_and_reads_no_file(cli, standin, firms, tmp_path, monkeypatch):
    server = standin()
    keys = {"model": server.model(), "strategy": "retrieve:8"}
    assert longreach.ask("docs", firms[0].row["question"], **keys).answer == firms[0].auditor
    first = len(server.calls)
    with monkeypatch.context() as patch:
        patch.setattr("longreach.workflows.ask.documents.load_documents", None)
        patch.setattr("longreach.prompts.term_index.TermIndex.of", None)
        assert longreach.ask("docs", firms[1].row["question"], **keys).answer == firms[1].auditor
    assert (first > 2, len(server.calls) - first) == (True, 1)
    (tmp_path / "docs" / firms[1].path).write_text(firms[1].text.replace(firms[1].auditor, "X" * len(firms[1].auditor)))
    time.sleep(0.06)
    assert longreach.ask("docs", firms[1].row["question"], **keys).answer == "X" * len(firms[1].auditor)


def test_a_remembered_server_that_now_cuts_prompts_is_still_found_out(standin, firms):
    server = standin()
    longreach.ask("docs", firms[0].row["question"], model=server.model())
    server.keeps = 2_048
    with pytest.raises(longreach.RunStopped, match="truncated"):
        longreach.ask("docs", firms[0].row["question"], model=server.model())


def test_a_kept_index_holds_no_secret_and_a_question_that_repeats_one_is_masked(
    cli, standin, firms, tmp_path, monkeypatch
):
    monkeypatch.setenv("LONGREACH_CACHE", str(tmp_path / "cache"))
    (tmp_path / "docs" / "notes.txt").write_text("DB_PASSWORD=Xk29fLq8zzTr4w")
    time.sleep(0.06)
    server = standin()
    for _ in range(2):
        longreach.ask("docs", "Where is Xk29fLq8zzTr4w used?", model=server.model(), strategy="retrieve:2")
    kept = [file.read_bytes() for file in (tmp_path / "cache" / "indexes").rglob("*") if file.is_file()]
    assert kept
    assert not any(b"Xk29fLq8zzTr4w" in data for data in [*kept, json.dumps(server.calls).encode()])


def test_on_a_sheet_each_question_has_its_own_document_and_ask_does_likewise(cli, standin, tmp_path):
    contracts = make_contracts(tmp_path / "docs", 12)
    save_sheet(tmp_path / "sheet.csv", contracts)
    server = standin()
    strategies = ["--strategy", "direct", "--strategy", "retrieve:1:size=100"]
    cli("decide", "docs", "--questions", "sheet.csv", server.flags, strategies, "--out", "run")
    assert decision()["choice"]["strategy"] == "direct"
    measured = [call["prompt"] for call in server.calls]
    assert all(len(set(re.findall(r"contract-\d+", prompt))) == 1 for prompt in measured if "In the document" in prompt)
    for where in (["--document", "contract-003"], []):
        documents = [] if where else ["docs/contract-003.txt"]
        done = cli("ask", documents, "Non-Compete", "--from", "run", where)
        assert (done.out, server.calls[-1]["prompt"] in measured) == ("Yes\n", True)
    unnamed = cli("ask", "Which law governs this agreement?", "--from", "run")
    assert (unnamed.status, "name it with --document" in unnamed.err) == (2, True)


def test_where_nothing_beats_guessing_nothing_is_chosen(cli, standin, tmp_path):
    contracts = make_contracts(tmp_path / "docs", 30)
    save_sheet(tmp_path / "sheet.csv", contracts)
    server = standin(Reader(script=lambda prompt: "No" if "In the document" in prompt else None))
    sheet = ["--questions", "sheet.csv", "--columns", "ask=Non-Compete", "--strategy", "direct"]
    assert (
        "No option is shown to do better than guessing."
        in cli("decide", "docs", sheet, server.flags, "--out", "run").out
    )
    assert "found nothing fit to ship" in cli("ask", "--from", "run", "Why?").err


def test_a_grid_of_several_options_ends_in_the_table_too(cli, standin, firms):
    server = standin(small=Reader(max_length=1_500), large=Reader())
    done = cli(
        "run", "doc-qa", "--docs", OWN, priced(server, small=1, large=5), "--lengths", "1k,3k", "--samples", "30"
    )
    assert (decision()["choice"]["model"], decision()["lengths"]) == ("large", [1_000, 3_000])
    assert "At 1k and 3k tokens" in done.out
    assert longreach.ask(firms[0].row["question"], run="run").model == "large"


def test_a_budget_ends_it_and_a_dry_run_makes_no_call(cli, standin, firms):
    server = standin()
    command = ["decide", *OWN, *server.flags, "--strategy", "direct", "--strategy", "self-route:1"]
    assert "with no option dropped" in cli(command, "--dry-run").out
    assert not server.calls
    done = cli(command, "--budget", "150k")
    assert (done.status, "The budget ended the test" in done.err, decision()["standing"]) == (0, True, "likely")
    assert sum(call["tokens"] for call in server.calls) <= 150_000


def test_a_run_never_has_its_code_loaded(cli, firms):
    Path("app.py").write_text("open('ran', 'w')\ndef answer(question, documents): return documents[0]")
    cli(
        "decide",
        OWN,
        "--model",
        "py/app.py:answer",
        "--strategy",
        "retrieve:1",
        "--judge",
        "contains",
        "--samples",
        "12",
    )
    Path("ran").unlink()
    done = subprocess.run([sys.executable, "-m", "longreach", "ask", "--from", "run", "Who?"], capture_output=True)
    assert (b"--plugin app.py" in done.stderr, Path("ran").exists()) == (True, False)
    assert cli("ask", "--from", "run", "Who?", "--plugin", "app.py").status == 0


def test_an_option_does_not_win_on_the_questions_that_it_could_take():
    def trials(model, cost, status_of):
        condition = Condition(model, "doc-qa", filler=AS_ASKED, length=8_000)
        for n in range(60):
            score = float(n % 10 > 0 or model == "small") if status_of(n) == "scored" else None
            yield Trial(n, condition, n, status_of(n), score=score, calls=1, input_tokens=9, cost=cost, set_size=60)

    for status, unanswered in (("overflow", 30), ("unjudged", 0)):
        small = trials("small", 1, lambda n, status=status: "scored" if n % 2 else status)
        found = decide_among([*small, *trials("large", 5, lambda n: "scored")])
        assert (found.pick.option.model, found.candidates[0].unanswered) == ("large", unanswered)


def test_a_folder_alone_goes_to_a_decision_and_two_decisions_can_be_compared(cli, standin, firms):
    server = standin(Reader(script=careful_writer))
    for out in ("a", "b"):
        done = cli("decide", "docs", server.flags, "--strategy", "retrieve:2", "--samples", "20", "--out", out)
        assert (done.status, "Use openai/reader with retrieve:2." in done.out) == (0, True)
    assert cli("compare", "a", "b", "--max-drop", "20%").status == 0
    assert longreach.ask(firms[3].row["question"], run="a").answer == firms[3].auditor


def option_trials(model, strategy, right, count, **spent):
    condition = Condition(model, "doc-qa", filler=AS_ASKED, length=8_000, strategy=strategy)
    return [
        Trial(n, condition, n, "scored", score=float(n < right), calls=1, set_size=99, **spent) for n in range(count)
    ]


def test_without_prices_noise_in_the_times_does_not_choose():
    trials = [
        *option_trials("a", "direct", 40, 40, input_tokens=9_000, seconds=1.0),
        *option_trials("a", "retrieve", 40, 40, input_tokens=500, seconds=1.1),
        *option_trials("b", "retrieve", 40, 40, input_tokens=400, seconds=3.0),
    ]
    assert [c.option[:2] for c in decide_among(trials).candidates] == [
        ("a", "retrieve"),
        ("a", "direct"),
        ("b", "retrieve"),
    ]


def test_an_option_does_not_become_the_quickest_by_staying_while_the_machine_empties():
    stayed = option_trials("a", "direct", 90, 90, input_tokens=500, seconds=1.0)
    for trial in stayed[:18]:
        trial.seconds = 9.0
    found = decide_among([*stayed, *option_trials("b", "direct", 18, 18, input_tokens=500, seconds=4.0)])
    assert [(c.option.model, c.seconds) for c in found.candidates] == [("b", 4.0), ("a", 1.0)]
    assert "b" in [option.model for option in found.open]


def test_a_choice_that_rests_on_too_few_questions_is_not_advised():
    trials = [
        *option_trials("a", "direct", 8, 12, input_tokens=1, cost=1),
        *option_trials("b", "direct", 12, 12, input_tokens=1, cost=2),
    ]
    headline, certainty, more = decision_sentences(decide_among(trials), "run")
    assert headline.startswith("It is too early to choose; so far it would be a")
    assert ("scored 33 points higher" in certainty, "12 of your 99 questions" in more) == (True, True)


def test_the_stored_replies_of_retrieval_do_not_pass_for_new_ones(cli, standin, firms):
    command = ["run", "doc-qa", "--docs", OWN, standin().flags, "--strategy", "retrieve:2", "--lengths", "0"]
    assert cli(*command, "--samples", "4").status == 0
    refused = cli(*command, "--samples", "6")
    assert (refused.status, "its server may have changed since" in refused.err) == (2, True)
    done = cli(*command, "--samples", "6", "--reuse")
    assert "4 of the run's 6 answered trials rest on stored replies" in done.out + done.err


def test_a_retrieval_that_was_truncated_is_sent_again_once_the_server_is_mended(cli, standin, firms):
    server = standin(keeps=2_048)
    command = ["decide", OWN, server.flags, "--strategy", "retrieve:80", "--samples", "3"]
    cli(*command)
    assert {trial["status"] for trial in longreach.load("run").trials()} == {"truncated"}
    server.keeps = None
    assert cli("resume", "run").status == 0
    assert {trial["status"] for trial in longreach.load("run").trials()} == {"scored"}


def test_retrieval_is_quoted_once_for_all_lengths_and_is_free_at_a_further_one(cli, standin, firms):
    server = standin()
    keys = {"docs": "docs", "questions": "set.jsonl", "model": server.model(), "tokenizer": server.tokenizer}
    keys |= {"strategy": "retrieve:16", "judge": "contains", "samples": 8}
    study = longreach.Study(task="doc-qa", lengths="500,600,700,800", **keys)
    quote = longreach.estimate(study)
    longreach.run(study, out="run")
    assert quote.calls == len(server.asked)
    assert quote.prompt_tokens == pytest.approx(sum(call["tokens"] for call in server.asked), rel=0.05)

    # This is enough for the direct prompts, and not for one retrieval on top of the last.
    budget = sum(call["tokens"] for call in server.calls) + 8 * 900 + 300
    assert longreach.run(study.with_(lengths="900", budget=budget), out="run", reuse=True).remaining == 0


def test_the_time_of_the_users_retriever_is_in_the_table(standin, firms):
    def search(question, documents):
        time.sleep(0.05)
        return documents[:1]

    keys = {"questions": "set.jsonl", "model": standin().model(), "judge": "contains", "samples": 3, "out": "run"}
    longreach.decide("docs", retriever=search, strategy="retrieve:1", **keys)
    assert decision()["options"][0]["median_seconds"] >= 0.05


def test_a_limit_is_not_worded_as_a_length(cli, standin, firms):
    flags = [*standin().flags, "--strategy", "direct", "--strategy", "retrieve:2", "--lengths", "2k", "--samples", 3]
    for out in ("a", "b"):
        cli("decide", OWN[:-1], out, flags)
    gate = cli("compare", "a", "b", "--max-drop", "1%")
    [retrieval, *_] = (line["trial"] for line in cli("export", "a").lines if line["strategy"] != "direct")
    for text in (gate.out, gate.err, cli("show", "a", retrieval).out, Path("a/report.html").read_text()):
        assert "no limit" in text
        assert not re.search(r"\b(100M|100000000)\b", text)
    assert "with up to 2k tokens" in gate.err
