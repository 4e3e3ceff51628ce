"""Finds the tool calls that a model wrote as text, in the formats that servers' tool-call parsers take.

The formats are many, and a server may drop their special tokens. But each is either a JSON record of the name and the
arguments, or the name followed by the arguments in one of four notations. All else is markup around that.
"""

import ast
import json
import re
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from longreach.core.turns import Tool, ToolCall

_NAME_KEYS = ("name", "tool_name", "tool", "function", "action")
_ARGUMENT_KEYS = ("arguments", "parameters", "args", "input", "action_input")
#: Bounds on the work that a model stuck in a loop can cause: places tried, and characters of one call and its markup.
_MOST_PLACES, _LONGEST_CALL, _LONGEST_MARKUP = 200, 20_000, 300

_TAG = r"<[^<>\n]{1,80}>"
_MARKUP = rf"{_TAG}|\[(?:TOOL_CALLS|ARGS)\]|```\w*|\]<\]minimax\[>\["
_OPENING = re.compile(
    rf"(?:{_MARKUP}|>>>|function call|functions\.|function|functools|call:|to=|assistant|commentary|Action:"
    r"|\"(?:tool_calls?|function|type)\":|[\s\[{,\"]|<[^<>\n]{1,40}=[\"']?\Z)*+\Z"
)
_BETWEEN = re.compile(rf"(?:[\"']?>|\"?:\d*)?(?:\[CALL_ID\]\w+|{_MARKUP}|commentary|json|Action Input:|\s)*+")
_CLOSING = re.compile(rf"(?:{_MARKUP}|[\s\]}},])*+")
_CALL_TAG = re.compile(r"<\|?(?:\w+:)?(?:tool|function)_calls?\|?>\s*\[?\s*\Z")
_RECORD = re.compile(r"\{\s*[\"']")
_ELEMENTS = [
    re.compile(pattern, re.S)
    for pattern in (
        r"\s*<parameter=([^<>\s]+)>(.*?)</parameter>",  # Qwen, Seed, Nemotron and Granite
        r"\s*<[^<>\n]{0,12}param\w* name=[\"']([^\"']+)[\"'][^<>]*>(.*?)</[^<>\n]{0,12}param\w*>",  # DeepSeek, MiniMax
        r"\s*<[^<>\n]{0,12}arg_key>(.*?)</[^<>]*>\s*<[^<>\n]{0,12}arg_value>(.*?)</[^<>\n]{0,12}arg_value>",  # GLM
    )
]
_ELEMENTS_START = re.compile(r"[\"']?>|")
_BROKEN_ELEMENT = re.compile(r"\s*<[^/<>\n]{0,12}(?:param|arg_)")
_PAIR = re.compile(r"[{,]\s*(\w+):\s*(?:(<\|\"\|>|<escape>)(.*?)\2|([^,{}\[\]<]*))", re.S)  # Gemma

_Arguments = tuple[dict[str, Any], int]


class WrittenCall(NamedTuple):
    call: ToolCall
    #: Where it stands in the text, with its markup, which it may share with the next call.
    start: int
    end: int


def written_calls(text: str, tools: Sequence[Tool]) -> list[WrittenCall]:
    """Return the well-formed calls in a text, in order. A tool that is not among `tools` needs a call's tag."""
    found: list[WrittenCall] = []
    taken = 0
    for call, start, end in sorted([*_records(text, tools), *_named(text, tools)], key=lambda written: written.start):
        if start >= taken:  # Otherwise it is quoted in another call's arguments.
            closing = _CLOSING.match(text, end)
            assert closing
            found.append(WrittenCall(call, _markup_start(text, start), closing.end()))
            taken = end
    return found


def _markup_start(text: str, start: int) -> int:
    opening = _OPENING.search(text, max(0, start - _LONGEST_MARKUP), start)
    return opening.start() if opening else start


def _records(text: str, tools: Sequence[Tool]) -> Iterator[WrittenCall]:
    """Find calls such as {"name": "look", "arguments": {…}}, as Hermes, Llama, Granite, Phi and Cohere write them."""
    for _, brace in zip(range(_MOST_PLACES), _RECORD.finditer(text), strict=False):
        record, end = _object(text, brace.start()) or ({}, 0)
        name = next((record[key] for key in _NAME_KEYS if isinstance(record.get(key), str)), None)
        arguments = next((record[key] for key in _ARGUMENT_KEYS if key in record), None)
        tagged = _CALL_TAG.search(text, max(0, brace.start() - _LONGEST_MARKUP), brace.start())
        if name and (tagged or (arguments is not None and any(tool.name == name for tool in tools))):
            yield WrittenCall(ToolCall.of(name, {} if arguments is None else arguments), brace.start(), end)


