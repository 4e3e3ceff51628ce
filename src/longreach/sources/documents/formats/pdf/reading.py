"""Read a PDF page by page, and report the pages whose text cannot be had."""

import threading
from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

from longreach.sources import limits
from longreach.sources.documents.formats.pdf import drawings
from longreach.sources.documents.formats.pdf.characters import UNKNOWN, PageText
from longreach.sources.documents.formats.pdf.fields import with_fields
from longreach.sources.documents.formats.pdf.fragments import join_runs
from longreach.sources.documents.formats.pdf.prose import mend_hyphens, page_text
from longreach.sources.documents.formats.pdf.rows import PageRow, find_rows
from longreach.sources.documents.formats.pdf.running_heads import without_running_heads
from longreach.sources.limits import FileError

_PDFIUM = threading.Lock()  # PDFium is not thread-safe.
# A signing stamp or a page number on a scan has no more lines and characters than these.
_STAMP_LINES, _STAMP_CHARACTERS = 4, 250
# Fewer unknown characters than this on a page are bullets and mathematical signs.
_UNKNOWN_TOLERATED = 0.1


class _PdfPage(NamedTuple):
    rows: list[PageRow]
    fault: Literal["scanned", "unmapped"] | None = None


def pdf_pages(content: bytes, name: str) -> tuple[list[str], str | None]:
    """Return the text of each page, and a note on the pages that could not be read, if there are any."""
    with _PDFIUM, limits.parsing(name, "a PDF"):
        pages = list(_pages(content, name))
    faults = Counter(page.fault for page in pages)
    if not any(page.rows and page.fault != "scanned" for page in pages):
        if faults["unmapped"]:
            raise FileError(name, "its fonts do not say which letters they draw; run OCR on it first")
        if faults["scanned"]:
            raise FileError(name, "it is scanned, or its pages are images with little or no text; run OCR on it first")
    causes = {
        "scanned": "are images with little or no text",
        "unmapped": "have text in a font that does not say which letters it draws",
    }
    notes = [f"{faults[f]} of its {len(pages)} pages {causes[f]}" for f in faults if f]
    texts = [page_text(rows) for rows in without_running_heads([page.rows for page in pages])]
    return mend_hyphens(texts), ", and ".join(notes) or None


def _pages(content: bytes, name: str) -> Iterator[_PdfPage]:
    import pypdfium2 as pdfium

    try:
        pdf = pdfium.PdfDocument(content)
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise FileError(name, "it is encrypted; save a copy with no password") from None
        raise FileError(name, "it is damaged, or is not a PDF") from None
    size = 0
    with pdf:
        if pdf.get_formtype() == pdfium.raw.FORMTYPE_XFA_FULL:
            raise FileError(name, "it is an XFA form, which only Adobe's programs show; print it to a new PDF")
        if pdf.get_formtype() == pdfium.raw.FORMTYPE_ACRO_FORM:
            pdf.init_forms()
        for page in pdf:
            text = PageText(page)
            if (size := size + len(text.characters)) > limits.MAX_FILE:
                raise limits.too_large(name, limits.MAX_FILE)
            rows = find_rows(join_runs(with_fields(page, text, text.runs(drawings.Rules(page, text.turned)))))
            shown = "".join(row.text for row in rows)
            unknown = text.characters.count(UNKNOWN) / max(len("".join(text.characters.split())), 1)
            if unknown > _UNKNOWN_TOLERATED:
                yield _PdfPage(rows if unknown < 0.5 else [], "unmapped")
            elif len(rows) <= _STAMP_LINES and len(shown) <= _STAMP_CHARACTERS:
                yield _PdfPage(rows, "scanned" if drawings.is_picture(page, has_text=bool(rows)) else None)
            else:
                yield _PdfPage(rows)
            page.close()
