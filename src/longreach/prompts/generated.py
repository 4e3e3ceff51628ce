"""A context that its task writes whole, with no evidence apart from the rest."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from longreach.prompts.build import Builder, Prompt, TooLittleFiller, TooShort, slack_of
from longreach.prompts.context import Context, Placement
from longreach.prompts.wording import Wording


@dataclass(frozen=True)
class Generated(Context):
    #: Gives the text with so many units, each under 32 tokens.
    write: Callable[[int], str]
    baseline_length: int

    def alone(self, builder: Builder, wording: Wording, aside: str = "") -> Prompt:
        return self.at(builder, wording, Placement(self.baseline_length))

    def at(self, builder: Builder, wording: Wording, placement: Placement) -> Prompt:
        """Search for the most units that fit the length."""
        length, fits = placement.length, builder.measured(wording, [self.write(0)], (), None)
        if fits.tokens > length:
            raise TooShort(length, fits.tokens)
        low, high, smallest, size = 0, math.inf, fits.tokens, 32
        while length - fits.tokens > slack_of(length) and high - low > 1:
            prompt = builder.measured(wording, [self.write(size)], (), None)
            if prompt.tokens <= length:
                low, fits = size, prompt
            else:
                high = size
            if size > 64 * length:
                raise TooLittleFiller(fits.tokens, length)
            guess = size * (length - slack_of(length) / 2 - smallest) / max(prompt.tokens - smallest, 1)
            size = int(min(max(guess, low + 1 if prompt.tokens > smallest else 2 * low), high - 1))
        return fits
