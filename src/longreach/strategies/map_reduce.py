"""Reading a long text a chunk at a time."""

from pydantic import Field

from longreach.core.calls import Reply, Steps, call
from longreach.prompts.as_passages import Inquiry
from longreach.strategies.base import Outcome, Strategy, strategy
from longreach.strategies.notes import TEMPLATE, notes_in, share_cut, unusable
from longreach.strategies.pieces import LEAST_ROOM, no_room, packed

# Each further round of notes on notes loses information and costs calls, so the rounds are limited.
_MOST_ROUNDS = 6


@strategy("map-reduce")
class MapReduce(Strategy):
    """Take notes on each chunk of TOKENS tokens, then answer from the notes."""

    beyond_window = True

    #: The most tokens in a chunk; lowered if the window holds fewer.
    tokens: int = Field(2000, ge=LEAST_ROOM)
    #: The most tokens of notes on one chunk.
    notes: int = Field(256, ge=16, le=100_000)

    def answer(self, inquiry: Inquiry) -> Steps[Outcome]:
        room = inquiry.room
        size = self.tokens if room is None else min(self.tokens, room - self.notes - inquiry.count(TEMPLATE))
        if size < LEAST_ROOM:
            return no_room()
        texts = inquiry.passages
        taken: list[Reply] = []
        for _ in range(_MOST_ROUNDS):
            chunks = list(packed(inquiry, texts, size)) or [[]]
            replies = yield from call(*(inquiry.instruct(TEMPLATE, chunk, max_tokens=self.notes) for chunk in chunks))
            if spoiled := unusable(replies):
                return Outcome(spoiled)
            taken += replies
            texts = notes_in(replies)
            if room is None or len(list(packed(inquiry, texts, room))) <= 1:
                [reply] = yield from call(inquiry.request(texts))
                return Outcome(reply, metrics=share_cut(taken))
            if len(list(packed(inquiry, texts, size))) >= len(chunks):
                break
        reason = (
            "The notes do not fit the window, and do not shrink. Lower the option notes, as in map-reduce:notes=64."
        )
        return Outcome(Reply(failure="overflow", reason=reason))
