"""Choose the reader for a file, and give what it reads in one form."""

import io
import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from longreach.sources import limits
from longreach.sources.decoding import clean, decode
from longreach.sources.documents.formats.epub import epub_text
from longreach.sources.documents.formats.html import html_text
from longreach.sources.documents.formats.mail import mail_text
from longreach.sources.documents.formats.notebook import notebook_text
from longreach.sources.documents.formats.workbook import Workbook
from longreach.sources.limits import FileError
from longreach.sources.tables import SUFFIXES as TABLES
from longreach.sources.tables import Row, iter_rows
from longreach.sources.tables.reading import ZIP

#: Raised when the same file would give another text, so that the cache is not used.
VERSION = 10

TEXT_COLUMN = {"text": ("content", "raw_content", "body", "document", "article", "passage", "page_content", "contents")}

_READERS = {".html": html_text, ".htm": html_text, ".xhtml": html_text, ".epub": epub_text, ".ipynb": notebook_text}
_WORD = (".docx", ".docm", ".dotx")
_OPEN_DOCUMENT = (".odt", ".odp", ".ods")
_SLIDES = (".pptx", ".pptm", ".ppsx")
_MAIL = (".eml", ".mht", ".mhtml")
_WORKBOOKS = (".xlsx", ".xlsm")
# A workbook's column of texts has cells of this many characters on average. Shorter ones are titles or remarks.
_SHORTEST_TEXTS = 80
# Any other suffix is tried as text, so that no programming language needs listing.
_REFUSED = {
    "it is an image or a recording": "bmp gif heic ico jpeg jpg m4a mov mp3 mp4 png svg tif tiff wav webp",
    "its format is not read; save it as DOCX or PDF": "doc eps pages ps",
    "it may hold a secret key; if it is a Keynote file, save it as PPTX or PDF": "key",
    "its format is not read; save it as PPTX or PDF": "pps ppt",
    "its format is not read; save it as EML": "mbox msg p7s pst",
    "its format is not read; save it as XLSX or CSV": "numbers xls xlsb",
    "its kind of archive is not read; unpack it, or use ZIP or tar": "7z rar zst",
    "it is not a text file": "bin class db dll dylib exe jar npy o onnx pt pyc safetensors so sqlite ttf whl woff",
}
_REASONS = {f".{suffix}": reason for reason, suffixes in _REFUSED.items() for suffix in suffixes.split()}


class Parsed(NamedTuple):
    #: Each text, after what its path adds to the file's: nothing, or a row's number.
    texts: list[tuple[str, str]]
    #: What of the file is missing from them.
    lost: str | None = None
    #: For a file with pages, each page that has text: its number, and the offset at which its text starts.
    pages: Sequence[tuple[int, int]] = ()


def check_type(name: str, suffix: str) -> None:
    if suffix in _REASONS:
        raise FileError(name, _REASONS[suffix])


def parse(content: bytes, name: str, suffix: str) -> Parsed:
    if not content:
        raise FileError(name, "it is empty")
    if suffix == ".pdf" or content.startswith(b"%PDF-"):
        from longreach.sources.documents.formats.pdf import pdf_pages  # It loads PDFium and NumPy.

        return _paged(name, *pdf_pages(content, name))
    if suffix in _SLIDES:
        from longreach.sources.documents.formats.office.slides import slide_texts

        with limits.parsing_office(content, name, "PPTX"):
            return _paged(name, slide_texts(content, name), run_on=False)
    lost = None
    if suffix in (*_WORD, *_OPEN_DOCUMENT, ".rtf") or content.startswith(rb"{\rtf"):
        text = _office_text(content, name, ".rtf" if content.startswith(rb"{\rtf") else suffix)
    elif suffix in _MAIL:
        text, lost = mail_text(content, name)
    elif suffix in _WORKBOOKS or (suffix in TABLES and content.startswith(ZIP)):
        workbook = Workbook(content, name)
        if _is_corpus(workbook):
            texts, empty, _ = _table(workbook.rows(TEXT_COLUMN), name)
            return Parsed(texts, ", and ".join(filter(None, [empty, workbook.lost()])) or None)
        text, lost = workbook.text(), workbook.lost()
    elif suffix in TABLES:
        return _table(iter_rows(io.BytesIO(content), name, TEXT_COLUMN, whole=True), name)
    elif suffix in _READERS:
        text = _READERS[suffix](content, name)
    else:
        text = _unescaped(decode(content, name))
    if not text.strip():
        raise FileError(name, "it is empty" if not content.strip() else "it has no text")
    return Parsed([("", clean(text).rstrip().lstrip("\n"))], lost)


def _office_text(content: bytes, name: str, suffix: str) -> str:
    from longreach.sources.documents.formats.office import open_document, rtf, word

    with limits.parsing_office(content, name, "DOCX" if suffix in _WORD else suffix[1:].upper()):
        if suffix in _WORD:
            return word.word_text(content, name)
        return rtf.rtf_text(content) if suffix == ".rtf" else open_document.open_document_text(content, name)


def _paged(name: str, texts: list[str], lost: str | None = None, run_on: bool = True) -> Parsed:
    """Join the pages and record where each starts. With `run_on`, a sentence that spans two stays whole."""
    pieces: list[str] = []
    pages, size = [], 0
    for number, text in enumerate((clean(text).strip() for text in texts), 1):
        if text:
            joint = "" if not pieces else " " if run_on and _is_cut(pieces[-1], text) else "\n\n"
            pages.append((number, size + len(joint)))
            pieces += [joint, text]
            size += len(joint) + len(text)
    if not pieces:
        raise FileError(name, "it has no text")
    return Parsed([("", "".join(pieces))], lost, pages)


def _is_cut(page: str, following: str) -> bool:
    return (page[-1].islower() or page[-1] == ",") and following[0].islower() and " | " not in page[-80:]


def _is_corpus(workbook: Workbook) -> bool:
    """Tell whether a workbook holds one document a row. Any other workbook is a single document."""
    try:
        rows = list(islice(workbook.rows(TEXT_COLUMN), 100))
    except FileError:
        return False
    if not any(row["text"] for row in rows):
        return False
    if any(len(row.record) == 1 or "text" in map(str.lower, row.record) for row in rows[:1]):
        return True
    return sum(len(row["text"]) for row in rows) > _SHORTEST_TEXTS * len(rows)


def _unescaped(text: str) -> str:
    """A text that a script saved as one JSON string, as the Cosmopedia files were."""
    with suppress(ValueError):
        if text.startswith('"') and "\\" in text:
            return str(json.loads(text)).strip()
    return text


def _table(rows: Iterable[Row], name: str) -> Parsed:
    texts, size, empty = [], 0, 0
    for row in rows:
        if text := row["text"]:
            texts.append((row.line, text))
        else:
            empty += 1
        if (size := size + len(text)) > limits.MAX_FILE:
            raise limits.too_large(name, limits.MAX_FILE)
    if not texts:
        raise FileError(name, "its text column is empty")
    if len({line for line, _ in texts}) < len(texts):  # JSON on a single line.
        texts = [(number, text) for number, (_, text) in enumerate(texts, 1)]
    return Parsed(
        [(f":{line}", text) for line, text in texts], f"{empty:,} of its rows have no text" if empty else None
    )
