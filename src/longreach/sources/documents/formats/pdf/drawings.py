"""What a page's lines and pictures mean for its text."""

from itertools import islice, repeat
from typing import Any

import numpy as np
import pypdfium2.raw as pdfium
from numpy.typing import NDArray

from longreach.sources.documents.formats.pdf import bulk

# The share of a page that images cover where the page is a scan, and not a page with a logo.
_SCANNED_SHARE = 0.4
# A page with no text and this many shapes is a drawing, or has had its letters turned into outlines.
_MANY_SHAPES = 50


def thin_rules(page: Any) -> NDArray[np.float64]:
    """Find the horizontal lines that could strike text out. Each row holds a line's left, right and level."""
    count, kind = pdfium.FPDFPage_CountObjects(page), bulk.function("FPDFPageObj_GetType", "ip")
    objects = list(map(bulk.function("FPDFPage_GetObject", "ppi"), repeat(bulk.address(page.raw)), range(count)))
    paths = [each for each, its in zip(objects, map(kind, objects), strict=True) if its == pdfium.FPDF_PAGEOBJ_PATH]
    bounds = bulk.function("FPDFPageObj_GetBounds", "ippppp")
    left, bottom, right, top = bulk.fill(np.zeros((len(paths), 4), np.float32), bounds, paths, outputs=4).T
    return np.compress((top - bottom < 2.5) & (right - left > 3), np.column_stack([left, right, (top + bottom) / 2]), 0)


def is_picture(page: Any, has_text: bool) -> bool:
    """Tell whether a page with little or no text has its content in images."""
    covered = 0.0
    for image in page.get_objects([pdfium.FPDF_PAGEOBJ_IMAGE]):
        if not has_text:
            return True
        while image.container is not None:  # An image within a form has its bounds in the form's own coordinates.
            image = image.container
        left, bottom, right, top = image.get_bounds()
        covered += (right - left) * (top - bottom)
    if not has_text:
        return len(list(islice(page.get_objects([pdfium.FPDF_PAGEOBJ_PATH]), _MANY_SHAPES))) == _MANY_SHAPES
    width, height = page.get_size()
    return bool(covered > _SCANNED_SHARE * width * height)
