"""What the styles of an OpenDocument file mean for its text: what is hidden or raised, and how lists count."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from longreach.sources.documents.formats.office.lists import ListLevel
from longreach.sources.documents.formats.office.markup import lineage, tag_of

_NO_SIZE = ("0cm", "0mm", "0in", "0pt")
#: Each property that can hide an element, with the values that do. It stands on the element or in the element's style.
_HIDING = {
    "display": ("none", "false", "printer"),
    "is-hidden": ("true",),
    "visibility": ("collapse", "filter", "hidden"),
    "cell-protect": ("hidden-and-protected",),
    "row-height": _NO_SIZE,
    "column-width": _NO_SIZE,
}
#: The family of the style that an element names, where it is not the element's own tag.
_FAMILIES = {"p": "paragraph", "h": "paragraph", "span": "text", "a": "text", "page": "drawing-page"}


def attributes(element: Any) -> dict[str, str]:
    """Return an element's attributes by their names without a namespace."""
    return {key.rpartition("}")[2]: value for key, value in element.items()}


class OpenStyles:
    def __init__(self, sheets: Sequence[Any], layers: Sequence[Any]) -> None:
        styles = [(attributes(style), style) for sheet in sheets for style in sheet]
        self._styles = {(own.get("family", tag_of(style)), own.get("name")): style for own, style in styles}
        self._parents = {key: (key[0], attributes(s).get("parent-style-name")) for key, s in self._styles.items()}
        self._hidden_layers = {layer.get("name") for layer in map(attributes, layers) if self.hides(layer)}
        self._inherited = cache(self._find_inherited)

    def of(self, element: Any) -> dict[str, str]:
        """Return an element's attributes, with the properties of its style."""
        own, tag = attributes(element), tag_of(element)
        style = self._inherited(_FAMILIES.get(tag, tag), own.get("style-name")) | own
        always = own.get("condition", "").removeprefix("ooow:").strip().lower() in ("1", "true")
        if (own.get("display") == "condition" and always) or own.get("layer", "") in self._hidden_layers:
            return style | {"display": "none"}
        return style

    @staticmethod
    def hides(style: dict[str, str]) -> bool:
        return any(style.get(key) in values for key, values in _HIDING.items())

    def levels(self, name: str | None) -> dict[int, ListLevel]:
        """Return the levels of the list style with this name, or without a name those of the headings."""
        outlines = (style for (family, _), style in self._styles.items() if family == "outline-style" and not name)
        levels = map(attributes, self._styles.get(("list-style", name), next(outlines, ())))
        return {int(level["level"]) - 1: _level(level) for level in levels if "level" in level}

    def _find_inherited(self, family: str, name: str | None) -> dict[str, str]:
        styles = [self._styles[key] for key in lineage((family, name), self._parents)]
        return {key: value for style in reversed(styles) for own in style for key, value in attributes(own).items()}


def is_raised(style: dict[str, str]) -> bool:
    return bool(re.match("super|[1-9]", style.get("text-position", "")))


def is_struck_out(style: dict[str, str]) -> bool:
    return style.get("text-line-through-style", "none") != "none"


def _level(level: dict[str, str]) -> ListLevel:
    if not level.get("num-format"):
        return ListLevel("" if "num-format" in level else "-")
    last, shown = int(level["level"]), int(level.get("display-levels", 1))
    numbers = ".".join(f"%{number}" for number in range(max(last - shown, 0) + 1, min(last, 10) + 1))
    pattern = level.get("num-prefix", "") + numbers + level.get("num-suffix", "")
    return ListLevel(pattern, level["num-format"], int(level.get("start-value", 1)))
