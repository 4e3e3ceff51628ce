"""Restyle an office file so that anydoc reports what changes the meaning of its text.

anydoc resolves style sheets, but reports only bold, italic and struck-out text: 10⁶ would read as 106, and hidden text
would be kept. So, in a copy of the file, superscripts become the only italics, and hidden text is taken out.
"""

import io
import re
import zipfile
from collections.abc import Callable, Sequence
from typing import Any

from longreach.sources import limits
from longreach.sources.documents.formats.hidden import open_document, rtf, slides, word

#: Written at the start of each slide, since anydoc does not say where one ends.
SLIDE_START = "\U0010fffd"
#: Follows it on a hidden slide, whose notes are in another part of the file and must be left out with it.
HIDDEN_SLIDE = "\U0010fffc"

_PRESENTATION = "http://schemas.openxmlformats.org/presentationml/2006/main"
_DRAWING = "http://schemas.openxmlformats.org/drawingml/2006/main"
_FO = "{urn:oasis:names:tc:opendocument:xmlns:xsl-fo-compatible:1.0}"
_STYLE = "{urn:oasis:names:tc:opendocument:xmlns:style:1.0}"
# An escaped backslash is matched too, so that the letters after it are not taken for a control word.
_RTF_WORD = re.compile(rb"\\\\|\\(i|super|nosupersub|sub|up)(-?\d+)?(?![a-zA-Z]) ?")


def restyled(content: bytes, name: str, kind: str) -> bytes:
    if kind == "rtf":
        return _RTF_WORD.sub(_rtf, rtf.without_hidden(content))
    from lxml import etree

    parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True)
    parts, remove_hidden, restyle = _PACKAGES[kind]
    with zipfile.ZipFile(io.BytesIO(content)) as package, zipfile.ZipFile(copy := io.BytesIO(), "w") as target:
        limits.check_office_file(package, name, limits.MAX_MARKUP)
        roots = {}
        for member in dict.fromkeys(filter(limits.is_markup, package.namelist())):
            markup = package.read(member)
            # An encrypted OpenDocument file has parts that are not XML, which anydoc will report.
            if re.fullmatch(parts, member) and b"<" in markup[:5]:
                roots[member] = etree.fromstring(markup, parser)
            else:
                target.writestr(member, markup)
        remove_hidden(list(roots.values()))
        for member, root in roots.items():
            restyle(root)
            target.writestr(member, etree.tostring(root, encoding="utf-8"))
    return copy.getvalue()


def _rtf(match: re.Match[bytes]) -> bytes:
    control, on = match[1], match[2] != b"0"
    if control == b"i":
        return rb"\charscalex100 "  # Changes nothing, and ends the control word before it as `\i` did.
    return match[0] if not control else rb"\i " if control in (b"super", b"up") and on else rb"\i0 "


def _word(root: Any) -> None:
    prefix = root.tag.rpartition("}")[0] + "}"
    value = f"{prefix}val"
    for italic in list(root.iter(f"{prefix}i", f"{prefix}iCs")):
        italic.getparent().remove(italic)
    # anydoc passes over these two, which would join the words on either side.
    for mark in list(root.iter(f"{prefix}noBreakHyphen", f"{prefix}ptab")):
        mark.tag, mark.text = f"{prefix}t", "-" if mark.tag.endswith("Hyphen") else " "
        mark.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
    for align in list(root.iter(f"{prefix}vertAlign")):
        align.tag = f"{prefix}i"
        align.set(value, "1" if align.get(value) == "superscript" else "0")


def _slide(root: Any) -> None:
    from lxml import etree

    for properties in root.iter("{*}rPr", "{*}defRPr"):
        properties.set("i", "1" if re.match(r"[1-9]", properties.get("baseline", "")) else "0")
    if root.tag.endswith("}sld") and (shapes := root.find("{*}cSld/{*}spTree")) is not None:
        mark = SLIDE_START + HIDDEN_SLIDE if slides.is_hidden(root) else SLIDE_START
        root.attrib.pop("show", None)
        start = (
            f'<sp xmlns="{_PRESENTATION}" xmlns:a="{_DRAWING}">'
            '<nvSpPr><cNvPr id="0" name=""/><cNvSpPr/><nvPr/></nvSpPr>'
            f"<spPr/><txBody><a:p><a:r><a:t>{mark}</a:t></a:r></a:p></txBody></sp>"
        )
        shapes.insert(0, etree.fromstring(start))


def _open_document(root: Any) -> None:
    for properties in root.iter(f"{_STYLE}text-properties"):
        properties.attrib.pop(f"{_FO}font-style", None)
        if position := properties.get(f"{_STYLE}text-position"):
            properties.set(f"{_FO}font-style", "italic" if re.match(r"super|[1-9]", position) else "normal")


_OPEN_DOCUMENT = (r"(?:content|styles)\.xml", open_document.remove_hidden, _open_document)
#: For each format: the parts to change, the function that removes their hidden text, and the one that restyles each.
_PACKAGES: dict[str, tuple[str, Callable[[Sequence[Any]], None], Callable[[Any], None]]] = {
    "docx": (r"word/(?:document\d*|styles\d*|numbering|footnotes|endnotes)\.xml", word.remove_hidden, _word),
    "pptx": (r"ppt/(?:\w*[sS]lide\w*/\w+|presentation)\.xml", slides.remove_hidden, _slide),
    "odt": _OPEN_DOCUMENT,
    "odp": _OPEN_DOCUMENT,
    "ods": _OPEN_DOCUMENT,
}
