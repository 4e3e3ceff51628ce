"""Logs that hold lists of messages: OpenAI's, Anthropic's and Gemini's formats, logged requests, and ShareGPT."""

from collections.abc import Iterable, Iterator
from typing import Any

from longreach.sources.logs.conversation import LONGEST_PART, Json, LoggedContext, Omitted, record, records, total
from longreach.sources.logs.formats.base import LogFormat, log_format
from longreach.sources.logs.messages import ANTHROPIC_PROMPT_TOKENS, add_entries, parsed, read_tools, speaker, text_of

_ANTHROPIC, _GEMINI, _SHAREGPT = "Anthropic messages", "Gemini messages", "ShareGPT"
_ANTHROPIC_BLOCKS = ("tool_use", "tool_result", "thinking")


@log_format("OpenAI messages")
class MessageListLog(LogFormat):
    dialects = (_ANTHROPIC, _GEMINI, _SHAREGPT)
    # Most other formats hold messages somewhere in their records.
    precedence = -10

    def recognises(self, value: Any) -> bool:
        return bool(speaker(value) or _find(value))

    def read(self, values: Iterable[Any], omitted: Omitted) -> Iterator[LoggedContext]:
        """Each value is a whole conversation, or one message of a conversation that fills the file."""
        loose = LoggedContext(self.name)
        for value in values:
            if found := _find(value):
                yield from _conversation(record(value), *found, omitted)
            elif speaker(value):
                if loose.characters > LONGEST_PART and speaker(value) == "user":
                    yield loose
                    loose = loose.successor()
                loose.format = _format([value], {}) or loose.format
                add_entries(loose, [value], omitted)
            else:
                omitted["records of other kinds"] += 1
        yield loose


def _find(value: Any, depth: int = 0) -> tuple[Json, list[Json]] | None:
    """Find the longest list of messages under any key, and the object that holds it."""
    if isinstance(value, list):
        entries = records(value)
        spoken = [entry for entry in entries if speaker(entry)]
        return ({}, entries) if any(speaker(e) == "user" for e in spoken) and 2 * len(spoken) > len(value) else None
    if depth > 2 or not isinstance(value, dict) or speaker(value):
        return None
    found = [_find(parsed(v) if k in ("messages", "body", "request") else v, depth + 1) for k, v in value.items()]
    best = max(filter(None, found), key=lambda pair: len(pair[1]), default=None)
    return best and (best[0] or value, best[1])


def _conversation(outer: Json, holder: Json, entries: list[Json], omitted: Omitted) -> Iterator[LoggedContext]:
    system = next(filter(None, map(holder.get, ("system", "instructions", "systemInstruction"))), None)
    conversation = LoggedContext(
        _format(entries, holder) or MessageListLog.name,
        system=text_of(record(system).get("parts", system), omitted),
        tools=list(read_tools(holder.get("tools") or holder.get("functions"))),
    )
    add_entries(conversation, entries, omitted)
    response = record(outer.get("response"))
    response = record(response.get("body")) or response
    reply = [record(choice.get("message")) for choice in records(response.get("choices"))[:1]]
    reply = reply or records(response.get("output")) or ([response] if speaker(response) else [])
    usage = response.get("usage")
    add_entries(conversation, reply, omitted, total(usage, "prompt_tokens") or total(usage, *ANTHROPIC_PROMPT_TOKENS))
    yield conversation


def _format(entries: list[Json], holder: Json) -> str | None:
    if any("from" in entry for entry in entries):
        return _SHAREGPT
    if any("parts" in entry for entry in entries):
        return _GEMINI
    blocks = (block.get("type") for entry in entries for block in records(entry.get("content")))
    return _ANTHROPIC if "system" in holder or any(kind in _ANTHROPIC_BLOCKS for kind in blocks) else None
