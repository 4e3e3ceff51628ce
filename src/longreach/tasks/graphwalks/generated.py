"""Random graphs: a small one that holds the answer, and an endless one on the same nodes and more."""

import random
from collections.abc import Iterator
from functools import cache
from itertools import count, islice, pairwise

from longreach.core.seeds import seeded, stable_hash
from longreach.core.text import Source
from longreach.tasks.graphwalks.walks import Edge, Operation, edge_text
from longreach.tokens.cuts import join_units

#: Problems share this many endless graphs, so that a run stores little.
GRAPHS = 8
#: A problem's own nodes are among the first so many, which the endless graph has from its first edge on.
FIRST_NODES = 256

_EDGES_PER_BLOCK, _EDGES_PER_NODE = 500, 3
# The node of `parents` has this many children for each parent, so that finding its name does not find the answer.
_CHILDREN = 4


def small_graph(rng: random.Random, graph: int, operation: Operation, depth: int, width: int) -> tuple[str, list[Edge]]:
    """Return a node, and edges in a random order on which the operation gives `width` nodes."""
    nodes = iter(_name(graph, number) for number in rng.sample(range(FIRST_NODES), FIRST_NODES))
    start = next(nodes)
    if operation == "parents":
        parents, children = list(islice(nodes, width)), list(islice(nodes, _CHILDREN * width))
        edges = [(parent, start) for parent in parents] + [(start, child) for child in [start, *children]]
        edges += [(next(nodes), rng.choice(parents + children)) for _ in range(width)]
    else:
        # One more layer lies beyond the answer, and one points at the start, for a walk of the wrong length or way.
        layers = [[start], *(list(islice(nodes, width)) for _ in range(depth + 1))]
        edges = [(rng.choice(upper), node) for upper, lower in pairwise(layers) for node in lower]
        edges += [(parent, start) for parent in islice(nodes, width)]
        # An edge back to a node that was met before tells "at this depth" from "after so many steps".
        edges += [(rng.choice(layers[at]), rng.choice(rng.choice(layers[: at + 1]))) for at in range(1, depth + 1)]
    return start, rng.sample(edges, len(edges))


def endless_graph(graph: int) -> Iterator[Source]:
    return (_block(graph, number) for number in count())


@cache
def _block(graph: int, number: int) -> Source:
    """New nodes join as the list grows, so that a node has about as many edges at every length."""
    rng, first = seeded("graph", graph, number), number * _EDGES_PER_BLOCK
    sizes = (FIRST_NODES + edge // _EDGES_PER_NODE for edge in range(first, first + _EDGES_PER_BLOCK))
    edges = ((_name(graph, rng.randrange(size)), _name(graph, rng.randrange(size))) for size in sizes)
    return join_units(map(edge_text, edges), "lines")


def _name(graph: int, number: int) -> str:
    """Ten hexadecimal digits. Multiplying by an odd number gives each node a name of its own."""
    value = (number + stable_hash("nodes", graph)) % 2**40
    for _ in range(2):
        value = value * 0x9E3779B97F % 2**40
        value ^= value >> 20
    return f"{value:010x}"
