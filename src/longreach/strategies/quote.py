"""Finding the evidence and reasoning over it, as two calls."""

from pydantic import Field

from longreach.core.calls import Steps, call
from longreach.prompts.as_passages import Inquiry
from longreach.strategies.base import Outcome, Strategy, strategy
from longreach.strategies.notes import TEMPLATE, notes_in, share_cut, unusable


@strategy("quote")
class Quote(Strategy):
    """Have the model quote the evidence first, then answer from the quotations alone."""

    #: The most tokens of quotations.
    notes: int = Field(512, ge=16, le=100_000)

    def answer(self, inquiry: Inquiry) -> Steps[Outcome]:
        quoted = yield from call(inquiry.instruct(TEMPLATE, max_tokens=self.notes))
        if spoiled := unusable(quoted):
            return Outcome(spoiled)
        [reply] = yield from call(inquiry.request(notes_in(quoted)))
        return Outcome(reply, metrics=share_cut(quoted))
