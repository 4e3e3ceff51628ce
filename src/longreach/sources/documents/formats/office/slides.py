"""PPTX files, on python-pptx."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.package import Package
from pptx.shapes.group import GroupShape

from longreach.sources.documents.formats.office.blocks import Block, Inline, joined, paragraph, table
from longreach.sources.documents.formats.office.formulae import office_formula
from longreach.sources.documents.formats.office.graphics import graphic_blocks
from longreach.sources.documents.formats.office.lists import ListCounter, ListLevel
from longreach.sources.documents.formats.office.markup import OFF, ON, choose_alternatives, tag_of, text_parts

_MARGINS = (PP_PLACEHOLDER.SLIDE_NUMBER, PP_PLACEHOLDER.DATE, PP_PLACEHOLDER.FOOTER, PP_PLACEHOLDER.HEADER)
_TITLES = (PP_PLACEHOLDER.TITLE, PP_PLACEHOLDER.CENTER_TITLE)
_NUMBER_STYLES = {"alphaLc": "a", "alphaUc": "A", "romanLc": "i", "romanUc": "I"}
_NUMBER_PATTERNS = {"ParenBoth": "({})", "ParenR": "{})", "Plain": "{}"}


def slide_texts(content: bytes, name: str) -> list[str]:
    """Return the text of each slide, with its speaker's notes. A hidden slide has none."""
    slides = Package.open(text_parts(content, name)).presentation_part.presentation.slides
    return ["" if slide.element.get("show") in OFF else joined(_slide(slide)) for slide in slides]


def _slide(slide: Any) -> Iterator[Block]:
    choose_alternatives(slide.element)
    has_layout = any(link.reltype == RELATIONSHIP_TYPE.SLIDE_LAYOUT for link in slide.part.rels.values())
    yield from _shapes(slide.shapes, slide.slide_layout if has_layout else None)
    if slide.has_notes_slide:
        yield from _shapes(slide.notes_slide.shapes, None)


def _shapes(shapes: Iterable[Any], layout: Any) -> Iterator[Block]:
    for shape in shapes:
        is_margin = shape.is_placeholder and shape.placeholder_format.type in _MARGINS
        if is_margin or any(about.get("hidden") in ON for about in shape.element.iterfind("*/{*}cNvPr")):
            continue
        if isinstance(shape, GroupShape):
            yield from _shapes(shape.shapes, layout)
        elif shape.has_text_frame:
            yield from _paragraphs(shape.text_frame, list(_list_styles(shape, layout)))
        elif getattr(shape, "has_table", False):
            yield table([[_cell(cell) for cell in row.cells] for row in shape.table.rows])
        else:
            for graphic in shape.element.iter("{*}graphicData"):
                yield from graphic_blocks(graphic, shape.part)


def _cell(cell: Any) -> str:
    return "" if cell.is_spanned else joined(_paragraphs(cell.text_frame, []))


def _list_styles(shape: Any, layout: Any) -> Iterator[Any]:
    """Yield the elements that set a shape's formatting by level: its own, its layout's and its master's."""
    yield from shape.element.iter("{*}lstStyle")
    if layout and shape.is_placeholder:
        place, master = shape.placeholder_format, layout.slide_master
        for base in (layout.placeholders.get(place.idx), master.placeholders.get(place.type)):
            yield from () if base is None else base.element.iter("{*}lstStyle")
        yield from master.element.iter("{*}titleStyle" if place.type in _TITLES else "{*}bodyStyle")


def _paragraphs(frame: Any, list_styles: list[Any]) -> Iterator[Block]:
    counter, levels = ListCounter(), dict[int, ListLevel]()
    for line in frame.paragraphs:
        element, depth = line._p, line.level
        inherited = (level for style in list_styles for level in style.iter(f"{{*}}lvl{depth + 1}pPr"))
        formats = [*element.iterfind("{*}pPr"), *inherited]
        inlines = list(_inlines(element, [font for own in formats for font in own.iter("{*}defRPr")]))
        if any(inline.text.strip() for inline in inlines):
            if (level := _level(formats, depth)) != levels.get(depth):  # Another kind of label starts its own count.
                levels[depth], number = level, level.start
            else:
                number = None
            yield paragraph(inlines, counter.label(None, levels, depth, number), depth)


def _level(formats: list[Any], depth: int) -> ListLevel:
    bullets = [bullet for own in formats for bullet in own.iter("{*}buNone", "{*}buAutoNum", "{*}buChar", "{*}buBlip")]
    if not bullets or tag_of(bullets[0]) == "buNone":
        return ListLevel("")
    if tag_of(bullets[0]) != "buAutoNum":
        return ListLevel("-")
    scheme = bullets[0].get("type", "")
    pattern = next((pattern for ending, pattern in _NUMBER_PATTERNS.items() if scheme.endswith(ending)), "{}.")
    style = _NUMBER_STYLES.get(scheme[:7], "1")
    return ListLevel(pattern.format(f"%{depth + 1}"), style, int(bullets[0].get("startAt", 1)))


def _inlines(line: Any, fonts: list[Any]) -> Iterator[Inline]:
    for element in line:
        font = {key: value for own in [*reversed(fonts), *element.iterfind("{*}rPr")] for key, value in own.items()}
        if tag_of(element) == "br":
            yield Inline("\n")
        elif tag_of(element) == "m":
            yield Inline(office_formula(element))
        elif font.get("strike", "noStrike") == "noStrike":
            yield Inline(element.findtext("{*}t", ""), raised=bool(re.match("[1-9]", font.get("baseline", ""))))
