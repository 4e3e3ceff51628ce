"""Questions that no one passage answers, asked as a contract reviewer asks them."""

import json
import re

import pytest

import longreach
from standin import Reader
from standin.contracts import NON_COMPETE, make_contracts, save_sheet
from standin.firms import make_firms, save_rows

CLAUSE = "Does this agreement have a non-compete clause?"
LAW = "Which law governs this agreement?"
PARTIES = "List all parties to this agreement."


@pytest.fixture
def contracts(tmp_path):
    return make_contracts(tmp_path / "docs")


def command(server, *more, verb="run", model="reader", out="run"):
    flags = ["--model", f"openai/{model}", "--base-url", server.url, "--tokenizer", server.tokenizer, "--out", out]
    return [verb, "doc-qa", "--docs", "docs", "--questions", "set.jsonl", *flags, *more]


def baseline(folder="run"):
    return next(row for row in longreach.load(folder).summary()["conditions"] if not row["length"])


def saying(reply):
    return Reader(script=lambda prompt: reply if "Question: In the document" in prompt else None)


def clause_rows(contracts):
    return [c.row(CLAUSE, "Yes", quote=NON_COMPETE) if c.non_compete else c.row(CLAUSE, "No") for c in contracts]


def test_a_prompt_that_always_says_yes_fails_the_gate(cli, standin, tmp_path):
    contracts = make_contracts(tmp_path / "docs", 90, paragraphs=2, with_non_compete=55)
    save_rows(tmp_path / "set.jsonl", clause_rows(contracts))
    first = cli(command(standin(), "--lengths", "0", out="a"))
    assert "90 of 90 questions can be asked" in first.err
    assert cli(command(standin(saying("Yes")), "--lengths", "0", out="b")).status == 0
    yes = baseline("b")
    assert (yes["n"], yes["score"], yes["chance"]) == (90, pytest.approx(55 / 90), pytest.approx(55 / 90))
    assert yes["metrics"] == {"missed_yes": 0, "missed_no": 1}
    gate = cli("compare", "a", "b", "--max-drop", "5%")
    assert (gate.status, "fell by 39 points" in gate.err) == (1, True)


def test_a_perfect_reader_of_this_agreement_gets_no_limit(cli, standin, contracts, tmp_path):
    rows = [c.row(LAW, c.law, quote=f"It is governed by the law of {c.law}.") for c in contracts]
    save_rows(tmp_path / "set.jsonl", rows)
    server = standin(window=16_000)
    done = cli(command(server, "--budget", "1M", verb="reach"))
    [advice] = longreach.load("run").summary()["advice"]
    assert (done.status, advice["kind"]) == (0, "no_fall")
    assert "with each document alone" in advice["why"]
    by_path = {contract.path: contract for contract in contracts}
    prompts = [call["prompt"] for call in server.calls if LAW in call["prompt"]]
    assert max(prompt.count("[Document: ") for prompt in prompts) > 5
    for prompt in prompts:
        [name] = re.findall(r'In the document "(.*)": ', prompt)
        assert prompt.count(f"[Document: {name}]\n{by_path[name].text}") == prompt.count(f"[Document: {name}]") == 1


@pytest.mark.parametrize("sharing", [[], ["--share-context"]])
def test_a_reader_with_a_limit_is_found_among_further_documents(cli, standin, contracts, tmp_path, sharing):
    save_rows(
        tmp_path / "set.jsonl", [row for c in contracts for row in (c.row(LAW, c.law), c.row(PARTIES, c.parties))]
    )
    server = standin(Reader(max_length=5_000), window=20_000, caches=bool(sharing))
    assert cli(command(server, "--budget", "2M", *sharing, verb="reach")).status == 0
    [advice] = longreach.load("run").summary()["advice"]
    assert advice["kind"] == "limit"
    assert 3_000 < advice["tokens"] < 7_000


