import json
import random
import re
from dataclasses import replace
from statistics import fmean

import networkx as nx
import pytest

from longreach.core.errors import InputError
from longreach.core.seeds import Draw
from longreach.core.text import render
from longreach.scoring.unreadable_answers import UNREAD
from longreach.tasks.base import make_task
from standin import Reader

A, B, C = "cfcd208495", "c4ca4238a0", "c81e728d9d"


def edges_of(task, problem, blocks=0):
    """The evidence, and the filler up to the end of so many of its blocks."""
    spans, seen = [], set()
    for span in task.own_filler("edges")(problem, 0) if blocks else ():
        if len(seen := seen | {span.source}) > blocks:
            break
        spans.append(span)
    return re.findall(r"(\w+) -> (\w+)", "\n".join([*problem.evidence, render(spans)]))


def networkx_answer(edges, question):
    graph, (node, *depth) = nx.DiGraph(edges), re.findall(r"(?:node|depth) (\w+)", question)
    if not depth:
        return set(graph.predecessors(node)) - {node}
    return nx.descendants_at_distance(graph, node, int(depth[0]))


def nodes(text):
    return set(re.findall(r"[0-9a-f]{10}", text))


def score(task, problem, reply, finished=True):
    return task.score(problem, task.read(reply, finished), reply).value


def test_a_thousand_golds_agree_with_networkx_alone_and_in_their_filler():
    for number in range(1000):
        settings = {"operation": ("bfs", "parents")[number % 2], "depth": 1 + number % 5, "nodes": 1 + number % 7}
        task = make_task("graphwalks", settings)
        problem = task.problem(Draw(0, number))
        assert len(nodes(problem.gold)) == settings["nodes"]
        for blocks in (0, 20 if number < 4 else 1):
            assert networkx_answer(edges_of(task, problem, blocks), problem.question) == nodes(problem.gold)


def test_the_filler_has_the_nodes_of_the_evidence_so_that_they_do_not_stand_out():
    task = make_task("graphwalks", {})
    problem = task.problem(Draw(0, 0))
    own, filler = nodes(" ".join(problem.evidence)), edges_of(task, problem, 1)[len(problem.evidence) :]
    assert len(own & {node for edge in filler for node in edge}) > 0.7 * len(own)


@pytest.mark.parametrize(("operation", "most"), [("bfs", 0.1), ("parents", 0.35)])
def test_the_lines_that_name_the_node_do_not_give_the_answer(operation, most):
    task, scores = make_task("graphwalks", {"operation": operation}), []
    for problem in (task.problem(Draw(0, number)) for number in range(50)):
        [node] = nodes(problem.question)
        named = {other for edge in edges_of(task, problem, 1) if node in edge for other in edge} - {node}
        scores.append(score(task, problem, f"Final Answer: [{', '.join(named)}]"))
    assert fmean(scores) < most


@pytest.mark.parametrize(
    ("gold", "reply", "value"),
    [
        ([A, B], f"Final Answer: [{B}, {A}]\n", 1),
        ([A, B], f"**Final Answer:** `['{A}', \"{B.upper()}\", {A}]`\n\nI hope this helps.", 1),
        ([A, B], f"Final Answer:\n[\n  {A},\n  {B}\n]", 1),
        ([A, B], f"Final Answer: [{C}]\nNo, wait.\nFinal Answer: [{A}, {B}]", 1),
        ([A, B], f"The nodes are [{A}, {B}].", 1),
        ([A, B], f"Final Answer: [{A}, {C}]", 0.5),
        ([A, B], f"Final Answer: [{C}]", 0),
        ([A, B], "Final Answer: []", 0),
        ([], "Final Answer: []", 1),
        ([], f"Final Answer: [{A}]", 0),
        ([], "I cannot tell.", 0),
        ([], "", 0),
    ],
)
def test_grading(gold, reply, value):
    task = make_task("graphwalks", {})
    assert score(task, replace(task.problem(Draw(0, 0)), gold=f"[{', '.join(gold)}]"), reply) == value


def test_a_reply_that_was_cut_off_or_is_in_another_form_gets_no_score():
    task = make_task("graphwalks", {})
    problem = task.problem(Draw(0, 0))
    assert task.read(f"Depth 1: [{A}]", False) is None
    assert task.read(f"Final Answer: [{A}, {B}", False) is None
    with pytest.raises(StopIteration) as done:
        next(task.assess(problem, None, f"They are {problem.gold.strip('[]')}.", None))
    assert done.value.value == UNREAD


def published_row(seed, question, answer):
    rng, names = random.Random(seed), [A, B, C, *(f"{number:010x}" for number in range(40))]
    edges = [(A, A), (B, A), (A, C)] + [(rng.choice(names[3:]), rng.choice(names[3:])) for _ in range(60)]
    example = (
        "The graph has the following edges:\nab -> cd\nOperation:\nFind the parents of node cd.\nFinal Answer: [ab]"
    )
    graph = "\n".join(map(" -> ".join, edges))
    prompt = f"{example}\nThe graph has the following edges:\n{graph}\n\n\nOperation:\n{question}\n\nFinal Answer: []\n"
    return {"prompt": prompt, "answer_nodes": answer, "problem_type": "bfs" if "BFS" in question else "parents"}


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
def test_published_files_run_at_any_length_with_their_golds_mended(cli, standin, tmp_path, suffix):
    rows = [
        published_row(0, f"Find the parents of node {A}.", [A, B]),
        published_row(1, f"Find the parents of node {B}.", []),
        published_row(2, f"Perform a BFS from node {B} with depth 2.", [C]),
        published_row(3, f"Perform a BFS from node {B} with depth 5.", []),
    ]
    path = tmp_path / f"graphs.{suffix}"
    if suffix == "parquet":
        pytest.importorskip("pyarrow.parquet").write_table(pytest.importorskip("pyarrow").Table.from_pylist(rows), path)
    else:
        path.write_text("\n".join(map(json.dumps, rows)), "utf-8")
    server = standin(Reader())
    settings = ["--set", f"graphs={path}", "--set", "operation=parents,bfs"]
    done = cli("run", "graphwalks", server.flags, settings, "--lengths", "800,3k", "--out", "run")
    assert "The answers of 1 rows" in done.err
    trials = cli("export", "run").lines
    assert [trial["score"] for trial in trials] == [1] * 12
    assert {trial["gold"] for trial in trials} == {f"[{B}]", f"[{C}]", "[]"}


def test_a_file_of_other_prompts_is_refused(tmp_path):
    (tmp_path / "other.jsonl").write_text('{"prompt": "Hello"}', "utf-8")
    with pytest.raises(InputError, match="line 1: its prompt has no list of edges"):
        make_task("graphwalks", {"graphs": str(tmp_path / "other.jsonl")}).size()
