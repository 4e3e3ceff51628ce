"""Reads a request of OpenAI's two APIs, or of Anthropic's, as chat messages with plain text."""

import json
from typing import NamedTuple


class Prompt(NamedTuple):
    messages: list
    tools: list
    #: For each cache mark, the messages up to it, the last of them cut at the mark.
    marked: list


def read_prompt(body):
    messages, marked = [], []

    def add(role, content, **fields):
        messages.append({"role": role, "content": "", **fields})
        for block in [{"text": content}] if isinstance(content, str) else content or ():
            if block.get("type") == "tool_use":
                add_call(block["id"], block["name"], json.dumps(block["input"]))
            else:
                messages[-1]["content"] += block["text"]
            if "cache_control" in block or "prompt_cache_breakpoint" in block:
                marked.append([*messages[:-1], json.loads(json.dumps(messages[-1]))])

    def add_call(id, name, arguments):
        call = {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
        messages[-1].setdefault("tool_calls", []).append(call)

    if system := body.get("system") or body.get("instructions"):
        add("system", system)
    for item in body.get("messages") or body["input"]:
        content = item.get("content")
        if item.get("type") == "function_call":
            if messages[-1]["role"] != "assistant":
                add("assistant", "")
            add_call(item["call_id"], item["name"], item["arguments"])
        elif item.get("type") == "function_call_output":
            add("tool", item["output"], tool_call_id=item["call_id"])
        elif isinstance(content, list) and content[0]["type"] == "tool_result":
            for block in content:
                add("tool", [{**block, "text": block["content"]}], tool_call_id=block["tool_use_id"])
        else:
            add(item["role"], content, **{key: item[key] for key in ("tool_calls", "tool_call_id") if key in item})
    return Prompt(messages, list(body.get("tools", ())), marked)
