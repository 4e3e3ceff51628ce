"""Models read the start and the end of a prompt best, so that is where the best passages go."""

from longreach.core.calls import Steps, call
from longreach.prompts.as_passages import Inquiry
from longreach.strategies.base import Outcome, Strategy, strategy
from longreach.strategies.pieces import LEAST_ROOM, no_larger, no_room, packed
from longreach.strategies.ranking import Ranker, as_chunks, rank


@strategy("edges")
class Edges(Strategy):
    """Move the passages that best match the question to both ends; drop the worst if the window is full."""

    reorders = True
    beyond_window = True

    by: Ranker = "bm25"

    @property
    def embeds(self) -> bool:
        return self.by != "bm25"

    def answer(self, inquiry: Inquiry) -> Steps[Outcome]:
        room = inquiry.room
        if room is not None and room < LEAST_ROOM:
            return no_room()
        passages = inquiry.passages
        if room is not None and len(list(packed(inquiry, passages, room))) > 1:
            # One long document must not take the whole window.
            passages = list(no_larger(inquiry, passages, max(LEAST_ROOM, room // 4)))
        order = yield from rank(inquiry.query, as_chunks(tuple(passages)), self.by)
        best = [passages[number] for number in order]
        if room is not None:
            best = next(packed(inquiry, best, room), [])
        # The best stands last, beside the question, and the second best first.
        shown = (*best[1::2], *reversed(best[::2]))
        [reply] = yield from call(inquiry.request(shown))
        return Outcome(reply, shown=shown)
