"""Measure how much context a language model can be trusted with.

`__all__` is the whole public surface. Each name is imported when first used.
"""

import importlib
import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from longreach.core.errors import InputError, LongreachError, RunStopped
    from longreach.core.problem import Frame, Problem, Score
    from longreach.core.seeds import Draw
    from longreach.core.turns import Message, Tool, ToolCall, encode, split_calls
    from longreach.fillers.base import filler
    from longreach.study.definition import Study
    from longreach.tasks.base import Task, task
    from longreach.tasks.chat.base import ConversationTask
    from longreach.workflows.api.comparing import compare
    from longreach.workflows.api.costs import estimate
    from longreach.workflows.api.deciding import decide
    from longreach.workflows.api.question_sets import questions
    from longreach.workflows.api.running import profile, reach, run, run_async
    from longreach.workflows.api.verifying import verify
    from longreach.workflows.ask.answering import ask, ask_async
    from longreach.workflows.ask.answers import Answer
    from longreach.workflows.results import Run, load

# ONNX Runtime and Hugging Face's libraries report their use to their makers, unless these are set when they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

__all__ = [
    "Answer",
    "ConversationTask",
    "Draw",
    "Frame",
    "InputError",
    "LongreachError",
    "Message",
    "Problem",
    "Run",
    "RunStopped",
    "Score",
    "Study",
    "Task",
    "Tool",
    "ToolCall",
    "ask",
    "ask_async",
    "compare",
    "decide",
    "encode",
    "estimate",
    "filler",
    "load",
    "profile",
    "questions",
    "reach",
    "run",
    "run_async",
    "split_calls",
    "task",
    "verify",
]

_HOMES = {
    "core.errors": ("InputError", "LongreachError", "RunStopped"),
    "core.problem": ("Frame", "Problem", "Score"),
    "core.seeds": ("Draw",),
    "core.turns": ("Message", "Tool", "ToolCall", "encode", "split_calls"),
    "tasks.chat.base": ("ConversationTask",),
    "study.definition": ("Study",),
    "tasks.base": ("Task", "task"),
    "fillers.base": ("filler",),
    "workflows.ask.answers": ("Answer",),
    "workflows.ask.answering": ("ask", "ask_async"),
    "workflows.api.deciding": ("decide",),
    "workflows.results": ("Run", "load"),
    "workflows.api.running": ("profile", "reach", "run", "run_async"),
    "workflows.api.comparing": ("compare",),
    "workflows.api.verifying": ("verify",),
    "workflows.api.costs": ("estimate",),
    "workflows.api.question_sets": ("questions",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"longreach.{module}"), name)
    raise AttributeError(f"module 'longreach' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
