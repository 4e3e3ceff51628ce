"""Helpers for the XML of office files."""

from collections.abc import Iterable, Mapping
from typing import Any

#: The ways in which Office's XML spells a boolean.
ON, OFF = ("1", "true", "on"), ("0", "false", "off")


def remove(elements: Iterable[Any]) -> None:
    """Take elements out of their tree, and keep the text that follows each."""
    for element in list(elements):
        if (parent := element.getparent()) is None:
            continue
        if element.tail and (previous := element.getprevious()) is not None:
            previous.tail = (previous.tail or "") + element.tail
        elif element.tail:
            parent.text = (parent.text or "") + element.tail
        parent.remove(element)


def inherited(own: Mapping[str, bool | None], parents: Mapping[str, str | None]) -> dict[str, bool | None]:
    """Resolve a property for each style: its own value, or else that of its nearest ancestor that sets one."""
    found: dict[str, bool | None] = {name: value for name, value in own.items() if value is not None}
    for style in own:
        chain: dict[str, None] = {}
        name: str | None = style
        while name is not None and name in own and name not in found and name not in chain:
            chain[name] = None
            name = parents[name]
        found |= dict.fromkeys(chain, found.get(name or ""))
    return found