def test_the_baseline_stands_under_its_true_length_and_own_lengths_are_an_observation(cli, standin, tmp_path):
    contracts = make_contracts(tmp_path / "docs", 12, paragraphs=20)
    save_rows(tmp_path / "set.jsonl", [c.row(LAW, c.law) for c in contracts])
    done = cli(command(standin(Reader(max_length=2_000)), "--lengths", "0"))
    assert re.search(r"own, 1\.\d+k–\d\.\d+k", done.out)
    assert "This is an observation" in " ".join(done.out.split())
    rows = longreach.load("run").summary()["own_lengths"]
    assert [(row["to"], row["score"]) for row in rows[:2]] == [(2_000, 1), (4_000, 0)]
    assert sum(row["n"] for row in rows) == 12


def test_one_set_mixes_passages_and_whole_documents(cli, standin, contracts, tmp_path):
    firms = make_firms(tmp_path / "docs", 6, sentences=200)
    save_rows(tmp_path / "set.jsonl", [*(f.row for f in firms), *(c.row(LAW, c.law) for c in contracts[:5])])
    server = standin()
    done = cli(command(server, "--lengths", "4k"))
    assert "evidence was found for 6 by their quotation; 5 are asked with a whole document" in done.err
    slices = longreach.load("run").summary(by="evidence")["slices"]
    assert {(row["slice"], row["n"], row["score"]) for row in slices} == {("passage", 6, 1), ("whole document", 5, 1)}
    assert not any('": Who is the auditor' in call["prompt"] for call in server.calls)


def test_nothing_in_a_prompt_tells_a_yes_from_a_no(cli, standin, contracts, tmp_path):
    def row(c):
        question = f"Must {c.parties[0]} not compete?"
        return c.row(question, "Yes", quote=NON_COMPETE) if c.non_compete else c.row(question, "No")

    save_rows(tmp_path / "set.jsonl", map(row, contracts))
    server = standin()
    cli(command(server, "--lengths", "0", "--judge", "contains"))
    endings = [call["prompt"].rpartition("Question: ")[2] for call in server.calls if "compete?" in call["prompt"]]
    assert len(endings) == 30
    assert len({re.sub(r'"contract.*"|\w+ Ltd', "", ending) for ending in endings}) == 1


def test_a_reply_that_names_one_of_three_parties_scores_a_third(cli, standin, contracts, tmp_path):
    save_rows(tmp_path / "set.jsonl", [c.row(PARTIES, c.parties) for c in contracts])

    def first_party(prompt):
        return (PARTIES in prompt and re.search(r"made between (\w+ Ltd)", prompt)[1]) or None

    done = cli(command(standin(Reader(script=first_party)), "--lengths", "0"))
    assert "30 as a list in which every item is wanted" in done.err
    row = baseline()
    assert (row["score"], row["chance"]) == pytest.approx((1 / 3, 1 / 3))
    assert row["metrics"] == pytest.approx({"precision": 1, "recall": 1 / 3})
    save_rows(tmp_path / "set.jsonl", [c.row(PARTIES, c.parties, scoring="any") for c in contracts])
    done = cli(command(standin(Reader(script=first_party)), "--lengths", "0", out="any"))
    assert "30 as any one of several answers" in done.err
    assert baseline("any")["score"] == 1


def test_a_list_that_the_output_limit_cut_has_no_score(cli, standin, contracts, tmp_path):
    save_rows(tmp_path / "set.jsonl", [c.row(PARTIES, c.parties) for c in contracts[:3]])
    server = standin()
    half = "Answer: Some Firm Ltd.\nAnother"
    server.intercept = lambda call: server.completion(call, half, "length") if PARTIES in call["prompt"] else None
    cli(command(server, "--lengths", "0"))
    assert baseline()["statuses"] == {"cut_off": 3}


def terms_rows(contracts, **more):
    return [c.row("Give the terms.", {"law": c.law, "fee": c.fee, "renewal": c.renewal}, **more) for c in contracts]


