"""A conversation and its tools in each service's format, and the tool calls in each service's reply."""

import json
from collections.abc import Callable, Iterable
from typing import Any

from longreach.core.calls import Request
from longreach.core.turns import ToolCall, with_calls
from longreach.models.http.cache_marks import ANTHROPIC_MARK, shared_messages
from longreach.models.http.transport import Json


def openai_tools(request: Request) -> Json:
    return {"tools": [tool.as_function() for tool in request.offered_tools]} if request.offered_tools else {}


def with_openai_calls(text: str, message: Json) -> str:
    """Add the tool calls of a chat message, from OpenAI or Ollama, to the text of the reply."""
    return with_reply_calls(text, (call["function"] for call in message.get("tool_calls") or []), "arguments")


def with_reply_calls(text: str, calls: Iterable[Json], arguments: str) -> str:
    """Add calls to a reply's text. Each has a `name`, and its arguments under the key `arguments`."""
    made = [ToolCall.of(call["name"], call.get(arguments) or {}) for call in calls]
    return with_calls(text, made) if made else text


def with_parsed_arguments(request: Request) -> list[Json]:
    """Return the messages as Ollama and chat templates take them: with objects for arguments, and named results."""
    messages, names = request.messages(), {}
    for message in messages:
        for call in message.get("tool_calls", ()):
            names[call["id"]] = call["function"]["name"]
            call["function"]["arguments"] = json.loads(call["function"]["arguments"])
        if message["role"] == "tool":
            message["name"] = message["tool_name"] = names[message["tool_call_id"]]
    return messages


def responses_input(request: Request, *, phases: bool) -> Json:
    """With `phases`, the assistant's words before a call are told apart from its answers, as newer models expect."""
    items: list[Json] = []
    for message in _turns(request):
        if message["role"] == "tool":
            items.append(
                {"type": "function_call_output", "call_id": message["tool_call_id"], "output": message["content"]}
            )
        elif message["content"]:
            items.append({"role": message["role"], "content": message["content"]})
            if phases and message["role"] == "assistant":
                items[-1]["phase"] = "commentary" if "tool_calls" in message else "final_answer"
        items += ({"type": "function_call", "call_id": c["id"], **c["function"]} for c in message.get("tool_calls", ()))
    # Left out, `strict` is true, and the service would rewrite the schemas.
    tools = [{"type": "function", **t.as_function()["function"], "strict": False} for t in request.offered_tools]
    return {"input": items} | ({"tools": tools} if tools else {})


def anthropic_turns(request: Request) -> Json:
    messages = _blocks(
        request,
        lambda text: {"type": "text", "text": text},
        lambda id, name, arguments: {"type": "tool_use", "id": id, "name": name, "input": arguments},
        lambda id, name, text: {"type": "tool_result", "tool_use_id": id, "content": text},
    )
    if blocks := [block for message in shared_messages(request, messages) for block in message["content"]]:
        blocks[-1].update(ANTHROPIC_MARK)
    tools = [{"name": t.name, "description": t.description, "input_schema": t.schema} for t in request.offered_tools]
    return {"messages": messages} | ({"tools": tools} if tools else {})


def converse_turns(request: Request) -> Json:
    messages = _blocks(
        request,
        lambda text: {"text": text},
        lambda id, name, arguments: {"toolUse": {"toolUseId": id, "name": name, "input": arguments}},
        lambda id, name, text: {"toolResult": {"toolUseId": id, "content": [{"text": text}]}},
    )
    tools = [
        {"toolSpec": {"name": t.name, "description": t.description or t.name, "inputSchema": {"json": t.schema}}}
        for t in request.offered_tools
    ]
    return {"messages": messages} | ({"toolConfig": {"tools": tools}} if tools else {})


def gemini_turns(request: Request, *, ids: bool) -> Json:
    """From Gemini 3 on, a result is matched to its call by `ids`. Older models may refuse them."""

    def naming(id: str, name: str) -> Json:
        return {"id": id, "name": name} if ids else {"name": name}

    messages = _blocks(
        request,
        lambda text: {"text": text},
        lambda id, name, arguments: {"functionCall": {**naming(id, name), "args": arguments}},
        lambda id, name, text: {"functionResponse": {**naming(id, name), "response": {"output": text}}},
    )
    contents = [{"role": "user" if m["role"] == "user" else "model", "parts": m["content"]} for m in messages]
    declared = [
        {"name": t.name, "description": t.description, "parametersJsonSchema": t.schema} for t in request.offered_tools
    ]
    return {"contents": contents} | ({"tools": [{"functionDeclarations": declared}]} if declared else {})


def _turns(request: Request) -> list[Json]:
    return [message for message in request.messages() if message["role"] != "system"]


def _blocks(
    request: Request,
    text: Callable[[str], Json],
    call: Callable[[str, str, Any], Json],
    result: Callable[[str, str, str], Json],
) -> list[Json]:
    """Write messages as lists of blocks, with the results of one turn's calls in one message from the user."""
    messages: list[Json] = []
    for message in with_parsed_arguments(request):
        role = "assistant" if message["role"] == "assistant" else "user"
        if message["role"] == "system":
            continue
        if not messages or messages[-1]["role"] != role:
            messages.append({"role": role, "content": []})
        blocks = messages[-1]["content"]
        if message["role"] == "tool":
            blocks.append(result(message["tool_call_id"], message["name"], message["content"]))
        elif message["content"].strip():
            blocks.append(text(message["content"]))
        blocks += (
            call(c["id"], c["function"]["name"], c["function"]["arguments"]) for c in message.get("tool_calls", ())
        )
    return messages
