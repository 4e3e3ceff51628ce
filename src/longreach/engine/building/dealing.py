"""Which problems of a search share a context.

A question set is gone through in a fresh random order at each pass, a document at a time, and cut into contexts. So
whatever part of a pass has been asked is a fair sample of the set, and no two questions keep each other's company.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import count, islice
from statistics import fmean
from typing import NamedTuple

from longreach.core.problem import Problem
from longreach.core.seeds import seeded
from longreach.engine.building.rotation import SHARE_OF_A_LAYOUT
from longreach.store.shared_contexts import SharedContext
from longreach.tasks.base import DocumentPlace, SharedForm

#: The most problems in one context.
MOST_MEMBERS = 64
#: The share of a context that may be planted evidence at random depths, or whole documents that hold evidence.
_PLANTED, _DOCUMENTS = 0.25, 0.92
#: A document that takes more of a context than this has it to itself, a stretch of this share at a time.
_LONG_DOCUMENT, _STRETCH = 0.45, 0.8
#: A context is closed when so many problems have not fitted it. They go first in the next.
_MISFITS = 8
#: A beginning is a fair sample of a context only if it is so many times as long as nearly all that may stand in it.
_BEGINNING, _NEARLY_ALL = 4, 0.95
_HEADING_TOKENS = 12
_SAMPLE = 64


class _Footprint(NamedTuple):
    problem: Problem
    #: In tokens. Empty for planted evidence.
    places: list[DocumentPlace]
    #: The tokens of each thing that must stand in the context for it: whole documents, or else its pieces.
    needs: dict[str, float]


class _Card(NamedTuple):
    question: int
    #: In a long document: which stretch of it the evidence is in, and at what depth.
    stretch: tuple[str, float] | None = None
    depth: float = 0.0


class Dealer:
    """`problem` gives a problem by its number, `tokens` counts a text, and `wording` is what a prompt adds."""

    def __init__(
        self,
        form: SharedForm,
        problem: Callable[[int], Problem],
        tokens: Callable[[str], float],
        wording: int,
        *,
        set_size: int | None,
        scattered: bool,
        seed: int,
    ) -> None:
        self._form, self._problem, self._tokens, self._wording = form, problem, tokens, wording
        self._set_size, self._scattered, self._seed = set_size, scattered, seed
        self._footprint = lru_cache(maxsize=max(set_size or 0, 4 * MOST_MEMBERS))(self._measure)
        self._clash = lru_cache(maxsize=2**16)(self._find_clash)
        #: How many problems a context of this length usually has room for.
        self.capacity = cache(self._capacity)
        self._sample = [self._footprint(number) for number in range(min(set_size or _SAMPLE, _SAMPLE))]

    def deal(self, length: int, size: int, asked: Sequence[int], first: int) -> Iterator[SharedContext]:
        """Yield contexts of up to `size` problems, numbered from `first` on, for a length that has had `asked`."""
        cards, waiting = self._cards(length, asked, first), list[_Card]()
        while True:
            hand: list[_Card] = []
            misfits: list[_Card] = []
            while len(hand) < min(size, self._set_size or size) and len(misfits) < _MISFITS:
                card = waiting.pop(0) if waiting else next(cards)
                (hand if not hand or self._fits(card, hand, length) else misfits).append(card)
            if self._set_size:
                numbers = [first + (card.question - first) % self._set_size for card in hand]
                waiting, first = misfits + waiting, max(numbers) + 1
            else:  # There is no end of problems, so the last misfits begin the next context and the others are dropped.
                numbers = [card.question for card in hand]
                waiting = [card for card in misfits if card.question > numbers[-1]] + waiting
            depths = [card.depth for card in hand]
            yield SharedContext(tuple(numbers), length, (min(depths), max(depths)) if hand[0].stretch else None)

    @property
    def pieces(self) -> int:
        """How many pieces of evidence a problem usually has."""
        return Counter(len(own.places or own.needs) for own in self._sample).most_common(1)[0][0]

    @property
    def shortest_beginning(self) -> float:
        """The shortest length at which the problems in a longer context's beginning are a fair sample of all."""
        alike = [own for own in self._sample if len(own.places or own.needs) == self.pieces]
        if not self._scattered or len(alike) < _NEARLY_ALL * len(self._sample):
            return float("inf")
        sizes = sorted(max(own.needs.values()) for own in alike)
        return self._wording + _BEGINNING * sizes[int(_NEARLY_ALL * (len(sizes) - 1))]

    def _capacity(self, length: int) -> float:
        return fmean(len(context.members) for context in islice(self.deal(length, MOST_MEMBERS, [], 0), 3))

    def _measure(self, question: int) -> _Footprint:
        problem = self._problem(question)
        sizes = {piece: self._tokens(piece) for piece in problem.evidence}
        rate = sum(sizes.values()) / max(sum(map(len, sizes)), 1)
        found = self._form.places(problem) if self._scattered else ()
        places = [DocumentPlace(source, start * rate, end * rate, size * rate) for source, start, end, size in found]
        return _Footprint(problem, places, {place.source: place.size + _HEADING_TOKENS for place in places} or sizes)

    def _cards(self, length: int, asked: Sequence[int], first: int) -> Iterator[_Card]:
        if not self._set_size:
            yield from map(_Card, count(first))
            return
        rng = seeded(self._seed, "contexts", length, first)
        draws = Counter(dict.fromkeys(range(self._set_size), 0))
        draws.update(number % self._set_size for number in asked)
        while True:
            fewest = min(draws.values())
            questions = [question for question, times in draws.items() if times == fewest]
            draws.update(questions)
            yield from self._shuffled(questions, length - self._wording, rng)

    def _shuffled(self, questions: Sequence[int], room: int, rng: random.Random) -> Iterator[_Card]:
        """Put the documents, and the stretches of long ones, in a random order. Stretches begin at a random place."""
        phases: dict[str, float] = defaultdict(rng.random)
        together: dict[object, list[_Card]] = defaultdict(list)
        for question in rng.sample(questions, len(questions)):
            places, card = self._footprint(question).places, _Card(question)
            if len({place.source for place in places}) == 1 and places[0].size > _LONG_DOCUMENT * room > 0:
                source, middle = places[0].source, (places[0].start + places[-1].end) / 2
                stretch, depth = divmod(middle / (_STRETCH * room) + phases[source], 1)
                card = _Card(question, (source, stretch + phases[source]), depth)
            together[card.stretch or (places[0].source if places else question)].append(card)
        for cards in rng.sample(list(together.values()), len(together)):
            yield from cards

    def _fits(self, card: _Card, hand: Sequence[_Card], length: int) -> bool:
        if card.stretch != hand[0].stretch or any(card.question == other.question for other in hand):
            return False
        all_of = [self._footprint(each.question) for each in (*hand, card)]
        if card.stretch:
            places = [place for own in all_of for place in own.places]
            needed = max(place.end for place in places) - min(place.start for place in places)
        else:
            needed = sum({key: size for own in all_of for key, size in own.needs.items()}.values())
        share = _DOCUMENTS if all_of[0].places else _PLANTED if self._scattered else SHARE_OF_A_LAYOUT
        if needed > share * (length - self._wording):
            return False
        return not any(self._clash(*sorted((card.question, other.question))) for other in hand)

    def _find_clash(self, one: int, other: int) -> bool:
        first, second = self._footprint(one), self._footprint(other)
        if first.places:
            return self._form.repeats(first.problem, second.problem) or self._form.repeats(
                second.problem, first.problem
            )
        same = first.problem.evidence == second.problem.evidence and first.problem.question != second.problem.question
        return not (same or self._form.stand_apart(first.problem, second.problem))
