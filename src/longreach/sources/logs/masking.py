"""Passes a conversation through the gate for secrets, and drops its inline binary data."""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache

from longreach.core.json_strings import map_strings
from longreach.core.turns import Message, Tool
from longreach.sources.logs.conversation import LoggedContext, Omitted
from longreach.sources.secrets.gate import Gate

_BLOB = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{1000,}=*")


def masked_conversations(conversations: list[LoggedContext], gate: Gate, omitted: Omitted) -> list[LoggedContext]:
    """A system prompt or a tool that many conversations share is masked, and counted, once."""

    def without_blobs(text: str) -> str:
        text, blobs = _BLOB.subn("[encoded data]", text)
        omitted["runs of encoded data"] += blobs
        return text

    def of_text(text: str) -> str:
        return without_blobs(gate.masked(text))

    def of_json(text: str) -> str:
        return json.dumps(map_strings(without_blobs, gate.masked_json(json.loads(text))), ensure_ascii=False)

    def of_message(message: Message) -> Message:
        calls = tuple(call._replace(arguments=of_json(call.arguments)) for call in message.calls)
        return replace(message, text=of_text(message.text), calls=calls)

    def of_tool(tool: Tool) -> Tool:
        return Tool(tool.name, of_text(tool.description), of_json(tool.parameters))

    def of_all(whole: list[LoggedContext]) -> list[LoggedContext]:
        system: Callable[[str], str] = cache(of_text)
        tool: Callable[[Tool], Tool] = cache(of_tool)
        return [
            replace(
                c, messages=list(map(of_message, c.messages)), system=system(c.system), tools=list(map(tool, c.tools))
            )
            for c in whole
        ]

    return gate.twice(of_all, conversations)
