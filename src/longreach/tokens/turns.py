"""What a chat template adds for the turns and tools of a conversation."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from longreach.core.protocols import TokenCounter
from longreach.core.turns import ASSISTANT, CALL, MARK


@dataclass(frozen=True)
class TurnCosts:
    """In tokens. The defaults are typical, and calibration replaces them with a server's own."""

    #: The framing of one turn of the assistant, and of the user's or the tools' turn that follows it.
    exchange: float = 10
    #: The framing of one tool call and of its result.
    call: float = 20
    #: All of the task's tool schemas; None where they were not measured.
    tools: float | None = None
    #: Whether the model has no place for tools, so that they are written into the text of its messages.
    tools_as_text: bool = False

    def count(self, counter: TokenCounter, texts: Sequence[str]) -> Sequence[float]:
        """Count texts that may hold turns. No token spans a mark."""
        if all(text.isascii() or not MARK.search(text) for text in texts):
            return counter.count(texts)
        pieces = [MARK.split(text) for text in texts]
        counts = iter(counter.count([piece for own in pieces for piece in own]))
        return [
            sum(islice(counts, len(own))) + self.exchange * text.count(ASSISTANT) + self.call * text.count(CALL)
            for text, own in zip(texts, pieces, strict=True)
        ]
