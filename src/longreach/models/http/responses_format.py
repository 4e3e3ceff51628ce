"""The requests and responses of OpenAI's Responses API."""

from dataclasses import replace
from typing import Any

from longreach.core.calls import Reply, Request
from longreach.models.base import CallError
from longreach.models.http.cache_marks import OPENAI_MARK, mark_openai_messages
from longreach.models.http.conversation_formats import responses_input, with_reply_calls
from longreach.models.http.faults import Rejected
from longreach.models.http.openai_format import read_usage, schema_format
from longreach.models.http.optional_parts import Parts
from longreach.models.http.reply_fields import ended, read_host
from longreach.models.http.streams import fold_responses
from longreach.models.http.transport import Json


def write_responses(model: str, request: Request, parts: Parts, effort: str | None, explicit_cache: bool) -> Json:
    body: Json = {
        "model": model,
        **responses_input(request, phases="phase" in parts),
        "max_output_tokens": max(request.max_tokens, 16),  # It refuses less.
        "truncation": "disabled",
        "store": False,
    }
    if explicit_cache and request.shared_system:  # Instructions are a bare string, which takes no mark.
        body["input"].insert(0, {"role": "system", "content": request.system})
    elif request.system:
        body["instructions"] = request.system
    if "temperature" in parts:
        body["temperature"] = request.temperature
    if effort:
        body["reasoning"] = {"effort": effort}
    if request.schema is not None:
        body["text"] = {"format": {"type": "json_schema", **schema_format(request.schema)}}
    if explicit_cache:
        body["prompt_cache_options"] = {"mode": "explicit"}
        mark_openai_messages(request, body["input"], OPENAI_MARK, "input_text")
    return body


def is_from_responses(data: Any) -> bool:
    """Tell a response of this API, or its stream, from a chat completion."""
    if isinstance(data, list):
        return any(str(event.get("type")).startswith("response.") for event in data)
    return "output" in data and "choices" not in data


def read_responses(data: Any) -> Reply:
    if isinstance(data, list):
        data = fold_responses(data)
    if data["status"] in ("failed", "cancelled", "queued", "in_progress"):
        if data.get("error"):
            raise Rejected(200, data["error"])
        raise CallError("transient", f"The response was left {data['status']}.", billable=True)
    items = data["output"] or []
    said = [part for item in items if item["type"] == "message" for part in item["content"] or []]
    thought = [part for item in items if item["type"] == "reasoning" for part in item.get("content") or item["summary"]]
    reply = Reply(
        text="".join(part["text"] or "" for part in said if part["type"] == "output_text"),
        thinking="\n\n".join(part["text"] for part in thought),
        usage=read_usage(data, "input_tokens", "output_tokens"),
        model=data.get("model") or "",
        host=read_host(data),
    )
    calls = (item for item in items if item["type"] == "function_call")
    reply = replace(reply, text=with_reply_calls(reply.text, calls, "arguments"))
    if refusal := next((part["refusal"] for part in said if part["type"] == "refusal"), None):
        return replace(reply, failure="blocked", reason=f"The service refused: {refusal}")
    return ended(
        reply,
        (data.get("incomplete_details") or {}).get("reason") or data["status"],
        done="completed",
        limit="max_output_tokens reasoning_deadline_exceeded",
        blocked="content_filter",
    )
