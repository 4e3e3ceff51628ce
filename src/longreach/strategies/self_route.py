"""Self-Route, from "Retrieval Augmented Generation or Long-Context LLMs?" (Li and others, 2024)."""

from dataclasses import replace

from longreach.core.calls import MADE_UP, Reply, Steps, call
from longreach.prompts.as_passages import Inquiry
from longreach.scoring.outputs.absence import opens_by_declining
from longreach.strategies.base import Outcome, strategy
from longreach.strategies.retrieve import Retrieve

_MAY_DECLINE = '\nWrite "unanswerable" if the question cannot be answered from the text above.'


@strategy("self-route")
class SelfRoute(Retrieve):
    """Ask over the K best chunks first, and over everything only where the model says that they are not enough."""

    beyond_window = False

    @property
    def reads_context(self) -> bool:
        return True

    def answer(self, inquiry: Inquiry) -> Steps[Outcome]:
        first = yield from self.ask_over_chunks(inquiry, _MAY_DECLINE)
        if first.reply.failure or not _declines(first.reply):
            return replace(first, metrics={"read_all": 0})
        [reply] = yield from call(inquiry.request())
        return Outcome(reply, metrics={"read_all": 1}, seconds=first.seconds)


def _declines(reply: Reply) -> bool:
    # An estimate allows for the dearer way.
    return MADE_UP in reply.notes or opens_by_declining(reply.text)
