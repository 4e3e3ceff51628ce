"""Builds a prompt of a true length from a problem, a filler and a layout."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from longreach.core.calls import Request
from longreach.core.errors import InputError
from longreach.core.text import JOINTS, Kind, Segment, Span, Text, characters
from longreach.core.tool_text import system_with_tools
from longreach.core.turns import Tool
from longreach.prompts.stretch import Place, Stretch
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
        extra = self.overhead + self.meter.count(request.system) + self.opens * self.meter.count(request.prefill)
        return round(extra + self._tool_tokens(request.tools) + self.meter.measure(request.prompt))

    def _tool_tokens(self, tools: Sequence[Tool]) -> float:
        if not tools:
            return 0
        measured = self.meter.turns.tools
        return self.meter.count(system_with_tools("", tools)) if measured is None else measured

    def alone(self, wording: Wording, evidence: Sequence[str]) -> Prompt:
        """The baseline."""
        context = [segment for piece in evidence for segment in (piece, wording.joint)][:-1]
        return self.measured(wording, context, range(0, len(context), 2), None)

    def opened_with(self, aside: str, prompt: Prompt) -> Prompt:
        """Put a paragraph before a prompt's context."""
        pieces = [piece + 1 for piece in prompt.pieces]
        opened = self.measured(prompt.wording, [f"{aside}\n\n", *prompt.context], pieces, prompt.kind)
        return replace(opened, headings=tuple(heading + 1 for heading in prompt.headings))

    def build(
        self,
        wording: Wording,
        evidence: Sequence[str],
        depths: Sequence[float],
        spans: Iterator[Span],
        length: int,
        *,
        count_filler: bool = False,
    ) -> Prompt:
        """Each piece goes after its share, in `depths`, of the filler.

        The prompt has at most `length` tokens, and is within 1% or 32 of it. With `count_filler`,
        that holds for the filler alone.
        """
        stretch = Stretch(spans, self.meter)
        alone = self.alone(wording, evidence)
        slack = 8 if self.tight else slack_of(length)
        if count_filler:
            self._require(stretch, length, length)
            return self.measured(wording, *_splice(wording, evidence, depths, stretch, length, slack_of(length)))
        if alone.tokens > length:
            raise TooShort(length, alone.tokens)
        self._require(stretch, _target(length) - alone.tokens, length)

        def filled(amount: float) -> Prompt:
            return self.measured(wording, *_splice(wording, evidence, depths, stretch, amount, slack / 2))

        return fill_to(length, slack, alone, filled)

    def whole(self, wording: Wording, context: Callable[[int], str], length: int) -> Prompt:
        """The largest of a task's own contexts that fits the length."""
        fits = self.measured(wording, [context(0)], (), None)
        if fits.tokens > length:
            raise TooShort(length, fits.tokens)
        low, high, smallest, size = 0, math.inf, fits.tokens, 32
        while length - fits.tokens > slack_of(length) and high - low > 1:
            prompt = self.measured(wording, [context(size)], (), None)
            if prompt.tokens <= length:
                low, fits = size, prompt
            else:
                high = size
            if size > 64 * length:
                raise TooLittleFiller(fits.tokens, length)
            guess = size * (length - slack_of(length) / 2 - smallest) / max(prompt.tokens - smallest, 1)
            size = int(min(max(guess, low + 1 if prompt.tokens > smallest else 2 * low), high - 1))
        return fits

    def _require(self, stretch: Stretch, amount: float, length: int) -> None:
        available = stretch.available(amount)
        if amount > 0 and (not available or available < amount - slack_of(length) / 2):
            raise TooLittleFiller(available, amount)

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
            round(self.overhead + system + offsets[-1] + self.opens * self.meter.count(wording.prefill)),
            tuple(round(lead + offsets[piece + 1]) for piece in pieces),
        )


def slack_of(length: int) -> float:
    """How far under its length a prompt may stay: inside the promised 1% or 32 tokens."""
    return max(24, length * 0.008)


def fill_to(length: int, slack: float, alone: Prompt, filled: Callable[[float], Prompt]) -> Prompt:
    """Return a prompt within `slack` tokens below `length`, or else the longest below it that `filled` can build.

    `filled` builds a prompt from an amount of filler. A prompt grows in steps, by a word or by a heading, so the search
    bisects wherever a correction would leave the range between an amount that fits and one that does not.
    """
    target, best = _target(length), alone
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


def _target(length: int) -> int:
    """The tokens to aim at. The index can be a token out where a script has no spaces, so the aim is a little short."""
    return length - 2 - length // 2000


def _splice(
    wording: Wording, evidence: Sequence[str], depths: Sequence[float], stretch: Stretch, amount: float, slack: float
) -> tuple[list[Segment], list[int], Kind]:
    last, beyond = stretch.around(amount)
    rest = stretch.trimmed(last, beyond, amount - last.tokens) if amount - last.tokens > slack else []
    end = Place(last.span, last.cut, amount) if rest else last
    # Evidence of several paragraphs, or a function, stands apart in any filler.
    joint = wording.joint if wording.joint == "\n\n" else JOINTS[stretch.kind]
    context: list[Segment] = []
    pieces = []
    at = stretch.around(0)[0]

    def advance(place: Place) -> None:
        nonlocal at
        context.extend(stretch.between(at, place))
        if rest and place == end and at != end:
            context.extend([*rest, "\n" if stretch.kind == "lines" else "\n\n"])
        at = place

    for piece, depth in zip(evidence, depths, strict=True):
        wanted = depth * end.tokens
        nearest = min(stretch.around(wanted), key=lambda place: abs(place.tokens - wanted))
        place = end if nearest.tokens > last.tokens or end.tokens - wanted < abs(nearest.tokens - wanted) else nearest
        advance(max(place, at, key=lambda place: place.tokens))
        before = _ending(context)
        if joint == "\n\n" and context and before != joint:
            context.append("\n" if before.endswith("\n") else joint)
        pieces.append(len(context))
        context.extend([piece, "\n\n" if before == "\n\n" and stretch.kind == "prose" else joint])
    advance(end)
    return _without_trailing_space(context, pieces), pieces, stretch.kind


def _ending(context: Sequence[Segment]) -> str:
    if not context:
        return ""
    last = context[-1]
    return last[-2:] if isinstance(last, str) else last.source.text[max(last.start, last.end - 2) : last.end]


def _without_trailing_space(context: list[Segment], pieces: Sequence[int]) -> list[Segment]:
    if not context or len(context) - 1 in pieces:
        return context
    last = context.pop()
    if isinstance(last, Span):
        tail = last.source.text[max(last.start, last.end - 64) : last.end]
        context.append(Span(last.source, last.start, last.end - len(tail) + len(tail.rstrip())))
    return context
