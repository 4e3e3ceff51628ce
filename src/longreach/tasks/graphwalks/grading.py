"""Read a reply's list of nodes, and compare it with the gold."""

import re

from longreach.core.problem import Score
from longreach.scoring.refusal import is_refusal

_LABELLED = re.compile(r"final answer[\s*_:：`$\\(){}]*(?:is\b[\s:*`]*|boxed\{|text\{)?\[([^\[\]]*)\]", re.I)
_LAST_LINE = re.compile(r"\[([^\[\]]*)\][\s*`.]*\Z")


def list_text(nodes: list[str] | tuple[str, ...]) -> str:
    return f"[{', '.join(nodes)}]"


def read_nodes(reply: str, finished: bool) -> str | None:
    """Return the list after the last "Final Answer:", or else the list that ends the reply, in sorted order."""
    lists = _LABELLED.findall(reply) or (_LAST_LINE.findall(reply) if finished else [])
    return list_text(sorted(_nodes(lists[-1]))) if lists else None


def grade(gold: str, answer: str | None, reply: str) -> Score:
    """The F1 of the two sets. Two empty sets score 1, but a reply without a list scores 0 whatever the gold."""
    wanted, given = _nodes(gold), _nodes(answer or "")
    shared, exact = len(wanted & given), float(answer is not None and wanted == given)
    f1 = 2 * shared / (len(wanted) + len(given)) if shared else exact
    precision, recall = (shared / len(nodes) if shared else exact for nodes in (given, wanted))
    refusal = answer is None and is_refusal(reply)
    failure = None if exact else "refusal" if refusal else "near_miss" if shared else "other"
    return Score(
        f1, {"exact_match": exact, "precision": precision, "recall": recall, "refusal": float(refusal)}, failure
    )


def _nodes(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", re.sub(r"\\[a-z]+", "", text.lower())))
