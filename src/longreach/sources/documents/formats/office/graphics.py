"""The text of the charts and diagrams in DOCX and PPTX files."""

from collections.abc import Iterator
from typing import Any

from docx.oxml.ns import qn

from longreach.sources.documents.formats.office.blocks import Block, Inline, paragraph, table
from longreach.sources.documents.formats.office.markup import parse_xml


def graphic_blocks(graphic: Any, part: Any) -> Iterator[Block]:
    """Read what a `graphicData` element of a part links to. A chart gives its title and a table of its figures."""
    for link in graphic.iterchildren("{*}chart", "{*}relIds"):
        if (target := link.get(qn("r:id")) or link.get(qn("r:dm"))) not in part.rels:
            continue
        root = parse_xml(part.rels[target].target_part.blob)
        yield Block(_text(root.find("{*}chart/{*}title")))
        yield _figures(root)
        for point in root.iterfind("{*}ptLst/{*}pt/{*}t"):
            yield paragraph([Inline(" ".join(map(_text, point.iterfind("{*}p"))))], "-", 0)


def _figures(chart: Any) -> Block:
    def points(series: Any, tag: str) -> dict[int, str]:
        found = enumerate(series.iterfind(f"{{*}}{tag}//{{*}}pt"))
        # Categories of several levels list the innermost first.
        return {int(point.get("idx", at)): _text(point) for at, point in reversed(list(found))}

    every = [series for series in chart.iter("{*}ser") if series.find("{*}val") is not None]
    columns = [points(series, "cat") for series in every[:1]] + [points(series, "val") for series in every]
    header = [_text(chart.find(".//{*}catAx/{*}title")), *(_text(series.find("{*}tx")) for series in every)]
    return table([header, *([column.get(at, "") for column in columns] for at in sorted(set().union(*columns)))])


def _text(element: Any) -> str:
    texts = () if element is None else element.iter("{*}t", "{*}v")
    return "".join(found.text or "" for found in texts)
