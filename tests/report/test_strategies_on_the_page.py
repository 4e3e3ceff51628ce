"""Strategies on the page: the order of their charts, the evidence in their calls, and what redaction keeps of them."""

import json
import re
from pathlib import Path

import pytest
from report.made_runs import at, make_run, rate

from longreach.core.problem import Problem
from longreach.core.turns import Message, encode, labelled
from longreach.report.html.page.conversation_excerpts import conversation_excerpt
from longreach.report.html.page.excerpts import excerpt
from standin import Reader


def page_of(cli, run, *flags):
    return Path(cli("report", run, *flags).out.strip()).read_text(encoding="utf-8")


def views(page):
    """For each trial of a strategy: its gold, its note, and each block's title and marked words."""
    data = json.loads(re.search(r'id="data">(.*?)</script>', page, re.S)[1])
    texts = data["texts"]
    for detail in (trial[4] for condition in data["conditions"] for trial in condition["trials"]):
        (title, parts), *blocks = detail[-1]
        if texts[title] == "Strategy":
            marks = [(texts[t], [texts[p[0]] for p in own if isinstance(p, list) and p[1:]]) for t, own in blocks]
            yield texts[detail[1]], texts[parts[0]], [block for block in marks if block[0] != "System prompt"]


def forgetful(prompt):
    return {"Summary:": "Work went on.", "Quotations:": "NONE", "Rules:": "NONE"}.get(prompt.split()[-1])


@pytest.mark.parametrize(
    ("task", "strategy"),
    [
        *(("chat-recall", name) for name in ("summary", "summary-tail", "rolling-summary", "map-reduce:400", "quote")),
        ("chat-rule", "summary"),
        ("chat-rule", "repeat-rules:keep=20%"),
        ("chat-latest", "summary"),
        ("needle", "map-reduce:400"),
        ("needle", "quote"),
    ],
)
def test_a_lost_fact_is_marked_in_the_call_that_lost_it(cli, standin, task, strategy):
    flags = ["--lengths", "2500", "--layouts", "depth:10%", "--samples", 3, "--strategy", strategy, "--out", "run"]
    done = cli("run", task, standin(Reader(script=forgetful)).flags, flags)
    assert done.status == 0, done.err
    found = list(views(page_of(cli, "run")))
    assert len(found) == 3
    for gold, note, blocks in found:
        [(title, [mark])] = [block for block in blocks if block[1]]
        assert gold in mark
        assert f"After call {title.split()[1]}, no call holds the marked evidence" in note


def test_a_fact_that_is_kept_is_marked_in_each_summary_and_in_the_last_call(cli, standin):
    flags = ["--lengths", "2500", "--layouts", "depth:0%", "--samples", 2, "--strategy", "rolling-summary:rounds=4"]
    cli("run", "chat-recall", standin().flags, flags, "--out", "run")
    found = list(views(page_of(cli, "run")))
    assert len(found) == 2
    for gold, note, blocks in found:
        assert note == "rolling-summary:rounds=4 made 5 calls in place of the direct prompt."
        assert [title for title, _ in blocks[::2]] == ["Call 1 of 5", "Call 4 of 5", "Call 5 of 5"]
        assert all(len(marks) == 1 and gold in marks[0] for _, marks in blocks[:-1])


def test_evidence_is_found_across_segments_and_among_many_lookalikes():
    facts = [f"The code of box {n} is {7000 + n}." for n in range(20)]
    steps = tuple(encode([Message("user", fact), Message("assistant", "Noted.")]) for fact in facts)
    transcript = "".join(labelled(steps))
    cut = transcript.index("7010")
    stretches = excerpt((transcript[:cut], transcript[cut:]), Problem("?", steps, "7010", data={"marked": [facts[10]]}))
    assert [part for kind, part in stretches if kind == "mark"] == [facts[10]]


def test_turns_are_found_where_a_task_marks_no_words():
    turns = [Message("user", "The code is 7000."), Message("assistant", "Noted.")]
    problem = Problem("?", (encode(turns),), "7000")
    prompt = (*(encode([turn]) for turn in turns), encode([Message("user", "What is the code?")]))
    assert ("mark", "User: The code is 7000.\n\nAssistant: Noted.") in excerpt(labelled(prompt), problem)
    assert ("evidence", "User: The code is 7000.") in conversation_excerpt(prompt, problem, None)


def test_the_clearest_remedy_comes_first(cli, tmp_path):
    outcomes = {at(0): rate(30)}
    for length, direct, quote in [(1000, 30, 30), (2000, 30, 10), (3000, 27, 30), (4000, 15, 30), (5000, 0, 30)]:
        outcomes |= {at(length): rate(direct), at(length, strategy="quote"): rate(quote)}
    outcomes |= {at(4000, strategy="edges"): rate(2, 2), at(4000, strategy="medoid:3"): rate(28)}
    outcomes |= {at(6000): rate(0, 3), at(6000, strategy="quote"): rate(3, 3)}
    section = re.search(r'<section id="remedies".*?</section>', page_of(cli, make_run(tmp_path, outcomes)), re.S)[0]
    lengths = list(dict.fromkeys(re.findall(r"Remedies at (\dk)", section)))
    assert lengths == ["5k", "4k", "6k", "3k", "1k", "2k"]
    chart = section[section.index("Remedies at 4k") : section.index("Remedies at 6k")]
    assert re.findall(r">(quote|edges|medoid:3)<", chart) == ["quote", "medoid:3", "edges"]


def test_redacting_a_profile_on_logs_keeps_every_row_and_figure(cli, standin):
    server = standin(**{"qwen3-8b": Reader(script=forgetful)})
    flags = ["--strategy", "summary", "--strategy", "tail", "--max-length", "3k", "--budget", "700k", "--out", "run"]
    assert cli("profile", "--logs", "generated", server.flags, flags).status == 0
    full, redacted = page_of(cli, "run"), page_of(cli, "run", "--redact")
    assert "facts in tool results" in full
    assert re.findall(r'<section id="(.*?)"', full) == re.findall(r'<section id="(.*?)"', redacted)
    for name in ("compaction", "slices"):
        sections = [re.search(rf'<section id="{name}".*?</section>', page, re.S)[0] for page in (full, redacted)]
        assert sections[0] == sections[1]


@pytest.mark.parametrize(
    ("task", "name", "own"),
    [
        ("chat-recall", "fact", "touched files"),
        ("chat-qa", "fact", "what the logs say"),
        ("doc-abstain", "length", "8k characters or more"),
        ("doc-abstain", "answerable", "yes"),
        ("quality", "difficulty", "hard"),
        ("graphwalks", "depth", "4"),
        ("not-installed", "length", None),
    ],
)
def test_redacting_keeps_only_the_values_of_a_slice_that_the_task_declares(cli, tmp_path, task, name, own):
    outcomes = {at(length, task=task): rate(20) for length in (0, 1000)}
    make_run(tmp_path, outcomes, slices=lambda n: {name: ((own or "wombat", "quokka")[n % 2],)})
    page = page_of(cli, tmp_path, "--redact")
    labels = re.findall(r">([^<]+)</text>", re.search(r'<section id="slices".*?</section>', page, re.S)[0])
    assert {f"{name} 1", own or f"{name} 2"} <= set(labels)
    assert "quokka" not in page and "wombat" not in page
