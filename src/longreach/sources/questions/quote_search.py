"""Finding a quotation that another program took from the document, with other spacing, hyphens or table layout."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property

from longreach.sources.questions.alignment import Alignment
from longreach.sources.questions.letters import Letters, same_figures
from longreach.sources.questions.pieces import pieces

#: A shorter quotation must stand in the document letter for letter.
_FEWEST_TOKENS = 8
#: The share of a quotation's weight that a stretch of the document must hold to be compared with it.
_HELD = 0.7
#: A stretch may be this much longer than the quotation, for the cells that a quoted row or column leaves out.
_STRETCH = 1.6
#: At least this many characters on either side of that stretch are compared too.
_MARGIN = 400


class LooseText:
    """A document prepared for loose matching. Matches and `page_starts` are offsets into its text."""

    def __init__(self, text: str, page_starts: Iterable[int] = ()) -> None:
        self._letters = Letters(text)
        self._page_breaks = {self._letters.offset_of(start) for start in page_starts}
        if self._page_breaks:
            self._page_breaks.add(len(self._letters.joined))

    def find(self, quote: str, *, exact: bool) -> list[tuple[int, int]]:
        """Each place with the quotation's very letters and digits, or unless `exact`, one that lays them out anew."""
        places = self._same_letters(Letters(quote)) if exact else self._same_wording(Letters(quote))
        return [self._letters.text_span(start, end) for start, end in places]

    def _same_letters(self, quote: Letters) -> Iterator[tuple[int, int]]:
        document = self._letters
        start = document.joined.find(quote.joined) if quote.joined else -1
        while start >= 0:
            end = start + len(quote.joined)
            if (
                document.is_boundary(start)
                and document.is_boundary(end)
                and same_figures(quote, 0, document, start, end)
            ):
                yield start, end
            start = document.joined.find(quote.joined, start + 1)

    def _same_wording(self, quote: Letters) -> Iterator[tuple[int, int]]:
        document = self._letters
        if likeliest := self._likeliest(quote.tokens):
            start, end = document.text_span(document.starts[likeliest[0]], document.starts[likeliest[1] + 1])
            margin = _MARGIN + len(quote.joined) // 2
            nearby = list(pieces(document, max(start - margin, 0), end + margin, self._page_breaks))
            if place := Alignment(quote, document, nearby, self._page_breaks).find():
                yield place

    def _likeliest(self, tokens: list[str]) -> tuple[int, int] | None:
        """The first and last token of the shortest stretch with the most of these words. Rare words weigh more."""
        if len(tokens) < _FEWEST_TOKENS:
            return None
        text = self._letters.tokens
        wanted, width = Counter(self._rejoined(tokens)), int(len(tokens) * _STRETCH) + 8
        weights = {
            token: 1 / (1 + self._counts[token]).bit_length() if self._counts[token] else 0.3 for token in wanted
        }
        hits = [place for place, token in enumerate(text) if token in wanted]
        held: Counter[str] = Counter()
        best, left, weight = (0.0, 0, 0, 0), 0, 0.0
        for place in hits:
            token = text[place]
            held[token] += 1
            if held[token] <= wanted[token]:
                weight += weights[token]
            while place - hits[left] >= width or held[text[hits[left]]] > wanted[text[hits[left]]]:
                dropped = text[hits[left]]
                if held[dropped] <= wanted[dropped]:
                    weight -= weights[dropped]
                held[dropped] -= 1
                left += 1
            best = max(best, (round(weight, 6), hits[left] - place, -hits[left], place))
        weight, _, first, last = best
        enough = weight >= _HELD * sum(weights[token] * count for token, count in wanted.items())
        return (-first, last) if enough else None

    def _rejoined(self, tokens: list[str]) -> Iterator[str]:
        """The tokens, with the halves of a broken word joined where the document has the word and lacks a half."""
        skip = False
        for token, following in zip(tokens, [*tokens[1:], ""], strict=True):
            if skip:
                skip = False
                continue
            broken = following and not (self._counts[token] and self._counts[following])
            skip = bool(broken and token.isalpha() and self._counts[token + following])
            yield token + following if skip else token

    @cached_property
    def _counts(self) -> Counter[str]:
        return Counter(self._letters.tokens)
