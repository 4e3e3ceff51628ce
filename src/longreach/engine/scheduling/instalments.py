"""Keeps a study that is far beyond its budget from taking long to plan."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby

from longreach.calls.budget import Limit
from longreach.calls.target import Target
from longreach.core.calls import Usage
from longreach.core.errors import InputError
from longreach.core.lengths import format_tokens
from longreach.core.results import Condition
from longreach.strategies.naming import make_strategy
from longreach.study.grids import Grid

# This many trials are planned in a moment, and a prompt of this many tokens is built in one.
_QUICK_TRIALS, _QUICK_LENGTH = 5_000, 1_000_000
# A budget goes at most this many times further than list prices suggest, as with a cache.
_BEST_DISCOUNT = 10
_SHORTEST_PROMPT = 50


def refuse_unaffordable(grids: Sequence[Grid], targets: Mapping[str, Target], limit: Limit) -> None:
    """Refuse a very long length, before its prompt is built, where one prompt would pass the whole budget."""
    for grid in grids:
        longest = max((length for length in grid.lengths if isinstance(length, int)), default=0)
        for target in targets.values():
            room = target.client.room(grid.setup.frame.max_tokens)
            only_in_pieces = room and longest > room and any(make_strategy(s).beyond_window for s in grid.strategies)
            price = _reading(longest, target, limit)
            if longest >= _QUICK_LENGTH and price > limit.amount and not only_in_pieces:
                raise InputError(
                    f"One prompt of {format_tokens(longest)} tokens takes {limit.format(price)} from {target.label}, "
                    f"and the whole budget is {limit.format(limit.amount)}. Leave out that length, or raise --budget."
                )


def in_instalments(
    wanted: Iterable[tuple[Condition, int]], targets: Mapping[str, Target], limit: Limit
) -> Iterator[list[tuple[Condition, int]]]:
    """Split trials, between problems, into lists that each hold more than the budget is likely to pay for."""
    prices: dict[Condition, float] = {}
    taken: list[tuple[Condition, int]] = []
    price, full = 0.0, False
    for _, row in groupby(wanted, lambda trial: trial[1]):
        if full:
            yield taken
            taken, price = [], 0.0
        for condition, number in row:
            if condition not in prices:
                prices[condition] = _reading(max(condition.length, _SHORTEST_PROMPT), targets[condition.model], limit)
            taken.append((condition, number))
            price += prices[condition]
        full = len(taken) >= _QUICK_TRIALS and price > _BEST_DISCOUNT * limit.amount
    yield taken


def _reading(tokens: int, target: Target, limit: Limit) -> float:
    return limit.of(tokens, target.client.cost(Usage(tokens, 0)))
