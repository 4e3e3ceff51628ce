"""Claude Code's session files: a tree of records, in which one reply is spread over several lines."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from longreach.core.turns import Message
from longreach.sources.logs.conversation import LONGEST_PART, Json, LoggedContext, Omitted, record, size_of, total
from longreach.sources.logs.formats.base import LogFormat, log_format
from longreach.sources.logs.messages import ANTHROPIC_PROMPT_TOKENS, read_entry

# Claude Code compacts about this far below its setting, and takes no setting under the least.
_MARGIN, _LEAST = 33_000, 100_000


@dataclass(slots=True)
class _TreeNode:
    """A record with a message. Links that pass through other records are already followed."""

    parent: "_TreeNode | None"
    #: The number of the context that the record belongs to.
    context: int
    messages: list[Message]
    reply_id: str
    prompt_tokens: int


@log_format("Claude Code")
class ClaudeCodeLog(LogFormat):
    def recognises(self, value: Any) -> bool:
        return "parentUuid" in record(value) and "uuid" in value

    def read(self, values: Iterable[Any], omitted: Omitted) -> Iterator[LoggedContext]:
        """A compaction, `/clear` and each side chain start a context of their own."""
        tree, size = _Tree(omitted), 0
        for value in filter(self.recognises, values):
            if size > LONGEST_PART and value.get("type") == "assistant":
                yield from tree.conversations()
                tree, size = _Tree(omitted, fresh=False), 0
            size += tree.add(value) + 100
        yield from tree.conversations()

    def setting(self, tokens: int, window: int | None) -> str:
        if tokens + _MARGIN < _LEAST:
            return f"Claude Code's autoCompactWindow cannot be set under {_LEAST}, so use /compact at that point."
        return f"In Claude Code, set autoCompactWindow to {tokens + _MARGIN}; it compacts about 33k below that."


class _Tree:
    def __init__(self, omitted: Omitted, fresh: bool = True) -> None:
        self._omitted, self._fresh = omitted, fresh
        #: For each record, its context and the nearest message at or above it.
        self._places: dict[str, tuple[int, _TreeNode | None]] = {}
        self._contexts: list[tuple[bool, list[_TreeNode]]] = []

    def add(self, value: Json) -> int:
        """Add a record, and return the characters of its messages."""
        uuid, message = str(value["uuid"]), record(value.get("message"))
        if uuid in self._places:  # A resumed session writes earlier records again.
            return 0
        clears = "<command-name>/clear</command-name>" in str(message.get("content"))[:200]
        place = self._places.get(str(value["parentUuid"]))
        if place is None or clears or value.get("subtype") == "compact_boundary":
            fresh = clears or (self._fresh and not value["parentUuid"] and value.get("subtype") != "compact_boundary")
            place = len(self._contexts), None
            self._contexts.append((fresh, []))
        self._places[uuid] = place
        # Claude Code writes errors as replies, and never sends them to the model.
        if not message or clears or message.get("model") == "<synthetic>":
            return 0
        tokens = total(message.get("usage"), *ANTHROPIC_PROMPT_TOKENS)
        node = _TreeNode(place[1], place[0], read_entry(message, self._omitted), str(message.get("id") or ""), tokens)
        self._places[uuid] = node.context, node
        self._contexts[node.context][1].append(node)
        return sum(map(size_of, node.messages))

    def conversations(self) -> Iterator[LoggedContext]:
        for fresh, nodes in self._contexts:
            conversation = LoggedContext(ClaudeCodeLog.name, fresh=fresh)
            for group in self._last_branch(nodes):
                messages = [message for node in group for message in node.messages]
                if group[0].reply_id:
                    text = "\n\n".join(message.text for message in messages if message.text)
                    messages = [Message("assistant", text, tuple(call for m in messages for call in m.calls))]
                conversation.add(*messages, prompt_tokens=group[0].prompt_tokens)
            yield conversation

    def _last_branch(self, nodes: list[_TreeNode]) -> list[list[_TreeNode]]:
        """Return the records that lead to the last one, with the lines of each reply together.

        Parallel calls fork the tree too, so other lines of a reply on the branch, and their results, belong to it.
        """
        on_branch, replies, node = set(), set(), nodes[-1] if nodes else None
        while node:
            on_branch.add(id(node))
            replies.add(node.reply_id)
            node = node.parent
        groups: dict[str | int, list[_TreeNode]] = {}
        calls: set[str] = set()
        for node in nodes:
            answers = any(message.role == "tool" and message.call_id in calls for message in node.messages)
            if id(node) in on_branch or (node.reply_id and node.reply_id in replies) or answers:
                groups.setdefault(node.reply_id or id(node), []).append(node)
                calls.update(call.id for message in node.messages for call in message.calls)
            else:
                self._omitted["messages that were rewound"] += 1
        return list(groups.values())
