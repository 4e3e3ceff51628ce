"""Restore the second f of "ff", which PDFium drops where a file draws each letter by itself.

A slanted f overlaps its neighbour so far that PDFium takes the second for an overprint: "off" would read as "of".
"""

import ctypes
import re
from itertools import pairwise
from typing import Any

import pypdfium2.raw as pdfium

from longreach.sources.documents.formats.pdf.drawings import bounds, objects

#: Stands in place of a space or a line end that PDFium made up, so that the other characters keep their indices.
NO_SPACE = "\ufeff"

# PDFium fills the gap that the dropped letter leaves with a space.
_BEFORE_GAP = re.compile(r"(?<=[a-zA-Z])(?<!f)f(?= )")


def with_double_f(page: Any, text_page: Any, characters: str) -> str:
    """Return the page's characters with the ligature ﬀ in place of each f whose twin was dropped."""
    gaps = [match.start() for match in _BEFORE_GAP.finditer(characters, 0, len(characters) - 1)]
    if not gaps or pdfium.FPDFPage_CountObjects(page) < len(characters) / 4:
        return characters
    following = {_address(drawn): twin for drawn, twin in pairwise(objects(page))}
    mended = list(characters)
    for at in gaps:
        first, after = (pdfium.FPDFText_GetTextObject(text_page.raw, index) for index in (at, at + 2))
        if (second := following.get(_address(first))) and _address(after) not in (_address(first), _address(second)):
            (left, _, right, _), (twin_left, _, twin_right, _) = bounds(first), bounds(second)
            step = twin_left - left
            if abs(twin_right - right - step) < 0.01 and 0.2 < step / max(right - left, 0.01) < 0.7:
                mended[at] = "\ufb00"
                if 0 < _origin(text_page, at + 2) - _origin(text_page, at) < 2.4 * step:
                    mended[at + 1] = NO_SPACE
    return "".join(mended)


def _address(drawn: Any) -> int:
    return ctypes.addressof(drawn.contents) if drawn else 0


def _origin(text_page: Any, index: int) -> float:
    x, y = ctypes.c_double(), ctypes.c_double()
    pdfium.FPDFText_GetCharOrigin(text_page.raw, index, x, y)
    return x.value
