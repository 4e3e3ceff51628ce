"""The two operations, and which edges of a graph bear on them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, TypeAlias

Edge: TypeAlias = tuple[str, str]
Operation: TypeAlias = Literal["bfs", "parents"]


def edge_text(edge: Edge) -> str:
    return f"{edge[0]} -> {edge[1]}"


@dataclass(frozen=True)
class Walk:
    """An operation on a graph, with its result."""

    operation: Operation
    node: str
    depth: int
    answer: tuple[str, ...]
    #: The nodes whose edges a breadth-first search follows: those at less than its depth.
    expanded: frozenset[str] = frozenset()

    @classmethod
    def on(cls, edges: Iterable[Edge], operation: Operation, node: str, depth: int) -> "Walk":
        if operation == "parents":
            return cls(operation, node, 0, tuple(sorted({a for a, b in edges if b == node and a != node})))
        children = defaultdict(list)
        for parent, child in edges:
            children[parent].append(child)
        expanded: set[str] = set()
        frontier = {node}
        for _ in range(min(depth, len(children) + 1)):
            expanded |= frontier
            frontier = {child for parent in frontier for child in children.get(parent, ())} - expanded
        return cls(operation, node, depth, tuple(sorted(frontier - {node})), frozenset(expanded))

    @property
    def question(self) -> str:
        if self.operation == "parents":
            return f"Find the parents of node {self.node}."
        return f"Perform a BFS from node {self.node} with depth {self.depth}."

    def follows(self, edge: Edge) -> bool:
        """Tell whether the operation follows an edge. Adding an edge that it does not follow keeps its result."""
        return edge[1] == self.node if self.operation == "parents" else edge[0] in self.expanded
