"""Small steps that the services' formats have in common."""

from dataclasses import replace
from typing import Any

from longreach.core.calls import Reply, Request
from longreach.models.base import CallError


def whole(value: Any) -> int | None:
    """A count from a server, or None where it sent something else."""
    return int(value) if type(value) in (int, float) and 0 <= value < 2**53 else None


def ended(reply: Reply, raw: str | None, *, done: str, limit: str, blocked: str) -> Reply:
    """Apply a service's finish reason. Each keyword lists the reasons of that kind, apart by spaces."""
    if raw in done.split():
        return reply
    if raw in limit.split():
        return replace(reply, finished=False)
    if raw in blocked.split():
        return replace(reply, failure="blocked", reason=f"The service stopped the reply: {raw}.")
    if not raw:
        raise CallError("transient", "The reply ended without a finish reason, so it may be a fragment.", billable=True)
    return replace(reply, failure="error", reason=f"The reply ended for an unknown reason: {raw}.")


def split_shared(request: Request) -> tuple[str, str]:
    """The start of the prompt that is worth caching, and the rest. Services refuse a blank block."""
    content = request.content
    shared, rest = content[: request.shared_prefix], content[request.shared_prefix :]
    if not shared or shared.isspace():
        return "", content
    return (shared, rest) if rest.strip() else (content, "")
