"""The session files of the pi coding agent. Newer ones are trees, in which an entry names its parent."""

from collections.abc import Iterable, Iterator
from typing import Any

from longreach.core.turns import Message
from longreach.sources.logs.conversation import LONGEST_PART, LoggedContext, Omitted, record, total
from longreach.sources.logs.formats.base import LogFormat, log_format
from longreach.sources.logs.messages import read_entry


@log_format("pi")
class PiLog(LogFormat):
    def recognises(self, value: Any) -> bool:
        value = record(value)
        return value.get("type") == "message" and "role" in record(value.get("message"))

    def read(self, values: Iterable[Any], omitted: Omitted) -> Iterator[LoggedContext]:
        conversation = LoggedContext(self.name)
        #: How many messages the context had after each of its entries.
        lengths: dict[str, int] = {}
        for value in map(record, values):
            message = record(value.get("message"))
            too_long = conversation.characters > LONGEST_PART and message.get("role") == "assistant"
            if value.get("type") in ("compaction", "session") or too_long:
                # The entries that a compaction keeps are in the context before, and are not read twice.
                yield conversation
                conversation, lengths = LoggedContext(self.name, fresh=value.get("type") == "session"), {}
            kept = lengths.get(str(value.get("parentId")), len(conversation.messages))
            if rewound := len(conversation.messages) - kept:
                omitted["messages that were rewound"] += rewound
                del conversation.messages[kept:]
                conversation.usage = {place: tokens for place, tokens in conversation.usage.items() if place < kept}
            if value.get("type") in ("compaction", "branch_summary"):
                conversation.add(Message("user", str(value.get("summary") or "")))
            elif message.get("role") == "bashExecution":
                if not message.get("excludeFromContext"):
                    conversation.add(Message("user", f"Ran `{message.get('command')}`\n{message.get('output') or ''}"))
            elif message:
                tokens = total(message.get("usage"), "input", "cacheRead", "cacheWrite")
                conversation.add(*read_entry(message, omitted), prompt_tokens=tokens)
            if value.get("id"):
                lengths[str(value["id"])] = len(conversation.messages)
        yield conversation

    def setting(self, tokens: int, window: int | None) -> str:
        amount = window - tokens if window and window > tokens else f"the model's window less {tokens}"
        return f"In pi, set compaction.reserveTokens to {amount}."