def test_a_json_object_is_scored_by_field(cli, standin, contracts, tmp_path):
    rows = [row | {"question": "Give the terms of this agreement."} for row in terms_rows(contracts)]
    save_rows(tmp_path / "set.jsonl", rows)
    server = standin()
    assert "30 as JSON, by field" in cli(command(server, "--lengths", "0")).err
    assert baseline()["score"] == 1
    form = '{"law": <string or null>, "fee": <number or null>, "renewal": <string or null>}'
    assert sum(call["prompt"].rstrip().endswith(form) for call in server.calls) == 30
    cli(command(standin(saying('{"law": "Delaware"}')), "--lengths", "0", "--judge", "contains", out="one"))
    right = [1 / (2 + bool(c.renewal)) for c in contracts if c.law == "Delaware"]
    assert baseline("one")["score"] == pytest.approx(sum(right) / 30)


def test_a_schema_is_shown_and_checked(cli, standin, contracts, tmp_path):
    schema = {"type": "object", "properties": {"fee": {"type": "integer", "minimum": 1}}, "required": ["fee"]}
    rows = terms_rows(contracts[:4], schema=schema)
    rows[3]["schema"] = {"$ref": "other.json"}
    save_rows(tmp_path / "set.jsonl", rows)
    server = standin(saying('{"fee": "1,000"}'))
    done = cli(command(server, "--lengths", "0", "--judge", "contains"))
    assert "line 4: its schema has a $ref that leads nowhere" in done.err
    assert sum(json.dumps(schema) in call["prompt"] for call in server.calls) == 3
    assert (baseline()["metrics"]["valid"], baseline()["score"]) == (0, pytest.approx(1 / 2 / 3))


def test_summaries_are_asked_and_scored_by_their_key_points(cli, standin, contracts, tmp_path):
    save_rows(tmp_path / "set.jsonl", [c.row("Summarise this agreement.", c.summary) for c in contracts[:6]])
    assert "6 of 6 questions can be asked" in cli(command(standin(), "--lengths", "4k")).err
    assert [row["score"] for row in longreach.load("run").summary()["conditions"]] == [1, 1]

    def opening(prompt):
        return (
            "Summarise" in prompt and prompt.startswith("Answer") and re.search(r"This agreement.*", prompt)[0]
        ) or None

    cli(command(standin(Reader(script=opening)), "--lengths", "0", out="opening"))
    assert baseline("opening")["score"] == pytest.approx(1 / 3)


def test_a_file_within_the_part_size_is_evidence_as_a_whole(cli, standin, tmp_path):
    firms = make_firms(tmp_path / "docs", 3, sentences=900)
    assert all(38_000 < len(firm.text) < 60_000 for firm in firms)
    save_rows(tmp_path / "set.jsonl", [{**firm.row, "quote": ""} for firm in firms])
    done = cli(command(standin(), "--lengths", "0", "--set", "part_size=200000"))
    assert "3 of 3 questions can be asked; evidence was found for 3 as a whole short file" in done.err


def test_quotations_that_list_parties_are_found(cli, standin, tmp_path):
    contracts = make_contracts(tmp_path / "docs", 30, paragraphs=40)
    for c in contracts:  # Each name stands in the signatures too, and a short one all over the text.
        (tmp_path / "docs" / c.path).write_text(f"{c.text}\n\nSigned for {c.parties[0]}.\n\nSigned for {c.parties[1]}.")
    rows = [
        c.row(f"Who are the parties to the deal for {c.fee}?", "; ".join(c.parties), quote=c.parties) for c in contracts
    ]
    save_rows(tmp_path / "set.jsonl", rows)
    done = cli(command(standin(), "--lengths", "0"))
    assert "30 of 30 questions can be asked; evidence was found for 30 by their quotation" in done.err
    assert baseline()["score"] == 1


