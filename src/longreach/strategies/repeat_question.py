"""The strategy `repeat-question`: a model that reads left to right can only look for what it was already asked."""

from longreach.core.calls import Steps, call
from longreach.prompts.as_passages import Inquiry
from longreach.strategies.base import Outcome, Strategy, strategy


@strategy("repeat-question")
class RepeatQuestion(Strategy):
    """Put the question before the text as well as after it."""

    def answer(self, inquiry: Inquiry) -> Steps[Outcome]:
        [reply] = yield from call(inquiry.request(question_first=True))
        return Outcome(reply)
