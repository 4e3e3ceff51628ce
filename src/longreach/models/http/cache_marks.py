"""Marks the end of the start that prompts share. A service with an explicit cache keeps only what is marked."""

from collections.abc import Sequence

from longreach.core.calls import Request
from longreach.core.text import render
from longreach.core.turns import decode
from longreach.models.http.transport import Json

ANTHROPIC_MARK: Json = {"cache_control": {"type": "ephemeral"}}
OPENAI_MARK: Json = {"prompt_cache_breakpoint": {"mode": "explicit"}}


def marked_text(text: str, shared: int, mark: Json, kind: str = "text") -> str | list[Json]:
    """Write a text with a mark after its first `shared` characters. Services refuse a blank block."""
    start, rest = text[:shared], text[shared:]
    if not start.strip():
        return text
    if not rest.strip():
        return [{"type": kind, "text": text, **mark}]
    return [{"type": kind, "text": start, **mark}, {"type": kind, "text": rest}]


def shared_messages(request: Request, messages: Sequence[Json]) -> Sequence[Json]:
    """Return the messages of a conversation up to the end of its shared start: as a rule, all but the question."""
    if not request.shared_prefix:
        return ()
    return messages[: len(messages) - len(decode(render(request.prompt)[request.shared_prefix :]))]


def mark_openai_messages(request: Request, messages: list[Json], mark: Json, kind: str) -> None:
    """Set the mark in chat messages, or in the input of the Responses API.

    OpenAI takes no mark on the assistant's words, so in a conversation it goes on the message or result before them.
    """
    if request.shared_system:
        messages[0]["content"] = marked_text(request.system, request.shared_system, mark, kind)
    elif not request.is_conversation:
        messages[-1]["content"] = marked_text(request.content, request.shared_prefix, mark, kind)
    else:
        for message in reversed(shared_messages(request, messages)):
            field = "output" if "output" in message else "content"
            if message.get("role") != "assistant" and (text := message.get(field, "")).strip():
                message[field] = marked_text(text, len(text), mark, kind)
                return
