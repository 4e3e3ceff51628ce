"""Brings tools' schemas within the rules of every service, since one that breaks a rule fails the whole request.

Logs hold schemas that were written for another service, or inferred from calls.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import chain, count
from typing import Any

from longreach.core.calls import Request
from longreach.core.text import render
from longreach.core.turns import Tool, ToolCall, decode, encode
from longreach.models.http.transport import Json

# Anthropic's rule for the name of an argument.
_NOT_IN_A_NAME, _LONGEST_NAME = re.compile(r"[^A-Za-z0-9_.-]"), 64
# OpenAI and Anthropic refuse these at the top of a schema.
_UNIONS = ("allOf", "anyOf", "oneOf")
_NOT_AT_THE_TOP = (*_UNIONS, "enum", "const", "not")
_HOLD_SCHEMAS = (*_UNIONS, "items", "prefixItems", "additionalProperties", "not", "if", "then", "else")
_HOLD_NAMED_SCHEMAS = ("properties", "patternProperties", "$defs", "definitions")

#: The new names of arguments, by their old ones.
Names = dict[str, str]


def with_accepted_tools(request: Request) -> Request:
    """Return the request with its schemas mended, and with each renamed argument renamed in the earlier calls too."""
    if not request.tools:
        return request
    tools, renamed = _accepted(request.tools)
    if not (renamed and request.is_conversation):
        return replace(request, tools=tools)
    messages = [
        replace(message, calls=tuple(_renamed_call(call, renamed.get(call.name)) for call in message.calls))
        for message in decode(render(request.prompt))
    ]
    return replace(request, tools=tools).with_history(encode(messages))


@lru_cache(maxsize=32)
def _accepted(tools: tuple[Tool, ...]) -> tuple[tuple[Tool, ...], dict[str, Names]]:
    accepted, renamed = [], {}
    for tool in tools:
        schema = _one_object(tool.schema)
        nodes = list(_schemas_in(schema))
        names = _new_names([name for node in nodes for name in _properties(node)])
        for node in nodes:
            _mend(node, names)
        accepted.append(tool._replace(parameters=json.dumps(schema)))
        if names:
            renamed[tool.name] = names
    return tuple(accepted), renamed


def _one_object(schema: Json) -> Json:
    """Replace a union of objects by one object with the arguments of all."""
    properties = _properties(schema)
    for branch in _schemas([schema.get(keyword) for keyword in _UNIONS]):
        properties = properties | {name: value for name, value in _properties(branch).items() if name not in properties}
    return {key: value for key, value in schema.items() if key not in _NOT_AT_THE_TOP} | {"properties": properties}


def _mend(node: Json, names: Names) -> None:
    if properties := _properties(node):
        node["properties"] = {names.get(name, name): value for name, value in properties.items()}
    if isinstance(node.get("required"), list):
        node["required"] = [names.get(str(name), name) for name in node["required"]]
    if isinstance(node.get("$ref"), str):
        node["$ref"] = re.sub(r"(?<=/properties/)[^/]+", lambda name: names.get(name[0], name[0]), node["$ref"])
    if node.get("type") == "array":
        node.setdefault("items", {})  # OpenAI refuses an array without.


def _new_names(names: list[str]) -> Names:
    """Choose a name for each that is refused. No two arguments come to share one."""
    taken, new = set(names), {}
    for name in dict.fromkeys(names):
        plain = _NOT_IN_A_NAME.sub("_", name)[:_LONGEST_NAME] or "_"
        if plain != name:
            numbered = (f"{plain[: _LONGEST_NAME - 8]}_{number}" for number in count(2))
            new[name] = next(choice for choice in chain([plain], numbered) if choice not in taken)
            taken.add(new[name])
    return new


def _renamed_call(call: ToolCall, names: Names | None) -> ToolCall:
    if names:
        with suppress(ValueError):
            pairs = json.loads(call.arguments, object_pairs_hook=lambda pairs: {names.get(k, k): v for k, v in pairs})
            return ToolCall.of(call.name, pairs)
    return call


def _properties(schema: Json) -> Json:
    return schema["properties"] if isinstance(schema.get("properties"), dict) else {}


def _schemas(value: Any) -> Iterator[Json]:
    """Yield the schemas of a keyword that holds one, or lists of them."""
    if isinstance(value, dict):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _schemas(item)


def _schemas_in(schema: Json) -> Iterator[Json]:
    """Yield a schema and every schema within it."""
    yield schema
    named = [list(schema[key].values()) for key in _HOLD_NAMED_SCHEMAS if isinstance(schema.get(key), dict)]
    for inner in _schemas([*named, *(schema.get(key) for key in _HOLD_SCHEMAS)]):
        yield from _schemas_in(inner)
