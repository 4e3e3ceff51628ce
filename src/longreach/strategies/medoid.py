"""Medoid voting, from the Snorkel Working Memory (SWiM) work."""

from collections.abc import Iterator
from math import factorial

from longreach.core.calls import Request
from longreach.prompts.as_passages import Inquiry
from longreach.strategies.base import strategy
from longreach.strategies.voting import Voting


@strategy("medoid")
class Medoid(Voting):
    """Ask K times, each with the passages in another order, and take the most central reply."""

    reorders = True

    def requests(self, inquiry: Inquiry) -> Iterator[Request]:
        passages = inquiry.passages
        possible = factorial(min(len(passages), 8))
        used: set[tuple[int, ...]] = set()
        while True:
            if len(used) == possible:
                used.clear()
            order = tuple(inquiry.rng.sample(range(len(passages)), len(passages)))
            if order not in used:
                used.add(order)
                yield inquiry.request([passages[place] for place in order])