@pytest.mark.parametrize("reply", ["Yes", "No", "NOT FOUND", "{}", "[]", "Delaware"])
def test_on_a_wide_sheet_a_reader_that_does_no_work_does_not_beat_chance(cli, standin, contracts, tmp_path, reply):
    save_sheet(tmp_path / "sheet.csv", contracts)
    cli([{"set.jsonl": "sheet.csv"}.get(word, word) for word in command(standin(saying(reply)), "--lengths", "0")])
    assert baseline()["n"] == 120
    for row in longreach.load("run").summary(by="tag")["slices"]:
        assert row["score"] <= row["chance"] + 1e-9


def test_a_wide_sheet_goes_to_a_verdict_as_it_is(cli, standin, contracts, tmp_path):
    save_sheet(tmp_path / "sheet.csv", contracts)
    server = standin(window=12_000)
    model = ["--model", "openai/reader", "--base-url", server.url, "--tokenizer", server.tokenizer]
    done = cli("profile", "docs", "--questions", "sheet.csv", model, "--budget", "2M", "--out", "run")
    assert "120 of 120 questions can be asked" in done.err
    assert "8 as not in the document" in done.err
    summary = longreach.load("run").summary()
    assert (done.status, summary["advice"][0]["kind"]) == (0, "no_fall")
    assert {row["score"] for row in summary["conditions"] if row["n"]} == {1}
    assert cli("report", "run", "--redact").status == 0
    assert "contract-0" not in (tmp_path / "run" / "report-redacted.html").read_text()


def test_squads_json_goes_to_a_verdict_and_resumes_without_its_file(cli, standin, tmp_path):
    firms = make_firms(tmp_path / "unused", 40)

    def paragraph(firm):
        unanswerable = {"question": f"Who is the auditor of the supplier of {firm.name} Ltd?", "answers": []}
        asked = {"question": firm.row["question"], "answers": [{"text": firm.auditor, "answer_start": 9}] * 2}
        return {"context": firm.text, "qas": [asked, unanswerable]}

    articles = [{"title": f"Firms {n}", "paragraphs": list(map(paragraph, firms[n::4]))} for n in range(4)]
    (tmp_path / "squad.json").write_text(json.dumps({"version": "2.0", "data": articles}))
    server = standin(Reader(script=lambda prompt: "NOT FOUND" if "of the supplier" in prompt[-200:] else None))
    model = ["--model", "openai/reader", "--base-url", server.url]
    for way in ("--docs", "--questions"):
        done = cli("run", "doc-qa", way, "squad.json", model, "--lengths", "2k", "--samples", "40", "--out", way[2:])
        assert "80 of 80 questions can be asked" in done.err
        assert {row["score"] for row in longreach.load(way[2:]).summary()["conditions"]} == {1}
    assert baseline("docs")["chance"] == 0.5
    assert cli("profile", "squad.json", model, "--budget", "200k").status == 0
    (tmp_path / "squad.json").unlink()
    assert cli("resume", "docs").status == 0


