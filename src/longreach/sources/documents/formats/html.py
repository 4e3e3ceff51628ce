"""The text that a browser would show for a page, less its navigation."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from longreach.sources import limits
from longreach.sources.decoding import decode
from longreach.sources.documents.formats.html_table import HtmlTable
from longreach.sources.documents.formats.notation import close_superscripts, list_number, superscript
from longreach.sources.documents.formats.stylesheet import Stylesheet, is_zero

_UNSEEN = {
    "script", "style", "template", "noscript", "nav", "svg", "iframe", "select", "datalist", "button", "rt", "rp",
}  # fmt: skip
_STRUCK_OUT = {"s", "strike", "del"}
_BLOCKS = {
    "address", "article", "aside", "blockquote", "caption", "details", "dl", "figure", "footer", "form", "h1", "h2",
    "h3", "h4", "h5", "h6", "header", "hr", "main", "ol", "p", "pre", "section", "table", "title", "ul",
}  # fmt: skip
_LINES = {"dd", "div", "dt", "figcaption", "li", "summary", "tr"}
_LIST_STYLES = {
    "lower-alpha": "a", "lower-latin": "a", "upper-alpha": "A", "upper-latin": "A", "lower-roman": "i",
    "upper-roman": "I", "none": "",
}  # fmt: skip
# Text is gathered apart for no more cells and superscripts within one another than this, since each level copies it.
_DEEPEST = 20


def html_text(content: bytes, name: str) -> str:
    if len(content) > limits.MAX_MARKUP:
        raise limits.too_large(name, limits.MAX_MARKUP)
    return markup_text(decode(content, name), name)


def markup_text(markup: str, name: str, css: str = "", title: bool = True) -> str:
    """Return the text of a page, with or without its title. `css` holds the style sheets that the page links to."""
    from lxml import etree

    if not markup.strip():
        return ""
    styles = Stylesheet(css, re.findall(r"(?is)<script\b.*?(?:</script|\Z)", markup))
    # A target builds no tree, so pages that never close their tags meet no limit on depth.
    parser = etree.HTMLParser(target=_PageWriter(styles, title), encoding="utf-8", huge_tree=True, no_network=True)
    with limits.parsing(name, "HTML"):
        # XHTML may close these at once, where HTML would take the rest of the page for their content.
        parser.feed(re.sub(r"<(?:title|script|style|textarea|iframe)\b[^<>]*/>", "", markup).encode("utf-8", "replace"))
        return str(parser.close())


@dataclass
class _TextBuffer:
    """Gathers the text of the page, of a cell or of a superscript."""

    pieces: list[str] = field(default_factory=list)
    #: The white space and the list item's number that are owed before the next text.
    gap: str = ""
    label: str = ""

    def write(self, text: str) -> None:
        self.pieces += [self.gap, self.label, text]
        self.gap = self.label = ""

    def part(self, tag: str) -> None:
        if tag in _BLOCKS and not self.label:
            self.gap = "\n\n"
        elif tag in _LINES and "\n" not in self.gap:
            self.gap = "\n"
        elif tag in ("td", "th"):
            self.gap = self.gap or " "

    def __str__(self) -> str:
        return "".join(self.pieces)


@dataclass
class _List:
    #: As in HTML's `type` attribute; `-` for bullets, and empty for no marker.
    style: str
    number: int
    step: int


class _Element(NamedTuple):
    #: Whether it gathers a cell or a superscript.
    role: str
    attributes: Mapping[str, str]
    #: Whether its own letters have no size. Layouts set that on a box, and another size on the elements in it.
    sizeless: bool


class _PageWriter:
    """Receives the parser's events."""

    def __init__(self, styles: Stylesheet, title: bool) -> None:
        self._unseen_tags = _UNSEEN if title else _UNSEEN | {"title"}
        self._styles = styles
        #: The text of the `style` element that is open, and the media that it is for.
        self._css: list[str] | None = None
        self._media = ""
        self._texts = [_TextBuffer()]
        self._tables: list[HtmlTable] = []
        self._lists: list[_List] = []
        self._open: list[_Element] = []
        self._unseen = self._preformatted = 0

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._css = [] if tag == "style" and not self._unseen else None
        self._media = attributes.get("media") or ""
        style = self._styles.of(tag, attributes)
        struck = tag in _STRUCK_OUT or "line-through" in style.get("text-decoration", "")
        closed = tag == "dialog" and "open" not in attributes
        hidden = closed or "hidden" in attributes or self._styles.hides(tag, attributes)
        if self._unseen or struck or hidden or tag in self._unseen_tags or attributes.get("role") == "navigation":
            # A hidden cell may be there to keep the others in their columns.
            if not self._unseen and tag in ("td", "th") and self._tables and style.get("display") != "none":
                self._tables[-1].add("", _number(attributes, "colspan", 1), 1)
            self._unseen += 1
            return
        text, role = self._texts[-1], ""
        self._preformatted += tag == "pre"
        if tag == "br":
            text.gap = "\n\n" if "\n" in text.gap else "\n"
        elif tag == "table":
            self._tables.append(HtmlTable())
        elif tag == "tr" and self._tables:
            self._tables[-1].start_row()
        elif tag in ("td", "th") and self._tables:
            role = "cell"
        elif tag in ("ol", "ul"):
            kind = _LIST_STYLES.get(style.get("list-style", ""), attributes.get("type", "1") if tag == "ol" else "-")
            step = -1 if "reversed" in attributes else 1
            # Counting down from the number of items would need their count first.
            kind = "-" if step < 0 and "start" not in attributes else kind
            self._lists.append(_List(kind, _number(attributes, "start", 1), step))
        elif tag == "sup" or _is_raised(tag, style):
            role = "superscript"
        if not (tag in ("ol", "ul") and len(self._lists) > 1):
            text.part(tag)
        if tag == "li" and self._lists:
            text.label = self._label(attributes)
        role = role if len(self._texts) < _DEEPEST else ""
        if role:
            self._texts.append(_TextBuffer())
        self._open.append(_Element(role, attributes, is_zero(style.get("font-size"))))

    def end(self, tag: str) -> None:
        if self._css is not None:
            self._styles.add("".join(self._css), self._media)
            self._css = None
        if self._unseen:
            self._unseen -= 1
            return
        self._preformatted -= tag == "pre"
        role, attributes, _ = self._open.pop()
        if role == "cell":
            spans = (_number(attributes, name, 1) for name in ("colspan", "rowspan"))
            self._tables[-1].add(str(self._texts.pop()), *spans)
        elif role:
            raised = self._texts.pop()
            self._texts[-1].write(superscript(str(raised)))
            self._texts[-1].gap = raised.gap
        elif tag == "table" and (table := str(self._tables.pop())):
            self._texts[-1].part(tag)
            self._texts[-1].write(table)
        elif tag in ("ol", "ul"):
            self._lists.pop()
        elif tag == "li":
            self._texts[-1].label = ""
        if not (tag in ("ol", "ul") and self._lists):
            self._texts[-1].part(tag)

    def data(self, data: str) -> None:
        text = self._texts[-1]
        if self._css is not None:
            self._css.append(data)
        elif self._unseen or (self._open and self._open[-1].sizeless and data.strip()):
            return
        elif self._preformatted:
            text.write(data)
        else:
            if data[:1].isspace():
                text.gap = text.gap or " "
            if words := " ".join(data.split()):
                text.write(words)
                text.gap = " " if data[-1].isspace() else ""

    def close(self) -> str:
        return close_superscripts("".join(map(str, self._texts))).strip()

    def _label(self, attributes: Mapping[str, str]) -> str:
        items = self._lists[-1]
        number = _number(attributes, "value", items.number)
        items.number = number + items.step
        marker = {"": "", "-": "- "}.get(items.style, f"{list_number(number, items.style)}. ")
        return "  " * min(len(self._lists) - 1, 8) + marker


def _is_raised(tag: str, style: Mapping[str, str]) -> bool:
    """Programs that export HTML raise a superscript by its style."""
    shifted = style.get("position") == "relative" and re.match(r"-(?:[2-9]|0?\.[2-9]\d*r?em)", style.get("top", ""))
    return tag in ("span", "font", "a", "small") and (style.get("vertical-align") == "super" or bool(shifted))


def _number(attributes: Mapping[str, str], name: str, default: int) -> int:
    match = re.match(r"\s*(-?\d{1,6})", attributes.get(name) or "")
    return int(match[1]) if match else default
