"""Which problems a search asks next, where they are drawn from a user's question set again and again."""

from collections import Counter
from collections.abc import Sequence
from itertools import count


def next_problems(asked: Sequence[int], first: int, size: int, set_size: int | None) -> list[int]:
    """Choose `size` problem numbers from `first` on, for a length that has had the problems `asked`.

    The length gets every question once before it gets any twice. With consecutive numbers, two lengths that take
    turns could each meet only half of the questions, for ever.
    """
    if not set_size:
        return list(range(first, first + size))
    draws = Counter(number % set_size for number in asked)
    chosen: list[int] = []
    numbers = count(first)
    while len(chosen) < size:
        fewest = min(draws.values()) if len(draws) == set_size else 0
        chosen.append(next(number for number in numbers if draws[number % set_size] == fewest))
        draws[chosen[-1] % set_size] += 1
    return chosen
