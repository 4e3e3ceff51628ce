"""Restore the second f of "ff", which PDFium drops where a file draws each letter by itself.

A slanted f overlaps its neighbour so far that PDFium takes the second for an overprint: "off" would read as "of".
"""

import ctypes
import re
from itertools import pairwise
from typing import Any

import pypdfium2.raw as pdfium

from longreach.sources.documents.formats.pdf import bulk

#: Stands in place of a space or a line end that PDFium made up, so that the other characters keep their indices.
NO_SPACE = "\ufeff"

# PDFium fills the gap that the dropped letter leaves with a space.
_BEFORE_GAP = re.compile(r"(?<=[a-zA-Z])(?<!f)f(?= )")


def with_double_f(page: Any, text_page: Any, characters: str) -> str:
    """Return the page's characters with the ligature ﬀ in place of each f whose twin was dropped."""
    count = pdfium.FPDFPage_CountObjects(page)
    if count < len(characters) / 4:
        return characters
    nth, owner = bulk.function("FPDFPage_GetObject", "ppi"), bulk.function("FPDFText_GetTextObject", "ppi")
    page_handle, text_handle = bulk.address(page.raw), bulk.address(text_page.raw)
    objects = [nth(page_handle, number) for number in range(count)]
    following = dict(pairwise(objects))
    mended = list(characters)
    for at in (match.start() for match in _BEFORE_GAP.finditer(characters, 0, len(characters) - 1)):
        first, after = owner(text_handle, at), owner(text_handle, at + 2)
        if (second := following.get(first)) and after not in (first, second):
            (left, right), (twin_left, twin_right) = _extent(first), _extent(second)
            step = twin_left - left
            if abs(twin_right - right - step) < 0.01 and 0.2 < step / max(right - left, 0.01) < 0.7:
                mended[at] = "\ufb00"
                if 0 < _origin(text_page, at + 2) - _origin(text_page, at) < 2.4 * step:
                    mended[at + 1] = NO_SPACE
    return "".join(mended)


def _extent(handle: int) -> tuple[float, float]:
    sides = [ctypes.c_float() for _ in range(4)]
    pdfium.FPDFPageObj_GetBounds(ctypes.cast(handle, pdfium.FPDF_PAGEOBJECT), *sides)
    return sides[0].value, sides[2].value


def _origin(text_page: Any, index: int) -> float:
    x, y = ctypes.c_double(), ctypes.c_double()
    pdfium.FPDFText_GetCharOrigin(text_page.raw, index, x, y)
    return x.value
