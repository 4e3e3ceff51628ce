"""What was typed into a page: the values of its form fields, and text boxes added on top."""

import ctypes
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pypdfium2.raw as pdfium

from longreach.sources.documents.formats.pdf.characters import PageText, TextRun
from longreach.sources.documents.formats.pdf.direction import RIGHT_TO_LEFT, reading_order

_TICKED = (pdfium.FPDF_FORMFIELD_CHECKBOX, pdfium.FPDF_FORMFIELD_RADIOBUTTON)
_UNSEEN = pdfium.FPDF_ANNOT_FLAG_HIDDEN | pdfium.FPDF_ANNOT_FLAG_NOVIEW


def with_fields(page: Any, text: PageText, runs: list[TextRun]) -> list[TextRun]:
    """Add a run for each value, ordered next to its label: the nearest text on its line, or else above it."""
    added = []
    for value, box in _values(page):
        xs, ys = zip(text.turned(box.left, box.bottom), text.turned(box.right, box.top), strict=True)
        (left, right), (bottom, top) = sorted(xs), sorted(ys)
        beside = [run for run in runs if bottom - 2 <= run.baseline <= top - 2]
        before = [run for run in beside if run.left < left]
        if label := max(before, key=lambda run: run.left, default=None) or min(beside, key=_left, default=None):
            baseline, size, order = label.baseline, label.size, label.order + (0.5 if before else -0.5)
        else:
            above = [run for run in runs if run.baseline > top - 2]
            label = min(above, key=lambda run: 3 * (run.baseline - top) + abs(run.left - left), default=None)
            baseline, size, order = top - 10, 10, label.order + 0.5 if label else -1
        # Runs hold text from left to right, and the conversion is its own inverse.
        shown = reading_order(value) if RIGHT_TO_LEFT.search(value) else value
        added.append(TextRun(shown, left, min(right, left + size * len(value) / 2), baseline, size, order, spaced=True))
    return sorted([*runs, *added], key=lambda run: (run.order, run.left)) if added else runs


def _left(run: TextRun) -> float:
    return run.left


def _values(page: Any) -> Iterator[tuple[str, Any]]:
    for number in range(pdfium.FPDFPage_GetAnnotCount(page)):
        annotation, box = pdfium.FPDFPage_GetAnnot(page, number), pdfium.FS_RECTF()
        try:
            seen = not pdfium.FPDFAnnot_GetFlags(annotation) & _UNSEEN
            value = " ".join(_value(annotation, page.formenv).split()) if seen else ""
            if value and pdfium.FPDFAnnot_GetRect(annotation, box):
                yield value, box
        finally:
            pdfium.FPDFPage_CloseAnnot(annotation)


def _value(annotation: Any, form: Any) -> str:
    kind = pdfium.FPDFAnnot_GetSubtype(annotation)
    if kind == pdfium.FPDF_ANNOT_FREETEXT:
        return _string(partial(pdfium.FPDFAnnot_GetStringValue, annotation, b"Contents"))
    if kind != pdfium.FPDF_ANNOT_WIDGET:
        return ""
    if not form:  # Merging files often keeps the fields and loses the form that lists them.
        value = _string(partial(pdfium.FPDFAnnot_GetStringValue, annotation, b"V"))
        state = _string(partial(pdfium.FPDFAnnot_GetStringValue, annotation, b"AS"))
        return value if not state else "[ ]" if state == "Off" else "[x]"
    if pdfium.FPDFAnnot_GetFormFieldType(form, annotation) in _TICKED:
        return "[x]" if pdfium.FPDFAnnot_IsChecked(form, annotation) else "[ ]"
    for option in range(pdfium.FPDFAnnot_GetOptionCount(form, annotation)):
        if pdfium.FPDFAnnot_IsOptionSelected(form, annotation, option):
            return _string(partial(pdfium.FPDFAnnot_GetOptionLabel, form, annotation, option))
    return _string(partial(pdfium.FPDFAnnot_GetFormFieldValue, form, annotation))


def _string(get: Callable[[Any, int], int]) -> str:
    """Call a PDFium function that first reports the size of a UTF-16 string and then writes it."""
    buffer = ctypes.create_string_buffer(size := get(None, 0))
    get(ctypes.cast(buffer, ctypes.POINTER(ctypes.c_ushort)), size)
    return buffer.raw[:-2].decode("utf-16-le", "replace")