class TestGates:
    @pytest.fixture
    def rows(self, contracts):
        return [
            *(row | {"tags": "clause"} for row in clause_rows(contracts)),
            *(c.row(LAW, c.law, tags="law") for c in contracts),
        ]

    def test_a_gate_fails_where_questions_were_set_aside(self, cli, standin, rows, tmp_path):
        lost, rejected = rows[0] | {"document": "gone.txt"}, rows[1] | {"question": "Why?", "review": "rejected"}
        save_rows(tmp_path / "set.jsonl", [*rows, rejected, lost])
        server = standin()
        done = cli(command(server, "--lengths", "3k", "--min-reach", "3k"))
        assert (done.status, "1 question of your set had to be set aside, such as set.jsonl, line 62" in done.err) == (
            1,
            True,
        )
        assert cli("summary", "run", "--min-reach", "3k", "--allow-set-aside").status == 0
        cli(command(server, "--lengths", "3k", out="again"))
        assert cli("compare", "run", "again", "--max-drop", "10%").status == 1
        assert longreach.compare("run", "again", max_drop="10%", allow_set_aside=True).passed

    def test_a_gate_fails_where_documents_do_not_fit_the_model(self, cli, standin, rows, tmp_path):
        save_rows(tmp_path / "set.jsonl", rows)
        for out in "ab":
            cli(command(standin(window=900), "--lengths", "0", out=out))
        done = cli("compare", "a", "b", "--max-drop", "30%")
        assert (done.status, "did not fit the model" in done.err) == (1, True)
        assert cli("compare", "a", "b", "--max-drop", "30%", "--allow-set-aside").status == 0

    def test_a_gate_goes_by_tag(self, cli, standin, rows, tmp_path):
        save_rows(tmp_path / "set.jsonl", rows)
        cli(command(standin(), "--lengths", "0", out="a"))
        cli(command(standin(Reader(script=lambda p: "No" if CLAUSE in p else None)), "--lengths", "0", out="b"))
        gate = ["compare", "a", "b", "--max-drop", "35%"]
        assert cli(gate).status == cli(gate, "--tag", "law").status == 0
        done = cli(gate, "--tag", "*")
        assert (done.status, "For the tag clause" in done.err, "For the tag law" in done.err) == (1, True, False)
        assert "no question that was asked has the tag 'lwa'" in cli(gate, "--tag", "lwa").err

    def test_the_samples_that_are_advised_can_be_had(self, cli, standin, rows, tmp_path):
        save_rows(tmp_path / "set.jsonl", rows)
        server = standin()
        for out in "ab":
            cli(command(server, "--lengths", "3k", "--samples", "12", out=out))
        beyond = cli("compare", "a", "b", "--max-drop", "2%").err
        [drop] = re.findall(r"Your set has only 60 questions: add \d+ more, or .* allow --max-drop (\d+%)", beyond)
        [samples] = re.findall(r"Raise --samples to (\d+)", cli("compare", "a", "b", "--max-drop", drop).err)
        for out in "ab":
            cli(command(server, "--lengths", "3k", "--samples", samples, "--reuse", out=out))
        assert cli("compare", "a", "b", "--max-drop", drop).status == 0

        few = cli(command(server, "--lengths", "3k", "--samples", "12", "--min-reach", "3k", out="c"))
        [samples] = re.findall(r"about (\d+) in all", few.err)
        more = command(server, "--lengths", "3k", "--samples", samples, "--min-reach", "3k", "--reuse", out="c")
        assert cli(more).status == 0
        strict = cli(
            command(server, "--lengths", "3k", "--samples", "99", "--min-reach", "3k", "--threshold", "0.98", out="d")
        )
        assert "--samples 99 is more than the set has, so its 60 are asked" in strict.err
        assert "your set has 60 questions; `longreach reach --min-reach 3k` asks them again" in strict.err


def test_checking_a_set_keeps_the_questions_that_have_no_passage(cli, standin, contracts, tmp_path):
    save_sheet(tmp_path / "sheet.csv", contracts[:12])
    server = standin()
    done = cli("questions", "docs", "--questions", "sheet.csv", server.flags, "--out", "set.jsonl")
    assert (done.status, "48 of the questions have no one passage" in done.err) == (0, True)
    assert "48 of 48 questions can be asked" in cli(command(server, "--lengths", "0")).err
    assert baseline()["score"] == 1


def test_a_reply_that_repeats_the_files_name_earns_nothing_by_it(cli, standin, contracts, tmp_path):
    for c in contracts:
        c.path = (tmp_path / "docs" / c.path).rename(tmp_path / "docs" / f"2019_{c.law} {c.fee}.txt").name
    save_rows(tmp_path / "set.jsonl", [c.row(LAW, c.law) for c in contracts])

    def echo(prompt):
        return (name := re.search(r'In the document ("(.*)\.txt")', prompt)) and f"{name[1]} is about {name[2]}."

    cli(command(standin(Reader(script=echo)), "--lengths", "0", "--judge", "contains"))
    assert (baseline()["n"], baseline()["score"]) == (30, 0)
