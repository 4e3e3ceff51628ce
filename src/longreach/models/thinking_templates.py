"""Chat templates that open a block of thinking, so that the reply begins inside it with no tag of its own."""

from dataclasses import replace

from longreach.core.calls import Reply
from longreach.scoring.thinking import split_thinking

#: The user's message in a prompt that is rendered only to see how the template ends.
PROBE = "Hello there."


def opens_thinking(rendered: str) -> bool:
    """Tell whether a prompt that was rendered from `PROBE` ends inside a block of thinking."""
    return PROBE in split_thinking(rendered.rpartition(PROBE)[2] + PROBE)[1]


def begun_in_thinking(reply: Reply) -> Reply:
    """Split a reply that began inside a block of thinking. If the block never closes, the reply has no answer."""
    answer, thinking = split_thinking(reply.text, opened=True)
    return replace(reply, text=answer, thinking=thinking)
