"""The words that a prompt has around its context."""

import re
from dataclasses import dataclass, replace

from longreach.core.calls import END_OF_SYSTEM, Request
from longreach.core.errors import InputError, unknown
from longreach.core.problem import Frame, Problem
from longreach.core.text import Text
from longreach.core.turns import USER, Tool, sendable

_PLACEHOLDER = re.compile(r"\{([a-z_]+)\}")


@dataclass(frozen=True)
class Wording:
    """A frame filled in for one problem."""

    head: str
    tail: str
    system: str = ""
    prefill: str = ""
    max_tokens: int = 128
    temperature: float = 0.0
    joint: str = "\n"
    #: Whether the context is a conversation, after which the tail is the user's last message.
    turns: bool = False
    tools: tuple[Tool, ...] = ()
    tools_as_text: bool = False

    @property
    def context_in_system(self) -> bool:
        return END_OF_SYSTEM in self.tail

    def request(self, context: Text) -> Request:
        settings = (self.max_tokens, self.system, self.temperature, self.prefill)
        return Request((self.head, *context, self.tail), *settings, tools=self.tools, tools_as_text=self.tools_as_text)


def make_wording(frame: Frame, problem: Problem, prefill: bool | str = False, temperature: float = 0.0) -> Wording:
    """`prefill` is the reply's opening words, or True for the task's own."""
    if "{context}" in frame.system.replace("{{context}}", ""):
        if frame.turns:
            raise InputError("The history of a conversation cannot stand in the system prompt; leave out {context}.")
        frame = replace(frame, system="", template=frame.system + END_OF_SYSTEM + frame.template)
    if frame.template.count("{context}") != 1:
        raise InputError(
            "{context} must stand exactly once, in the template or the system prompt, where the text goes."
        )
    values = {key: value for key, value in problem.data.items() if isinstance(value, str)}
    values |= {"question": problem.question, "opening": problem.opening}
    head, tail = frame.template.split("{context}")
    opening = prefill if isinstance(prefill, str) else "{opening}" if prefill else ""
    head, tail, system, opening = (_fill(text, values) for text in (head, tail, frame.system, opening))
    if frame.turns:
        head, tail = "", USER + sendable((head + tail).strip())
    return Wording(head, tail, system, opening, frame.max_tokens, temperature, frame.joint, frame.turns, frame.tools)


def _fill(text: str, values: dict[str, str]) -> str:
    """In one pass, so that braces in a question stay as they are. `{{name}}` stands for `{name}`."""
    if "{" not in text:
        return text

    def value(match: re.Match[str]) -> str:
        if match[1] not in values:
            raise unknown("placeholder in the template", match[0], [f"{{{key}}}" for key in ["context", *values]])
        return values[match[1]]

    pieces = re.split(r"\{(\{[a-z_]+\})\}", text)
    return "".join(piece if odd % 2 else _PLACEHOLDER.sub(value, piece) for odd, piece in enumerate(pieces))
