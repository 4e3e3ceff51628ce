"""Cutting the turns of a conversation short, as an agent cuts a long tool result."""

import json
from collections.abc import Iterable
from typing import Any

from longreach.core.turns import Message, ToolCall

CUT = " [cut]"


def shortened(messages: Iterable[Message], cap: int) -> list[Message]:
    """Cut each text, and each string and list in a call's arguments, to about `cap` characters."""
    return [
        Message(m.role, _cut(m.text, cap), tuple(ToolCall.of(c.name, _value(json.loads(c[1]), cap)) for c in m.calls))
        for m in messages
    ]


def _cut(text: str, cap: int) -> str:
    return text if len(text) <= cap + len(CUT) else text[:cap] + CUT


def _value(value: Any, cap: int) -> Any:
    if isinstance(value, dict):
        return {key: _value(item, cap) for key, item in value.items()}
    if isinstance(value, list):
        return [_value(item, cap) for item in value[: 1 + cap // 16]]
    return _cut(value, cap) if isinstance(value, str) else value
