"""What every task on a conversation shares: its history, its system prompt and its tools."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import ClassVar, Literal

from longreach.core.errors import InputError
from longreach.core.inputs import Inputs
from longreach.core.problem import Frame, Problem
from longreach.core.text import Span
from longreach.core.turns import Tool
from longreach.fillers.histories import Histories, generated_histories, logged_histories
from longreach.tasks.base import OwnFiller, Task
from longreach.tasks.chat import planting

HISTORY = "history"
#: For `--logs`, where a command needs the flag to know that it is about conversations.
GENERATED = "generated"


class ConversationTask(Task):
    """A task whose evidence is set between the steps of a history, and whose question is the user's last message.

    A piece of evidence is `encode([Message(...), ...])`, or plain text, which the user then says. A reply's tool calls
    are read with `split_calls(reply)`.
    """

    paths: ClassVar[tuple[str, ...]] = ("logs",)
    own_fillers = {HISTORY: "The conversations of --logs, or else generated ones."}
    #: Tools that the model is offered beside those of the history.
    tools: ClassVar[tuple[Tool, ...]] = ()
    #: Its share of the problems on which ways to compact are compared: more where it has several kinds of fact.
    weight: ClassVar[int] = 1
    problem_kinds = {
        ("source", planting.TOOL): "facts in tool results",
        ("source", planting.USER): "facts that the user gave",
        ("source", planting.ASSISTANT): "facts in its own replies",
    }

    logs: str | None = None
    #: Without logs, what is generated: a coding agent's history with tool calls, or a chat without any.
    history: Literal["agent", "chat"] = "agent"

    @cached_property
    def histories(self) -> Histories:
        if self.logs and self.logs != GENERATED:
            return logged_histories(self.logs, self.study_materials)
        return generated_histories(self.history)

    def frame(self) -> Frame:
        own = {tool.name for tool in self.tools}
        tools = (*(tool for tool in self.histories.tools if tool.name not in own), *self.tools)
        # In a frame, a word in single braces would be a placeholder.
        system = re.sub(r"\{[a-z_]+\}", r"{\g<0>}", self.histories.system)
        return Frame("{context}{question}", system, max_tokens=256, turns=True, tools=tools)

    def inputs(self) -> Inputs:
        return self.histories.logs.inputs if self.histories.logs else Inputs()

    def fingerprint(self) -> str | None:
        return self.histories.filler.fingerprint() if self.histories.logs else None

    def default_fillers(self) -> tuple[str, ...]:
        return (HISTORY,)

    def own_filler(self, name: str) -> OwnFiller | None:
        if name != HISTORY:
            raise InputError(f"{self.name} takes no --filler; give your conversations as --logs PATH.")
        return self.surrounding_turns

    def surrounding_turns(self, problem: Problem, start: float) -> Iterator[Span]:
        """Yield the history in which a problem's evidence is set, from the place that `start` (0 up to 1) picks."""
        return self.histories.filler.spans(start)
