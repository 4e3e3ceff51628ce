"""Folds a stream of events into the response that would have come whole. A fragment is never returned."""

from longreach.models.base import CallError
from longreach.models.http.faults import Rejected
from longreach.models.http.reply_fields import read_content
from longreach.models.http.transport import Json


def _cut_short() -> CallError:
    return CallError("transient", "The reply's stream ended before the reply did.", billable=True)


def fold_chat(events: list[Json]) -> Json:
    message = dict.fromkeys(("content", "reasoning", "refusal"), "")
    folded: Json = {}
    finish = None
    calls: dict[int, Json] = {}
    for event in events:
        if event.get("error"):
            raise Rejected(200, event)
        folded |= {key: event[key] for key in ("model", "provider", "service_tier", "usage") if event.get(key)}
        for choice in (event.get("choices") or [])[:1]:
            if choice.get("error"):
                raise Rejected(200, {"error": choice["error"]})
            finish = choice.get("finish_reason") or finish
            delta = choice.get("delta") or {}
            for key, piece in zip(message, (*read_content(delta), delta.get("refusal") or ""), strict=True):
                message[key] += piece
            for number, call in enumerate(delta.get("tool_calls") or []):
                function = calls.setdefault(call.get("index", number), {"name": "", "arguments": ""})
                for key in function:
                    function[key] += (call.get("function") or {}).get(key) or ""
    if finish is None:
        raise _cut_short()
    made = {"tool_calls": [{"function": function} for function in calls.values()]}
    return folded | {"choices": [{"message": message | made, "finish_reason": finish}]}


def fold_responses(events: list[Json]) -> Json:
    for event in events:
        if event.get("type") == "error":
            raise Rejected(200, event)
        if event.get("type") in ("response.completed", "response.incomplete", "response.failed"):
            response: Json = event["response"]
            return response
    raise _cut_short()


def fold_messages(events: list[Json]) -> Json:
    message: Json = {}
    for event in events:
        match event.get("type"):
            case "error":
                raise Rejected(200, event)
            case "message_start":
                message = event["message"] | {"content": []}
            case "content_block_start":
                message["content"].append(event["content_block"])
            case "content_block_delta":
                block = message["content"][event["index"]]
                for key in ("text", "thinking"):
                    block[key] = block.get(key, "") + event["delta"].get(key, "")
                if piece := event["delta"].get("partial_json"):
                    block["input"] = (block.get("input") or "") + piece
            case "message_delta":
                counts = {key: count for key, count in (event.get("usage") or {}).items() if count is not None}
                message |= event["delta"] | {"usage": (message.get("usage") or {}) | counts}
            case "message_stop":
                return message
    raise _cut_short()
