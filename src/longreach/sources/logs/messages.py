"""Messages and tool schemas in the spellings of OpenAI, Anthropic, Gemini, OpenTelemetry, pi and ShareGPT."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from longreach.core.turns import Message, Tool, ToolCall
from longreach.sources.logs.conversation import Json, LoggedContext, Omitted, record, records

#: The counts in Anthropic's usage that add up to the prompt.
ANTHROPIC_PROMPT_TOKENS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")

_SPEAKERS = {
    **dict.fromkeys(["user", "human"], "user"),
    **dict.fromkeys(
        ["assistant", "gpt", "chatgpt", "model", "ai", "bot", "bard", "bing", "function_call"], "assistant"
    ),
    **dict.fromkeys(["tool", "function", "toolresult", "observation", "function_response"], "tool"),
    **dict.fromkeys(["system", "developer"], "system"),
}
_CALLS = {"tool_use", "toolCall", "tool_call", "tool-call", "function_call", "custom_tool_call"}
_RESULTS = {"tool_result", "tool-result", "tool_call_response", "function_call_output", "custom_tool_call_output"}
_THOUGHTS = {"thinking", "redacted_thinking", "reasoning"}


def speaker(entry: Any) -> str | None:
    """Return the role of a message, in OpenAI's words; None for anything that is not a message."""
    entry = record(entry)
    if str(entry.get("type")) in _CALLS:
        return "assistant"
    if str(entry.get("type")) in _RESULTS:
        return "tool"
    return _SPEAKERS.get(str(entry.get("role") or entry.get("from")).lower())


def add_entries(conversation: LoggedContext, entries: Iterable[Json], omitted: Omitted, prompt_tokens: int = 0) -> None:
    """Add messages as a log spells them. Instructions before the first turn become the system prompt."""
    for entry in entries:
        if speaker(entry) == "system" and not conversation.messages:
            text = text_of(_content(entry), omitted)
            conversation.system = "\n\n".join(filter(None, [conversation.system, text]))
        else:
            conversation.add(*read_entry(entry, omitted), prompt_tokens=prompt_tokens)
            prompt_tokens = 0


def read_entry(entry: Json, omitted: Omitted) -> list[Message]:
    """Read one message. Tool results that it carries come first, as messages of their own."""
    role, content = speaker(entry), _content(entry)
    if role is None:
        omitted["thinking blocks" if str(entry.get("type")) in _THOUGHTS else "records of other kinds"] += 1
        return []
    if str(entry.get("type")) in _CALLS | _RESULTS:  # The Responses API lists these beside the messages.
        content = [entry]
    elif entry.get("from") == "function_call" and (written := records(parsed(content))):
        content = [{**call, "type": "tool_call"} for call in written]
    calls = [_call(call) for call in [*records(entry.get("tool_calls")), *records(entry.get("function_call"))]]
    results, rest = [], []
    for part in content if isinstance(content, list) else [content]:
        kind, gemini = str(record(part).get("type")), record(part)
        if kind in _CALLS:
            calls.append(_call(part))
        elif call := record(gemini.get("functionCall") or gemini.get("function_call")):
            calls.append(_call(call))
        elif kind in _RESULTS:
            results.append(_result(part, omitted))
        elif response := record(gemini.get("functionResponse") or gemini.get("function_response")):
            results.append(_result(response, omitted))
        else:
            rest.append(part)
    if role == "tool" and not results:
        return [Message("tool", _result_text(content, omitted), call_id=_first(entry, "tool_call_id", "toolCallId"))]
    text = text_of(rest, omitted)
    if role == "assistant":
        return [*results, Message("assistant", text, tuple(calls))]
    return [*results, *([Message("user", text)] if text else [])]


def text_of(content: Any, omitted: Omitted) -> str:
    """Return the text of a string or a list of parts. Thinking is left out, and an attachment leaves a placeholder."""
    if isinstance(content, list):
        return "\n".join(filter(None, (text_of(part, omitted) for part in content)))
    if not isinstance(content, dict):
        return "" if content is None else str(content)
    kind = str(content.get("type", ""))
    if kind in _THOUGHTS or content.get("thought"):
        omitted["thinking blocks"] += 1
        return ""
    for key in ("text", "refusal", "content", "value") if kind == "text" else ("text", "refusal"):
        if isinstance(content.get(key), str):
            return str(content[key])
    if "image" in kind or kind in ("document", "file", "input_file", "input_audio", "blob") or "inlineData" in content:
        omitted["images and attachments"] += 1
        return "[image]" if "image" in kind else "[attachment]"
    omitted["parts of other kinds"] += 1
    return ""


def read_tools(value: Any) -> Iterator[Tool]:
    """Read a list of tool schemas, or its JSON text. Tools that a service runs itself have no name, and are skipped."""
    for entry in records(parsed(value)):
        function = record(entry.get("function")) or entry
        if group := entry.get("functionDeclarations") or entry.get("function_declarations") or entry.get("tools"):
            yield from read_tools(group)
        elif isinstance(function.get("name"), str):
            keys = ("parameters", "input_schema", "inputSchema", "parameters_json_schema")
            schema = record(parsed(next((function[key] for key in keys if key in function), None)))
            if schema.get("type") == "object":
                yield Tool.of(function["name"], str(function.get("description") or ""), schema)


def parsed(value: Any) -> Any:
    """Return the value that a string holds as JSON, or else the value as it is."""
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def _content(entry: Json) -> Any:
    return next((entry[key] for key in ("content", "parts", "value") if entry.get(key) is not None), None)


def _first(entry: Json, *keys: str) -> str:
    return next((str(entry[key]) for key in keys if entry.get(key)), "")


def _call(entry: Json) -> ToolCall:
    function = record(entry.get("function") or entry.get("custom")) or entry
    given: Any = next((function[key] for key in ("arguments", "input", "args") if function.get(key)), {})
    # Services take only an object, and a log also holds free text and what a model got wrong.
    arguments = value if isinstance(value := parsed(given), dict) else {"input": given}
    return ToolCall.of(_first(function, "name", "toolName"), arguments, _first(entry, "call_id", "toolCallId", "id"))


def _result(entry: Json, omitted: Omitted) -> Message:
    content = next((entry[key] for key in ("content", "output", "response", "result") if key in entry), None)
    call_id = _first(entry, "tool_use_id", "call_id", "toolCallId", "id")
    return Message("tool", _result_text(content, omitted), call_id=call_id)


def _result_text(content: Any, omitted: Omitted) -> str:
    """A result is text, parts, or the JSON value that the tool returned."""
    parts = content if isinstance(content, list) else [content]
    kinds = [str(record(part).get("type")) for part in parts]
    if not isinstance(content, dict | list) or not parts or any("text" in k or "image" in k for k in kinds):
        return text_of(content, omitted)
    return json.dumps(content, ensure_ascii=False)
