"""Sweeps of retrieval, a user's retriever, and the verdict on them."""

from pathlib import Path
from types import SimpleNamespace

import pytest

import longreach
from longreach import InputError, Study

OWN = ["--docs", "docs", "--questions", "questions.jsonl"]


def subject(question):
    return question.split()[-2]


def test_commas_sweep_a_strategy():
    study = Study(task="needle", strategy=["retrieve:4,8:order=best-first,best-last", "edges,medoid:3,5"])
    assert study.strategy == (
        *(f"retrieve:{k}:order={order}" for k in (4, 8) for order in ("best-first", "best-last")),
        *("edges", "medoid:3", "medoid:5"),
    )


def test_the_planted_k_and_order_are_named_and_the_misses_parted(own, look_up):
    def search(question, chunks):
        """Ranks the right chunk third."""
        right = [chunk for chunk in chunks if f"auditor of {subject(question)}" in chunk]
        others = [chunk for chunk in chunks if chunk not in right]
        return [*others[:2], *right, *others[2:]]

    def reader(question, documents):
        """Reads only the first two chunks."""
        return look_up(question, " ".join(documents[:2]))

    strategy = "retrieve:2,4,8:order=best-first,best-last"
    run = longreach.run(model=reader, retriever=search, strategy=strategy, lengths="3k", samples=20, **own)
    [sweep] = run.summary()["retrieval"]
    misses = {v["condition"]["strategy"]: (v["retrieval_misses"], v["reading_misses"]) for v in sweep["variants"]}
    assert (sweep["best"], len(sweep["clearly_worse"])) == ("retrieve:4:order=best-last", 5)
    assert [misses[f"retrieve:{k}:order=best-last"] for k in (2, 4, 8)] == [(20, 0), (0, 0), (0, 20)]
    assert "use k = 4 best last" in run.verdict
    assert "retrieval caused 20 of the 20 wrong answers and reading caused 0" in run.verdict


def test_a_sweep_on_the_command_line_claims_no_winner_among_equals(cli, firms, standin):
    Path("app.py").write_text("def search(query, docs, top_k):\n  return [d for d in docs if query.split()[-2] in d]")
    flags = ["--strategy", "retrieve:4,8,16", "--retriever", "app.py:search", "--lengths", "2k", "--samples", 5]
    done = cli("run", "doc-qa", OWN, "--model", standin().model(), flags, "--out", "run")
    assert done.status == 0, done.err
    assert "no variant is clearly better than another; k = 4 scored highest" in " ".join(done.out.split())
    assert {trial["score"] for trial in cli("export", "run").lines} == {1}


def test_the_whole_collection_is_searched_and_paid_for_once_at_all_lengths(own, firms):
    seen = []

    def reader(question, documents):
        seen.append(documents)
        return ""

    strategy = "retrieve:40:scope=collection"
    run = longreach.run(model=reader, strategy=strategy, lengths="500,1k", samples=1, **own)
    [everything] = [documents for documents in seen if len(documents) > 20]
    assert sorted(everything) == sorted(f"[Document: {firm.path}]\n{firm.text}" for firm in firms)
    assert [t["metrics"]["retrieved"] for t in run.trials() if t["strategy"] == strategy] == [1, 1]


def test_a_retriever_with_its_own_index_needs_the_users_documents(own, firms, look_up):
    async def search(question):
        return [(SimpleNamespace(page_content=firm.text), 0.9) for firm in firms if firm.name == subject(question)]

    def reader(question, context):
        return look_up(question, context) if "[Document: " in context else ""

    run = longreach.run(model=reader, retriever=search, lengths="1k", samples=2, **own)
    assert {(t["score"], t["metrics"]["retrieved"]) for t in run.trials() if t["strategy"] == "retrieve"} == {(1, 1)}
    with pytest.raises(InputError, match="does not hold the evidence of needle"):
        longreach.run("needle", model=reader, retriever=search)


def test_evidence_that_two_chunks_share_is_retrieved_in_any_order(own):
    def search(question, documents):
        [text] = [document for document in documents if f"auditor of {subject(question)}" in document]
        cut = text.index("auditor of")
        return [text[cut:], text[:cut]]

    keys = {"strategy": "retrieve:2:order=best-first", "lengths": "1k", "samples": 1}
    run = longreach.run(model=lambda messages: "", retriever=search, **keys, **own)
    assert [t["metrics"].get("retrieved") for t in run.trials()] == [None, None, 1]


def test_a_retriever_that_fails_is_no_wrong_answer_and_its_results_are_kept(own):
    results, calls = iter([["a text"], KeyError("index"), "one text", ["b"], ["c"]]), []

    def search(question, documents):
        calls.append(question)
        if isinstance(result := next(results), Exception):
            raise result
        return result

    study = Study(model=lambda messages: "", retriever=search, lengths="1k", samples=3, **own)
    assert longreach.estimate(study).calls == 9
    assert not calls
    failed = [trial["reason"] for trial in longreach.run(study, out="run").trials() if trial["status"] == "error"]
    assert [reason.split()[:3] for reason in failed] == [["search", "raised", "KeyError"], ["search", "returned", "a"]]
    assert (longreach.run(study, out="run").remaining, len(calls)) == (0, 5)
    for other in (lambda question, documents: [], None):
        with pytest.raises(InputError, match="source of the retriever has changed"):
            longreach.run(study, out="run", retriever=other, strategy="retrieve")
