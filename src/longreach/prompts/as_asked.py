"""The prompt that `ask` sends: all of the documents or, where they pass a limit, the passages that best match.

`decide` measures this very prompt. It knows no evidence, so a passage that the ranking misses is missed here too.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

from longreach.core.text import Segment
from longreach.prompts.build import Builder, Prompt, TooShort, target_of
from longreach.prompts.context import Context, Placement
from longreach.prompts.corpus import Chunk, Corpus, merged
from longreach.prompts.surroundings import OMISSION
from longreach.prompts.wording import Wording

#: The most characters in a passage. Under a short limit passages are smaller, so that several fit.
_PASSAGES = (1_000, 250)
_FEWEST_PASSAGES = 3
#: No text has more characters to a token than this, so a longer one passes a limit without being counted.
_MOST_CHARACTERS = 12


class Selection(NamedTuple):
    prompt: Prompt
    #: The passages that it holds, the best match first; None where it holds everything.
    chunks: Sequence[Chunk] | None


@dataclass(frozen=True)
class AsAsked(Context):
    corpus: Corpus
    #: The question's own words, by which passages are ranked.
    query: str

    def alone(self, builder: Builder, wording: Wording, aside: str = "") -> Prompt:
        return builder.measured(wording, (), (), "prose")

    def at(self, builder: Builder, wording: Wording, placement: Placement) -> Prompt:
        """Build a prompt of at most the length. It is shorter where the documents are."""
        return self.within(builder, wording, placement.length).prompt

    def within(self, builder: Builder, wording: Wording, limit: int | None) -> Selection:
        corpus = self.corpus
        if limit is None or sum(corpus.sizes) <= _MOST_CHARACTERS * limit:
            whole = _prompt(builder, wording, [(h, [corpus.span(n)]) for n, h in enumerate(corpus.headings)])
            if limit is None or whole.tokens <= limit:
                return Selection(whole, None)
        chosen = self._best(builder, target_of(limit) - (bare := self.alone(builder, wording).tokens))
        while chosen and (prompt := self._excerpts(builder, wording, chosen)).tokens > limit:
            chosen.pop()
        if not chosen:
            error = TooShort(limit, bare + _PASSAGES[-1])
            error.args = (f"A limit of {limit:,} tokens leaves no room for a passage; use {error.minimum:,} or more.",)
            raise error
        return Selection(prompt, chosen)

    def _best(self, builder: Builder, room: float) -> list[Chunk]:
        """Take passages, the best first, for as long as they fit."""
        size = _PASSAGES[0] if room >= _FEWEST_PASSAGES * _PASSAGES[0] / 4 else _PASSAGES[1]
        chunks, count = self.corpus.chunks(size, 0), builder.meter.count
        chosen: list[Chunk] = []
        headed: set[int] = set()
        for number in (-chunks.index.scores(self.query, len(chunks))).argsort(kind="stable"):
            chunk = chunks[number]
            room -= count(chunk.text) + count(
                OMISSION if chunk.document in headed else self.corpus.headed(chunk._replace(text=OMISSION))
            )
            if room < 0:
                break
            chosen.append(chunk)
            headed.add(chunk.document)
        return chosen

    def _excerpts(self, builder: Builder, wording: Wording, chunks: Sequence[Chunk]) -> Prompt:
        documents = []
        for number, own in groupby(merged(self.corpus, chunks), lambda chunk: chunk.document):
            texts = list(own)
            first = [OMISSION.lstrip()] if texts[0].start else []
            documents.append((self.corpus.headings[number], [*first, OMISSION.join(c.text.strip() for c in texts)]))
        return _prompt(builder, wording, documents)


def _prompt(builder: Builder, wording: Wording, documents: Sequence[tuple[str, Sequence[Segment]]]) -> Prompt:
    segments: list[Segment] = []
    headings = []
    for heading, text in documents:
        segments += ["\n\n"] if segments else []
        headings.append(len(segments))
        segments += [heading, *text]
    # A lone text without a name is running text, so that a strategy has its passages to work with.
    is_running = len(documents) == 1 and not documents[0][0]
    return replace(builder.measured(wording, segments, (), "prose"), headings=() if is_running else tuple(headings))
