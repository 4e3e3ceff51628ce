"""Learns what a server's chat template adds for turns and tools, and whether tools reach the model at all."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import replace

from longreach.calls.client import ClientStopped
from longreach.calls.driver import Driver
from longreach.calls.target import Calibration, Target
from longreach.core.calls import Request
from longreach.core.errors import RunStopped
from longreach.core.turns import CALL, Message, Tool, ToolCall, encode
from longreach.prompts.wording import Wording
from longreach.tokens.index import Meter
from longreach.tokens.turns import TurnCosts

_HELLO, _REPLY = Message("user", "Hello"), Message("assistant", "Hello")
_TOOL = Tool.of("note", "Keep a note.", {"type": "object", "properties": {"text": {"type": "string"}}})
# Long enough that a count shows whether it arrived.
_TEXT = " ".join(["one two three four five"] * 12)
_ROUNDS, _MAX_TOKENS = 4, 16
_ABOUT_TOOLS = re.compile("tool|function|template", re.IGNORECASE)

Count = Callable[[Request], Awaitable[int | None]]


async def with_turn_costs(
    driver: Driver, target: Target, wording: Wording, calibration: Calibration, count: Count
) -> Calibration:
    """Return the calibration for conversations with this wording. `count` gives a request's true tokens."""
    builder, counter = calibration.builder, calibration.builder.meter.counter

    async def measured(messages: list[Message], tools: tuple[Tool, ...] = (), as_text: bool = False) -> int | None:
        prompt = (encode([*messages, _HELLO]),)
        return await count(Request(prompt, _MAX_TOKENS, wording.system, tools=tools, tools_as_text=as_text))

    alone, longer = await measured([]), await measured([_HELLO, _REPLY] * _ROUNDS)
    if not (alone and longer):
        return calibration
    costs = TurnCosts(exchange=max((longer - alone) / _ROUNDS - 2 * builder.meter.count("Hello"), 0))
    if wording.tools:
        as_text = await _drops_tools(driver, target, measured)
        offered = await measured([], wording.tools, as_text)
        history = _calls(wording.tools[0].name, "Hello", "Hello", _ROUNDS)
        called = await measured(history, wording.tools, as_text)
        if offered and called:
            without = Meter(counter, replace(costs, call=0)).count(text := encode(history))
            costs = replace(costs, tools=offered - alone, call=max((called - offered - without) / text.count(CALL), 0))
        costs = replace(costs, tools_as_text=as_text)
    # Templates spell arguments and results in ways of their own, which a cost for each call only approaches.
    trust = "calibrated" if wording.tools else calibration.trust
    return replace(calibration, builder=replace(builder, meter=Meter(counter, costs)), trust=trust)


async def _drops_tools(driver: Driver, target: Target, measured: Callable[..., Awaitable[int | None]]) -> bool:
    """Tell whether schemas, calls or results fail to arrive. The finding is stored, so that a run never mixes both."""
    stored = driver.store.manifest.drops_tools(target.label)
    if (drops := stored.get()) is None:
        least = len(_TEXT.split()) / 2
        try:
            plain = await measured(_calls(_TOOL.name, "", ""), (_TOOL,))
            longer = [
                await measured(_calls(_TOOL.name, "", ""), (_TOOL._replace(description=_TEXT),)),
                await measured(_calls(_TOOL.name, _TEXT, ""), (_TOOL,)),
                await measured(_calls(_TOOL.name, "", _TEXT), (_TOOL,)),
            ]
        except RunStopped as stop:
            if isinstance(stop, ClientStopped) or not _ABOUT_TOOLS.search(str(stop)):
                raise
            drops = True
        else:
            if plain is None:
                return False
            drops = any(tokens is not None and tokens - plain < least for tokens in longer)
        stored.set(drops)
    if drops:
        driver.warn(
            f"{target.label} refuses tools or its chat template drops them, so tool schemas, calls and results are "
            "written into the messages' text, in <tool_call> tags."
        )
    return bool(drops)


def _calls(name: str, argument: str, result: str, rounds: int = 1) -> list[Message]:
    call = Message("assistant", "", (ToolCall.of(name, {"text": argument}),))
    return [_HELLO, *[call, Message("tool", result or "Hello")] * rounds, _REPLY]
