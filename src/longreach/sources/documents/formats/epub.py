"""EPUB books, which are HTML pages in an archive."""

import io
import posixpath
import zipfile
from urllib.parse import unquote

from longreach.sources import limits
from longreach.sources.decoding import decode
from longreach.sources.documents.formats.html import markup_text
from longreach.sources.limits import FileError


def epub_text(content: bytes, name: str) -> str:
    """Return the chapters in reading order."""
    from lxml import etree

    parser = etree.XMLParser(resolve_entities=False, no_network=True, recover=True)
    with limits.parsing(name, "an EPUB file"), zipfile.ZipFile(io.BytesIO(content)) as book:
        limits.check_office_file(book, name, limits.MAX_MARKUP)
        index = etree.fromstring(book.read("META-INF/container.xml"), parser).find(".//{*}rootfile").get("full-path")
        package = etree.fromstring(book.read(index), parser)
        paths = {
            item.get("id"): posixpath.normpath(posixpath.join(posixpath.dirname(index), unquote(item.get("href"))))
            for item in package.iterfind("{*}manifest/{*}item")
        }
        chapters = dict.fromkeys(paths[item.get("idref")] for item in package.iterfind("{*}spine/{*}itemref"))
        if "META-INF/encryption.xml" in book.namelist():  # Books without DRM list their fonts here.
            locked = etree.fromstring(book.read("META-INF/encryption.xml"), parser).iter("{*}CipherReference")
            if any(unquote(reference.get("URI", "")) in chapters for reference in locked):
                raise FileError(name, "it is encrypted; use a copy without DRM")
        css = "".join(book.read(path).decode("utf-8", "replace") for path in book.namelist() if path.endswith(".css"))
        texts = (
            markup_text(decode(book.read(path), name), name, css, title=False)
            for path in filter(limits.is_markup, chapters)
        )
        return "\n\n".join(filter(None, texts))
