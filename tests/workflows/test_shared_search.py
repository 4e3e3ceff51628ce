"""Searches that ask many problems in one context, against the stand-in."""

from collections import Counter, defaultdict
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

import longreach
from longreach.core.text import render
from longreach.languages.language import languages
from longreach.store.run import Store
from standin import Reader, http_error
from standin.firms import make_firms, save_rows
from standin.logs import log_questions, write_firm_logs
from standin.repositories import make_repository

ON_DOCUMENTS = ["doc-qa", "--docs", "docs", "--questions", "questions.jsonl", "--judge", "contains"]


@pytest.fixture
def firms(cli, tmp_path):
    firms = make_firms(tmp_path / "docs", count=120, sentences=2)
    save_rows(tmp_path / "questions.jsonl", [firm.row for firm in firms[:40]])
    return firms


def own(server):
    """The flags for the stand-in as a server of one's own."""
    return ["--model", server.model().replace("openai/", "vllm/"), "--tokenizer", server.tokenizer]


def long_records(folder="run"):
    with Store.read(Path(folder)) as store:
        return [record for record in store.trials.records() if record.trial.condition.length]


def by_context(records):
    contexts = defaultdict(list)
    for record in records:
        contexts[record.trial.shared_context or record.trial.id].append(record)
    return list(contexts.values())


