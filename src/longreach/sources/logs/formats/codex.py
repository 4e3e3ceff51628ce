"""Codex's rollout files. The history is in the `response_item` records, which `event_msg` records only repeat."""

from collections.abc import Iterable, Iterator
from typing import Any

from longreach.core.turns import Message
from longreach.sources.logs.conversation import LONGEST_PART, LoggedContext, Omitted, record, total
from longreach.sources.logs.formats.base import LogFormat, log_format
from longreach.sources.logs.messages import add_entries, read_tools, speaker


@log_format("Codex")
class CodexLog(LogFormat):
    def recognises(self, value: Any) -> bool:
        return record(value).get("type") in ("session_meta", "response_item", "turn_context") and "payload" in value

    def read(self, values: Iterable[Any], omitted: Omitted) -> Iterator[LoggedContext]:
        conversation, reply_start, in_reply = LoggedContext(self.name), None, False
        for value in map(record, values):
            kind, payload = value.get("type"), record(value.get("payload"))
            too_long = conversation.characters > LONGEST_PART and not in_reply and speaker(payload) != "tool"
            if kind in ("session_meta", "compacted") or too_long:
                yield conversation
                conversation, reply_start = conversation.successor(), None
            if kind == "session_meta":
                system = record(payload.get("base_instructions")).get("text") or payload.get("instructions") or ""
                conversation = LoggedContext(
                    self.name, system=str(system), tools=list(read_tools(payload.get("dynamic_tools")))
                )
            elif kind == "compacted" and payload.get("message"):
                # The rest of `replacement_history` repeats turns of the context before, or is encrypted.
                conversation.add(Message("user", str(payload["message"])))
            elif kind == "response_item":
                if speaker(payload) == "assistant" and not in_reply:
                    reply_start = len(conversation.messages)
                in_reply = speaker(payload) == "assistant"
                add_entries(conversation, [payload], omitted)
            elif payload.get("type") == "token_count" and reply_start is not None:
                tokens = total(record(payload.get("info")).get("last_token_usage"), "input_tokens")
                if tokens:
                    conversation.usage.setdefault(reply_start, tokens)
        yield conversation

    def setting(self, tokens: int, window: int | None) -> str:
        return f"In Codex, set model_auto_compact_token_limit = {tokens}."
