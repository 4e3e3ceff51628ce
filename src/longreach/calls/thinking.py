"""Observes whether a model thinks before it answers, and makes room for that in its output limit."""

import re
from dataclasses import replace

from longreach.calls.client import ModelClient
from longreach.core.calls import Reply, Request
from longreach.models.base import thinking_room
from longreach.scoring.thinking import begins_inside_thinking, split_thinking

_LEAST_ROOM, _MOST_ROOM = 256, 32_768
_ABOUT_THE_LIMIT = re.compile(r"max_?(completion_?|output_?|new_)?tokens|output tokens", re.IGNORECASE)


def with_room(request: Request, client: ModelClient) -> Request:
    """Allow a request the model's room for thinking, as far as the window holds it."""
    room = min(client.observed.thinking_room, _left_in_window(request, client))
    return request.sent_as(thinking_tokens=room) if room > client.info.thinking_tokens else request


def set_thinking_aside(reply: Reply, client: ModelClient) -> Reply:
    """Move any thinking out of a reply's text."""
    if begins_inside_thinking(reply.text):
        client.observed.update(opens_thinking=True)
    # Where the server has already split off the thinking, the rest of the text is the answer.
    unclosed = client.observed.opens_thinking and not reply.finished and not reply.thinking
    text, thinking = split_thinking(reply.text, opened=unclosed)
    return replace(reply, text=text, thinking=reply.thinking or thinking)


def shows_thinking(reply: Reply) -> bool:
    """Some services hide thinking altogether, and it shows only as a limit that was reached with no text."""
    return bool(reply.thinking.strip() or reply.usage.reasoning or not (reply.finished or reply.text))


def observe_thinking(reply: Reply, client: ModelClient) -> None:
    """Make the usual room for a model that is first seen to think."""
    if not client.thinking_room and client.spec.thinking_tokens is None and not reply.failure and shows_thinking(reply):
        room = thinking_room(client.spec.effort, client.info.window)
        client.observed.update(thinking_room=room, first_thinking_room=room)


def adjust_room(reply: Reply, request: Request, client: ModelClient) -> bool:
    """Change the room where it spoilt this reply. Returns whether the call is worth making again.

    The room doubles where thinking used it up, and halves where the service refuses so high a limit.
    A room that the user has set is never changed.
    """
    if client.spec.thinking_tokens is not None:
        return False
    observed, had = client.observed, max(request.thinking_tokens, client.info.thinking_tokens)
    if _limit_refused(reply, request):
        room = min(had // 2, observed.thinking_room)
        observed.update(
            thinking_room=room, most_thinking_room=room, first_thinking_room=min(room, observed.first_thinking_room)
        )
        return True
    thought = reply.usage.reasoning or len(reply.thinking) // 3
    if reply.failure or reply.finished or not shows_thinking(reply) or (reply.text.strip() and thought <= had):
        return False
    most = min(observed.most_thinking_room or _MOST_ROOM, _left_in_window(request, client))
    observed.update(thinking_room=max(observed.thinking_room, min(2 * had, most)))
    return with_room(request, client).thinking_tokens > 1.25 * had


def _limit_refused(reply: Reply, request: Request) -> bool:
    if request.thinking_tokens <= _LEAST_ROOM or reply.usage.prompt:
        return False
    if reply.failure == "overflow":
        return request.thinking_tokens > request.tokens
    return reply.failure == "error" and bool(_ABOUT_THE_LIMIT.search(reply.reason))


def _left_in_window(request: Request, client: ModelClient) -> int:
    window = client.info.window
    if window is None:
        return _MOST_ROOM
    # The prompt's size may be an estimate. The first room always fits, since `ModelClient.room` keeps it free.
    return max(window - int(request.tokens * 1.05) - request.max_tokens, client.observed.first_thinking_room)
