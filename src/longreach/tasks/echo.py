"""A model that copies its prompt has copied the answer too, and must get no credit for it."""

import re


def without_echo(reply: str, template: str) -> str:
    """Remove a copy of the prompt from a reply: from the template's first words to its last, or else to the end."""
    words = re.split(r"\{[a-z_]+\}", template)
    head, tail = words[0].strip(), words[-1].strip()
    before, copied, rest = reply.partition(head.partition("\n")[0]) if head else (reply, "", "")
    if not copied:
        return reply
    _, ended, after = rest.rpartition(tail) if tail else ("", "", "")
    return before + after if ended else before
