"""What a page's lines and pictures mean for its text."""

import ctypes
from collections.abc import Callable
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pypdfium2.raw as pdfium
from numpy.typing import NDArray

# The share of a page that images cover where the page is a scan, and not a page with a logo.
_SCANNED_SHARE = 0.4
# A page with no text and this many shapes is a drawing, or has had its letters turned into outlines.
_MANY_SHAPES = 50
# In points: a thicker shape is no rule.
_THICKEST = 2.5
# More vertical rules than this make a chart or a map, and would take long to compare with every gap.
_MOST_RULES = 2_000


class Glyphs(NamedTuple):
    """Where a page's characters stand, in the order in which the file draws them."""

    left: NDArray[np.float64]
    right: NDArray[np.float64]
    height: NDArray[np.float64]
    baseline: NDArray[np.float64]


class Rules:
    """The thin lines on a page: horizontal ones may strike text out, and vertical ones part the cells of a table."""

    def __init__(self, page: Any, turned: Callable[[Any, Any], tuple[Any, Any]]) -> None:
        paths = (drawn for drawn in objects(page) if pdfium.FPDFPageObj_GetType(drawn) == pdfium.FPDF_PAGEOBJ_PATH)
        corners = np.array(list(map(bounds, paths))).reshape(-1, 4).T
        (left, right), (bottom, top) = (np.sort(pair, axis=0) for pair in turned(corners[::2], corners[1::2]))
        wide, tall = right - left > _THICKEST, top - bottom > _THICKEST
        self._horizontal = np.column_stack([left, right, (top + bottom) / 2])[wide & ~tall]
        self._vertical = np.column_stack([bottom, top, (left + right) / 2])[tall & ~wide]

    def struck_out(self, glyphs: Glyphs) -> NDArray[np.bool_]:
        """Mark the characters that a rule crosses at half their height. The rule must start and end where they do."""
        left, right, height, baseline = glyphs
        struck, rules = np.zeros(len(left), bool), self._horizontal
        by_level = np.argsort(baseline, kind="stable")
        reach = 0.7 * np.median(height)
        lows, highs = (np.searchsorted(baseline[by_level], rules[:, 2] - below) for below in (reach, 1))
        for (start, end, level), low, high in zip(*(a[highs > lows] for a in (rules, lows, highs)), strict=True):
            near = by_level[low:high]
            rise, middle = (level - baseline[near]) / np.maximum(height[near], 1), (left[near] + right[near]) / 2
            crossed = np.sort(near[(rise > 0.15) & (rise < 0.42) & (middle > start) & (middle < end)])
            if len(crossed):
                widest_gap = (left[crossed[1:]] - right[crossed[:-1]]).max(initial=0)
                slack = max(left[crossed].min() - start, end - right[crossed].max(), widest_gap / 2)
                struck[crossed] |= slack < 0.4 * height[crossed].max()
        return struck

    def walled(self, glyphs: Glyphs) -> NDArray[np.bool_]:
        """Mark each character that a vertical rule parts from the character before it."""
        left, right, height, baseline = glyphs
        walled = np.zeros(len(left), bool)
        after = 1 + np.flatnonzero((left[1:] - right[:-1] > 0.05 * height[1:]) & (abs(np.diff(baseline)) < height[1:]))
        bottom, top, x = self._vertical[:_MOST_RULES].T[:, :, None]
        middle = baseline[after] + 0.25 * height[after]
        walled[after] = ((right[after - 1] < x) & (x < left[after]) & (bottom < middle) & (middle < top)).any(axis=0)
        return walled


def objects(page: Any) -> list[Any]:
    """List PDFium's handles for what a page draws. A page may draw each letter apart, and `get_objects` is slow."""
    return [pdfium.FPDFPage_GetObject(page.raw, number) for number in range(pdfium.FPDFPage_CountObjects(page))]


def bounds(drawn: Any) -> tuple[float, ...]:
    """Return the left, bottom, right and top of one of the `objects`."""
    sides = [ctypes.c_float() for _ in range(4)]
    pdfium.FPDFPageObj_GetBounds(drawn, *sides)
    return tuple(side.value for side in sides)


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
