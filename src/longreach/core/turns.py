"""Conversations as text, so that they are spliced, counted and stored like any other prompt.

Each turn, and each tool call within a turn, starts with a mark. The marks are Unicode noncharacters, which the standard
reserves for a program's internal use. `encode` removes them from what it is given, and no model is ever sent one.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from longreach.core.text import Segment, Span, Text

USER, ASSISTANT, CALL, RESULT = "\ufdd0", "\ufdd1", "\ufdd2", "\ufdd3"
MARK = re.compile("[\ufdd0-\ufdd3]")
#: Services want the assistant between a tool's result and the user, and the user between two replies.
ACKNOWLEDGEMENT, GO_ON = "OK.", "Go on."

_UNSENDABLE = re.compile("[\ufdd0-\ufdd3\ud800-\udfff\0]")
_TURN = re.compile("[\ufdd0\ufdd1\ufdd3]")
_ROLES: dict[str, Literal["user", "assistant", "tool"]] = {USER: "user", ASSISTANT: "assistant", RESULT: "tool"}
_MARKS = {role: mark for mark, role in _ROLES.items()}
_LABELS = {USER: "\n\nUser: ", ASSISTANT: "\n\nAssistant: ", CALL: "\nTool call: ", RESULT: "\n\nTool result: "}


class Tool(NamedTuple):
    """A function that a model may call."""

    name: str
    description: str
    #: A JSON Schema of the arguments, as JSON text.
    parameters: str

    @classmethod
    def of(cls, name: str, description: str, parameters: dict[str, Any]) -> "Tool":
        return cls(name, sendable(description), json.dumps(parameters))

    @property
    def schema(self) -> dict[str, Any]:
        return dict(json.loads(self.parameters))

    def as_function(self) -> dict[str, Any]:
        """Return the tool as an entry of OpenAI's `tools`."""
        function = {"name": self.name, "description": self.description, "parameters": self.schema}
        return {"type": "function", "function": function}


class ToolCall(NamedTuple):
    name: str
    #: JSON text. In a conversation it is an object; in a reply it is whatever the model wrote.
    arguments: str
    #: Pairs the call with its result in a log. Encoded conversations pair them by their order.
    id: str = ""

    @classmethod
    def of(cls, name: str, arguments: Any, id: str = "") -> "ToolCall":
        return cls(name, arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False), id)


@dataclass(frozen=True, slots=True)
class Message:
    """One turn. The results of an assistant's calls follow it, in the order of the calls."""

    role: Literal["user", "assistant", "tool"]
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    #: For a result in a log, the id of its call.
    call_id: str = ""


def sendable(text: str) -> str:
    """Replace the characters that would be taken for marks, or that are not valid in a request."""
    return _UNSENDABLE.sub("\ufffd", text)


def encode(messages: Iterable[Message]) -> str:
    """Write messages as one text, such as a piece of evidence."""
    return "".join(_MARKS[message.role] + with_calls(message.text, message.calls) for message in messages)


def decode(text: str) -> list[Message]:
    starts = [match.start() for match in _TURN.finditer(text)]
    ends = [*starts[1:], len(text)][: len(starts)]
    return [Message(_ROLES[text[a]], *split_calls(text[a + 1 : b])) for a, b in zip(starts, ends, strict=True)]


def with_calls(text: str, calls: Iterable[ToolCall]) -> str:
    """Write an assistant's words and its tool calls as one text."""
    written = (f"{CALL}{'_'.join(sendable(call.name).split())} {sendable(call.arguments)}" for call in calls)
    return sendable(text) + "".join(written)


def split_calls(text: str) -> tuple[str, tuple[ToolCall, ...]]:
    """Separate the words of a reply or a turn from its tool calls."""
    words, *calls = text.split(CALL)
    return words, tuple(ToolCall(*call.partition(" ")[::2]) for call in calls)


def is_conversation(text: Iterable[Segment]) -> bool:
    return first_character(text) == USER


def first_character(text: Iterable[Segment]) -> str:
    starts = (s[:1] if isinstance(s, str) else s.source.text[s.start : min(s.start + 1, s.end)] for s in text)
    return next(filter(None, starts), "")


def split_turns(text: Iterable[Segment]) -> list[Text]:
    """Cut a conversation into its turns, with spans kept as spans."""
    turns: list[list[Segment]] = []
    for segment in text:
        for piece in _cut(segment, _TURN):
            if first_character([piece]) in _ROLES or not turns:
                turns.append([])
            turns[-1].append(piece)
    return [tuple(turn) for turn in turns]


def labelled(text: Iterable[Segment]) -> Text:
    """Turn a conversation into a plain transcript, with a speaker's label in place of each mark."""
    pieces: list[Segment] = []
    for piece in (piece for segment in text for piece in _cut(segment, MARK)):
        if label := _LABELS.get(first_character([piece])):
            rest = piece[1:] if isinstance(piece, str) else piece._replace(start=piece.start + 1)
            pieces += [label if pieces else label.lstrip(), rest]
        else:
            pieces.append(piece)
    return tuple(pieces)


def readable(text: str) -> str:
    """Return a reply or a piece of evidence as people read it. Text without marks stays as it is."""
    return MARK.sub(lambda mark: _LABELS[mark[0]] if mark.start() else _LABELS[mark[0]].lstrip(), text)


def openai_messages(messages: Sequence[Message]) -> list[dict[str, Any]]:
    """Write messages in OpenAI's format. Ids are nine letters and digits, which is all that Mistral accepts."""
    written: list[dict[str, Any]] = []
    calls = results = 0
    for message in messages:
        entry: dict[str, Any] = {"role": message.role, "content": message.text}
        if message.role == "tool":
            entry["tool_call_id"] = f"c{results:08d}"
            results += 1
        elif message.calls:
            entry["tool_calls"] = [
                {"id": f"c{number:08d}", "type": "function", "function": {"name": c.name, "arguments": c.arguments}}
                for number, c in enumerate(message.calls, calls)
            ]
            calls += len(message.calls)
        written.append(entry)
    return written


def _cut(segment: Segment, marks: re.Pattern[str]) -> Iterator[Segment]:
    text, start, end = (segment, 0, len(segment)) if isinstance(segment, str) else (segment[0].text, *segment[1:])
    for following in [*(match.start() for match in marks.finditer(text, start + 1, end)), end]:
        if following > start:
            yield text[start:following] if isinstance(segment, str) else Span(segment.source, start, following)
        start = following


def steps_of(messages: Iterable[Message]) -> list[list[Message]]:
    """Group messages into the least units that can be moved or dropped.

    A step is one turn of the assistant, with the user's message that it answers and the results of its calls.
    """
    steps: list[list[Message]] = []
    for message in messages:
        if not steps or (message.role != "tool" and steps[-1][-1].role != "user"):
            steps.append([])
        steps[-1].append(message)
    return steps


def bridge(before: str, after: str) -> str:
    """Return the turn that must stand between turns with these two marks, if any. `before` is empty at the start."""
    if after == USER:
        return ASSISTANT + ACKNOWLEDGEMENT if before in (USER, RESULT) else ""
    return USER + GO_ON if after == ASSISTANT and before in ("", ASSISTANT) else ""


def last_mark(segment: Segment) -> str:
    """Return the mark of the last turn that starts in a segment, if any does."""
    text, start, end = (segment, 0, len(segment)) if isinstance(segment, str) else (segment[0].text, *segment[1:])
    place = max(text.rfind(mark, start, end) for mark in _ROLES)
    return text[place] if place >= 0 else ""
