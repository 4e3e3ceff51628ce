"""The text of a Word document as it reads with all changes accepted."""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import Any

from longreach.sources import limits
from longreach.sources.limits import FileError

# The XML is walked here because python-docx passes over tracked insertions, content controls, text boxes and notes.
_SKIPPED = {"del", "moveFrom", "Fallback", "pPr", "rPr"}
_CHARACTERS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}


def docx_text(content: bytes, name: str) -> str:
    from lxml import etree

    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise FileError(name, "it is encrypted or in Word's old format; save it as DOCX with no password")
    parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True)
    with limits.parsing(name, "a DOCX file"), zipfile.ZipFile(io.BytesIO(content)) as package:
        limits.check_office_file(package, name, limits.MAX_MARKUP)
        parts = sorted(n for n in package.namelist() if re.fullmatch(r"word/(document\d?|footnotes|endnotes)\.xml", n))
        if not parts:
            raise FileError(name, "it is not a DOCX file")
        text = "".join(piece for part in parts for piece in _pieces(etree.fromstring(package.read(part), parser)))
    return re.sub(r"\n\s*\n", "\n\n", text)


def _pieces(element: Any) -> Iterator[str]:
    tag = str(element.tag).rpartition("}")[2]
    if tag == "t":
        yield element.text or ""
    elif tag in _CHARACTERS:
        yield _CHARACTERS[tag]
    elif tag == "tr":
        cells = (" ".join("".join(_pieces(cell)).split()) for cell in element.iterchildren("{*}tc", "{*}sdt"))
        yield " | ".join(cells) + "\n"
    elif tag not in _SKIPPED:
        for child in element:
            yield from _pieces(child)
        if tag in ("p", "tbl"):
            yield "\n\n"
