"""The text that a browser would show for a page, less its navigation."""

import re
from collections.abc import Mapping

from longreach.sources import limits
from longreach.sources.decoding import decode

_CHARSET = re.compile(rb"""(?:charset|encoding)\s*=\s*["']?([\w-]{3,20})""", re.I)
_UNSEEN = ["script", "style", "template", "noscript", "nav", "svg", "iframe", "select", "button"]
_BLOCKS = [
    "address",
    "article",
    "aside",
    "blockquote",
    "caption",
    "details",
    "dl",
    "figure",
    "footer",
    "form",
    "h1",
    "h2",
    "h3",
    "h4",
    "h5",
    "h6",
    "header",
    "hr",
    "main",
    "ol",
    "p",
    "pre",
    "section",
    "table",
    "title",
    "ul",
]
_LINES = ("dd", "div", "dt", "figcaption", "li", "summary", "tr")


def html_text(content: bytes, name: str) -> str:
    from lxml import etree

    if len(content) > limits.MAX_MARKUP:
        raise limits.too_large(name, limits.MAX_MARKUP)
    declared = _CHARSET.search(content, 0, 4_096)
    markup = decode(content, name, declared[1].decode() if declared else None)
    if not markup.strip():
        return ""
    # A target builds no tree, so pages that never close their tags meet no limit on depth.
    parser = etree.HTMLParser(target=_Page(), encoding="utf-8", huge_tree=True, no_network=True)
    with limits.parsing(name, "HTML"):
        parser.feed(markup.encode())
        return str(parser.close())


class _Page:
    """Receives the parser's events."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._gap = ""  # The white space that is owed before the next text.
        self._unseen = self._preformatted = 0

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        style = attributes.get("style", "").replace(" ", "").lower()
        hidden = "hidden" in attributes or "display:none" in style or attributes.get("role") == "navigation"
        if self._unseen or hidden or tag in _UNSEEN:
            self._unseen += 1
            return
        self._preformatted += tag == "pre"
        self._part(tag)
        if tag == "br":
            self._gap = "\n\n" if "\n" in self._gap else "\n"
        elif tag in ("td", "th") and "\n" not in self._gap:
            self._pieces.append(" |")
            self._gap = " "

    def end(self, tag: str) -> None:
        if self._unseen:
            self._unseen -= 1
        else:
            self._preformatted -= tag == "pre"
            self._part(tag)

    def data(self, text: str) -> None:
        if self._unseen:
            return
        if self._preformatted:
            self._write(text)
            return
        self._gap = self._gap or " " * text[:1].isspace()
        if words := " ".join(text.split()):
            self._write(words)
            self._gap = " " * text[-1].isspace()

    def close(self) -> str:
        return "".join(self._pieces).strip()

    def _write(self, text: str) -> None:
        self._pieces += [self._gap, text]
        self._gap = ""

    def _part(self, tag: str) -> None:
        if tag in _BLOCKS:
            self._gap = "\n\n"
        elif tag in _LINES and "\n" not in self._gap:
            self._gap = "\n"
