"""The files of the data set `openai/graphwalks`, in which each row is a whole prompt and its answer."""

import hashlib
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass

from longreach.core.inputs import Inputs
from longreach.core.text import Source
from longreach.core.warnings import warn
from longreach.sources.limits import open_file
from longreach.sources.materials import FileRows
from longreach.sources.paths import existing_path
from longreach.sources.tables import Row, iter_rows
from longreach.tasks.graphwalks.walks import Edge, Walk, edge_text
from longreach.tokens.cuts import join_units

#: A row is left out if its operation follows more edges, since even its baseline would be long.
MOST_EVIDENCE = 200

_COLUMNS = {"prompt": ()}
_ANSWER = {"answer": ("answer_nodes",)}
_GRAPH_STARTS = "The graph has the following edges:"
_EDGE = re.compile(r"^(\w+) -> (\w+)[ \t]*$", re.M)
_OPERATION = re.compile(r"parents of node (\w+)|BFS from node (\w+)\D+?depth (\d{1,6})")
_EDGES_PER_BLOCK = 500


@dataclass(frozen=True)
class PublishedRow:
    walk: Walk
    evidence: tuple[Edge, ...]
    #: The other edges, compressed, since a file has up to a million tokens in each row.
    others: bytes

    @property
    def digest(self) -> bytes:
        return hashlib.sha256(repr(self.evidence).encode() + zlib.decompress(self.others)).digest()

    def filler(self) -> Iterator[Source]:
        lines = zlib.decompress(self.others).decode().splitlines()
        return (join_units(lines[at : at + _EDGES_PER_BLOCK], "lines") for at in range(0, len(lines), _EDGES_PER_BLOCK))


def read_rows(name: str) -> FileRows[PublishedRow]:
    path, rows = existing_path(name), []
    large = corrected = 0
    with open_file(path) as stream:
        for row in iter_rows(stream, str(path), _COLUMNS, _ANSWER):
            edges, walk = _parsed(row)
            # Where no edge is followed, the answer is empty, and those that name the node show why.
            evidence = dict.fromkeys(filter(walk.follows, edges)) or dict.fromkeys(e for e in edges if walk.node in e)
            if not 0 < len(evidence) <= MOST_EVIDENCE:
                large += 1
                continue
            corrected += "answer" in row.cells and set(row.several("answer")) != set(walk.answer)
            others = "\n".join(edge_text(edge) for edge in edges if edge not in evidence).encode()
            rows.append(PublishedRow(walk, tuple(evidence), zlib.compress(others, 1)))
    if large:
        warn(f"Left out {large:,} rows of {path}, whose answers rest on no edge or on over {MOST_EVIDENCE}.")
    if corrected:
        warn(f"The answers of {corrected:,} rows of {path} do not fit their graphs, and were worked out anew.")
    return FileRows(tuple(rows), Inputs())


def _parsed(row: Row) -> tuple[list[Edge], Walk]:
    """The prompt's example has a graph and operations too, so the last of each counts."""
    graph, _, operation = row["prompt"].rpartition(_GRAPH_STARTS)[2].rpartition("Operation:")
    edges, asked = _EDGE.findall(graph), _OPERATION.search(operation)
    if not edges or not asked:
        raise row.error(
            "its prompt has no list of edges followed by a BFS or parents operation; give a Graphwalks file"
        )
    return edges, Walk.on(edges, "parents" if asked[1] else "bfs", asked[1] or asked[2], int(asked[3] or 0))
