"""The text of a PDF, without running heads and with its paragraphs on one line each."""

import re
import threading
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from longreach.sources import limits
from longreach.sources.limits import FileError

_PDFIUM = threading.Lock()  # It is not thread-safe.
# PDFium joins the lines of a hyphenated word, and leaves this mark between them.
_BROKEN = "\ufffe"
_LIGATURE = re.compile("[\ufb00-\ufb06]")
_ITEM = re.compile(r"[•▪◦‣–-] |\(?(?:\d{1,2}(?:\.\d{1,2})*|[a-z])[.)] ")
_PAGE_NUMBER = re.compile(r"\b(?:page |p\. ?)\d+|^\d+\b|\b\d+$", re.I)


def pdf_text(content: bytes, name: str) -> tuple[list[str], str | None]:
    """The text of each page, and a note where some pages are scans."""
    with _PDFIUM, limits.parsing(name, "a PDF"):
        pages = list(_pages(content, name))
    scans = pages.count(None)
    kept = iter(_without_running_heads([page for page in pages if page]))
    texts = [_reflow(next(kept)) if page else "" for page in pages]
    if scans and not any(texts):
        raise FileError(name, "it is scanned, with no text layer; run OCR on it first")
    return texts, f"{scans} of its {len(pages)} pages are images with no text" if scans else None


def _pages(content: bytes, name: str) -> Iterator[list[str] | None]:
    """Each page's lines, or None for a page that has an image and no text."""
    import pypdfium2 as pdfium

    try:
        pdf = pdfium.PdfDocument(content)
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise FileError(name, "it is encrypted; save a copy with no password") from None
        raise FileError(name, "it is damaged, or is not a PDF") from None
    size = 0
    with pdf:
        for page in pdf:
            text = page.get_textpage().get_text_range().replace("\x02", _BROKEN)
            text = _LIGATURE.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
            if (size := size + len(text)) > limits.MAX_FILE:
                raise limits.too_large(name, limits.MAX_FILE)
            lines = [line.strip() for line in text.splitlines() if line.strip()]
            scanned = not lines and any(True for _ in page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE]))
            page.close()
            yield None if scanned else lines


def _without_running_heads(pages: list[list[str]]) -> list[list[str]]:
    """A first or last line that most pages share, its page number aside, is kept only once."""
    edges = Counter(key for page in pages for key in {_PAGE_NUMBER.sub("#", line) for line in (page[0], page[-1])})
    running = {key for key, count in edges.items() if count >= max(3, len(pages) / 2)}
    kept: list[list[str]] = [[] for _ in pages]
    for number, page in enumerate(pages):
        for place, line in enumerate(page):
            at_edge = place in (0, len(page) - 1) and len(page) > 1
            if not (at_edge and (number or line.isdigit()) and _PAGE_NUMBER.sub("#", line) in running):
                kept[number].append(line)
    return kept


def _reflow(lines: list[str]) -> str:
    """A line that fills the measure runs on into the next; a short one that ends a sentence ends a paragraph."""
    widths = sorted(len(piece) for line in lines for piece in line.split(_BROKEN))
    full = max(30, 0.75 * widths[len(widths) * 4 // 5]) if widths else 0
    pieces = []
    for line, following in pairwise([*lines, ""]):
        if len(line.rpartition(_BROKEN)[2]) >= full and not _ITEM.match(following):
            joint = "" if unicodedata.east_asian_width(line[-1]) in "WF" else " "
        else:
            joint = "\n\n" if line.endswith((".", "?", "!", "。", "”")) else "\n"
        pieces += [line, joint]
    return "".join(pieces).replace(_BROKEN, "")
