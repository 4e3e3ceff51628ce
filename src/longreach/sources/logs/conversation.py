"""One context of a log, as a reader of a format hands it over."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from longreach.core.turns import Message, Tool

Json: TypeAlias = dict[str, Any]
#: How many things were left out of a log, by their name in the plural, such as "images".
Omitted: TypeAlias = Counter[str]

#: A context is handed over in parts of about this many characters, which bounds the memory that a log takes.
LONGEST_PART = 8_000_000


@dataclass
class LoggedContext:
    format: str
    messages: list[Message] = field(default_factory=list)
    system: str = ""
    tools: list[Tool] = field(default_factory=list)
    #: The prompt tokens that the log records for a call, by how many of the messages came before its reply.
    usage: dict[int, int] = field(default_factory=dict)
    #: False where the context began with messages that are not repeated here, as it does after a compaction.
    fresh: bool = True
    characters: int = 0

    def add(self, *messages: Message, prompt_tokens: int = 0) -> None:
        if prompt_tokens and messages:
            self.usage.setdefault(len(self.messages), prompt_tokens)
        self.messages.extend(messages)
        self.characters += sum(map(size_of, messages))

    def successor(self) -> "LoggedContext":
        """Start the next context of the same agent."""
        return LoggedContext(self.format, system=self.system, tools=self.tools, fresh=False)


def size_of(message: Message) -> int:
    return len(message.text) + sum(len(call.name) + len(call.arguments) for call in message.calls)


def record(value: Any) -> Json:
    """Return a value that should be a JSON object, or an empty one."""
    return value if isinstance(value, dict) else {}


def records(value: Any) -> list[Json]:
    """Return the objects of a value that should be a list of them."""
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]


def total(usage: Any, *names: str) -> int:
    """Add up the token counts that have these names."""
    return sum(value for name in names if isinstance(value := record(usage).get(name), int))
