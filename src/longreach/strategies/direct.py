"""The strategy `direct`, which every other is measured against."""

from longreach.core.calls import Steps, call
from longreach.core.results import DIRECT
from longreach.prompts.as_passages import Inquiry
from longreach.strategies.base import Outcome, Strategy, strategy


@strategy(DIRECT)
class Direct(Strategy):
    """Ask once, with the text as it stands."""

    def answer(self, inquiry: Inquiry) -> Steps[Outcome]:
        [reply] = yield from call(inquiry.request())
        return Outcome(reply)
