"""Makes any list of messages into a conversation that every service accepts."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from longreach.core.turns import ACKNOWLEDGEMENT, GO_ON, Message, ToolCall
from longreach.sources.logs.conversation import Omitted

_NO_OUTPUT = "(no output)"


@dataclass
class _OpenTurn:
    role: str
    texts: list[str] = field(default_factory=list)
    calls: list[ToolCall] = field(default_factory=list)
    #: By the number of the call.
    results: dict[int, str] = field(default_factory=dict)


def mended(messages: Iterable[Message], omitted: Omitted) -> list[Message]:
    """Return whole exchanges: the user, any tool calls with their results, and the assistant's words.

    A call without a result, and a result without a call, are left out. Neighbours with one role are joined. Where a
    speaker is missing, a short turn stands in.
    """
    turns: list[_OpenTurn] = []
    for turn in _paired(messages, omitted):
        if unanswered := len(turn.calls) - len(turn.results):
            omitted["tool calls without a result"] += unanswered
        if not turn.texts and not turn.results:
            continue
        if turns and turns[-1].role == turn.role and not turns[-1].results:
            turns[-1].texts += turn.texts
            turns[-1].calls, turns[-1].results = turn.calls, turn.results
        else:
            turns.append(turn)
    whole: list[Message] = []
    for turn in turns:
        if turn.role == "assistant" and not whole:
            whole.append(Message("user", GO_ON))
        elif turn.role == "user" and whole and whole[-1].role == "tool":
            whole.append(Message("assistant", ACKNOWLEDGEMENT))
        whole.extend(_messages(turn))
    if whole and whole[-1].role != "assistant":
        whole.append(Message("assistant", ACKNOWLEDGEMENT))
    return whole


def tool_name(name: str) -> str:
    """Spell a tool's name within the rules of every service."""
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    return (plain if re.match("[A-Za-z]", plain) else f"tool{plain}")[:64]


def _paired(messages: Iterable[Message], omitted: Omitted) -> list[_OpenTurn]:
    """Ids repeat in real logs, so a result belongs to the nearest earlier turn with an open call of its id."""
    turns: list[_OpenTurn] = []
    open_calls: dict[str, list[tuple[_OpenTurn, int]]] = {}
    for message in messages:
        if message.role != "tool":
            turns.append(_OpenTurn(message.role, [message.text] if message.text.strip() else [], list(message.calls)))
            for number, call in reversed(list(enumerate(message.calls))):
                open_calls.setdefault(call.id, []).append((turns[-1], number))
        elif waiting := open_calls.get(message.call_id):
            turn, number = waiting.pop()
            turn.results[number] = message.text
        elif not message.call_id and turns and (left := set(range(len(turns[-1].calls))) - set(turns[-1].results)):
            turns[-1].results[min(left)] = message.text
        else:
            omitted["tool results without a call"] += 1
    return turns


def _messages(turn: _OpenTurn) -> Iterator[Message]:
    text, answered = "\n\n".join(turn.texts), sorted(turn.results)
    if turn.role == "user":
        yield Message("user", text)
        return
    yield Message("assistant", text, tuple(ToolCall(tool_name(turn.calls[n].name), turn.calls[n][1]) for n in answered))
    for number in answered:
        yield Message("tool", turn.results[number] if turn.results[number].strip() else _NO_OUTPUT)
