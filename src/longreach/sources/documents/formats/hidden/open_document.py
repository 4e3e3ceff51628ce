"""What LibreOffice does not show: hidden text, sections, sheets, rows, columns, slides and shapes."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from copy import deepcopy
from itertools import accumulate, groupby
from typing import Any

from longreach.sources.documents.formats.hidden.elements import inherited, remove

_DRAW, _OFFICE, _PRESENTATION, _STYLE, _TABLE, _TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}"
    for name in ("drawing", "office", "presentation", "style", "table", "text")
)
_REPEATED = f"{_TABLE}number-columns-repeated"
_CELLS = (f"{_TABLE}table-cell", f"{_TABLE}covered-table-cell")
#: Each property that can hide an element, with the values that do. It stands on the element or in the element's style.
_HIDING = {
    f"{_TEXT}display": ("none",),
    f"{_TEXT}is-hidden": ("true",),
    f"{_TABLE}display": ("false",),
    f"{_TABLE}visibility": ("collapse", "filter"),
    f"{_PRESENTATION}visibility": ("hidden",),
    f"{_DRAW}display": ("none", "printer"),
    "{http://openoffice.org/2010/draw}display": ("none", "printer"),
    f"{_STYLE}cell-protect": ("hidden-and-protected",),
    f"{_STYLE}row-height": ("0cm", "0mm", "0in", "0pt"),
    f"{_STYLE}column-width": ("0cm", "0mm", "0in", "0pt"),
}
#: The family of the style that an element names.
_FAMILIES = {
    f"{_TEXT}p": "paragraph",
    f"{_TEXT}h": "paragraph",
    f"{_TEXT}span": "text",
    f"{_TEXT}a": "text",
    f"{_TABLE}table": "table",
    f"{_TABLE}table-row": "table-row",
    f"{_TABLE}table-column": "table-column",
    f"{_TABLE}table-cell": "table-cell",
    f"{_DRAW}page": "drawing-page",
}


def remove_hidden(parts: Sequence[Any]) -> None:
    """Change the parts of an ODT, ODS or ODP file in place."""
    for part in parts:
        if (body := part.find(f"{_OFFICE}body")) is None:
            continue
        styles = _Styles(part, parts)
        for table in body.iter(f"{_TABLE}table"):
            _empty_columns(table, styles)
        for element in list(filter(styles.hides, body.iter("{*}*"))):
            if element.tag in _CELLS:
                _empty(element)
            elif element.tag == f"{_TEXT}hidden-paragraph":
                remove(element.iterancestors(f"{_TEXT}p", f"{_TEXT}h"))
            elif element.tag == f"{_TABLE}table-row":  # It stays, since a cell above may span it.
                for cell in element.iterchildren(*_CELLS):
                    _empty(cell)
            elif not element.tag.endswith("-group"):  # The rows and columns of a folded group are marked themselves.
                remove([element])


class _Styles:
    def __init__(self, content: Any, parts: Sequence[Any]) -> None:
        sheets = [
            *(s for part in parts for s in part.iterfind(f"{_OFFICE}styles")),
            *content.iterfind("{*}automatic-styles"),
        ]
        styles = {
            f"{style.get(f'{_STYLE}family')} {style.get(f'{_STYLE}name')}": style
            for sheet in sheets
            for style in sheet.iterfind(f"{_STYLE}style")
        }
        parents = {key: f"{key.split()[0]} {style.get(f'{_STYLE}parent-style-name')}" for key, style in styles.items()}
        self._hidden = inherited({key: _is_hidden(*style) for key, style in styles.items()}, parents)
        layers = (layer for part in parts for layer in part.iter(f"{_DRAW}layer"))
        self._hidden_layers = {layer.get(f"{_DRAW}name") for layer in layers if _is_hidden(layer)}

    def hides(self, element: Any) -> bool:
        if _is_hidden(element) or element.get(f"{_DRAW}layer", "") in self._hidden_layers:
            return True
        if element.tag == f"{_TEXT}section" and element.get(f"{_TEXT}display") == "condition":
            return bool(element.get(f"{_TEXT}condition", "").removeprefix("ooow:").strip().lower() in ("1", "true"))
        if element.tag in _CELLS and len(element) == 1 and _is_blank_paragraph(element[0]):
            return True  # Its format shows nothing of its value.
        name = element.get(f"{element.tag.rpartition('}')[0]}}}style-name")
        return bool(self._hidden.get(f"{_FAMILIES.get(element.tag)} {name}"))


def _is_hidden(*elements: Any) -> bool | None:
    """Read whether an element, or the properties of a style, hide what they apply to. None where they do not say."""
    said = [value in _HIDING[key] for element in elements for key, value in element.items() if key in _HIDING]
    return any(said) if said else None


def _empty_columns(table: Any, styles: _Styles) -> None:
    """Empty the cells of hidden columns. One element may stand for many columns or cells, some of them hidden."""
    columns = list(_own(table, "table-column"))
    stretches = [(hidden, sum(map(_count, same))) for hidden, same in groupby(columns, styles.hides)]
    if not any(hidden for hidden, _ in stretches):
        return
    ends = list(accumulate(count for _, count in stretches))
    for row in _own(table, "table-row"):
        at = 0
        for cell in list(row.iterchildren(*_CELLS)):
            end = at + _count(cell)
            while (number := bisect_right(ends, at)) < len(ends) and ends[number] < end and _has_value(cell):
                cell.addprevious(first := deepcopy(cell))
                first.set(_REPEATED, str(ends[number] - at))
                cell.set(_REPEATED, str(end - ends[number]))
                if stretches[number][0]:
                    _empty(first)
                at = ends[number]
            spanned = at + int(cell.get(f"{_TABLE}number-columns-spanned", 1))
            if number < len(ends) and stretches[number][0] and spanned <= ends[number]:
                _empty(cell)
            at = end


def _own(table: Any, tag: str) -> Iterator[Any]:
    """Yield a table's rows or columns, through any groups, and not those of a table within it."""
    return (found for found in table.iter(_TABLE + tag) if next(found.iterancestors(table.tag)) is table)


def _count(element: Any) -> int:
    return max(int(element.get(_REPEATED, 1)), 1)


def _is_blank_paragraph(element: Any) -> bool:
    return element.tag == f"{_TEXT}p" and not element.text and len(element) == 0


def _has_value(cell: Any) -> bool:
    return len(cell) > 0 or f"{_OFFICE}value-type" in cell.attrib


def _empty(cell: Any) -> None:
    """A cell holds its value twice: as it is shown, and in its attributes."""
    del cell[:]
    for key in [key for key in cell.attrib if not key.startswith(_TABLE)]:
        del cell.attrib[key]