def _named(text: str, tools: Sequence[Tool]) -> Iterator[WrittenCall]:
    """Find calls that open with a tool's name. In the middle of a sentence, a name only speaks of a call."""
    for tool in tools:
        places = re.finditer(rf"{re.escape(tool.name)}(?![\w-])", text)
        for _, place in zip(range(_MOST_PLACES), places, strict=False):
            start = _markup_start(text, place.start())
            if start and not re.search(r"[\n<\[]|\A\s*,\s*\Z|```", text[start : place.start()]):
                continue
            rest = text[place.end() : place.end() + _LONGEST_CALL]
            if read := _keywords(rest) or _elements(rest, tool) or _braces(rest, tool):
                yield WrittenCall(ToolCall.of(tool.name, read[0]), place.start(), place.end() + read[1])


def _object(text: str, start: int) -> _Arguments | None:
    """Read the JSON object, or Python's spelling of one, that starts here."""
    try:
        value, end = json.JSONDecoder(strict=False).raw_decode(text, start)
        return (value, end) if isinstance(value, dict) else None
    except (ValueError, RecursionError):
        node, size = _expression("", text[start : start + _LONGEST_CALL], "}")
        value = _literal(node) if isinstance(node, ast.Dict) else None
        return None if value is None else (value, start + size)


def _keywords(rest: str) -> _Arguments | None:
    """Read (key="value", …), as Llama 4, OLMo and LFM write it."""
    node, size = _expression("f", rest, ")") if rest.startswith("(") else (None, 0)
    if not isinstance(node, ast.Call) or node.args:
        return None
    arguments = _literal(ast.Dict([ast.Constant(k.arg) for k in node.keywords], [k.value for k in node.keywords]))
    return None if arguments is None else (arguments, size)


def _expression(head: str, text: str, closing: str) -> tuple[ast.expr | None, int]:
    """Parse the shortest start of the text that ends in `closing` and is, after `head`, a Python expression."""
    for _, end in zip(range(8), re.finditer(re.escape(closing), text), strict=False):
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(head + text[: end.end()], mode="eval").body, end.end()
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            continue
    return None, 0


def _literal(node: ast.Dict) -> dict[str, Any] | None:
    try:
        return dict(json.loads(json.dumps(ast.literal_eval(node))))
    except (ValueError, TypeError, RecursionError):
        return None


def _elements(rest: str, tool: Tool) -> _Arguments | None:
    """Read arguments that are XML elements."""
    opened = _ELEMENTS_START.match(rest)
    assert opened
    arguments, end = {}, opened.end()
    while element := next(filter(None, (pattern.match(rest, end) for pattern in _ELEMENTS)), None):
        key, end = element[1].strip(), element.end()
        arguments[key] = _typed(tool, key, element[2])
    return (arguments, end) if arguments and not _BROKEN_ELEMENT.match(rest, end) else None


def _braces(rest: str, tool: Tool) -> _Arguments | None:
    """Read arguments in braces: JSON, as Mistral, DeepSeek, Kimi and gpt-oss write it, or Gemma's bare keys."""
    between = _BETWEEN.match(rest)
    assert between
    end, arguments = between.end(), {}
    if not rest.startswith("{", end):
        return None
    if read := _object(rest, end):
        return read
    while pair := _PAIR.match(rest, end):
        arguments[pair[1]], end = pair[3] if pair[2] else _typed(tool, pair[1], pair[4]), pair.end()
    return (arguments, end + 1) if arguments and rest.startswith("}", end) else None


def _typed(tool: Tool, key: str, text: str) -> Any:
    """Give a value that was written without quotes the type that the tool's schema asks for."""
    text = text.strip()
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return text
    schema = tool.schema.get("properties", {}).get(key)
    wants_text = isinstance(schema, dict) and schema.get("type") == "string"
    return text if wants_text and not isinstance(value, str) else value
