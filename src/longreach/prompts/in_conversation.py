"""Builds a conversation of a true length, with the evidence set between the steps of a history."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from longreach.core.shortening import CUT, shortened
from longreach.core.text import Segment, Span, Text
from longreach.core.turns import (
    ASSISTANT,
    MARK,
    USER,
    Message,
    bridge,
    decode,
    encode,
    first_character,
    last_mark,
    split_turns,
)
from longreach.prompts.build import Builder, Prompt, TooLittleFiller, TooShort, append_joined, slack_of
from longreach.prompts.context import Context, Placement
from longreach.prompts.wording import Wording
from longreach.tokens.index import Meter, units

#: Evidence may stand this share of the filler before its depth, so that a step need not be cut short. In a short
#: prompt, it may stand a tenth of the filler before.
_WHOLE_STEPS = 0.03
# A step that must be cut to fewer characters a text than this no longer reads like one.
_LEAST_CAP = 12
# No turn that is put between two steps has more tokens.
_BRIDGE = 24


class Turns:
    """A conversation that grows at its end. Where two steps do not fit together, a short turn is put between them."""

    def __init__(self, steps: Iterable[Text] = ()) -> None:
        self.segments: list[Segment] = []
        self.mark = ""
        for step in steps:
            self.add(step)

    def add(self, step: Text) -> str:
        """Append a step, and return the turn that was put before it."""
        between = bridge(self.mark, first_character(step))
        for segment in (between, *step) if between else step:
            append_joined(self.segments, segment)
        self.mark = _ending(step) or self.mark
        return between

    def closed(self) -> Text:
        """Return the conversation in a state in which the user speaks next."""
        return (*self.segments, *filter(None, [bridge(self.mark, USER)]))


def as_step(piece: str) -> Text:
    """Evidence that has no turns of its own is said by the user."""
    return (piece,) if MARK.match(piece) else (USER, piece)


@dataclass(frozen=True)
class InConversation(Context):
    #: Gives the history's steps from where this context starts in it.
    history: Callable[[], Iterator[Span]]

    def alone(self, builder: Builder, wording: Wording, aside: str = "") -> Prompt:
        turns, pieces = Turns(), []
        if aside:
            turns.add(as_step(aside))
        for piece in self.pieces:
            turns.add(as_step(piece))
            pieces.append(len(turns.segments) - 1)
        return builder.measured(wording, turns.closed(), pieces, None)

    def at(self, builder: Builder, wording: Wording, placement: Placement) -> Prompt:
        return self._filled(builder, wording, placement, None)

    def beginning(self, builder: Builder, whole: Prompt, placement: Placement, length: int) -> Prompt:
        return self._filled(builder, whole.wording, placement, length)

    def _filled(self, builder: Builder, wording: Wording, placement: Placement, stop: int | None) -> Prompt:
        """With `stop`, the conversation ends at that length, in history where the next piece would not fit."""
        meter, alone, depths = builder.meter, self.alone(builder, wording), placement.depths
        length = placement.length + (alone.tokens if placement.count_filler else 0)
        if alone.tokens > length:
            raise TooShort(length, alone.tokens)
        room = length - 1 - (alone.tokens - meter.measure(alone.context))
        total, planted = length - alone.tokens, [as_step(piece) for piece in self.pieces]
        filling = _Filling(self.history(), meter)
        last = max(gap for gap, (a, b) in enumerate(pairwise([0, *depths, 1])) if b > a)
        pieces: list[int] = []
        for gap in range(len(planted) + 1):
            following = first_character(planted[gap]) if gap < len(planted) else USER
            limit = 0.0
            if gap <= last:
                # What follows is counted without the turn that may have to lead into it, which `fill` allows for.
                rest = meter.measure(Turns(planted[gap:]).closed()) - meter.count(bridge("", following))
                limit = room - rest - (0 if gap == last else total * (1 - depths[gap]))
            if stop:
                end, piece = room - (length - stop), Turns(planted[gap : gap + 1]).closed()
                if max(limit, filling.used) + meter.measure(piece) + _BRIDGE > end or gap == len(planted):
                    filling.fill(end, USER, slack_of(stop) / 2)
                    break
            if gap <= last:
                slack = slack_of(length) / 2 if gap == last else max(total * _WHOLE_STEPS, min(total * 0.1, 200), 48)
                if not filling.fill(limit, following, slack):
                    raise TooLittleFiller(filling.taken, total)
            if gap < len(planted):
                filling.add(planted[gap], meter.measure(planted[gap]))
                pieces.append(len(filling.turns.segments) - 1)
        prompt = builder.measured(wording, filling.turns.closed(), pieces, "turns")
        return prompt if prompt.tokens <= length else alone


class _Filling:
    """Takes a history's steps in order. Tokens add up exactly, since a template parts the turns."""

    def __init__(self, spans: Iterator[Span], meter: Meter) -> None:
        self._steps = (step for span in spans if span.end > span.start for step in units(span))
        self._next = next(self._steps, None)
        self._meter = meter
        self.used = 0.0
        self.turns = Turns()
        #: The tokens of filler so far.
        self.taken = 0.0

    def add(self, step: Text, tokens: float) -> None:
        self.used += tokens + self._meter.count(self.turns.add(step))

    def fill(self, limit: float, following: str, slack: float) -> bool:
        """Add steps until the conversation is within `slack` of `limit` tokens. False where the history runs out."""

        def spare(step: Text, tokens: float) -> float:
            around = bridge(self.turns.mark, first_character(step)) + bridge(_ending(step), following)
            return limit - self.used - tokens - self._meter.count(around)

        while (left := limit - self.used - self._meter.count(bridge(self.turns.mark, following))) > 0:
            if (span := self._next) is None:
                return left <= 2 * slack
            index, cuts = self._meter.index(span.source), span.source.cuts
            step: Text = (span,)
            tokens = index[bisect_left(cuts, span.end)] - index[bisect_left(cuts, span.start)]
            if spare(step, tokens) < 0:
                if left <= slack or not (step := _cut_to_fit(span, lambda s: spare(s, self._meter.measure(s)), slack)):
                    break
                tokens = self._meter.measure(step)
            self.add(step, tokens)
            self.taken += tokens
            self._next = next(self._steps, None)
            if step != (span,) and limit - self.used <= slack:
                break
        return True


