"""Retrieval. The defaults are the sizes with which the SWiM authors compared long contexts."""

from typing import Self

from pydantic import Field, model_validator

from longreach.core.calls import Steps, call
from longreach.strategies.base import Inquiry, Outcome, Strategy, strategy
from longreach.strategies.pieces import JOINT_TOKENS, no_room, stretches
from longreach.strategies.ranking import Ranker, rank


@strategy("retrieve")
class Retrieve(Strategy):
    """Show the model only the K chunks that best match the question, in their original order."""

    beyond_window = True

    top: int = Field(4, ge=1, le=10_000)
    by: Ranker = "bm25"
    #: The most characters in a chunk, and the most that it shares with the one before.
    size: int = Field(1000, ge=50)
    overlap: int = Field(200, ge=0)

    @model_validator(mode="after")
    def _chunks_advance(self) -> Self:
        if "overlap" in self.model_fields_set and self.overlap > self.size // 2:
            raise ValueError("The overlap of retrieve can be at most half its size")
        return self

    @property
    def embeds(self) -> bool:
        return self.by != "bm25"

    def answer(self, inquiry: Inquiry) -> Steps[Outcome]:
        headings = [inquiry.heading(passage) for passage in inquiry.passages]
        passages = [passage.removeprefix(heading) for passage, heading in zip(inquiry.passages, headings, strict=True)]
        overlap = min(self.overlap, self.size // 2)
        chunks = [(n, *span) for n, passage in enumerate(passages) for span in stretches(passage, self.size, overlap)]
        texts = [headings[number] + passages[number][start:end] for number, start, end in chunks]
        chosen = []
        used = 0
        for best in (yield from rank(inquiry.question, texts, self.by))[: self.top]:
            used += inquiry.count(texts[best]) + JOINT_TOKENS
            if inquiry.room is not None and used > inquiry.room:
                break
            chosen.append(chunks[best])
        if chunks and not chosen:
            return no_room()
        shown = [(headings[n], passages[n][start:end].rstrip()) for n, start, end in _merged(sorted(chosen))]
        [reply] = yield from call(inquiry.request([heading + text for heading, text in shown]))
        return Outcome(reply, shown=tuple(text for _, text in shown))


def _merged(chunks: list[tuple[int, int, int]]) -> list[tuple[int, int, int]]:
    """Neighbours in one passage as one stretch, so that what they share is shown once."""
    merged: list[tuple[int, int, int]] = []
    for number, start, end in chunks:
        if merged and merged[-1][0] == number and start <= merged[-1][2]:
            start = merged.pop()[1]
        merged.append((number, start, end))
    return merged