def check_prompts(records):
    """Each prompt has its length and its evidence, and a context's prompts start alike almost to their ends."""
    for members in by_context(records):
        longest = render(max(members, key=lambda record: record.trial.condition.length).request.prompt)
        for record in members:
            trial, text = record.trial, render(record.request.prompt)
            assert (trial.status, trial.score) == ("scored", 1)
            # What a template adds for tool calls is only estimated.
            error = trial.condition.length * 0.025 if record.request.tools else 0
            assert (
                -max(64, trial.condition.length / 100) - error <= trial.prompt_tokens - trial.condition.length <= error
            )
            assert all(piece in text for piece in record.problem.evidence)
            assert longest.startswith(text[: max(len(text) * 4 // 5 - 500, 0)])


def uncached(server):
    return sum(call["tokens"] - call["cached"] for call in server.calls)


def test_on_a_server_that_caches_a_search_shares_contexts_for_a_fraction_of_the_tokens(cli, standin, firms):
    servers = {}
    for out, flags in {"run": [], "apart": ["--no-share-context"]}.items():
        accuracy = Reader(accuracy=lambda tokens: 0.9 if tokens < 3000 else 0.3, uneven=True)
        servers[out] = standin(accuracy, caches=True, window=9000)
        assert cli("reach", ON_DOCUMENTS, own(servers[out]), "--out", out, flags).status == 0
        [reach] = cli("summary", out, "--json").json["reach"]
        assert (reach["share_context"], reach["questions"], reach["kind"]) == (out == "run", 40, "limit")
        assert 3000 / 1.6 < reach["tokens"] < 3000 * 1.6
    assert uncached(servers["run"]) < uncached(servers["apart"]) / 2
    contexts = by_context(long_records())
    assert max(len({record.trial.problem for record in members}) for members in contexts) >= 12
    assert max(len({record.trial.condition.length for record in members}) for members in contexts) >= 3


def test_a_model_with_nothing_wrong_gets_no_limit_and_true_prompts(cli, standin, firms):
    assert cli("reach", ON_DOCUMENTS, own(standin(caches=True, window=7000)), "--out", "run").status == 0
    assert cli("summary", "run", "--json").json["reach"][0]["kind"] == "no_fall"
    check_prompts(records := long_records())
    for record in records:
        assert render(record.request.prompt).count(record.problem.data["quote"]) == 1
    depths = [record.trial.positions[0] / record.trial.prompt_tokens for record in records]
    assert min(np.histogram(depths, 4, (0, 1))[0]) > len(depths) / 8


def test_a_model_that_does_not_read_gets_no_reach_from_a_shared_context(cli, standin, firms):
    def first_auditor(prompt):
        return prompt.partition("auditor of ")[2].partition(" is ")[2].partition(".")[0] or None

    cli("reach", ON_DOCUMENTS, own(standin(Reader(script=first_auditor), caches=True, window=7000)), "--out", "run")
    [reach] = cli("summary", "run", "--json").json["reach"]
    assert (reach["share_context"], reach["kind"]) == (True, "limit")
    assert reach["tokens"] <= 350


@pytest.mark.parametrize("why", ["no cache", "an unknown price", "a question before the text", "a fixed depth"])
def test_contexts_are_not_shared_unasked_where_that_saves_nothing_or_differs(cli, standin, firms, why):
    server = standin(caches=why != "no cache", window=2000)
    flags = {
        "a question before the text": ["--template", "Question: {question}\n\n{context}"],
        "a fixed depth": ["--layouts", "depth:50%"],
    }.get(why, [])
    model = server.flags if why == "an unknown price" else own(server)
    assert cli("reach", ON_DOCUMENTS, model, flags, "--budget", "20k", "--out", "run").status == 0
    assert {record.trial.condition.share_context for record in long_records()} == {False}


def test_a_server_that_caches_is_compared_with_one_that_does_not(cli, standin, firms):
    for out, reader in {"cached": Reader(), "plain": Reader(max_length=600)}.items():
        cli(
            "reach",
            ON_DOCUMENTS,
            own(standin(reader, caches=out == "cached", window=3000)),
            "--precision",
            2,
            "--out",
            out,
        )
        assert {record.trial.condition.share_context for record in long_records(out)} == {out == "cached"}
    result = cli("compare", "cached", "plain", "--json")
    assert [pair["verdict"] for pair in result.json["reaches"]] == ["first"]
    assert "sharing of contexts" in result.err


def test_turning_sharing_off_starts_a_run_of_its_own(cli, standin, firms):
    model = own(standin(caches=True, window=2000))
    for flags in ([], ["--no-share-context"]):
        cli("reach", ON_DOCUMENTS, model, "--budget", "15k", flags)
    found = [{record.trial.condition.share_context for record in long_records(run)} for run in Path("runs").iterdir()]
    assert sorted(map(tuple, found)) == [(False,), (True,)]


def test_a_run_that_began_apart_goes_on_apart(cli, standin, firms):
    server = standin(window=2000)
    cli("reach", ON_DOCUMENTS, own(server), "--budget", "9k", "--out", "run")
    before, server._cache = len(long_records()), set()
    assert cli("resume", "run", "--budget", "30k").status == 0
    assert Counter(record.trial.condition.share_context for record in long_records()[before:]).keys() == {False}


def test_a_stopped_search_resumes_with_the_same_prompts(cli, standin, firms):
    def prompts(run):
        return sorted((r.trial.condition.length, r.trial.problem, r.request.digest) for r in long_records(run))

    whole, server = (standin(Reader(max_length=1500), caches=True, window=4000) for _ in range(2))
    cli("reach", ON_DOCUMENTS, own(whole), "--out", "whole")
    stop_at = len(whole.calls) * 2 // 3
    server.intercept = lambda call: http_error(401, "bad key") if len(server.calls) > stop_at else None
    assert cli("reach", ON_DOCUMENTS, own(server), "--out", "run").status == 3
    server.intercept = None
    assert cli("resume", "run").status == 0
    assert prompts("run") == prompts("whole")


def test_a_budget_counts_the_tokens_that_are_read_and_holds_when_the_cache_stops(cli, standin, firms):
    server = standin(Reader(accuracy=lambda tokens: 0.7), caches=True, window=7000)
    result = cli("reach", ON_DOCUMENTS, own(server), "--budget", "40k", "--out", "run")
    assert result.status == 0
    assert f"{sum(call['cached'] for call in server.calls):,} were cached, and count at that price" in result.err
    assert 20_000 < uncached(server) <= 40_000 < sum(call["tokens"] for call in server.calls) / 2
    server._cache = None
    cli("resume", "run", "--budget", "80k")
    assert 45_000 < uncached(server) <= 80_000


def test_a_dearer_cache_gets_fewer_questions_to_a_context(cli, standin, firms):
    sizes = []
    for price in (0.01, 0.4):
        server = standin(Reader(max_length=4000), caches=True, window=7000)
        spec = {
            "model": server.model(),
            "tokenizer": server.tokenizer,
            "price": {"input": 1, "output": 1, "cache_read": price},
        }
        keys = {"docs": "docs", "questions": "questions.jsonl", "judge": "contains", "budget": "0.2usd"}
        longreach.reach("doc-qa", model="m", models={"m": spec}, out=f"run{price}", **keys)
        sizes.append(
            max(len({r.trial.problem for r in members}) for members in by_context(long_records(f"run{price}")))
        )
    assert sizes[0] > 2 * sizes[1] > 2


def test_a_server_that_keeps_one_prompt_is_asked_a_context_at_a_time(cli, standin, firms):
    server = standin(caches=True, window=7000)
    cli("reach", ON_DOCUMENTS, own(server), "--concurrency", 1, "--budget", "60k", "--out", "run")
    starts = [call["prompt"][:600] for call in server.calls if call["tokens"] > 900]
    changes = sum(before != after for before, after in pairwise(starts))
    assert changes == len(set(starts)) - 1 < len(starts) / 4


def test_a_long_document_is_shared_a_stretch_at_a_time(cli, standin, tmp_path):
    firms = make_firms(tmp_path / "parts", count=90, sentences=10)
    (tmp_path / "docs").mkdir()
    for name, own_firms in {"a.txt": firms[:45], "b.txt": firms[45:]}.items():
        (tmp_path / "docs" / name).write_text("\n\n".join(firm.text for firm in own_firms))
    rows = [firm.row | {"document": "a.txt" if n < 45 else "b.txt"} for n, firm in enumerate(firms)]
    save_rows(tmp_path / "questions.jsonl", rows)
    cli("reach", ON_DOCUMENTS, own(standin(caches=True, window=5000)), "--budget", "100k", "--out", "run")
    check_prompts(records := long_records())
    shared = [members for members in by_context(records) if members[1:]]
    assert shared
    for members in shared:
        assert len({(r.problem.data["passages"][0][0], r.trial.condition.length) for r in members}) == 1
        assert render(members[0].request.prompt).count("[Document: ") <= 2


def test_documents_that_repeat_each_other_s_evidence_are_kept_apart(cli, standin, firms, tmp_path):
    for firm, other in zip(firms[:40:2], firms[1:40:2], strict=True):
        (tmp_path / "docs" / other.path).write_text(f"{other.text} {firm.row['quote']}")
    cli("reach", ON_DOCUMENTS, own(standin(caches=True, window=4000)), "--budget", "60k", "--out", "run")
    assert any(record.trial.shared_context for record in long_records())
    assert {render(record.request.prompt).count(record.problem.data["quote"]) for record in long_records()} == {1}


@pytest.mark.parametrize(
    "task", ["needle", "needle-chain", "distance", "chat-recall", "chat-tool", "chat-qa", "call-chain", "find-function"]
)
def test_other_tasks_share_contexts_when_asked(cli, standin, tmp_path, task):
    keys = {}
    if task == "chat-qa":
        firms = make_firms(tmp_path / "docs", count=150)
        questions = save_rows(tmp_path / "questions.jsonl", log_questions(firms))
        keys = {"logs": write_firm_logs(tmp_path / "logs.jsonl", firms), "questions": questions, "judge": "contains"}
    elif task in ("call-chain", "find-function"):
        make_repository(tmp_path / "repository")
        keys = {"docs": tmp_path / "repository", "settings": {"decoys": 1}}
    server = standin(caches=True, window=8000)
    model = {"model": own(server)[1], "tokenizer": server.tokenizer}
    longreach.reach(task, share_context=True, budget="70k", out="run", **model, **keys)
    check_prompts(records := long_records())
    assert max(len({record.trial.problem for record in members}) for members in by_context(records)) >= 3


@pytest.mark.parametrize("language", languages())
def test_a_chain_shares_a_context_in_every_language(standin, tmp_path, language):
    keys = {"language": language, "lengths": "5k", "samples": 2, **standin().keys}
    longreach.run("needle-chain", share_context=True, settings={"needles": 2}, out=tmp_path, **keys)
    first, second = long_records(tmp_path)
    assert first.trial.shared_context == second.trial.shared_context is not None
    assert render(first.request.prompt[:-1]) == render(second.request.prompt[:-1])
    for record, tag in ((first, "acorn"), (second, "album")):
        assert all(tag in text for text in (record.problem.question, *record.problem.evidence))