def _cut_to_fit(span: Span, spare: Callable[[Text], float], slack: float) -> Text:
    """Cut a step's texts short. Where not even its calls fit, the beginning of its text stands in for it."""
    messages, turns = decode(str(span)), split_turns([span])

    def capped(cap: int) -> Text:
        segments: list[Segment] = []
        for (turn,), whole, short in zip(turns, messages, shortened(messages, cap), strict=True):
            assert isinstance(turn, Span)
            if short == whole or whole.calls:
                segments.append(turn if short == whole else encode([short]))
            else:
                segments += [turn._replace(end=turn.start + 1 + cap), CUT]
        return tuple(segments)

    def words(cap: int) -> Text:
        return (encode([Message("assistant", text[:cap])]),)

    if spare(capped(_LEAST_CAP)) >= 0:
        return _largest(capped, spare, _LEAST_CAP, span.end - span.start, slack)
    text = MARK.sub(" ", str(span)[str(span).index(ASSISTANT) :]).strip()
    return _largest(words, spare, 1, len(text), slack) if spare(words(1)) >= slack / 4 else ()


def _largest(make: Callable[[int], Text], spare: Callable[[Text], float], low: int, high: int, slack: float) -> Text:
    """Search for a size that leaves at most `slack` tokens spare. `low` is known to fit."""
    best = make(low)
    left, per_token = spare(best), 2.0
    while left > slack and high > low:
        size = min(low + max(int((left - slack / 2) * per_token), 1), (low + high + 1) // 2)
        found = spare(step := make(size))
        per_token = (size - low) / max(left - found, 1)
        if found < 0:
            high = size - 1
        else:
            low, best, left = size, step, found
    return best


def _ending(step: Text) -> str:
    return next(filter(None, map(last_mark, reversed(step))), "")
