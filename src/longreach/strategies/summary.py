"""Compaction in which the model under test summarises its own history."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from pydantic import Field

from longreach.core.calls import Reply, Request, Steps, call
from longreach.core.turns import ACKNOWLEDGEMENT, Message, sendable, steps_of
from longreach.strategies.base import strategy
from longreach.strategies.compaction import JOINING, Compacted, Compaction, History, fitted, last_steps

_SUMMARISE = """

The conversation above is about to be removed, and your summary is all that will be left of it. Summarise it, so that \
the work can go on. Keep the user's standing instructions word for word, and keep decisions, rejected approaches, \
files, identifiers, exact values and next steps. Use at most {words} words.

Summary:"""
_LIST_RULES = """

Above are a user's messages to an assistant. Copy out, word for word, every rule or standing instruction that the user \
gave for the rest of the conversation. Leave out requests for one piece of work. If there is none, write NONE.

Rules:"""
# Few models write more in one reply, and some refuse a higher limit.
_LONGEST, _SHORTEST = 4_096, 48
# The instruction, and what the speakers' names may take beyond a template's marks.
_INSTRUCTION, _MARGIN = 160, 0.95


@strategy("summary")
class Summarise(Compaction):
    """Compact a conversation into the model's own summary of it."""

    def compact(self, history: History, budget: int) -> Steps[Compacted | Reply]:
        return (yield from _summarised(history, history.messages, budget))


@strategy("summary-tail")
class SummaryTail(Compaction):
    """Compact a conversation into a summary of its older turns, followed by the newest turns."""

    def compact(self, history: History, budget: int) -> Steps[Compacted | Reply]:
        older, tail = last_steps(history, history.messages, budget - min(budget // 2, _LONGEST))
        if not older:
            return Compacted(tail)
        summary = yield from _summarised(history, history.messages[:older], budget - history.tokens(tail))
        return summary if isinstance(summary, Reply) else replace(summary, messages=[*summary.messages, *tail])


@strategy("rolling-summary")
class RollingSummary(Compaction):
    """Compact a conversation several times, each summary taking in the one before, as a long session does."""

    rounds: int = Field(3, ge=2, le=50)

    def compact(self, history: History, budget: int) -> Steps[Compacted | Reply]:
        return (yield from _summarised(history, history.messages, budget, self.rounds))


@strategy("repeat-rules")
class RepeatRules(Compaction):
    """Have the model copy out the user's standing rules, and repeat them after the newest turns that are kept."""

    keep: str = "100%"

    def compact(self, history: History, budget: int) -> Steps[Compacted | Reply]:
        whole = history.tokens(history.messages)
        limit = _limit(history, min(budget // 4, 1_024))
        said = [message for message in history.messages if message.role == "user"]
        room = _room(history, limit)
        parts = _parts(history, [[message] for message in said], room or whole, room)
        replies = yield from call(*(Request((*history.transcript(part), _LIST_RULES), limit) for part in parts))
        if failed := next(filter(None, map(_failure, replies)), None):
            return failed
        rules = "\n".join(reply.text.strip() for reply in replies if reply.text.strip(" .\n").upper() != "NONE")
        reminder = _said(f"Remember the rules that I gave you:\n{rules}") if rules else []
        room = whole if budget >= whole else budget - history.tokens(reminder)
        return Compacted([*last_steps(history, history.messages, room)[1], *reminder])


def _summarised(
    history: History, messages: Sequence[Message], budget: int, rounds: int = 1
) -> Steps[Compacted | Reply]:
    """Summarise in so many rounds, or in more where the window requires it."""
    limit = _limit(history, budget - JOINING)
    room = _room(history, 2 * limit if rounds > 1 else limit)
    if room and history.tokens(messages) > room:
        room = _room(history, 2 * limit)
    summary: list[Message] = []
    cut_off = False
    for part in _parts(history, steps_of(messages), -(-history.tokens(messages) // rounds), room):
        prompt = (*history.transcript([*summary, *part]), _SUMMARISE.format(words=limit * 6 // 10))
        [reply] = yield from call(Request(prompt, limit))
        if failed := _failure(reply):
            return failed
        summary = _said(f"Here is a summary of our conversation so far:\n{reply.text.strip()}")
        cut_off = cut_off or not reply.finished
    return Compacted(summary, {"summary_cut_off": float(cut_off)})


def _parts(history: History, steps: list[list[Message]], size: int, room: int | None) -> Iterator[list[Message]]:
    """Group steps into parts that end once they reach `size` tokens, and never pass `room`."""
    part: list[Message] = []
    used = total = 0
    for step in steps:
        if room and history.tokens(step) > room:
            step = fitted(history, step, room)
        tokens = history.tokens(step)
        if part and room and used + tokens > room:
            yield part
            part, used = [], 0
        part, used, total = [*part, *step], used + tokens, total + tokens
        if total // max(size, 1) > (total - tokens) // max(size, 1):
            yield part
            part, used = [], 0
    if part:
        yield part


def _limit(history: History, budget: int) -> int:
    """Return the most tokens of a summary."""
    return max(min(budget, _LONGEST, (history.window or 4 * _LONGEST) // 4), _SHORTEST)


def _room(history: History, reserved: int) -> int | None:
    """Return the most tokens of history that one call can take in."""
    return history.window and max(int((history.window - reserved - _INSTRUCTION) * _MARGIN), _SHORTEST)


def _failure(reply: Reply) -> Reply | None:
    """A summary that is missing through a fault is not a summary that lost everything."""
    if reply.failure or (reply.text.strip() or reply.finished):
        return reply if reply.failure else None
    return Reply(finished=False, reason="the output limit came before the summary; raise --thinking-tokens")


def _said(text: str) -> list[Message]:
    return [Message("user", sendable(text)), Message("assistant", ACKNOWLEDGEMENT)]
