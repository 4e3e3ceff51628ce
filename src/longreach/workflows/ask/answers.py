"""What `ask` returns: the answer, the text that it rests on, and what was left out."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from longreach.prompts.corpus import Chunk, Corpus, merged
from longreach.scoring.words import words

#: An answer of more words is no phrase that a source could hold.
_LONGEST_PHRASE = 30


@dataclass(frozen=True)
class AnswerUsage:
    """What the strategy's calls took."""

    calls: int
    input_tokens: int
    output_tokens: int
    cached_tokens: int
    #: US dollars; None where the price is unknown.
    cost: float | None
    #: Calls that go out together count as their slowest.
    seconds: float


@dataclass(frozen=True)
class AnswerSource:
    """A document of which the model was shown all or some."""

    document: str
    #: The passages that were shown; none where all of it was.
    passages: tuple[str, ...] = ()
    #: The pages of those passages, where the file has pages.
    pages: tuple[int, ...] = ()
    #: Whether the answer's words stand in what was shown of it.
    has_answer: bool = False


@dataclass(frozen=True)
class Answer:
    answer: str
    #: The replies that were voted on; empty where the strategy holds no vote.
    votes: tuple[str, ...]
    #: Votes that failed, were truncated or were cut off, and so were left out.
    failed_votes: int
    #: The share of the votes that agree with the answer; None without a vote.
    confidence: float | None
    usage: AnswerUsage
    #: Those that hold the answer's words first, and then the best match first.
    sources: tuple[AnswerSource, ...] = ()
    #: A sentence on the text that the model was not shown, if there is any, and one on each file that was not read.
    left_out: tuple[str, ...] = ()
    #: What was used. `limit` is the most tokens that a prompt could have; None where only the window bound it.
    model: str = ""
    strategy: str = ""
    limit: int | None = None

    def __str__(self) -> str:
        return self.answer


def sources_of(
    answer: str, corpus: Corpus, chunks: Sequence[Chunk] | None, pages: Mapping[str, Sequence[Sequence[int]]]
) -> tuple[AnswerSource, ...]:
    """List what was shown: these chunks, or with none, every document. `pages` has each page's number and start."""
    names = {number: name for name, (_, number) in reversed(list(corpus.named.items()))}
    phrase = " ".join(answer.split()).casefold().rstrip(".") if 0 < len(words(answer)) <= _LONGEST_PHRASE else ""

    def holds(text: str) -> bool:
        return len(phrase) > 3 and phrase in " ".join(text.split()).casefold()

    if chunks is None:
        found = [AnswerSource(names[n], has_answer=holds(text)) for n, text in enumerate(corpus.texts)]
    else:
        found = []
        by_document: dict[int, list[Chunk]] = {chunk.document: [] for chunk in chunks}
        for chunk in merged(corpus, chunks):
            by_document[chunk.document].append(chunk)
        for number, own in by_document.items():
            name = names.get(number, "(from your retriever)")
            shown = dict.fromkeys(page for chunk in own for page in _pages_of(chunk, pages.get(name, ())))
            texts = tuple(chunk.text.strip() for chunk in own)
            found.append(AnswerSource(name, texts, tuple(shown), any(map(holds, texts))))
    return tuple(sorted(found, key=lambda source: not source.has_answer))


def _pages_of(chunk: Chunk, pages: Sequence[Sequence[int]]) -> list[int]:
    starts = [start for _, start in pages]
    first, last = (bisect_right(starts, at) for at in (chunk.start, chunk.start + len(chunk.text.rstrip()) - 1))
    return [number for number, _ in pages[max(first - 1, 0) : last]]


def unread_sentence(corpus: Corpus, chunks: Sequence[Chunk] | None, why: str) -> tuple[str, ...]:
    """Say how much of the documents the model was not shown, if any."""
    if chunks is None:
        return ()
    shown, total = sum(len(chunk.text) for chunk in merged(corpus, chunks)), sum(corpus.sizes)
    if shown >= total:
        return ()
    unseen, count = (
        len(corpus.sizes) - len({c.document for c in chunks if c.document < len(corpus.sizes)}),
        len(corpus.sizes),
    )
    share = 1 - shown / total
    amount = f"{share:.0%}" if 0.01 <= share <= 0.99 else "over 99%" if share > 0.99 else "under 1%"
    whole = f", and all of {unseen:,} of the {count:,} documents" if unseen else ""
    return (f"The model was not shown {amount} of the text{whole}: {why}.",)
