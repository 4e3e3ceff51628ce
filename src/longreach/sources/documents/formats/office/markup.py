"""What the readers of XML in office files share."""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from typing import IO, Any

from lxml import etree

from longreach.sources import limits

#: The ways in which Office's XML spells a boolean.
ON, OFF = ("1", "true", "on"), ("0", "false", "off")

_STRICT_NAMESPACE = re.compile(rb"http://purl\.oclc\.org/ooxml/(\w+)/")


def parse_xml(content: bytes) -> Any:
    parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True)
    return etree.fromstring(content, parser)


def tag_of(element: Any) -> str:
    """Return an element's tag without its namespace."""
    return str(element.tag).rpartition("}")[2]


def remove(elements: Iterable[Any]) -> None:
    for element in list(elements):
        element.getparent().remove(element)


def lineage(style: Any, parents: Mapping[Any, Any]) -> Iterator[Any]:
    """Yield the name of a style and of those that it inherits from, the nearest first."""
    seen = set()
    while style in parents and style not in seen:
        yield style
        seen.add(style)
        style = parents[style]


def choose_alternatives(root: Any) -> None:
    """Where Office stores content twice, for newer and for older programs, keep the first form that has text."""
    for alternatives in reversed(list(root.iter("{*}AlternateContent"))):
        chosen: Any = next((form for form in alternatives if form.find(".//{*}t") is not None), [])
        for element in list(chosen):
            alternatives.addprevious(element)
        remove([alternatives])


def text_parts(content: bytes, name: str) -> IO[bytes]:
    """Return a DOCX or PPTX file without its media, which the libraries would unpack whatever their size.

    They also refuse a link to a missing part, and the namespaces of the format's "strict" form.
    """
    with zipfile.ZipFile(io.BytesIO(content)) as package, zipfile.ZipFile(copy := io.BytesIO(), "w") as target:
        limits.check_office_file(package, name, limits.MAX_MARKUP)
        members = set(filter(limits.is_markup, package.namelist()))
        for member in members:
            markup = _STRICT_NAMESPACE.sub(rb"http://schemas.openxmlformats.org/\1/2006/", package.read(member))
            if member.endswith(".rels") and not member.startswith("__MACOSX"):
                links, folder = parse_xml(markup), posixpath.dirname(posixpath.dirname(member))
                paths = {link: posixpath.normpath(posixpath.join(folder, link.get("Target"))) for link in links}
                remove(link for link, path in paths.items() if path.lstrip("/") not in members)
                markup = etree.tostring(links)
            target.writestr(member, markup)
    return copy
