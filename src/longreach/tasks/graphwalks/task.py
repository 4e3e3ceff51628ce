"""The task: the edges that an operation follows are its evidence, and the rest of the graph is its filler."""

import hashlib
from collections.abc import Iterator
from functools import cached_property, partial
from itertools import chain
from typing import Self

from pydantic import Field, model_validator

from longreach.core.errors import InputError
from longreach.core.problem import Frame, Problem, Score
from longreach.core.seeds import Draw
from longreach.core.text import Source, Span
from longreach.fillers.base import without
from longreach.sources.materials import FileRows
from longreach.tasks.base import OwnFillerTask, drawn_row, own_rng, task
from longreach.tasks.graphwalks.generated import FIRST_NODES, GRAPHS, endless_graph, small_graph
from longreach.tasks.graphwalks.grading import grade, list_text, read_nodes
from longreach.tasks.graphwalks.published import PublishedRow, read_rows
from longreach.tasks.graphwalks.walks import Operation, Walk, edge_text
from longreach.tasks.self_scoring import SelfScoringTask

_TEMPLATE = """\
Below is a directed graph, one edge a line, and then an operation. Give the set of nodes that the operation results in.
A breadth-first search (BFS) with depth d gives the nodes whose shortest path from the starting node has exactly d \
edges. The parents of a node are the other nodes that have an edge to it.
For example, with the edges p -> q, q -> r, p -> r and r -> s, a BFS from p with depth 2 gives [s], and the parents of \
r are [p, q].

The graph has the following edges:
{context}

Operation:
{question}

Work through the operation step by step. Make the last line of your reply "Final Answer:" and the list of nodes in \
square brackets, parted by commas. If there is no such node, leave the brackets empty."""


@task("graphwalks")
class Graphwalks(SelfScoringTask, OwnFillerTask):
    """Search a directed graph breadth first, or find a node's parents, from a list of its edges (Graphwalks)."""

    lookup = False
    scorer_version = 1
    paths = ("graphs",)
    own_fillers = {"edges": "More edges of the same graph, which leave the answer as it is."}
    own_slices = {"depth": tuple(map(str, range(1, 100)))}

    operation: Operation = "bfs"
    depth: int = Field(default=3, ge=1, le=20)
    #: The size of the answer, and of each layer of a breadth-first search.
    nodes: int = Field(default=3, ge=1, le=40)
    #: A file of the published data set, whose graphs and operations replace the generated ones.
    graphs: str | None = None

    @model_validator(mode="after")
    def _within_limit(self) -> Self:
        if self.operation == "bfs" and self.nodes * (self.depth + 2) >= FIRST_NODES:
            raise ValueError(f"nodes × (depth + 2) must be under {FIRST_NODES}; lower one of them")
        return self

    def problem(self, draw: Draw) -> Problem:
        rng = own_rng(draw, "graph")
        graph, row = rng.randrange(GRAPHS), None
        if self.graphs:
            row = drawn_row(draw, "rows", len(self._rows))
            walk, edges = self._rows[row].walk, list(self._rows[row].evidence)
        else:
            node, edges = small_graph(rng, graph, self.operation, self.depth, self.nodes)
            walk = Walk.on(edges, self.operation, node, self.depth)
        return Problem(
            question=walk.question,
            evidence=tuple(map(edge_text, edges)),
            gold=list_text(walk.answer),
            opening="Final Answer:",
            slices={"depth": (str(walk.depth),)} if self.graphs and walk.depth else {},
            data={
                "needed": [edge_text(edge) for edge in edges if walk.follows(edge)],
                "node": walk.node,
                "expanded": sorted(walk.expanded),
                "graph": graph,
                "row": row,
            },
        )

    def frame(self) -> Frame:
        followed = self.nodes * (self.depth if self.operation == "bfs" else 1)
        return Frame(_TEMPLATE, max_tokens=8192 if self.graphs else 1024 + 128 * followed)

    def size(self) -> int | None:
        return len(self._rows) if self.graphs else None

    def fingerprint(self) -> str | None:
        return hashlib.sha256(b"".join(row.digest for row in self._rows)).hexdigest()[:32] if self.graphs else None

    def read(self, reply: str, finished: bool) -> str | None:
        return read_nodes(self.without_echo(reply), finished)

    def score(self, problem: Problem, answer: str | None, reply: str) -> Score:
        return grade(problem.golds[0], answer, reply)

    def may_hold_gold(self, problem: Problem, answer: str | None, reply: str) -> bool:
        last_line = self.without_echo(reply).strip().rpartition("\n")[2]
        nodes = problem.golds[0].strip("[]").split(", ")
        return answer is None and all(node and node in last_line for node in nodes)

    def worked_answer(self, problem: Problem) -> str:
        return "\n".join(["The edges to follow:", *problem.data["needed"], "", f"Final Answer: {problem.gold}"])

    def own_spans(self, problem: Problem, start: float) -> Iterator[Span]:
        """A published graph's other edges come first, in their order. Generated ones follow without end."""
        data = problem.data
        walk = Walk(self.operation, data["node"], 0, (), frozenset(data["expanded"]))
        published = self._rows[data["row"]].filler() if self.graphs else iter(())
        generated = without(map(Source.whole, endless_graph(data["graph"])), lambda e: walk.follows((e[:10], e[14:24])))
        return chain(map(Source.whole, published), generated)

    @cached_property
    def _rows(self) -> list[PublishedRow]:
        path = self.graphs or ""
        file = self.study_materials.read(path, "graphwalks", FileRows[PublishedRow], partial(read_rows, path))
        if not (rows := [row for row in file.items if row.walk.operation == self.operation]):
            raise InputError(f"{path} has no usable row for {self.operation}; choose the other with --set operation.")
        return rows
