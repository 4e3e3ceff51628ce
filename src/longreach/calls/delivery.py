"""Checks by experiment that long prompts arrive whole, where the server's token counts cannot show it.

A prompt a little longer than the one in question carries three code numbers, and ends by asking for them. A model that
repeats them all has received the prompt's start, middle and end. A model that does not may be weak at that length, so
failure proves nothing, and the trials are only marked as unchecked.
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from longreach.calls.sending import EXPERIMENTS, UNSENT, Sender
from longreach.calls.target import Target
from longreach.core.calls import Request
from longreach.core.lengths import format_tokens
from longreach.core.seeds import seeded
from longreach.core.text import render
from longreach.core.tool_text import system_with_tools
from longreach.core.turns import labelled
from longreach.store.calls import CallKey

#: No server is known to cut a prompt of this many tokens.
SAFE_TOKENS = 500
#: Each code's name, and the share of the text that comes before it.
_CODES = (("red", 0.0), ("green", 0.25), ("blue", 0.5))
_QUESTION = (
    "\n\nIgnore any other question above. What are the red, green and blue check codes that the text gives? "
    "Reply with the three numbers alone."
)
# The experiment is longer by this ratio, since prompts of one estimated size differ in their true size.
_MARGIN = 1.1
# One experiment stands for prompts that are longer by up to this ratio.
_ALIKE = 1.04


class DeliveryCheck:
    def __init__(self, sender: Sender, warn: Callable[[str], None]) -> None:
        self._sender = sender
        self._warn = warn
        self._one_at_a_time: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def arrives_whole(self, request: Request, target: Target) -> bool:
        """Tell whether prompts of this size are shown to arrive whole. Each size costs at most one call."""
        observed = target.client.observed
        if target.client.info.local or request.tokens <= max(SAFE_TOKENS, observed.longest_delivered * _ALIKE):
            return True
        async with self._one_at_a_time[target.label]:
            if request.tokens <= observed.longest_delivered * _ALIKE:
                return True
            if not any(1 / _MARGIN < request.tokens / size < _MARGIN for size in observed.undelivered_sizes):
                shown = await self._experiment(request, target)
                if shown:
                    observed.update(longest_delivered=request.tokens)
                    return True
                if shown is False:
                    observed.update(undelivered_sizes=[*observed.undelivered_sizes, request.tokens])
        self._warn(
            f"{target.label} reports no usable token counts, and a test could not show that prompts of about "
            f"{format_tokens(int(float(f'{request.tokens:.1g}')))} tokens arrive whole. Its misses there are marked "
            "unchecked, and set no upper bound on its reach. Have the server report usage, or check its context size."
        )
        return False

    async def _experiment(self, request: Request, target: Target) -> bool | None:
        """Returns None where the call failed, and so may be tried again."""
        room = target.client.room(64)
        ratio = min(_MARGIN, (room - 120) / request.tokens) if room else _MARGIN
        rng = seeded(request.tokens, "check codes")
        codes = [str(rng.randrange(10_000, 100_000)) for _ in _CODES]
        system = system_with_tools(request.system, request.tools)
        probe = Request((_marked_text(request, ratio, codes), _QUESTION), 64, system=system)
        probe = replace(probe, tokens=target.tokens(probe))
        reply = await self._sender.shared_reply(CallKey(EXPERIMENTS, 0, target.label), probe, target)
        if reply.failure == "overflow":  # A server that refuses a prompt for its length does not cut prompts.
            return UNSENT not in reply.notes
        return None if reply.failure == "error" else all(code in reply.text for code in codes)


def _marked_text(request: Request, ratio: float, codes: list[str]) -> str:
    """Stretch the request's own text, without its closing question, to `ratio` of its size, and insert the codes."""
    size = int(len(request.content) * ratio)
    body = render(labelled(request.prompt[:-1]))
    body = body if len(body) > size / 2 else request.content
    text = (body * 3)[:size]
    starts = [text.find(" ", at := int(size * share), at + 200) + 1 or at if share else 0 for _, share in _CODES]
    return "".join(
        f"\n\nThe {name} check code is {code}.\n\n{text[start:end]}"
        for (name, _), code, start, end in zip(_CODES, codes, starts, [*starts[1:], size], strict=True)
    ).lstrip()
