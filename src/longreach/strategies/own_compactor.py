"""A user's own compactor: a Python function that shortens a list of OpenAI's messages, named as `FILE.py:FUNCTION`."""

import hashlib
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import PrivateAttr

from longreach.core.calls import Reply, Steps, compute
from longreach.core.errors import InputError
from longreach.core.plugins import plugin_module
from longreach.core.turns import Message, ToolCall, openai_messages
from longreach.functions.user_function import FunctionFailed, UserFunction
from longreach.sources.logs.mending import mended
from longreach.sources.logs.messages import read_entry, speaker
from longreach.strategies.compaction import Compacted, Compaction, History, last_steps


class OwnCompactor(Compaction):
    """The function gets the system prompt and the history, and `max_tokens` too if it has a parameter of that name."""

    name = "own"

    file: str
    function: str

    _compactor: UserFunction = PrivateAttr()

    def model_post_init(self, context: Any) -> None:
        if not callable(getattr(plugin_module(self.file), self.function, None)):
            raise InputError(f"{self.file} has no function {self.function}; write def {self.function}(messages): ...")

    @property
    def version(self) -> str:  # type: ignore[override]
        """Changes with the file, so that a run does not mix the results of two versions of the function."""
        return hashlib.sha256(Path(plugin_module(self.file).__file__ or "").read_bytes()).hexdigest()[:12]

    def bind(self, compactors: dict[str, UserFunction], timeout: float | None, *, may_overlap: bool) -> None:
        """Take the function from a study's `compactors`, which all its conditions share, or add it to them."""
        name, example = f"{self.file}:{self.function}", f"def {self.function}(messages, max_tokens)"
        if name not in compactors:
            offered = {"max_tokens": "max_tokens"}
            compactors[name] = UserFunction(name, offered, example, timeout, first="messages", may_overlap=may_overlap)
        self._compactor = compactors[name]

    def compact(self, history: History, budget: int) -> Steps[Compacted | Reply]:
        # An estimate must not run the function, which may itself pay for calls.
        guess = _stored(history, last_steps(history, history.messages, budget)[1])
        result = yield from compute(partial(self._run, history, budget), guess)
        if isinstance(result, Reply):
            return result
        entries, seconds = result
        return Compacted([_restored(history, entry) for entry in entries], seconds=seconds)

    async def _run(self, history: History, budget: int) -> tuple[list[Any], float] | Reply:
        system = [{"role": "system", "content": history.system}] if history.system else []
        arguments = {"messages": [*system, *openai_messages(history.messages)], "max_tokens": budget}
        try:
            messages, seconds = await self._compactor.call(arguments, partial(self._read, history))
        except FunctionFailed as error:
            return Reply(failure="error", reason=str(error))
        return _stored(history, messages), seconds

    def _read(self, history: History, result: Any) -> list[Message]:
        entries = [{"role": "user", "content": result}] if isinstance(result, str) else result
        if not isinstance(entries, list | tuple) or not all(map(speaker, entries)):
            raise FunctionFailed(f"{self._compactor.name} must return a list of messages, or the text of a summary")
        omitted = Counter[str]()
        # The system prompt is sent anyway. Whatever the function added to it goes first in the history.
        entries = [
            {**e, "content": e["content"].replace(history.system, "")}
            if speaker(e) == "system" and isinstance(e.get("content"), str)
            else e
            for e in entries
        ]
        return mended((m for entry in entries for m in read_entry(entry, omitted)), omitted)


def _stored(history: History, messages: list[Message]) -> list[Any]:
    """Write a compacted history as JSON, with each unchanged message as its number."""
    numbers = {message: number for number, message in enumerate(history.messages)}
    return [numbers.get(m, [m.role, m.text, [list(call[:2]) for call in m.calls]]) for m in messages]


def _restored(history: History, entry: Any) -> Message:
    if isinstance(entry, int):
        return history.messages[entry]
    role, text, calls = entry
    return Message(role, text, tuple(ToolCall(*call) for call in calls))
