"""Finds replies to a prompt that the server did not read whole."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace

from longreach.calls.target import Target
from longreach.core.calls import Reply, Request
from longreach.store.run import Store

#: Makes a call that is stored under its number, and never batched.
Probe = Callable[[Request, Target, int], Awaitable[Reply]]

_PADDING = " ".join(f"word{n % 7}" for n in range(100))
# Two tokenizers that agree on a short sample can still differ by this share of a long prompt.
_DRIFT = 0.1


class TruncationCheck:
    def __init__(self, probe: Probe, warn: Callable[[str], None]) -> None:
        self._probe = probe
        self._warn = warn
        self._one_at_a_time = asyncio.Lock()

    async def checked(self, request: Request, reply: Reply, target: Target, store: Store) -> Reply:
        """The reply, or `truncated` where the server's count shows that it did not read the whole prompt."""
        client, reported = target.client, reply.usage.prompt
        if not reported:
            self._warn(f"{client.label} reports no token counts, so its prompts are unchecked for truncation.")
            return reply
        if not target.calibration.suspect(request, reported):
            return reply
        exact, key = target.calibration.trust == "exact", f"truncation:{client.label}"
        slight = exact and reported > (1 - _DRIFT) * request.tokens
        short = Request((_PADDING,), 16)
        first, second = [(await self._probe(short, target, attempt)).usage.prompt for attempt in (1, 2)]
        if first and second and second < first / 2:
            self._warn(f"{client.label} leaves cached tokens out of its counts, so it is unchecked for truncation.")
            return replace(reply, usage=replace(reply.usage, prompt=request.tokens))
        if (slight or not exact) and first:
            async with self._one_at_a_time:
                drifts = slight and store.note(key, {}).get("whole")
                if drifts and not replace(target.calibration, trust="calibrated").suspect(request, reported):
                    return reply
                cut = await self._confirmed(
                    request, reported, first - target.calibration.builder.overhead, target, store
                )
            if cut is None:
                return replace(reply, failure="error", reason="the call that checks this one for truncation failed")
            if not cut:
                if exact:
                    store.mark_estimated(client.label)
                    self._warn(f"{client.label} counts long prompts unlike its --tokenizer, so lengths are estimates.")
                return reply
        self._warn(
            f"{client.label} drops part of long prompts without saying so. {client.info.truncation_remedy} "
            "Then start a new run with --out."
        )
        size = f"{request.tokens:,}" if exact else f"about {request.tokens:,}"
        reason = f"the server read {reported:,} of {size} tokens. {client.info.truncation_remedy}"
        return replace(reply, failure="truncated", reason=reason)

    async def _confirmed(
        self, request: Request, reported: int, padding: float, target: Target, store: Store
    ) -> bool | None:
        """An estimate proves nothing, so the prompt is sent once more with text added. A server that
        reads it all counts that text too. What is learnt is kept, since each such call is a long one.
        None where that call failed.
        """
        key = f"truncation:{target.client.label}"
        known = store.note(key, {"whole": [], "cut": [], "from": None})
        if reported in known["whole"]:
            return False
        if reported in known["cut"] or (known["from"] and request.tokens >= 1.1 * known["from"]):
            return True
        longer = await self._probe(
            replace(request, prompt=(*request.prompt, "\n", _PADDING), shared_prefix=0), target, 0
        )
        if longer.failure == "overflow":  # A server that refuses what is too long does not cut it.
            cut = False
        elif longer.usage.prompt is None:
            return None if longer.failure == "error" else True
        else:
            # Where the count moves but falls short, it may be the added text alone that met the limit.
            growth = longer.usage.prompt - reported
            cut = abs(growth) <= 4 or (growth < 0.75 * padding and reported < 0.88 * request.tokens)
        known["cut" if cut else "whole"].append(reported)
        if cut:
            known["from"] = min(request.tokens, known["from"] or request.tokens)
        store.set_note(key, known)
        return cut
