"""The system prompt and the tools that go with conversations from a log."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from longreach.core.turns import Message, Tool
from longreach.sources.logs.conversation import LoggedContext, Omitted
from longreach.sources.logs.mending import mended

#: OpenAI takes 128 tools in a request, and a task adds a few of its own.
MAX_TOOLS = 120
_TYPES = {str: "string", bool: "boolean", int: "number", float: "number", list: "array", dict: "object"}


class Opening(NamedTuple):
    """The messages before a conversation's first reply, encoded, and the prompt tokens that the log records for it."""

    text: str
    prompt_tokens: int


@dataclass(frozen=True)
class Preamble:
    system: str
    tools: tuple[Tool, ...]
    #: A sentence that says where both come from.
    description: str = ""

    def within(self, messages: list[Message], omitted: Omitted) -> list[Message]:
        """Leave out the calls of tools that there was no room to offer."""
        names = {tool.name for tool in self.tools}
        if all(call.name in names for message in messages for call in message.calls):
            return messages
        kept: list[Message] = []
        offered: list[bool] = []
        for message in messages:
            if message.role != "tool":
                offered = [call.name in names for call in message.calls]
                omitted["calls of rarely used tools"] += offered.count(False)
                kept.append(replace(message, calls=tuple(call for call in message.calls if call.name in names)))
            elif offered.pop(0):
                kept.append(message)
        return mended(kept, omitted)


def choose_preamble(conversations: Sequence[LoggedContext]) -> Preamble:
    """Take the system prompt that most of the text ran under, its tools, and every other tool that was called."""
    sizes = Counter[str]()
    for conversation in conversations:
        sizes[conversation.system] += conversation.characters
    system = sizes.most_common(1)[0][0]
    logged = {tool.name: tool for conversation in conversations for tool in conversation.tools}
    calls = [call for conversation in conversations for message in conversation.messages for call in message.calls]
    uses = Counter(call.name for call in calls)
    unused = [tool.name for c in conversations if c.system == system for tool in c.tools]
    names = list(dict.fromkeys([*(name for name, _ in uses.most_common()), *unused]))[:MAX_TOOLS]
    seen: dict[str, dict[str, Any]] = {name: {} for name in names if name not in logged}
    for call in calls:
        if call.name in seen:
            seen[call.name] |= {key: v for key, v in json.loads(call.arguments).items() if v not in (None, [])}
    tools = [logged.get(name) or Tool.of(name, name.replace("_", " "), _schema(seen[name])) for name in sorted(names)]
    return Preamble(system, tuple(tools), _describe(system, len(sizes), len(tools), len(seen)))


def _schema(arguments: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": {key: _shape(value) for key, value in list(arguments.items())[:40]}}


def _shape(value: Any) -> dict[str, Any]:
    if isinstance(value, list):
        return {"type": "array", "items": _shape(value[0] if value else "")}
    return {"type": _TYPES.get(type(value), "string")}


def _describe(system: str, systems: int, tools: int, inferred: int) -> str:
    if not system:
        prompt = "Prompts have a short general system prompt, since most of the logs record none"
    else:
        prompt = f"Prompts have the {'most used' if systems > 1 else 'logged'} system prompt"
    if not tools:
        return f"{prompt}."
    source = (
        f"{'all' if inferred == tools else inferred} with schemas inferred from the calls" if inferred else "as logged"
    )
    return f"{prompt}, and {tools} {'tool' if tools == 1 else 'tools'}, {source}."
