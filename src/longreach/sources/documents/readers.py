"""Which reader a file gets."""

import io
import json
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from longreach.sources import limits
from longreach.sources.decoding import clean, decode
from longreach.sources.documents.docx import docx_text
from longreach.sources.documents.html import html_text
from longreach.sources.documents.pdf import pdf_text
from longreach.sources.limits import FileError
from longreach.sources.tables import SUFFIXES as TABLES
from longreach.sources.tables import iter_rows

#: Raised when the same file would give another text, so that the cache is not used.
VERSION = 4

TEXT_COLUMN = {"text": ("content", "raw_content", "body", "document", "article", "passage", "page_content", "contents")}

_HTML = (".html", ".htm", ".xhtml")
# Any other suffix is tried as text, so that no programming language needs listing.
_REFUSED = {
    "it is an image or a recording": "bmp gif heic ico jpeg jpg m4a mov mp3 mp4 png svg tif tiff wav webp",
    "its format is not read; save it as DOCX or PDF": "doc eps epub key odp odt pages ppt pptx ps rtf",
    "its format is not read; save it as XLSX or CSV": "numbers ods xls xlsb",
    "its kind of archive is not read; unpack it, or use ZIP or tar": "7z rar zst",
    "it is not a text file": "bin class db dll dylib exe jar npy o onnx pt pyc safetensors so sqlite ttf whl woff",
    "it may hold a secret key": "env p12 pem pfx ppk",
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
        return _paged(name, *pdf_text(content, name))
    if suffix in (".docx", ".docm"):
        text = docx_text(content, name)
    elif suffix in TABLES:
        return _table(content, name)
    elif suffix in _HTML:
        text = html_text(content, name)
    else:
        text = _unescaped(decode(content, name))
    if not text.strip():
        raise FileError(name, "it is empty" if not content.strip() else "it has no text")
    return Parsed([("", clean(text).rstrip().lstrip("\n"))])


def _paged(name: str, texts: list[str], lost: str | None = None) -> Parsed:
    """Join the pages' texts, and record where each starts. A sentence that runs over a page break stays whole."""
    pieces: list[str] = []
    pages, size = [], 0
    for number, text in enumerate((clean(text).strip() for text in texts), 1):
        if text:
            joint = "" if not pieces else " " if pieces[-1][-1].islower() and text[0].islower() else "\n\n"
            pages.append((number, size + len(joint)))
            pieces += [joint, text]
            size += len(joint) + len(text)
    if not pieces:
        raise FileError(name, "it has no text")
    return Parsed([("", "".join(pieces))], lost, pages)


def _unescaped(text: str) -> str:
    """A text that a script saved as one JSON string, as the Cosmopedia files were."""
    with suppress(ValueError):
        if text.startswith('"') and "\\" in text:
            return str(json.loads(text)).strip()
    return text


def _table(content: bytes, name: str) -> Parsed:
    texts, size, empty = [], 0, 0
    for row in iter_rows(io.BytesIO(content), name, TEXT_COLUMN):
        if text := row["text"]:
            texts.append((row.line, text))
        empty += not text
        if (size := size + len(text)) > limits.MAX_FILE:
            raise limits.too_large(name, limits.MAX_FILE)
    if not texts:
        raise FileError(name, "its text column is empty")
    if len({line for line, _ in texts}) < len(texts):  # JSON on a single line.
        texts = [(number, text) for number, (_, text) in enumerate(texts, 1)]
    return Parsed(
        [(f":{line}", text) for line, text in texts], f"{empty:,} of its rows have no text" if empty else None
    )
