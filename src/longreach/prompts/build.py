"""A prompt, how its tokens are counted for one model, and the search for the filler that gives it a length."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from longreach.core.calls import Request
from longreach.core.errors import InputError
from longreach.core.text import Kind, Segment, Span, Text, characters
from longreach.core.tool_text import system_with_tools
from longreach.core.turns import Tool
from longreach.prompts.wording import Wording
from longreach.tokens.index import Meter

# Tokens that common chat templates put after the user's message, and so after the evidence.
_CLOSING = 5
_MOST_FILLINGS = 40


class TooShort(InputError):
    """The length cannot hold the evidence."""

    def __init__(self, length: int, minimum: int) -> None:
        super().__init__(f"A length of {length:,} cannot hold the evidence and the question; use {minimum:,} or more.")
        self.minimum = minimum


class TooLittleFiller(InputError):
    def __init__(self, available: float, needed: float, purpose: str = "") -> None:
        super().__init__(
            f"It has {int(available):,} tokens and {int(needed):,} are needed{purpose}; "
            "use a shorter length, or more text."
        )


@dataclass(frozen=True)
class Prompt:
    wording: Wording
    context: Text
    #: Which segments of the context are the pieces of evidence.
    pieces: tuple[int, ...]
    #: The kind of the filler; None where there is none.
    kind: Kind | None
    tokens: int
    positions: tuple[int, ...]
    #: Which segments of the context are headings that name the source of the text below them.
    headings: tuple[int, ...] = ()

    @cached_property
    def request(self) -> Request:
        return self.wording.request(self.context)

    @property
    def characters(self) -> int:
        return len(self.wording.system) + characters(self.request.prompt)


@dataclass(frozen=True)
class Builder:
    meter: Meter
    #: Tokens that the chat template adds.
    overhead: float = 0
    #: Whether to come within a few tokens of the length, at the price of ending in mid-sentence more often.
    tight: bool = False
    #: Whether the model is given a reply's opening words, which then count as prompt.
    opens: bool = True

    def tokens(self, request: Request) -> int:
        """The prompt tokens of any request, as the model counts them."""
        extra = self.overhead + self.meter.count(request.system) + self._opening_tokens(request.prefill)
        return round(extra + self._tool_tokens(request.tools) + self.meter.measure(request.prompt))

    def _opening_tokens(self, prefill: str) -> float:
        return self.meter.count(prefill) if self.opens else 0

    def _tool_tokens(self, tools: Sequence[Tool]) -> float:
        if not tools:
            return 0
        measured = self.meter.turns.tools
        return self.meter.count(system_with_tools("", tools)) if measured is None else measured

    def suited(self, wording: Wording) -> Wording:
        """Give a conversation its tools in the form that the model takes."""
        return replace(wording, tools_as_text=self.meter.turns.tools_as_text) if wording.turns else wording

    def opened_with(self, aside: str, prompt: Prompt) -> Prompt:
        """Put a paragraph, unless it is empty, before a prompt's context."""
        if not aside:
            return prompt
        pieces = [piece + 1 for piece in prompt.pieces]
        opened = self.measured(prompt.wording, [f"{aside}\n\n", *prompt.context], pieces, prompt.kind)
        return replace(opened, headings=tuple(heading + 1 for heading in prompt.headings))

    def measured(
        self, wording: Wording, context: Sequence[Segment], pieces: Sequence[int], kind: Kind | None
    ) -> Prompt:
        offsets = self.meter.offsets([wording.head, *context, wording.tail])
        system = self.meter.count(wording.system) + self._tool_tokens(wording.tools)
        lead = max(self.overhead - _CLOSING, 0) + system
        return Prompt(
            wording,
            tuple(context),
            tuple(pieces),
            kind,
            round(self.overhead + system + offsets[-1] + self._opening_tokens(wording.prefill)),
            tuple(round(lead + offsets[piece + 1]) for piece in pieces),
        )


def append_joined(text: list[Segment], segment: Segment) -> None:
    """Append a segment. A span that goes on where the last one ends becomes part of it."""
    last = text[-1] if text else None
    if isinstance(last, Span) and isinstance(segment, Span) and (last.source, last.end) == segment[:2]:
        text[-1] = last._replace(end=segment.end)
    else:
        text.append(segment)


def slack_of(length: int) -> float:
    """How far under its length a prompt may stay: inside the promised 1% or 32 tokens."""
    return max(24, length * 0.008)


def fill_to(length: int, slack: float, alone: Prompt, filled: Callable[[float], Prompt]) -> Prompt:
    """Return a prompt within `slack` tokens below `length`, or else the longest below it that `filled` can build.

    `filled` builds a prompt from an amount of filler. A prompt grows in steps, by a word or by a heading, so the search
    bisects wherever a correction would leave the range between an amount that fits and one that does not.
    """
    target, best = target_of(length), alone
    low, high, amount = 0.0, math.inf, float(target - alone.tokens)
    for _ in range(_MOST_FILLINGS):
        if amount <= 0 or high - low <= 1:
            break
        prompt = filled(amount)
        spare = target - prompt.tokens
        if best.tokens < prompt.tokens <= target:
            best = prompt
        if 0 <= spare <= slack:
            break
        low, high = (low, amount) if spare < 0 else (amount, high)
        amount += spare - (4 if spare < 0 else 0)
        if not low < amount < high:
            amount = (low + high) / 2
    return best


def target_of(length: int) -> int:
    """The tokens to aim at. The index can be a token out where a script has no spaces, so the aim is a little short."""
    return length - 2 - length // 2000
