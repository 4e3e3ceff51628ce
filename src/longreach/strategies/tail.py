"""Compaction that makes no call: dropping old turns, or only old tool results."""

from longreach.core.calls import Steps
from longreach.core.turns import Message
from longreach.strategies.base import strategy
from longreach.strategies.compaction import Compacted, Compaction, History, last_steps

_CLEARED = Message("tool", "[cleared]")


@strategy("tail")
class Tail(Compaction):
    """Compact a conversation by keeping only its newest turns."""

    def compact(self, history: History, budget: int) -> Steps[Compacted]:
        yield from ()
        return Compacted(last_steps(history, history.messages, budget)[1])


@strategy("clear-results")
class ClearResults(Compaction):
    """Compact a conversation by clearing tool results, oldest first, and dropping old turns if that is not enough."""

    def compact(self, history: History, budget: int) -> Steps[Compacted]:
        yield from ()
        messages = list(history.messages)
        excess = history.tokens(messages) - budget
        for place, message in enumerate(messages):
            if excess > 0 and message.role == "tool":
                saved = history.tokens([message]) - history.tokens([_CLEARED])
                if saved > 0:
                    messages[place], excess = _CLEARED, excess - saved
        return Compacted(last_steps(history, messages, budget)[1], {"dropped_turns": float(excess > 0)})
