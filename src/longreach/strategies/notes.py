"""Having the model copy out what matters, for `quote` and `map-reduce`."""

import re
from collections.abc import Sequence

from longreach.core.calls import Reply

TEMPLATE = """\
Question: {question}

Text:
{context}

Do not answer the question yet. Copy from the text, word for word and in order, every sentence or definition \
that is needed to answer it. Include any that could be one link in a chain of facts, even if the other links are \
missing. If there is none, write NONE.

Question: {question}
Quotations:"""

_NOTHING = re.compile(r"\W{0,8}(?:(?:Quotations:\W{0,8})?(?i:none)\W{0,8})?")


def unusable(replies: Sequence[Reply]) -> Reply | None:
    """Return a note-taking reply that failed or was cut off while empty, preferring an error; None if all are
    usable.
    """
    spoiled = [reply for reply in replies if reply.failure or not (reply.finished or reply.text.strip())]
    return min(spoiled, key=lambda reply: reply.failure != "error", default=None)


def notes_in(replies: Sequence[Reply]) -> list[str]:
    """Return the text of each reply that has notes, skipping those that say NONE."""
    return [text for reply in replies if not _NOTHING.fullmatch(text := reply.text.strip())]


def share_cut(replies: Sequence[Reply]) -> dict[str, float]:
    """Return the metric `notes_cut_off`: the share of note-taking replies that reached their output limit."""
    return {"notes_cut_off": sum(not reply.finished for reply in replies) / len(replies)}
