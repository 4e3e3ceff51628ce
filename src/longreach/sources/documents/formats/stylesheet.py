"""The little of CSS that changes what a page says: what is hidden, struck out or raised, and how lists count."""

import re
from collections.abc import Mapping

_PROPERTY = re.compile(
    r"(?<![\w-])(display|visibility|vertical-align|position|top|text-decoration|list-style)(?:-line|-type)?\s*:\s*([^;!]*)"
)
# A class, with or without a tag. Rules that depend on an element's place or on the medium are not applied.
_SELECTOR = re.compile(r"\w*\.[\w-]+")


class Stylesheet:
    def __init__(self, css: str) -> None:
        self._rules: dict[str, dict[str, str]] = {}
        self.add(css)

    def add(self, css: str) -> None:
        depth, selectors, last = 0, "", ""
        for token in re.split(r"([{}])", re.sub(r"/\*.*?(?:\*/|\Z)|<!--|-->", "", css, flags=re.S)):
            if token == "{":
                depth, selectors = depth + 1, last.rpartition(";")[2]
            elif token == "}":
                depth = max(depth - 1, 0)
                # A class that hides is mostly a tab or a fold, which a click opens; its text belongs to the page.
                found = {key: value for key, value in _properties(last).items() if key not in ("display", "visibility")}
                for selector in map(str.strip, selectors.split(",")):
                    if found and not depth and _SELECTOR.fullmatch(selector):
                        self._rules.setdefault(selector, {}).update(found)
                selectors = ""
            last = token

    def of(self, tag: str, attributes: Mapping[str, str]) -> dict[str, str]:
        """Return an element's properties, from its classes and its `style` attribute."""
        style: dict[str, str] = {}
        for name in (attributes.get("class") or "").split() if self._rules else ():
            style |= self._rules.get(f".{name}", {}) | self._rules.get(f"{tag}.{name}", {})
        return style | _properties(attributes.get("style") or "")


def _properties(declarations: str) -> dict[str, str]:
    return {key: value.strip() for key, value in _PROPERTY.findall(declarations.lower())}
