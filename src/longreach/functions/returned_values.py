"""Reads what users' functions return: plain values, and the objects of common libraries."""

import math
from collections.abc import Mapping
from typing import Any

_TEXT_FIELDS = ("text", "answer", "content", "page_content", "response", "output_text", "output", "result")
_WRAPPERS = ("message", "node")


def field(value: Any, *names: str) -> Any:
    """Return the first of these keys or attributes that has a value."""
    found = (value.get(name) if isinstance(value, Mapping) else getattr(value, name, None) for name in names)
    return next((item for item in found if item is not None), None)


def text_of(value: Any, depth: int = 0) -> str | None:
    """Find the text in a string, a message, a completion, a document or a list of their pieces."""
    if isinstance(value, str):
        return str(value)
    if value is None or depth > 4:
        return None
    if isinstance(value, list):
        pieces = [text_of(piece, depth + 1) for piece in value]
        return "".join(filter(None, pieces)) if any(piece is not None for piece in pieces) else None
    if choices := field(value, "choices"):
        return text_of(choices[0], depth + 1)
    found = (text_of(field(value, name), depth + 1) for name in (*_TEXT_FIELDS, *_WRAPPERS))
    return next((text for text in found if text is not None), None)


def amount(value: Any, *names: str) -> float | None:
    """Find a count of tokens or dollars in a result, or in its usage."""
    for holder in (value, field(value, "usage", "usage_metadata")):
        number = field(holder, *names)
        if hasattr(number, "__float__") and 0 <= float(number) < math.inf:
            return float(number)
    return None


def described(value: Any) -> str:
    """Say what a function returned, without its content."""
    if isinstance(value, Mapping):
        return f"a dict with the keys {', '.join(map(str, list(value)[:8]))}"
    return "None" if value is None else f"a value of the type {type(value).__name__}"
